//! Python's view of text: whitespace, lines, `str()` and encodings.

use salar_data::limits::check_text;
use salar_data::{Result, Str, Value, bail};

pub fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

/// Appends Python's `str(value)`.
pub fn write(value: &Value, out: &mut String) -> Result<()> {
    match value {
        Value::Object(object) => object.text().map(|text| out.push_str(&text)),
        Value::Str(_) => value.write_str(out),
        other => other.write_exact_repr(out),
    }
}

/// Implements Python's `str(value)`, except that markup stays markup.
pub fn to_str(value: &Value) -> Result<Str> {
    if let Value::Str(text) = value {
        return Ok(text.clone());
    }
    let mut text = String::new();
    write(value, &mut text).map(|()| text.into())
}

/// Returns each line, and its line end.
pub fn split_lines(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    let is_end =
        |c| matches!(c, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let (line, rest) = text.split_at(text.find(is_end).unwrap_or(text.len()));
        let length = if rest.starts_with("\r\n") { 2 } else { rest.ceil_char_boundary(1) };
        text = &rest[length..];
        Some((line, &rest[..length]))
    })
}

pub fn repeat(text: &str, times: i128) -> Result<String> {
    let times = usize::try_from(times.max(0)).unwrap_or(usize::MAX);
    check_text(text.len().saturating_mul(times))?;
    Ok(if text.is_empty() { String::new() } else { text.repeat(times) })
}

/// Returns `text` between runs of `fill` that bring it to `width`. `before` picks the first run's
/// length.
pub(crate) fn pad(
    text: &str,
    width: i128,
    fill: char,
    before: impl FnOnce(i128) -> i128,
) -> Result<String> {
    let missing = width.saturating_sub(text.chars().count() as i128).max(0);
    let (fill, before) = (fill.to_string(), before(missing));
    Ok([&repeat(&fill, before)?, text, &repeat(&fill, missing - before)?].concat())
}

/// Replaces the first `count` matches, or all of them if it is negative.
pub fn replace(text: &str, old: &str, new: &str, count: i128) -> Result<String> {
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    if new.len() > old.len() {
        let matches = text.matches(old).take(count).count();
        check_text(matches.saturating_mul(new.len() - old.len()).saturating_add(text.len()))?;
    }
    Ok(text.replacen(old, new, count))
}

pub fn capitalize(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    first.to_uppercase() + &rest.to_lowercase()
}

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    Utf8,
    /// The encoding has one byte for each character, up to this character.
    Narrow(char),
    Utf16 {
        big_endian: bool,
        has_mark: bool,
    },
}

fn encoding(name: &str) -> Result<Encoding> {
    Ok(match name.to_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" | "u8" | "utf" => Encoding::Utf8,
        "ascii" | "usascii" => Encoding::Narrow('\x7f'),
        "latin1" | "latin" | "l1" | "iso88591" => Encoding::Narrow('\u{ff}'),
        "utf16" => Encoding::Utf16 { big_endian: false, has_mark: true },
        "utf16le" => Encoding::Utf16 { big_endian: false, has_mark: false },
        "utf16be" => Encoding::Utf16 { big_endian: true, has_mark: false },
        _ => bail!("the encoding `{name}` is not supported; UTF-8, UTF-16, ASCII and Latin-1 are"),
    })
}

/// Returns a character as Python's `backslashreplace` writes it.
pub(super) fn backslashed(c: char) -> String {
    match u32::from(c) {
        code @ ..=0xff => format!("\\x{code:02x}"),
        code @ ..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

pub fn encode(text: &str, name: &str, errors: &str) -> Result<Vec<u8>> {
    let highest = match encoding(name)? {
        Encoding::Utf8 => return Ok(text.into()),
        Encoding::Utf16 { big_endian, has_mark } => {
            let units = has_mark.then_some(0xfeff).into_iter().chain(text.encode_utf16());
            return Ok(units
                .flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                .collect());
        }
        Encoding::Narrow(highest) => highest,
    };
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match errors {
            _ if c <= highest => bytes.push(c as u8),
            "ignore" => {}
            "replace" => bytes.push(b'?'),
            "backslashreplace" => bytes.extend(backslashed(c).bytes()),
            "xmlcharrefreplace" => bytes.extend(format!("&#{};", u32::from(c)).bytes()),
            _ => bail!("the text has a character that {name} lacks"),
        }
    }
    Ok(bytes)
}

pub(crate) fn decode(bytes: &[u8], name: &str, errors: &str) -> Result<String> {
    let chars: Vec<Option<char>> = match encoding(name)? {
        Encoding::Utf8 => bytes
            .utf8_chunks()
            .flat_map(|run| {
                run.valid().chars().map(Some).chain(run.invalid().first().map(|_| None))
            })
            .collect(),
        Encoding::Narrow(highest) => {
            bytes.iter().map(|byte| Some(char::from(*byte)).filter(|c| *c <= highest)).collect()
        }
        Encoding::Utf16 { big_endian, has_mark } => {
            let (big_endian, bytes) = match bytes {
                [0xff, 0xfe, rest @ ..] if has_mark => (false, rest),
                [0xfe, 0xff, rest @ ..] if has_mark => (true, rest),
                _ => (big_endian, bytes),
            };
            let (pairs, odd) = bytes.as_chunks();
            let units = pairs.iter().copied().map(if big_endian {
                u16::from_be_bytes
            } else {
                u16::from_le_bytes
            });
            char::decode_utf16(units).map(Result::ok).chain(odd.first().map(|_| None)).collect()
        }
    };
    match errors {
        "ignore" => Ok(chars.into_iter().flatten().collect()),
        "replace" => {
            Ok(chars.into_iter().map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
        }
        _ => match chars.into_iter().collect() {
            Some(text) => Ok(text),
            None => bail!("the bytes are not valid {name}"),
        },
    }
}
