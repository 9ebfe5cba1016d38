use std::sync::Arc;

use ecow::EcoVec;

use crate::limits::NESTING;
use crate::verbatim::Verbatim;
use crate::{Entries, Error, Location, Map, Result, Source, Str, Value};

pub fn load(source: &Arc<Source>) -> Result<Value> {
    read(&source.text, false).map_err(|fault| fault.within(source))
}

/// Works like [`load`], for data that is only to be written again: each number stays as it is
/// spelt.
pub fn load_verbatim(source: &Arc<Source>) -> Result<Value> {
    read(&source.text, true).map_err(|fault| fault.within(source))
}

/// Works like [`load`], for text that is in no file. Errors give a line but do not quote it.
pub fn load_str(text: &str) -> Result<Value> {
    read(text, false).map_err(|fault| fault.within(&Source::sensitive("<json>", text)))
}

/// A syntax error: its message and its position.
struct Fault(String, usize);

impl Fault {
    fn within(self, source: &Arc<Source>) -> Error {
        let Self(message, at) = self;
        Error::new(format!("invalid JSON: {message}")).at(Location::new(source, at..at + 1))
    }
}

fn read(text: &str, keeps_spelling: bool) -> Result<Value, Fault> {
    let mut reader = Reader {
        rest: text.strip_prefix('\u{feff}').unwrap_or(text),
        end: text.len(),
        keeps_spelling,
    };
    let value = reader.value(0)?;
    reader.skip_blanks();
    if reader.rest.is_empty() { Ok(value) } else { Err(reader.fault("text follows the value")) }
}

struct Reader<'a> {
    rest: &'a str,
    end: usize,
    keeps_spelling: bool,
}

impl<'a> Reader<'a> {
    fn fault(&self, message: impl Into<String>) -> Fault {
        Fault(message.into(), self.end - self.rest.len())
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\r']);
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Result<Value, Fault> {
        self.skip_blanks();
        Ok(match self.rest.as_bytes() {
            [b'"', ..] => self.string()?.into(),
            [b'[' | b'{', ..] if depth >= NESTING => {
                return Err(self.fault(format!("it nests more than {NESTING} levels deep")));
            }
            [b'[', ..] => {
                let mut items = EcoVec::new();
                self.members("]", |reader| reader.value(depth + 1).map(|item| items.push(item)))?;
                Value::List(items.into())
            }
            [b'{', ..] => {
                let mut entries = Entries::default();
                self.members("}", |reader| reader.entry(&mut entries, depth + 1))?;
                Map::from(entries).into()
            }
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => self.number(),
            _ if self.eat("null") => Value::None,
            _ if self.eat("true") => true.into(),
            _ if self.eat("false") => false.into(),
            _ if self.eat("NaN") => f64::NAN.into(),
            _ if self.eat("Infinity") => f64::INFINITY.into(),
            _ if self.eat("-Infinity") => f64::NEG_INFINITY.into(),
            _ => return Err(self.fault("expected a value")),
        })
    }

    fn members(
        &mut self,
        close: &str,
        mut member: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.take(1);
        let mut done = self.eat(close);
        while !done {
            member(self)?;
            done = self.eat(close);
            if !done && !self.eat(",") {
                return Err(self.fault(format!("expected `,` or `{close}`")));
            }
        }
        Ok(())
    }

    fn entry(&mut self, entries: &mut Entries, depth: usize) -> Result<(), Fault> {
        self.skip_blanks();
        if !self.rest.starts_with('"') {
            return Err(self.fault("expected a key in double quotes"));
        }
        let key = self.string()?;
        if !self.eat(":") {
            return Err(self.fault("expected `:`"));
        }
        entries.insert(key.into(), self.value(depth)?);
        Ok(())
    }

    fn number(&mut self) -> Value {
        let bytes = self.rest.as_bytes();
        let digits_end = |from: usize| {
            let count = bytes.get(from..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then_some(from + count)
        };
        let first = usize::from(bytes[0] == b'-');
        let whole = digits_end(first).filter(|_| bytes[first] != b'0').unwrap_or(first + 1);
        let mut end = whole;
        if bytes.get(end) == Some(&b'.') {
            end = digits_end(end + 1).unwrap_or(end);
        }
        if matches!(bytes.get(end), Some(b'e' | b'E')) {
            let sign = usize::from(matches!(bytes.get(end + 1), Some(b'-' | b'+')));
            end = digits_end(end + 1 + sign).unwrap_or(end);
        }
        let text = self.take(end);
        if self.keeps_spelling {
            return Verbatim::value(text);
        }
        let number = if end == whole {
            text.parse().map(Value::Int).ok()
        } else {
            text.parse().map(Value::Float).ok()
        };
        number.unwrap_or_else(|| text.into())
    }

    fn string(&mut self) -> Result<Str, Fault> {
        let opening = self.end - self.rest.len();
        self.take(1);
        let mut text = String::new();
        loop {
            let special = |byte| matches!(byte, b'"' | b'\\' | ..b' ');
            let Some(length) = self.rest.bytes().position(special) else {
                return Err(Fault("this string never ends".into(), opening));
            };
            let run = self.take(length);
            match self.take(1) {
                "\"" if text.is_empty() => return Ok(run.into()),
                "\"" => return Ok((text + run).into()),
                "\\" => {
                    text.push_str(run);
                    text.push(self.escape().ok_or_else(|| self.fault("this escape is unknown"))?);
                }
                _ => {
                    let message = "a line break or control character in a string must be escaped";
                    return Err(Fault(message.into(), self.end - self.rest.len() - 1));
                }
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        let unit = |text: &str, prefix: &str| {
            let digits = text.strip_prefix(prefix)?.get(..4)?;
            u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
        };
        if let Some(first) = unit(self.rest, "u") {
            self.take(5);
            let units = [first].into_iter().chain(unit(self.rest, "\\u"));
            let c = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
            self.take(6 * (c.len_utf16() - 1));
            return Some(c);
        }
        let c = match self.rest.chars().next()? {
            c @ ('"' | '\\' | '/') => c,
            'b' => '\u{8}',
            'f' => '\u{c}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            _ => return None,
        };
        self.take(1);
        Some(c)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_python_reads() {
        let text =
            r#" {"b": [1, -0.5e1, 1E2, NaN], "a": "\ud83d\ude80\u00e9\/\n", "c": 1, "c": null} "#;
        let expected = r"{'b': [1, -5.0, 100.0, nan], 'a': '🚀é/\n', 'c': None}";
        assert_eq!(load_str(text).unwrap().to_string(), expected);
    }

    #[test]
    fn refuses_what_python_refuses() {
        for text in ["", "[1,]", "{'a': 1}", "01", "1.", "\"a\nb\"", "\"\\x\"", "{\"a\" 1}", "\"a"]
        {
            assert!(load_str(text).is_err(), "{text}");
        }
        assert!(
            load_str(&"[".repeat(100_000))
                .unwrap_err()
                .message()
                .to_string()
                .contains("levels deep")
        );
        assert_eq!(
            load_str("[1,\n 2 3]").unwrap_err().location().unwrap().to_string(),
            "<json>:2:4"
        );
    }
}
