use std::fmt::Write;

use crate::limits::{self, Budget};
use crate::verbatim::Verbatim;
use crate::{Result, Value, bail, float_repr, key_order};

/// The default is Salt's: one line, keys in their own order, and Unicode as it is.
#[derive(Clone, Debug, Default)]
pub struct Style {
    /// What each level is indented by. With none, everything is on one line.
    pub indent: Option<String>,
    pub sort_keys: bool,
    /// What goes between members, and what goes after a key.
    pub separators: Option<(String, String)>,
    pub ensure_ascii: bool,
    /// Makes `NaN` and the infinities an error.
    pub refuse_nan: bool,
}

impl Style {
    pub fn indented(spaces: usize) -> Self {
        Self { indent: Some(" ".repeat(spaces)), ..Self::default() }
    }

    /// Applies one keyword argument of Python's `json.dumps`.
    pub fn set(&mut self, option: &str, value: &Value) -> Result<()> {
        match option {
            "indent" => {
                self.indent = match (value, value.as_int()) {
                    (Value::None, _) => None,
                    (Value::Str(text), _) => Some(text.to_string()),
                    (_, Some(spaces)) => {
                        let spaces = usize::try_from(spaces.max(0)).unwrap_or(usize::MAX);
                        limits::check_text(spaces)?;
                        Some(" ".repeat(spaces))
                    }
                    _ => bail!("`indent` must be a whole number or text, not {}", value.kind()),
                }
            }
            "separators" => {
                self.separators = match value.one_or_many().as_slice() {
                    [] => None,
                    [Value::Str(comma), Value::Str(colon)] => {
                        Some((comma.to_string(), colon.to_string()))
                    }
                    _ => bail!("`separators` must be a pair of strings"),
                }
            }
            "sort_keys" => self.sort_keys = value.is_truthy(),
            "ensure_ascii" => self.ensure_ascii = value.is_truthy(),
            "allow_nan" => self.refuse_nan = !value.is_truthy(),
            _ => bail!("the JSON writer has no option `{option}`"),
        }
        Ok(())
    }
}

pub fn dump(value: &Value, style: &Style) -> Result<String> {
    let (comma, colon) = match (&style.separators, &style.indent) {
        (Some((comma, colon)), _) => (comma.as_str(), colon.as_str()),
        (None, Some(_)) => (",", ": "),
        (None, None) => (", ", ": "),
    };
    let mut writer = Writer { style, comma, colon, out: String::new(), depth: 0 };
    writer.value(value, &mut Budget::default())?;
    Ok(writer.out)
}

/// Escapes the characters that mean something in HTML, as `tojson` does.
pub fn html_safe(json: String) -> String {
    let escapes = [('<', "\\u003c"), ('>', "\\u003e"), ('&', "\\u0026"), ('\'', "\\u0027")];
    escapes.iter().fold(json, |text, (c, escape)| text.replace(*c, escape))
}

