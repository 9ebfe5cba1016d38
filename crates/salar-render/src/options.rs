//! Jinja's options: from the configuration, and from a template's `#jinja2:` line.

use std::ops::Range;

use salar_config::RenderSettings;
use salar_data::{Map, Result, Value, error, json};
use salar_jinja::Syntax;

use crate::pipeline::shebang;

/// Returns the syntax that `options` ask for, which are those of `jinja_env` or `jinja_sls_env`.
pub fn configured(settings: &RenderSettings, options: &Map) -> Result<Syntax> {
    let mut syntax = Syntax::default();
    apply(options, &mut syntax)?;
    syntax.trim_blocks |= settings.jinja_trim_blocks;
    syntax.lstrip_blocks |= settings.jinja_lstrip_blocks;
    Ok(syntax)
}

/// Returns a `#jinja2:` line, which comes first or after the `#!` line, and its options.
pub fn header(name: &str, text: &str) -> Option<(Range<usize>, Map)> {
    let start = if shebang(text).is_some() { text.find('\n')? + 1 } else { 0 };
    let line = text[start..].strip_prefix("#jinja2:")?.split_inclusive('\n').next()?;
    let end = start + "#jinja2:".len() + line.len();
    match json::load_str(line) {
        Ok(Value::Map(options)) => return Some((start..end, options)),
        _ if line.trim().is_empty() => {}
        _ => log::warn!("{name}: the `#jinja2:` line is not a JSON object, so it is kept as text"),
    }
    None
}

pub fn apply(options: &Map, syntax: &mut Syntax) -> Result<()> {
    for (name, value) in options.entries().iter() {
        let text = || {
            value
                .as_str()
                .map(str::to_owned)
                .ok_or_else(|| error!("`{name}` must be text, not {}", value.kind()))
        };
        let optional_text = || (!value.is_none()).then(text).transpose();
        match name.to_str().to_lowercase().as_str() {
            "block_start_string" => syntax.block_start = text()?,
            "block_end_string" => syntax.block_end = text()?,
            "variable_start_string" => syntax.variable_start = text()?,
            "variable_end_string" => syntax.variable_end = text()?,
            "comment_start_string" => syntax.comment_start = text()?,
            "comment_end_string" => syntax.comment_end = text()?,
            "line_statement_prefix" => syntax.line_statement_prefix = optional_text()?,
            "line_comment_prefix" => syntax.line_comment_prefix = optional_text()?,
            "trim_blocks" => syntax.trim_blocks = value.is_truthy(),
            "lstrip_blocks" => syntax.lstrip_blocks = value.is_truthy(),
            "newline_sequence" => syntax.newline_sequence = text()?,
            "keep_trailing_newline" => syntax.keep_trailing_newline = value.is_truthy(),
            _ => log::warn!("`{name}` is not a Jinja option, and has no effect"),
        }
    }
    Ok(())
}
