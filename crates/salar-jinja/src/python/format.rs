//! `str.format` and its format specifications.

use salar_data::limits::check_text;
use salar_data::{Args, Result, Str, Value, bail, error, float_repr};

use super::number::{float_digits, integer_digits};
use super::text::backslashed;
use super::{pad, to_str};
use crate::objects::defined;

pub fn format(format: &Str, args: &Args) -> Result<Str> {
    let mut fields = Fields { args, automatic: 0, is_numbered: false };
    Ok(Str::from(fields.expand(format, 0, format.is_markup())?).with_markup(format.is_markup()))
}

/// The arguments of `str.format`, and how its fields have been numbered so far.
struct Fields<'a> {
    args: &'a Args,
    automatic: usize,
    is_numbered: bool,
}

impl Fields<'_> {
    fn expand(&mut self, mut rest: &str, depth: usize, escapes: bool) -> Result<String> {
        if depth > 2 {
            bail!("the format nests too deeply");
        }
        let mut out = String::with_capacity(rest.len() + 16);
        while let Some(at) = rest.find(['{', '}']) {
            out.push_str(&rest[..at]);
            let (brace, after) = rest[at..].split_at(1);
            if let Some(after) = after.strip_prefix(brace) {
                out.push_str(brace);
                rest = after;
                continue;
            }
            let mut open = 1;
            let end = after.find(|c| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open == 0
            });
            let Some(end) = end.filter(|_| brace == "{") else {
                return Err(
                    error!("the format has an unmatched `{brace}`").hint("double it to print it")
                );
            };
            let text = self.field(&after[..end], depth)?;
            out.push_str(&if escapes { super::escape(&text.into())? } else { text });
            check_text(out.len())?;
            rest = &after[end + 1..];
        }
        Ok(out + rest)
    }

    fn field(&mut self, field: &str, depth: usize) -> Result<Str> {
        let mut in_brackets = false;
        let name_end = field.find(|c| {
            in_brackets = c == '[' || (in_brackets && c != ']');
            !in_brackets && matches!(c, '!' | ':')
        });
        let (name, rest) = field.split_at(name_end.unwrap_or(field.len()));
        let (conversion, specification) = rest.split_once(':').unwrap_or((rest, ""));
        let value = self.look_up(name)?;
        let value = match conversion {
            "" => value,
            "!s" => convert(&value, 's')?.into(),
            "!r" => convert(&value, 'r')?.into(),
            "!a" => convert(&value, 'a')?.into(),
            _ => bail!("a conversion must be `!s`, `!r` or `!a`"),
        };
        match self.expand(specification, depth + 1, false)?.as_str() {
            "" => to_str(&value),
            text => Specification::parse(text)?.apply(&value).map(Str::from),
        }
    }

    fn look_up(&mut self, path: &str) -> Result<Value> {
        let (name, mut rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        let position = match name {
            "" => Some(self.automatic).inspect(|_| self.automatic += 1),
            _ => name.parse::<usize>().ok().inspect(|_| self.is_numbered = true),
        };
        if self.is_numbered && self.automatic > 0 {
            bail!("the format mixes `{{}}` with numbered fields");
        }
        let found = position.map_or_else(|| self.args.get(name), |at| self.args.positional.get(at));
        let mut value =
            found.ok_or_else(|| error!("the format has no value for `{{{name}}}`"))?.clone();
        while !rest.is_empty() {
            let step = match rest.strip_prefix('.') {
                Some(after) => Some(after.split_at(after.find(['.', '[']).unwrap_or(after.len()))),
                None => rest.strip_prefix('[').and_then(|after| after.split_once(']')),
            };
            let (key, after) = step.ok_or_else(|| error!("`{{{path}}}` is not a valid field"))?;
            let index = key.parse::<usize>().map_or_else(|_| key.into(), Value::from);
            let found = super::item(&value, &index)?.or_else(|| match &value {
                Value::Object(object) => object.attribute(key),
                _ => None,
            });
            value = found.ok_or_else(|| error!("the format has no value for `{{{path}}}`"))?;
            rest = after;
        }
        Ok(value)
    }
}

/// Returns Python's `str`, `repr` or `ascii`, by its first letter.
pub(super) fn convert(value: &Value, letter: char) -> Result<Str> {
    if letter == 's' {
        return to_str(value);
    }
    let mut text = String::new();
    value.write_exact_repr(&mut text)?;
    if letter == 'a' {
        text = text.chars().map(|c| if c.is_ascii() { c.into() } else { backslashed(c) }).collect();
    }
    Ok(text.into())
}

pub(super) fn character(code: i128) -> Result<String> {
    let c = u32::try_from(code).ok().and_then(char::from_u32);
    c.map(String::from).ok_or_else(|| error!("the number is not a character"))
}

/// Reads the digits at the start of `rest`.
pub(super) fn take_number(rest: &mut &str) -> Option<usize> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

