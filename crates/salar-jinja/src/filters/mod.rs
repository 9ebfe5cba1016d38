//! Jinja's filters. `tojson` is left to the application, which has its own idea of JSON.

mod html;
mod links;
mod number;
mod select;
mod sequence;
mod text;
pub(crate) mod wrap;

use salar_data::{Args, Result, Str, Value};

use crate::methods::{self, Methods};
use crate::objects::Undefined;
use crate::python::{self, Comparison, bind};
use crate::{Filter, State};

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "default" | "d" => default,
        "attr" => attr,
        "pprint" => |_, value, args| {
            bind(args, [], []).and_then(|_| python::pprint(&value)).map(Value::from)
        },

        "abs" => number::abs,
        "int" => number::int,
        "float" => number::float,
        "round" => number::round,
        "filesizeformat" => number::file_size,

        "string" => |_, value, args| text::convert(&value, args, |text| text.to_owned()),
        "lower" => |_, value, args| text::convert(&value, args, str::to_lowercase),
        "upper" => |_, value, args| text::convert(&value, args, str::to_uppercase),
        "capitalize" => |_, value, args| text::convert(&value, args, python::capitalize),
        "trim" => |_, value, args| {
            methods::text::strip(&python::to_str(&value)?, args, |text, test| {
                text.trim_matches(test)
            })
        },
        "title" => text::title,
        "center" => text::center,
        "format" => text::format,
        "indent" => text::indent,
        "replace" => text::replace,
        "truncate" => text::truncate,
        "wordcount" => text::word_count,
        "wordwrap" => wrap::word_wrap,

        "escape" | "e" => |_, value, args| {
            bind(args, [], []).and_then(|_| python::escape(&value)).map(Value::from)
        },
        "forceescape" => |_, value, args| {
            html::marked(&value, args, false).and_then(|v| python::escape(&v)).map(Value::from)
        },
        "safe" => |_, value, args| html::marked(&value, args, true),
        "striptags" => html::strip_tags,
        "urlencode" => html::url_encode,
        "xmlattr" => html::xml_attributes,
        "urlize" => links::urlize,

        "length" | "count" => |_, value, args| {
            bind(args, [], []).and_then(|_| python::length(&value)).map(Value::from)
        },
        "list" => |_, value, args| {
            bind(args, [], []).and_then(|_| python::members(&value)).map(Value::from)
        },
        "first" => sequence::first,
        "last" => sequence::last,
        "random" => sequence::random,
        "reverse" => sequence::reverse,
        "items" => sequence::items,
        "batch" => sequence::batch,
        "slice" => sequence::slice,
        "dictsort" => sequence::dict_sort,

        "join" => select::join,
        "sum" => select::sum,
        "sort" => select::sort,
        "unique" => select::unique,
        "groupby" => select::group_by,
        "map" => select::map,
        "min" => |state, value, args| select::extreme(state, &value, args, Comparison::Less),
        "max" => |state, value, args| select::extreme(state, &value, args, Comparison::Greater),
        "select" => |state, value, args| select::by_item(state, &value, args, true),
        "reject" => |state, value, args| select::by_item(state, &value, args, false),
        "selectattr" => |state, value, args| select::by_attribute(state, &value, args, true),
        "rejectattr" => |state, value, args| select::by_attribute(state, &value, args, false),
        _ => return None,
    })
}

fn default(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [default, boolean]) = bind(args, [], ["default_value", "boolean"])?;
    let is_missing =
        value.as_object::<Undefined>().is_some() || (python::flag(boolean)? && !value.is_truthy());
    Ok(if is_missing { default.unwrap_or_else(|| "".into()) } else { value })
}

fn attr(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([name], []) = bind(args, ["name"], [])?;
    let text: &Str = python::expect_str(&name)?;
    let found = state.own_attribute(&value, text, &Methods::named(text))?;
    Ok(found.unwrap_or_else(|| Undefined::member(&value, &name, state.environment().lenient)))
}
