//! Markup: text that is safe in HTML, and that escapes whatever is joined to it.

use salar_data::limits::check_text;
use salar_data::{Result, Str, Value};

use crate::Module;

pub fn is_markup(value: &Value) -> bool {
    matches!(value, Value::Str(text) if text.is_markup()) || value.as_object::<Module>().is_some()
}

pub fn write_escaped(text: &str, out: &mut String) {
    for c in text.chars() {
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' => out.push_str("&#34;"),
            '\'' => out.push_str("&#39;"),
            _ => out.push(c),
        }
    }
}

/// Returns the value as markup: escaped, unless it is markup already.
pub fn escape(value: &Value) -> Result<Str> {
    let text = super::to_str(value)?;
    if is_markup(value) {
        return Ok(text.with_markup(true));
    }
    let mut escaped = String::with_capacity(text.len());
    write_escaped(&text, &mut escaped);
    Ok(Str::from(escaped).with_markup(true))
}

/// Joins values as text. A separator that is markup escapes them.
pub fn join(separator: &Str, items: &[Value]) -> Result<Str> {
    let mut text = String::with_capacity(64);
    for (index, item) in items.iter().enumerate() {
        text.push_str(if index == 0 { "" } else { separator });
        if separator.is_markup() {
            text.push_str(&escape(item)?);
        } else {
            super::write(item, &mut text)?;
        }
        check_text(text.len())?;
    }
    Ok(Str::from(text).with_markup(separator.is_markup()))
}
