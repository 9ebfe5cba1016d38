use salar_data::{Args, Result, Str, Value, bail, json};
use salar_engine::{Call, Module, function};

use crate::support::functions;

pub const MODULE: Module =
    Module::new("jinja", "What a template would import, for looking at a formula's settings.")
        .functions(&[
            function::<Import<true>>("import_json").reads(),
            function::<Import<false>>("import_yaml").reads(),
            function::<LoadMap>("load_map").reads(),
        ]);

/// Renders a tag that sets `it` from the file `source`, and returns `it`.
fn imported(cx: &Call, tag: &str, source: Str) -> Result<Value> {
    let args = Args::new().with("string", format!("{{% {tag} %}}{{{{ it | tojson }}}}"));
    let text = cx.call_built_in(
        "slsutil.renderer",
        args.with("default_renderer", "jinja").with("source", source),
    )?;
    json::load_str(&text.to_str())
}

functions! {
    /// Return the data of a JSON or YAML file, which may be a template.
    Import<IS_JSON>(cx) {
        /// Its path in the file roots.
        path: Str,
    } => imported(cx, if IS_JSON { "import_json source as it" } else { "import_yaml source as it" }, path)?;

    /// Return a variable that a template, such as a formula's `map.jinja`, sets.
    LoadMap(cx) {
        /// Its path in the file roots.
        path: Str,
        /// The variable.
        value: Str,
    } => {
        if !value.chars().all(|c| c.is_alphanumeric() || c == '_') {
            bail!("`{value}` is not the name of a variable");
        }
        imported(cx, &format!("from source import {value} as it with context"), path)?
    };
}
