//! Numbers from text, and their digits for formatting.

use std::num::IntErrorKind;

use salar_data::{Error, Result, Value, bail, error, float_repr};

use super::is_space;
use crate::limits;

pub(crate) fn too_large() -> Error {
    error!("the integer does not fit in the limit of 128 bits")
}

/// Returns the digits without their underscores, each of which must stand between two digits.
fn without_underscores(text: &str, is_digit: fn(&u8) -> bool) -> Option<String> {
    let bytes = text.as_bytes();
    let is_between =
        |at: usize| at > 0 && is_digit(&bytes[at - 1]) && bytes.get(at + 1).is_some_and(is_digit);
    text.match_indices('_').all(|(at, _)| is_between(at)).then(|| text.replace('_', ""))
}

/// Implements Python's `int(text, base)`. Returns `None` if the text is not such a number.
pub fn parse_int(text: &str, base: u32) -> Result<Option<i128>> {
    let text = text.trim_matches(is_space);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixed = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let (digits, radix) = match prefixed.filter(|radix| base == 0 || base == *radix) {
        Some(radix) => (unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..]), radix),
        None if base == 0
            && unsigned.starts_with('0')
            && !unsigned.trim_matches(['0', '_']).is_empty() =>
        {
            return Ok(None);
        }
        None => (unsigned, if base == 0 { 10 } else { base }),
    };
    let digits = without_underscores(digits, u8::is_ascii_alphanumeric)
        .filter(|digits| (2..=36).contains(&radix) && digits.chars().all(|c| c.is_digit(radix)));
    match digits.map(|digits| i128::from_str_radix(&digits, radix)) {
        Some(Ok(number)) => Ok(Some(if text.starts_with('-') { -number } else { number })),
        Some(Err(error)) if *error.kind() == IntErrorKind::PosOverflow => Err(too_large()),
        _ => Ok(None),
    }
}

/// Implements Python's `float(text)`.
pub fn parse_float(text: &str) -> Option<f64> {
    without_underscores(text.trim_matches(is_space), u8::is_ascii_digit)?.parse().ok()
}

/// Implements Python's `float(value)`.
pub fn to_float(value: &Value) -> Option<f64> {
    match value {
        Value::Str(text) => parse_float(text),
        Value::Bytes(bytes) => parse_float(str::from_utf8(bytes).ok()?),
        other => other.as_float(),
    }
}

/// Implements Python's `int(number)`.
pub fn truncate(number: f64) -> Result<i128> {
    match number.abs() {
        magnitude if magnitude < i128::MAX as f64 => Ok(number as i128),
        magnitude if magnitude.is_finite() => Err(too_large()),
        _ => bail!("{} is not an integer", float_repr(number)),
    }
}

/// Returns the prefix and digits of a magnitude, for the format types `b`, `o`, `x`, `X` and `d`.
pub(super) fn integer_digits(magnitude: u128, kind: char) -> (&'static str, String) {
    match kind {
        'b' => ("0b", format!("{magnitude:b}")),
        'o' => ("0o", format!("{magnitude:o}")),
        'x' => ("0x", format!("{magnitude:x}")),
        'X' => ("0X", format!("{magnitude:X}")),
        _ => ("", magnitude.to_string()),
    }
}

pub(super) fn check_precision(precision: usize) -> Result<usize> {
    if precision > limits::PRECISION {
        bail!("the precision is more than the limit of {} digits", limits::PRECISION);
    }
    Ok(precision)
}

/// Returns the digits of a magnitude, for the format types `e`, `f` and `g` in either case, and
/// `r`, which is like `g` but always looks like a float.
pub(super) fn float_digits(
    magnitude: f64,
    kind: char,
    precision: usize,
    alternate: bool,
) -> Result<String> {
    let precision = check_precision(precision)?;
    let scientific = |precision: usize| {
        let text = format!("{magnitude:.precision$e}");
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        (digits.to_owned(), exponent.parse::<i64>().unwrap_or(0))
    };
    let fixed = |precision: usize| format!("{magnitude:.precision$}");
    let style = kind.to_ascii_lowercase();
    let (mut digits, exponent) = match style {
        _ if !magnitude.is_finite() => (float_repr(magnitude), None),
        'f' => (fixed(precision), None),
        'e' => {
            let (digits, exponent) = scientific(precision);
            (digits, Some(exponent))
        }
        _ => {
            let significant = precision.max(1) as i64;
            let (digits, exponent) = scientific(significant as usize - 1);
            if (-4..significant - i64::from(style == 'r')).contains(&exponent) {
                (fixed((significant - 1 - exponent) as usize), None)
            } else {
                (digits, Some(exponent))
            }
        }
    };
    if matches!(style, 'g' | 'r') && !alternate && digits.contains('.') {
        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    if magnitude.is_finite() && !digits.contains('.') {
        if style == 'r' && exponent.is_none() {
            digits.push_str(".0");
        } else if alternate {
            digits.push('.');
        }
    }
    digits.extend(exponent.map(|exponent| format!("e{exponent:+03}")));
    Ok(if kind.is_ascii_uppercase() { digits.to_uppercase() } else { digits })
}