struct Writer<'a> {
    style: &'a Style,
    comma: &'a str,
    colon: &'a str,
    out: String,
    depth: usize,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, budget: &mut Budget) -> Result<()> {
        match value {
            Value::None => self.out.push_str("null"),
            Value::Bool(flag) => _ = write!(self.out, "{flag}"),
            Value::Int(number) => _ = write!(self.out, "{number}"),
            Value::Float(number) => self.float(*number)?,
            Value::Str(text) => self.string(text),
            Value::Bytes(bytes) => match std::str::from_utf8(bytes) {
                Ok(text) => self.string(text),
                Err(_) => bail!("binary data cannot be written as JSON"),
            },
            Value::List(list) | Value::Tuple(list) => {
                self.members(['[', ']'], &list.items(), budget, Self::value)?;
            }
            Value::Map(map) => {
                let entries = map.entries();
                let sorted = self.style.sort_keys.then(|| {
                    key_order::sorted(&entries).unwrap_or_else(|| {
                        let mut pairs: Vec<_> = entries.iter().collect();
                        pairs.sort_by_cached_key(|(key, _)| key.to_str());
                        pairs
                    })
                });
                let pairs = sorted.unwrap_or_else(|| entries.iter().collect());
                self.members(['{', '}'], &pairs, budget, |writer, (key, value), budget| {
                    writer.key(key, budget)?;
                    writer.out.push_str(writer.colon);
                    writer.value(value, budget)
                })?;
            }
            Value::Object(object) => match value.as_object() {
                Some(Verbatim(number)) => self.out.push_str(number),
                None => budget.within(1, |budget| self.value(&object.to_data()?, budget))?,
            },
        }
        limits::check_text(self.out.len())
    }

    fn key(&mut self, key: &Value, budget: &mut Budget) -> Result<()> {
        match key {
            Value::Str(_) | Value::Bytes(_) => self.value(key, budget),
            Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
                self.out.push('"');
                self.value(key, budget)?;
                self.out.push('"');
                Ok(())
            }
            _ => bail!("{} cannot be a key in JSON", key.kind()),
        }
    }

    fn members<T>(
        &mut self,
        [open, close]: [char; 2],
        members: &[T],
        budget: &mut Budget,
        write: impl Fn(&mut Self, &T, &mut Budget) -> Result<()>,
    ) -> Result<()> {
        self.out.push(open);
        self.depth += 1;
        budget.within(members.len(), |budget| {
            members.iter().enumerate().try_for_each(|(index, member)| {
                self.out.push_str(if index == 0 { "" } else { self.comma });
                self.new_line()?;
                write(self, member, budget)
            })
        })?;
        self.depth -= 1;
        if !members.is_empty() {
            self.new_line()?;
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self) -> Result<()> {
        if let Some(indent) = &self.style.indent {
            limits::check_text(self.out.len() + indent.len() * self.depth)?;
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(indent.as_str(), self.depth));
        }
        Ok(())
    }

    fn float(&mut self, number: f64) -> Result<()> {
        match float_repr(number).as_str() {
            text @ ("nan" | "inf" | "-inf") if self.style.refuse_nan => {
                bail!("strict JSON has no `{text}`")
            }
            "nan" => self.out.push_str("NaN"),
            "inf" => self.out.push_str("Infinity"),
            "-inf" => self.out.push_str("-Infinity"),
            text => self.out.push_str(text),
        }
        Ok(())
    }

    fn string(&mut self, text: &str) {
        self.out.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => self.out.extend(['\\', c]),
                ' '..='~' => self.out.push(c),
                '\n' => self.out.push_str("\\n"),
                '\r' => self.out.push_str("\\r"),
                '\t' => self.out.push_str("\\t"),
                '\u{8}' => self.out.push_str("\\b"),
                '\u{c}' => self.out.push_str("\\f"),
                '\u{7f}'.. if !self.style.ensure_ascii => self.out.push(c),
                _ => {
                    for unit in c.encode_utf16(&mut [0; 2]) {
                        _ = write!(self.out, "\\u{unit:04x}");
                    }
                }
            }
        }
        self.out.push('"');
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map};

    #[test]
    fn writes_what_python_writes() {
        let value = map! { "b" => list![1.0, (), map! {}], "a" => "é🚀\u{1}" }.into();
        assert_eq!(
            dump(&value, &Style::default()).unwrap(),
            r#"{"b": [1.0, null, {}], "a": "é🚀\u0001"}"#
        );
        let style = Style { sort_keys: true, ensure_ascii: true, ..Style::indented(1) };
        let expected =
            "{\n \"a\": \"\\u00e9\\ud83d\\ude80\\u0001\",\n \"b\": [\n  1.0,\n  null,\n  {}\n ]\n}";
        assert_eq!(dump(&value, &style).unwrap(), expected);
    }

    #[test]
    fn numbers_are_sorted_before_they_become_keys() {
        let style = Style { sort_keys: true, ..Style::default() };
        let text = dump(&map! { 10 => true, 9 => f64::NAN }.into(), &style).unwrap();
        assert_eq!(text, r#"{"9": NaN, "10": true}"#);
    }
}
