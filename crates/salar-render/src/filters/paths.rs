use salar_data::{Args, Result, Value};
use salar_jinja::python::{self, expect_str};
use salar_jinja::{Filter, State};

pub fn named(name: &str) -> Option<Filter> {
    (name == "path_join").then_some(join)
}

/// Joins the parts of a path. Unlike in Python, a later part that is absolute does not replace
/// those before it.
fn join(_: &mut State, first: Value, mut args: Args) -> Result<Value> {
    args.take("use_posixpath");
    let mut path = normalize(expect_str(&first)?);
    for part in python::positional(args)? {
        let separator = if path.ends_with('/') { "" } else { "/" };
        path.extend([separator, normalize(expect_str(&part)?).trim_start_matches('/')]);
    }
    Ok(normalize(&path).into())
}

/// Implements Python's `os.path.normpath`.
pub fn normalize(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.pop_if(|last| *last != "..").is_some() || !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    if root.is_empty() && parts.is_empty() { ".".into() } else { [root, &parts.join("/")].concat() }
}
