//! Python's `str` and `repr`.

use std::fmt::{self, Write};

use crate::limits::{self, Budget};
use crate::{List, Result, Value};

impl Value {
    /// Appends Python's `str`. Unlike `{}`, it reports data that is cyclic or too large.
    pub fn write_str(&self, out: &mut String) -> Result<()> {
        match self {
            Value::Str(text) => out.push_str(text),
            other => other.write_repr(out)?,
        }
        Ok(())
    }

    /// Appends Python's `repr`. Unlike `{:?}`, it reports data that is cyclic or too large.
    pub fn write_repr(&self, out: &mut String) -> Result<()> {
        repr(self, false, out, &mut Budget::default())
    }

    /// Works like [`Value::write_repr`], but an ordered map shows as an `OrderedDict`, as in a
    /// template.
    pub fn write_exact_repr(&self, out: &mut String) -> Result<()> {
        repr(self, true, out, &mut Budget::default())
    }
}

fn repr(value: &Value, exact: bool, out: &mut String, budget: &mut Budget) -> Result<()> {
    match value {
        Value::None => out.push_str("None"),
        Value::Bool(flag) => out.push_str(if *flag { "True" } else { "False" }),
        Value::Int(number) => _ = write!(out, "{number}"),
        Value::Float(number) => out.push_str(&float_repr(*number)),
        Value::Str(text) if text.is_markup() => _ = write!(out, "Markup({})", str_repr(text)),
        Value::Str(text) => write_text(text, out),
        Value::Bytes(bytes) => write_bytes(bytes, out),
        Value::List(list) => members(list, "[", "]", exact, out, budget)?,
        Value::Tuple(list) => {
            members(list, "(", if list.len() == 1 { ",)" } else { ")" }, exact, out, budget)?
        }
        Value::Map(map) if exact && map.is_ordered() => {
            let pair = |(key, value): (&Value, &Value)| Value::tuple([key.clone(), value.clone()]);
            let (open, close) = if map.is_empty() { ("(", ")") } else { ("([", "])") };
            out.push_str("OrderedDict");
            members(&map.entries().iter().map(pair).collect(), open, close, exact, out, budget)?;
        }
        Value::Map(map) => budget.within(map.len(), |budget| {
            out.push('{');
            for (index, (key, value)) in map.entries().iter().enumerate() {
                out.push_str(if index == 0 { "" } else { ", " });
                repr(key, exact, out, budget)?;
                out.push_str(": ");
                repr(value, exact, out, budget)?;
            }
            out.push('}');
            Ok(())
        })?,
        Value::Object(object) => out.push_str(&object.repr()),
    }
    limits::check_text(out.len())
}

fn members(
    list: &List,
    open: &str,
    close: &str,
    exact: bool,
    out: &mut String,
    budget: &mut Budget,
) -> Result<()> {
    budget.within(list.len(), |budget| {
        out.push_str(open);
        for (index, item) in list.items().iter().enumerate() {
            out.push_str(if index == 0 { "" } else { ", " });
            repr(item, exact, out, budget)?;
        }
        out.push_str(close);
        Ok(())
    })
}

/// Returns Python's `repr` of a float: the shortest digits that read back the same.
pub fn float_repr(number: f64) -> String {
    if !number.is_finite() {
        return number.to_string().to_lowercase();
    }
    if (1e-4..1e16).contains(&number.abs()) {
        return format!("{number:?}");
    }
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        -4..16 if number.fract() == 0.0 => format!("{number}.0"),
        -4..16 => number.to_string(),
        exponent => format!("{digits}e{exponent:+03}"),
    }
}

/// Returns Python's `repr` of a string.
pub fn str_repr(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    write_text(text, &mut out);
    out
}

fn write_text(text: &str, out: &mut String) {
    write_quoted(text.as_bytes(), text.chars(), is_printable, out);
}

fn write_bytes(bytes: &[u8], out: &mut String) {
    out.push('b');
    write_quoted(bytes, bytes.iter().map(|byte| char::from(*byte)), |_| false, out);
}

fn write_quoted(
    raw: &[u8],
    chars: impl Iterator<Item = char>,
    printable: fn(char) -> bool,
    out: &mut String,
) {
    let quote = if raw.contains(&b'\'') && !raw.contains(&b'"') { '"' } else { '\'' };
    out.push(quote);
    for c in chars {
        match c {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if c == quote || c == '\\' => out.extend(['\\', c]),
            ' '..='~' => out.push(c),
            _ if printable(c) => out.push(c),
            ..='\u{ff}' => _ = write!(out, "\\x{:02x}", u32::from(c)),
            '\u{100}'..='\u{ffff}' => _ = write!(out, "\\u{:04x}", u32::from(c)),
            _ => _ = write!(out, "\\U{:08x}", u32::from(c)),
        }
    }
    out.push(quote);
}

/// Tells whether Python prints a character unescaped. Rust escapes the same categories as Python,
/// except for a combining mark that comes first.
fn is_printable(c: char) -> bool {
    String::from_iter(['a', c]).escape_debug().count() == 2
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Str(text) => f.pad(text),
            other => fmt::Debug::fmt(other, f),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = String::new();
        if self.write_repr(&mut out).is_err() {
            out.truncate(out.floor_char_boundary(80));
            out.push_str("...");
        }
        f.pad(&out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_in_python() {
        let printed =
            [1.0, 0.1 + 0.2, 1e15, 1e16, 1e22, 0.0001, 0.00001, -0.0, f64::NAN].map(float_repr);
        let expected = [
            "1.0",
            "0.30000000000000004",
            "1000000000000000.0",
            "1e+16",
            "1e+22",
            "0.0001",
            "1e-05",
            "-0.0",
            "nan",
        ];
        assert_eq!(printed, expected);
    }

    #[test]
    fn strings_choose_their_quote_and_escape_the_unprintable() {
        assert_eq!(str_repr("it's"), r#""it's""#);
        assert_eq!(str_repr("'\"\té\u{a0}\u{200b}e\u{301}"), "'\\'\"\\té\\xa0\\u200be\u{301}'");
    }
}
