//! `format % values`.

use salar_data::limits::check_text;
use salar_data::{Result, Str, Value, bail, error};

use super::format::{character, convert, take_number};
use super::number::{check_precision, float_digits, integer_digits};
use super::{expect_float, expect_int, pad};

/// One conversion of a `%` format, such as `%-5d`.
struct Field<'a> {
    flags: &'a str,
    width: i128,
    precision: Option<usize>,
    kind: char,
}

pub fn percent(format: &Str, values: &Value) -> Result<Str> {
    let mut unused = match values {
        Value::Tuple(items) => items.to_vec().into_iter(),
        single => vec![single.clone()].into_iter(),
    };
    let mut next = || unused.next().ok_or_else(|| error!("the format needs more values"));
    let mut out = String::with_capacity(format.len() + 16);
    let mut rest = format.as_str();
    while let Some((plain, after)) = rest.split_once('%') {
        out.push_str(plain);
        rest = after;
        if let Some(after) = rest.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let mut named = None;
        if let Some((key, after)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
            let value = super::expect_map(values)?.get(key);
            named = Some(value.ok_or_else(|| error!("the format needs the key `{key}`"))?);
            rest = after;
        }
        let field = Field::parse(&mut rest, &mut next)?;
        let value = named.map_or_else(&mut next, Ok)?;
        out.push_str(&field.write(&value, format.is_markup())?);
        check_text(out.len())?;
    }
    // Python forgives an unused value that it could have looked keys up in.
    if unused.len() > 0 && !matches!(values, Value::Map(_) | Value::List(_)) {
        crate::objects::defined(values)?;
        bail!("the format does not use all of its values");
    }
    out.push_str(rest);
    Ok(Str::from(out).with_markup(format.is_markup()))
}

impl<'a> Field<'a> {
    fn parse(rest: &mut &'a str, next: &mut dyn FnMut() -> Result<Value>) -> Result<Self> {
        let flags;
        (flags, *rest) = rest.split_at(rest.find(|c| !"-+ #0".contains(c)).unwrap_or(rest.len()));
        let mut number = |rest: &mut &str| match rest.strip_prefix('*') {
            Some(after) => {
                *rest = after;
                expect_int(&next()?)
            }
            None => Ok(take_number(rest).unwrap_or(0) as i128),
        };
        let width = number(rest)?;
        let mut precision = None;
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            precision = Some(usize::try_from(number(rest)?.max(0)).unwrap_or(usize::MAX));
        }
        let mut chars = rest.strip_prefix(['h', 'l', 'L']).unwrap_or(rest).chars();
        let kind = chars.next().ok_or_else(|| error!("the format ends in a `%`"))?;
        *rest = chars.as_str();
        Ok(Self { flags, width, precision, kind })
    }

    fn write(&self, value: &Value, escapes: bool) -> Result<String> {
        let alternate = self.flags.contains('#');
        match self.kind {
            's' | 'r' | 'a' => {
                let mut text = convert(value, self.kind)?;
                if escapes {
                    text = super::escape(&text.into())?;
                }
                self.padded(
                    &text.chars().take(self.precision.unwrap_or(usize::MAX)).collect::<String>(),
                )
            }
            'c' => match value.as_str() {
                Some(text) if text.chars().count() == 1 => self.padded(text),
                _ => self.padded(&character(expect_int(value)?)?),
            },
            'd' | 'i' | 'u' | 'o' | 'x' | 'X' => {
                let number = match value {
                    Value::Float(number) if "diu".contains(self.kind) => super::truncate(*number)?,
                    other => expect_int(other)?,
                };
                let (prefix, digits) = integer_digits(number.unsigned_abs(), self.kind);
                let least = check_precision(self.precision.unwrap_or(0))?;
                self.signed(
                    number < 0,
                    if alternate { prefix } else { "" },
                    &format!("{digits:0>least$}"),
                )
            }
            'e' | 'E' | 'f' | 'F' | 'g' | 'G' => {
                let number = expect_float(value)?;
                let digits =
                    float_digits(number.abs(), self.kind, self.precision.unwrap_or(6), alternate)?;
                self.signed(number.is_sign_negative() && !number.is_nan(), "", &digits)
            }
            other => {
                Err(error!("`%{other}` is not a format").hint("write `%%` for a percent sign"))
            }
        }
    }

    fn aligns_left(&self) -> bool {
        self.flags.contains('-') || self.width < 0
    }

    fn padded(&self, text: &str) -> Result<String> {
        pad(
            text,
            self.width.saturating_abs(),
            ' ',
            |missing| if self.aligns_left() { 0 } else { missing },
        )
    }

    fn signed(&self, is_negative: bool, prefix: &str, digits: &str) -> Result<String> {
        let positive = ["+", " "].into_iter().find(|sign| self.flags.contains(sign));
        let lead = [if is_negative { "-" } else { positive.unwrap_or("") }, prefix].concat();
        if self.flags.contains('0') && !self.aligns_left() {
            return pad(digits, self.width - lead.len() as i128, '0', |all| all)
                .map(|digits| lead + &digits);
        }
        self.padded(&(lead + digits))
    }
}
