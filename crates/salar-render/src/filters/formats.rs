//! Data to text, and back.

use std::cell::RefCell;
use std::sync::Arc;

use salar_data::limits::Budget;
use salar_data::yaml::Layout;
use salar_data::{Args, Error, Map, Result, Source, Str, Value, json, yaml};
use salar_jinja::objects::Undefined;
use salar_jinja::python::{self, bind};
use salar_jinja::{Filter, Module, State};

use crate::positions;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "json" => |_, value, args| or_undefined(&value, to_json(&value, args)),
        "tojson" => |_, value, args| or_undefined(&value, to_html_safe_json(&value, args)),
        "yaml" => |_, value, args| or_undefined(&value, to_yaml(&value, args, Layout::Flow)),
        "dict_to_sls_yaml_params" => {
            |_, value, args| or_undefined(&value, to_state_arguments(&value, args))
        }
        "python" => |_, value, args| {
            bind(args, [], [])?;
            find_undefined(&value).map_or_else(|| python::pprint(&value).map(markup), Ok)
        },
        "xml" => |_, value, args| or_undefined(&value, super::xml::to_xml(&value, args)),
        "load_yaml" => load_yaml,
        "load_json" => load_json,
        "load_text" => load_text,
        _ => return None,
    })
}

pub fn markup(text: String) -> Value {
    Str::from(text).with_markup(true).into()
}

/// Returns `result`, or on failure the undefined value in `input`. Data with anything undefined in
/// it is itself undefined, so `| default` can still catch it.
fn or_undefined(input: &Value, result: Result<Value>) -> Result<Value> {
    result.or_else(|error| find_undefined(input).ok_or(error))
}

fn find_undefined(value: &Value) -> Option<Value> {
    search_undefined(value, &mut Budget::default()).ok().flatten()
}

fn search_undefined(value: &Value, budget: &mut Budget) -> Result<Option<Value>> {
    let members = match value {
        Value::List(list) | Value::Tuple(list) => list.items(),
        Value::Map(map) => map.entries().values().cloned().collect(),
        _ => {
            return Ok(value
                .as_object::<Undefined>()
                .filter(|u| u.is_strict())
                .map(|_| value.clone()));
        }
    };
    budget.within(members.len(), |budget| {
        members.iter().find_map(|member| search_undefined(member, budget).transpose()).transpose()
    })
}

fn to_json(value: &Value, args: Args) -> Result<Value> {
    let ([], [sort_keys, indent]) = bind(args, [], ["sort_keys", "indent"])?;
    let sort_keys = sort_keys.as_ref().map_or(Ok(true), python::is_true)?;
    let mut style = json::Style { sort_keys, ..Default::default() };
    style.set("indent", &indent.into())?;
    json::dump(value, &style).map(markup)
}

fn to_html_safe_json(value: &Value, args: Args) -> Result<Value> {
    let ([], [indent]) =
        bind(Args { positional: args.positional, named: Vec::new() }, [], ["indent"])?;
    let mut style = json::Style { ensure_ascii: true, ..Default::default() };
    style.set("indent", &indent.into())?;
    args.named.iter().try_for_each(|(option, value)| style.set(option, value))?;
    Ok(json::html_safe(json::dump(value, &style)?).into())
}

fn to_yaml(value: &Value, args: Args, default: Layout) -> Result<Value> {
    let ([], [flow_style]) = bind(args, [], ["flow_style"])?;
    let layout = flow_style.as_ref().map_or(default, Layout::from_flow_style);
    yaml::dump(value, &yaml::Style::filter(layout)).map(markup)
}

fn to_state_arguments(value: &Value, args: Args) -> Result<Value> {
    let entries = python::expect_map(value)?.entries();
    to_yaml(&entries.iter().map(|entry| Map::from_iter([entry])).collect(), args, Layout::Block)
}

pub fn load_text(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    Ok(value
        .as_object::<Module>()
        .map(|module| Value::from(&module.output().text))
        .unwrap_or(value))
}

pub fn load_json(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    or_undefined(&value, load(&value, json::load))
}

pub fn load_yaml(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    let parse =
        if value.as_object::<Module>().is_some() { load_yaml_again } else { load_yaml_once };
    or_undefined(&value, load(&value, parse))
}

fn load(value: &Value, parse: fn(&Arc<Source>) -> Result<Value>) -> Result<Value> {
    let text = |text: &str| parse(&Source::sensitive("<text>", text));
    let in_line = |error: Error| match error.location().map(|place| place.line()) {
        Some(line) => error.relocate(|_| None).context(format_args!("line {line} of the text")),
        None => error,
    };
    match (value.as_object::<Module>().map(Module::output), value) {
        (Some(output), _) => {
            text(&output.text).map_err(|error| positions::trace(error, &output.map))
        }
        (None, Value::Bytes(bytes)) => {
            let decoded = str::from_utf8(bytes)
                .map_err(|_| salar_data::error!("the data is not UTF-8 text"))?;
            text(decoded).map_err(in_line)
        }
        (None, _) => text(python::expect_str(value)?).map_err(in_line),
    }
}

/// Loads YAML without the cache. Salt's filter returns a copy, in which an alias no longer shares
/// its list or map.
fn load_yaml_once(source: &Arc<Source>) -> Result<Value> {
    decoded_yaml(source)?.deep_copy()
}

/// Loads YAML. Binary data that is valid UTF-8 becomes text.
fn decoded_yaml(source: &Arc<Source>) -> Result<Value> {
    let value = yaml::load(source)?;
    if !source.text.contains("!binary") {
        return Ok(value);
    }
    let decode = |scalar: &Value| match scalar {
        Value::Bytes(bytes) if let Ok(text) = str::from_utf8(bytes) => Ok(text.into()),
        _ => Ok(scalar.clone()),
    };
    super::maps::map_scalars(&value, &decode, false, &mut Budget::default())
}

/// Loads YAML through a cache of recent files. Most SLS files of a formula import the same few YAML
/// files, and copying is cheaper than parsing.
fn load_yaml_again(source: &Arc<Source>) -> Result<Value> {
    const REMEMBERED: usize = 16;
    thread_local!(static RECENT: RefCell<Vec<(Arc<Source>, Value)>> = const { RefCell::new(Vec::new()) });
    RECENT.with_borrow_mut(|recent| {
        let entry = match recent.iter().position(|(known, _)| known.text == source.text) {
            Some(index) => recent.remove(index),
            None => (source.clone(), decoded_yaml(source)?),
        };
        let copy = entry.1.deep_copy();
        recent.truncate(REMEMBERED - 1);
        recent.insert(0, entry);
        copy
    })
}
