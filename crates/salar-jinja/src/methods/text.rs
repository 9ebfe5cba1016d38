//! The methods of strings.

use salar_data::limits::check_text;
use salar_data::{Args, Map, Result, Str, Value, bail, error};

use super::{Method, search};
use crate::python::{self, bind, expect_int, expect_str, is_space, pad};

pub fn named(name: &str) -> Option<Method<Str>> {
    Some(match name {
        "lower" => |text, args| convert(text, args, str::to_lowercase),
        "upper" => |text, args| convert(text, args, str::to_uppercase),
        "capitalize" => |text, args| convert(text, args, python::capitalize),
        "title" => |text, args| convert(text, args, title),
        "swapcase" => |text, args| convert(text, args, swap_case),
        "casefold" => |text, args| {
            convert(text, args, |text| {
                text.to_uppercase().chars().flat_map(char::to_lowercase).collect()
            })
        },
        "strip" => |text, args| strip(text, args, |text, test| text.trim_matches(test)),
        "lstrip" => |text, args| strip(text, args, |text, test| text.trim_start_matches(test)),
        "rstrip" => |text, args| strip(text, args, |text, test| text.trim_end_matches(test)),
        "removeprefix" => |text, args| remove(text, args, |text, affix| text.strip_prefix(affix)),
        "removesuffix" => |text, args| remove(text, args, |text, affix| text.strip_suffix(affix)),
        "ljust" => |text, args| justify(text, args, |_, _| 0),
        "rjust" => |text, args| justify(text, args, |missing, _| missing),
        "center" => center,
        "zfill" => zero_fill,
        "expandtabs" => expand_tabs,
        "replace" => replace,
        "join" => join,
        "format" => |text, args| python::format(text, &args).map(Value::from),
        "format_map" => |text, args| {
            let ([values], []) = bind(args, ["mapping"], [])?;
            python::format(text, &Args::from_map(python::expect_map(&values)?)).map(Value::from)
        },
        "encode" => |text, args| {
            let (encoding, errors) = codec(args)?;
            python::encode(text, &encoding, &errors).map(Value::bytes)
        },
        "maketrans" => |_, args| translation_table(args),
        "translate" => translate,
        "isalnum" => |text, args| consists_of(text, args, char::is_alphanumeric),
        "isalpha" => |text, args| consists_of(text, args, |c| c.is_alphabetic() && !c.is_numeric()),
        "isdecimal" => |text, args| consists_of(text, args, is_decimal),
        "isdigit" => {
            |text, args| consists_of(text, args, |c| is_decimal(c) || "⁰¹²³⁴⁵⁶⁷⁸⁹".contains(c))
        }
        "isnumeric" => |text, args| consists_of(text, args, char::is_numeric),
        "isspace" => |text, args| consists_of(text, args, is_space),
        "isascii" => |text, args| answer(args, text.is_ascii()),
        "islower" => |text, args| answer(args, is_lower(text)),
        "isupper" => |text, args| answer(args, is_upper(text)),
        "istitle" => |text, args| answer(args, text.contains(is_cased) && title(text) == **text),
        "isprintable" => |text, args| {
            let plain = text.replace(['\\', '\'', '"'], "");
            answer(args, salar_data::str_repr(&plain).len() == plain.len() + 2)
        },
        "isidentifier" => |text, args| {
            let starts_well = text.starts_with(|c: char| c == '_' || c.is_alphabetic());
            answer(args, starts_well && text.chars().all(|c| c == '_' || c.is_alphanumeric()))
        },
        _ => return search::named(name),
    })
}

/// Returns new text that is markup if the original is.
pub fn like(original: &Str, text: impl Into<Str>) -> Value {
    text.into().with_markup(original.is_markup()).into()
}

fn convert(text: &Str, args: Args, change: fn(&str) -> String) -> Result<Value> {
    bind(args, [], []).map(|_| like(text, change(text)))
}

fn answer(args: Args, truth: bool) -> Result<Value> {
    bind(args, [], []).map(|_| truth.into())
}

fn consists_of(text: &str, args: Args, test: fn(char) -> bool) -> Result<Value> {
    answer(args, !text.is_empty() && text.chars().all(test))
}

/// Tells whether `c` is an ASCII digit, or one of the Arabic, Indic and full-width ranges.
fn is_decimal(c: char) -> bool {
    c.is_numeric() && matches!(c, '0'..='9' | '\u{660}'..='\u{96f}' | '\u{ff10}'..='\u{ff19}')
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

pub fn is_lower(text: &str) -> bool {
    text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)
}

pub fn is_upper(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

fn title(text: &str) -> String {
    text.split_inclusive(|c| !is_cased(c)).map(python::capitalize).collect()
}

fn swap_case(text: &str) -> String {
    let swap = |c: char| {
        if c.is_uppercase() { c.to_lowercase().to_string() } else { c.to_uppercase().to_string() }
    };
    text.chars().map(swap).collect()
}

type Trim = for<'a> fn(&'a str, &dyn Fn(char) -> bool) -> &'a str;

