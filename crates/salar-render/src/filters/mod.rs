//! The filters and tests that Salt adds to Jinja, or puts in the place of Jinja's.

mod addresses;
mod chance;
mod dates;
mod digests;
pub mod formats;
mod lists;
mod maps;
pub mod paths;
mod patterns;
mod query;
mod quoting;
mod sets;
mod system;
mod text;
mod tuples;
mod xml;

use salar_data::{Args, Result, Value};
use salar_jinja::python::bind;
use salar_jinja::{Filter, Test};

pub fn named(name: &str) -> Option<Filter> {
    const GROUPS: &[fn(&str) -> Option<Filter>] = &[
        formats::named,
        quoting::named,
        patterns::named,
        text::named,
        digests::named,
        sets::named,
        lists::named,
        maps::named,
        paths::named,
        tuples::named,
        addresses::named,
        dates::named,
        chance::named,
        system::named,
        query::named,
    ];
    GROUPS.iter().find_map(|named| named(name))
}

pub fn test(name: &str) -> Option<Test> {
    Some(match name {
        "list" => |_, value, args| bind(args, [], []).map(|_| matches!(value, Value::List(_))),
        "match" => |_, value, args| patterns::matches(value, args),
        _ => return None,
    })
}

/// Runs a filter that takes no arguments.
fn plain<T: Into<Value>>(
    value: &Value,
    args: Args,
    filter: impl FnOnce(&Value) -> Result<T>,
) -> Result<Value> {
    bind(args, [], [])?;
    filter(value).map(Into::into)
}
