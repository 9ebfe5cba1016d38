//! The types of YAML 1.1 scalars.

use crate::{Result, Str, Value, bail, base64, error};

pub(super) const CORE_TAG: &str = "tag:yaml.org,2002:";

/// The type that a scalar resolves to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Text,
    Null,
    Bool(bool),
    Int,
    Float,
    /// `<<`
    Merge,
    /// `=`
    Default,
}

/// Returns the type of a scalar that has neither quotes nor a tag.
pub(super) fn resolve(text: &str) -> Type {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Type::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Type::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => {
            Type::Bool(false)
        }
        "<<" => Type::Merge,
        "=" => Type::Default,
        _ if !matches!(text.as_bytes()[0], b'0'..=b'9' | b'-' | b'+' | b'.') => Type::Text,
        _ if is_int(unsigned(text)) => Type::Int,
        _ if is_float(text) => Type::Float,
        _ => Type::Text,
    }
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

fn all_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

fn is_decimal(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit()) && all_digits(text, 10)
}

/// Tells whether the text is a decimal number, or one in base 60 such as `1:30:00`.
fn is_whole(text: &str) -> bool {
    let mut parts = text.split(':');
    parts.next().is_some_and(is_decimal)
        && parts.all(|part| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn is_int(text: &str) -> bool {
    match text.as_bytes() {
        [b'0', b'b', _, ..] => all_digits(&text[2..], 2),
        [b'0', b'x', _, ..] => all_digits(&text[2..], 16),
        [b'0', ..] => all_digits(text, 8),
        _ => is_whole(text),
    }
}

fn is_float(text: &str) -> bool {
    let Some((whole, rest)) = unsigned(text).split_once('.') else { return false };
    let (fraction, exponent) =
        rest.split_once(['e', 'E']).map_or((rest, None), |(left, right)| (left, Some(right)));
    let good_exponent = exponent.is_none_or(|exponent| {
        let digits = exponent.strip_prefix(['-', '+']).unwrap_or("");
        !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_digit()) && !whole.contains(':')
    });
    match (whole, rest) {
        ("", "inf" | "Inf" | "INF") => true,
        ("", "nan" | "NaN" | "NAN") => text.starts_with('.'),
        ("", _) => text.starts_with('.') && is_decimal(fraction) && good_exponent,
        _ => is_whole(whole) && all_digits(fraction, 10) && good_exponent,
    }
}

/// Tells whether the text looks like a timestamp. Salt reads a timestamp as text, but quotes text
/// that looks like one.
pub(super) fn is_timestamp(text: &str) -> bool {
    fn digits(text: &str, fewest: usize, most: usize) -> Option<&str> {
        let count = text.bytes().take_while(u8::is_ascii_digit).count();
        (fewest..=most).contains(&count).then(|| &text[count..])
    }
    fn after(text: &str, mark: char, fewest: usize, most: usize) -> Option<&str> {
        digits(text.strip_prefix(mark)?, fewest, most)
    }
    let blanks = [' ', '\t'];
    let check = || {
        let rest = after(after(digits(text, 4, 4)?, '-', 1, 2)?, '-', 1, 2)?;
        if rest.is_empty() {
            return Some(text.len() == "2001-01-01".len());
        }
        let time = match rest.strip_prefix(['T', 't']) {
            Some(time) => time,
            None => rest.strip_prefix(blanks)?.trim_start_matches(blanks),
        };
        let rest = after(after(digits(time, 1, 2)?, ':', 2, 2)?, ':', 2, 2)?;
        let rest = after(rest, '.', 0, usize::MAX).unwrap_or(rest);
        let zone = rest.trim_start_matches(blanks);
        if rest.is_empty() || zone == "Z" {
            return Some(true);
        }
        let rest = digits(zone.strip_prefix(['-', '+'])?, 1, 2)?;
        Some(after(rest, ':', 2, 2).unwrap_or(rest).is_empty())
    };
    check().unwrap_or(false)
}

/// Returns the value of a scalar that has neither quotes nor a tag.
pub(super) fn untyped(text: Str) -> Result<Value> {
    Ok(match resolve(&text) {
        Type::Text => Value::Str(text),
        Type::Null => Value::None,
        Type::Bool(flag) => Value::Bool(flag),
        // A number too large for 128 bits is an identifier of some kind, and prints the same.
        Type::Int => int(&text).map_or(Value::Str(text), Value::Int),
        Type::Float => float(&text).map_or(Value::Str(text), Value::Float),
        Type::Merge | Type::Default => {
            return Err(error!("a bare `{text}` is not a value in YAML").hint("put it in quotes"));
        }
    })
}

pub(super) fn tagged(text: Str, tag: &str) -> Result<Value> {
    let name = tag.strip_prefix(CORE_TAG).unwrap_or_default();
    let value = match name {
        "str" | "python/unicode" | "timestamp" => Some(Value::Str(text)),
        "null" => Some(Value::None),
        "bool" => match resolve(&text.to_lowercase()) {
            Type::Bool(flag) => Some(Value::Bool(flag)),
            _ => None,
        },
        "int" => int(text.trim()).map(Value::Int),
        "float" => float(text.trim()).map(Value::Float),
        "binary" => base64::decode(&text).ok().map(Value::bytes),

        _ if short_tag(tag).starts_with("!!") => {
            bail!("the YAML tag `{}` cannot stand on a single value", short_tag(tag))
        }
        // It may be a password that starts with `!`, so the message does not quote it.
        _ => {
            return Err(error!("this YAML tag is unknown")
                .hint("put a value that starts with `!` in quotes"));
        }
    };
    value.ok_or_else(|| error!("this value is not a valid `!!{name}`"))
}

pub(super) fn short_tag(tag: &str) -> String {
    tag.strip_prefix(CORE_TAG).map_or_else(|| tag.to_owned(), |name| format!("!!{name}"))
}

/// Parses a number with a leading zero, as YAML 1.1 means it.
pub(super) fn octal(text: &str) -> Option<i128> {
    let digits = text.strip_prefix('0').filter(|digits| all_digits(digits, 8))?;
    i128::from_str_radix(&digits.replace('_', ""), 8).ok()
}

fn int(text: &str) -> Option<i128> {
    // Salt drops leading zeros, so that a mode of 0644 is not read as octal. It overlooks a sign.
    let text = match text.as_bytes() {
        [b'0', b'b' | b'x', ..] => text,
        [b'0', ..] if text.bytes().all(|byte| byte == b'0') => return Some(0),
        _ => text.trim_start_matches('0'),
    };
    let digits = unsigned(text).replace('_', "");
    let magnitude = match digits.as_bytes() {
        [b'0', b'b', ..] => i128::from_str_radix(&digits[2..], 2).ok()?,
        [b'0', b'x', ..] => i128::from_str_radix(&digits[2..], 16).ok()?,
        [b'0', ..] => i128::from_str_radix(&digits, 8).ok()?,
        _ => digits
            .split(':')
            .try_fold(0i128, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?))?,
    };
    if text.starts_with('-') { magnitude.checked_neg() } else { Some(magnitude) }
}

fn float(text: &str) -> Option<f64> {
    let magnitude = match unsigned(text).replace('_', "").to_lowercase().as_str() {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        digits => digits.rsplit(':').zip(0..).try_fold(0.0, |sum, (part, place)| {
            Some(sum + part.parse::<f64>().ok()? * 60f64.powi(place))
        })?,
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}
