//! One value as a scalar of YAML or a word of the shell.

use std::fmt::Write;

use salar_data::yaml::{self, Layout, Style};
use salar_data::{Result, Value, bail, shell};
use salar_jinja::Filter;
use salar_jinja::python::{self, to_str};

use super::plain;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "yaml_dquote" => {
            |_, value, args| plain(&value, args, |value| Ok(double_quoted(&to_str(value)?)))
        }
        "yaml_squote" => {
            |_, value, args| plain(&value, args, |value| Ok(single_quoted(&to_str(value)?)))
        }
        "yaml_encode" => |_, value, args| plain(&value, args, scalar),
        "quote" => |_, value, args| {
            plain(&value, args, |value| {
                if python::is_true(value)? {
                    python::expect_str(value).map(|word| shell::quote(word))
                } else {
                    Ok(shell::quote(""))
                }
            })
        },
        _ => return None,
    })
}

fn double_quoted(text: &str) -> String {
    const SHORT: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    let mut out = String::from('"');
    for c in text.chars() {
        let short =
            || SHORT.chars().zip("0abtnvfre\"\\N_LP".chars()).find(|(known, _)| *known == c);
        match (c, u32::from(c)) {
            (' '..='~', _) if c != '"' && c != '\\' => out.push(c),
            _ if let Some((_, letter)) = short() => out.extend(['\\', letter]),
            (_, code @ ..=0xff) => _ = write!(out, "\\x{code:02X}"),
            (_, code @ ..=0xffff) => _ = write!(out, "\\u{code:04X}"),
            (_, code) => _ = write!(out, "\\U{code:08X}"),
        }
    }
    out + "\""
}

/// Puts text in YAML's single quotes. A lone line break would be read as a space, so each run of
/// them gets one more.
fn single_quoted(text: &str) -> String {
    let (mut out, mut after_break) = (String::from('\''), false);
    for c in text.chars() {
        if c == '\'' || (c == '\n' && !after_break) {
            out.push(c);
        }
        out.push(c);
        after_break = matches!(c, '\n' | '\u{85}' | '\u{2028}' | '\u{2029}');
    }
    out + "'"
}

fn scalar(value: &Value) -> Result<String> {
    match salar_jinja::objects::defined(value)? {
        Value::Str(text) => Ok(double_quoted(text)),
        Value::Bytes(bytes) => Ok(salar_data::base64::encode_lines(bytes)),
        Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
            yaml::dump(value, &Style::filter(Layout::Flow))
        }
        other => bail!("expected a scalar, found {}", other.kind()),
    }
}