pub fn strip(text: &Str, args: Args, trim: Trim) -> Result<Value> {
    let ([], [chars]) = bind(args, [], ["chars"])?;
    let chars = python::given(chars);
    let chars = chars.as_ref().map(expect_str).transpose()?;
    Ok(like(text, trim(text, &|c| chars.map_or_else(|| is_space(c), |chars| chars.contains(c)))))
}

fn remove(
    text: &Str,
    args: Args,
    strip: for<'a> fn(&'a str, &str) -> Option<&'a str>,
) -> Result<Value> {
    let ([affix], []) = bind(args, ["affix"], [])?;
    Ok(like(text, strip(text, expect_str(&affix)?).unwrap_or(text)))
}

fn only_char(value: &Value) -> Result<char> {
    expect_str(value)?.parse().map_err(|_| error!("expected exactly one character"))
}

fn justify(text: &Str, args: Args, before: fn(i128, i128) -> i128) -> Result<Value> {
    let ([width], [fill]) = bind(args, ["width"], ["fillchar"])?;
    let (width, fill) = (expect_int(&width)?, fill.as_ref().map_or(Ok(' '), only_char)?);
    Ok(like(text, pad(text, width, fill, |missing| before(missing, width))?))
}

/// Centres text. An odd space goes to the left only when the width is odd, as in Python.
pub fn center(text: &Str, args: Args) -> Result<Value> {
    justify(text, args, |missing, width| missing / 2 + (missing & width & 1))
}

fn zero_fill(text: &Str, args: Args) -> Result<Value> {
    let ([width], []) = bind(args, ["width"], [])?;
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let digits =
        pad(digits, expect_int(&width)?.saturating_sub(sign.len() as i128), '0', |all| all)?;
    Ok(like(text, [sign, &digits].concat()))
}

fn expand_tabs(text: &Str, args: Args) -> Result<Value> {
    let ([], [size]) = bind(args, [], ["tabsize"])?;
    let size = size.as_ref().map_or(Ok(8), expect_int)?;
    let (mut out, mut column) = (String::new(), 0);
    for c in text.chars() {
        if c != '\t' {
            out.push(c);
            column = if matches!(c, '\n' | '\r') { 0 } else { column + 1 };
        } else if size > 0 {
            out.push_str(&python::repeat(" ", size - column % size)?);
            check_text(out.len())?;
            column = 0;
        }
    }
    Ok(like(text, out))
}

pub fn replace(text: &Str, args: Args) -> Result<Value> {
    let ([old, new], [count]) = bind(args, ["old", "new"], ["count"])?;
    let new = if text.is_markup() { python::escape(&new)? } else { expect_str(&new)?.clone() };
    let count = count.as_ref().map_or(Ok(-1), expect_int)?;
    Ok(like(text, python::replace(text, expect_str(&old)?, &new, count)?))
}

fn join(separator: &Str, args: Args) -> Result<Value> {
    let ([items], []) = bind(args, ["iterable"], [])?;
    let items = python::members(&items)?;
    if !separator.is_markup() {
        let check = |item| expect_str(item).map(|_| ());
        items
            .iter()
            .try_for_each(check)
            .map_err(|error| error.hint("the `join` filter takes any values"))?;
    }
    python::join(separator, &items).map(Value::from)
}

/// Reads the arguments of `encode` and `decode`.
pub fn codec(args: Args) -> Result<(Str, Str)> {
    let ([], [encoding, errors]) = bind(args, [], ["encoding", "errors"])?;
    let text = |value: Option<Value>, default: &str| {
        expect_str(&value.unwrap_or_else(|| default.into())).cloned()
    };
    Ok((text(encoding, "utf-8")?, text(errors, "strict")?))
}

fn translation_table(args: Args) -> Result<Value> {
    let ([from], [to, dropped]) = bind(args, ["x"], ["y", "z"])?;
    let codes =
        |text: &Value| expect_str(text).map(|text| text.chars().map(u32::from).collect::<Vec<_>>());
    let Some(to) = to else {
        let entry = |(key, value): (&Value, &Value)| match key.as_int() {
            Some(code) => Ok((code, value.clone())),
            None => only_char(key).map(|c| (u32::from(c).into(), value.clone())),
        };
        return python::expect_map(&from)?
            .entries()
            .iter()
            .map(entry)
            .collect::<Result<Map>>()
            .map(Value::Map);
    };
    let (from, to) = (codes(&from)?, codes(&to)?);
    if from.len() != to.len() {
        bail!("the first two arguments must be equally long");
    }
    let dropped = dropped.as_ref().map(codes).transpose()?.unwrap_or_default();
    let replaced = from.into_iter().zip(to.into_iter().map(Some));
    Ok(replaced.chain(dropped.into_iter().map(|code| (code, None))).collect::<Map>().into())
}

fn translate(text: &Str, args: Args) -> Result<Value> {
    let ([table], []) = bind(args, ["table"], [])?;
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match python::item(&table, &u32::from(c).into())? {
            None => out.push(c),
            Some(Value::None) => {}
            Some(Value::Str(replacement)) => out.push_str(&replacement),
            Some(code) => out.push_str(&python::percent(&"%c".into(), &code)?),
        }
        check_text(out.len())?;
    }
    Ok(like(text, out))
}
