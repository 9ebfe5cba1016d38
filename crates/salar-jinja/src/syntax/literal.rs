//! Number and string literals.

use salar_data::{Result, Str, bail, error};

use super::lexer::Kind;

/// Returns the end of a run of digits from `start`, with single underscores between them.
fn digits(text: &[u8], start: usize, is_digit: impl Fn(u8) -> bool) -> usize {
    let digit_at = |at: usize| text.get(at).is_some_and(|byte| is_digit(*byte));
    let mut end = start;
    while digit_at(end) || (end > start && text.get(end) == Some(&b'_') && digit_at(end + 1)) {
        end += 1;
    }
    end
}

/// Returns the kind and length of the number that starts `text`. After a dot, as in `rows.0.1`, it
/// is whole.
pub fn measure_number(text: &str, after_dot: bool) -> (Kind, usize) {
    let text = text.as_bytes();
    let decimal =
        |start| Some(digits(text, start, |b| b.is_ascii_digit())).filter(|end| *end > start);
    let whole = decimal(0).unwrap_or(1);
    let mut end = whole;
    if text.get(end) == Some(&b'.') {
        end = decimal(end + 1).unwrap_or(end);
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        let signed = matches!(text.get(end + 1), Some(b'+' | b'-'));
        end = decimal(end + 1 + usize::from(signed)).unwrap_or(end);
    }
    if end > whole && !after_dot {
        return (Kind::Float, end);
    }
    let radix = match text {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => return (Kind::Integer, whole),
    };
    let start = 2 + usize::from(text.get(2) == Some(&b'_'));
    let end = digits(text, start, |byte| char::from(byte).is_digit(radix));
    (Kind::Integer, if end > start { end } else { 1 })
}

/// Returns the length of the quoted string that starts `text`.
pub fn measure_string(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 1;
    loop {
        at += memchr::memchr2(bytes[0], b'\\', bytes.get(at..)?)?;
        if bytes[at] != b'\\' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// Returns the text between the quotes, with Python's escapes applied.
pub fn unescape(body: &str, newline: &str) -> Result<Str> {
    if !body.contains(['\\', '\n']) {
        return Ok(body.into());
    }
    let body = body.replace('\n', newline);
    let mut out = String::with_capacity(body.len());
    let mut rest = body.as_str();
    while let Some((plain, escape)) = rest.split_once('\\') {
        out.push_str(plain);
        let mut chars = escape.chars();
        let letter = chars.next().unwrap_or('\\');
        rest = chars.as_str();
        match letter {
            '\n' => {}
            '\\' | '\'' | '"' => out.push(letter),
            'a' => out.push('\x07'),
            'b' => out.push('\x08'),
            'f' => out.push('\x0c'),
            'n' => out.push('\n'),
            'r' => out.push('\r'),
            't' => out.push('\t'),
            'v' => out.push('\x0b'),
            '0'..='7' => {
                let length =
                    escape.bytes().take(3).take_while(|b| matches!(b, b'0'..=b'7')).count();
                out.extend(code_point(&escape[..length], 8));
                rest = &escape[length..];
            }
            'x' | 'u' | 'U' => {
                let length = match letter {
                    'x' => 2,
                    'u' => 4,
                    _ => 8,
                };
                let c = rest.get(..length).and_then(|digits| code_point(digits, 16));
                out.push(c.ok_or_else(|| {
                    error!("`\\{letter}` needs {length} hexadecimal digits that name a character")
                        .hint("write `\\\\` for a backslash")
                })?);
                rest = &rest[length..];
            }
            'N' => bail!("`\\N{{name}}` escapes are not supported; write `\\u` and the number"),
            other => out.extend(['\\', other]),
        }
    }
    out.push_str(rest);
    Ok(out.into())
}

fn code_point(digits: &str, radix: u32) -> Option<char> {
    char::from_u32(u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?)
}