fn take_one_of(rest: &mut &str, choices: &str) -> Option<char> {
    let c = rest.chars().next().filter(|c| choices.contains(*c))?;
    *rest = &rest[1..];
    Some(c)
}

/// A parsed format specification, which follows the colon in a field.
struct Specification {
    fill: char,
    align: Option<char>,
    sign: Option<char>,
    alternate: bool,
    zero: bool,
    width: i128,
    grouping: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

impl Specification {
    fn parse(text: &str) -> Result<Self> {
        let (first, second) = text.split_at(text.ceil_char_boundary(1));
        let fill = first.chars().next().filter(|_| second.starts_with(['<', '>', '=', '^']));
        let rest = &mut if fill.is_some() { second } else { text };
        let align = take_one_of(rest, "<>=^");
        let sign = take_one_of(rest, "+- ");
        let alternate = take_one_of(rest, "#").is_some();
        let zero = take_one_of(rest, "0").is_some();
        let width = take_number(rest).unwrap_or(0) as i128;
        let grouping = take_one_of(rest, ",_");
        let precision = take_one_of(rest, ".").map(|_| take_number(rest));
        let kind = take_one_of(rest, "bcdeEfFgGnosxX%");
        if !rest.is_empty() || precision == Some(None) {
            bail!("`{text}` is not a format specification");
        }
        let (fill, precision) = (fill.unwrap_or(if zero { '0' } else { ' ' }), precision.flatten());
        Ok(Self { fill, align, sign, alternate, zero, width, grouping, precision, kind })
    }

    fn apply(&self, value: &Value) -> Result<String> {
        let is_numeric =
            self.sign.or(self.grouping).is_some() || self.alternate || self.align == Some('=');
        match (defined(value)?, value.as_int(), value.as_float(), self.kind) {
            (Value::Str(text), _, _, None | Some('s')) if !is_numeric => {
                let text: String =
                    text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
                self.aligned(&text, '<')
            }
            (_, Some(code), _, Some('c')) => self.aligned(&character(code)?, '>'),
            (_, Some(number), _, None | Some('b' | 'd' | 'n' | 'o' | 'x' | 'X'))
                if self.precision.is_none() =>
            {
                let (prefix, digits) =
                    integer_digits(number.unsigned_abs(), self.kind.unwrap_or('d'));
                let group = if prefix.is_empty() { 3 } else { 4 };
                self.number(
                    number < 0,
                    if self.alternate { prefix } else { "" },
                    &digits,
                    "",
                    group,
                )
            }
            (Value::Float(_), _, Some(number), None | Some('n'))
            | (_, _, Some(number), Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%')) => {
                self.float(number)
            }
            _ => bail!("the format does not apply to a value of type {}", value.type_name()),
        }
    }

    fn float(&self, number: f64) -> Result<String> {
        let digits =
            |n: f64, kind| float_digits(n.abs(), kind, self.precision.unwrap_or(6), self.alternate);
        let digits = match self.kind {
            None if self.precision.is_none() => float_repr(number.abs()),
            Some('%') => digits(number * 100.0, 'f')? + "%",
            Some('n') => digits(number, 'g')?,
            kind => digits(number, kind.unwrap_or('r'))?,
        };
        let (whole, rest) = digits.split_at(digits.bytes().take_while(u8::is_ascii_digit).count());
        self.number(number.is_sign_negative() && !number.is_nan(), "", whole, rest, 3)
    }

    fn number(
        &self,
        is_negative: bool,
        prefix: &str,
        whole: &str,
        rest: &str,
        group: usize,
    ) -> Result<String> {
        let sign = if is_negative { Some('-') } else { self.sign.filter(|sign| *sign != '-') };
        let lead: String = sign.into_iter().chain(prefix.chars()).collect();
        let pads_inside = self.align.map_or(self.zero, |align| align == '=');
        let room = self.width - (lead.len() + rest.len()) as i128;
        let mut whole = whole.to_owned();
        if let Some(separator) = self.grouping.filter(|_| !whole.is_empty()) {
            if pads_inside && self.fill == '0' {
                whole = pad(&whole, room - (room - 1) / (group as i128 + 1), '0', |all| all)?;
            }
            let groups = whole.as_bytes().rchunks(group).rev().map(String::from_utf8_lossy);
            whole = groups.collect::<Vec<_>>().join(&separator.to_string());
        }
        if pads_inside {
            Ok(lead + &pad(&whole, room, self.fill, |all| all)? + rest)
        } else {
            self.aligned(&(lead + &whole + rest), '>')
        }
    }

    fn aligned(&self, text: &str, default: char) -> Result<String> {
        pad(text, self.width, self.fill, |missing| match self.align.unwrap_or(default) {
            '<' => 0,
            '^' => missing / 2,
            _ => missing,
        })
    }
}
