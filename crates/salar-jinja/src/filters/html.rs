use std::fmt::Write;

use salar_data::limits::check_text;
use salar_data::{Args, Result, Str, Value, bail};

use crate::State;
use crate::objects::Undefined;
use crate::python::{self, bind, is_space, to_str};

pub fn marked(value: &Value, args: Args, is_markup: bool) -> Result<Value> {
    bind(args, [], [])?;
    Ok(to_str(value)?.with_markup(is_markup).into())
}

pub fn strip_tags(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    let text = without(&without(&to_str(&value)?, "<!--", "-->"), "<", ">");
    let words: Vec<_> = text.split(is_space).filter(|word| !word.is_empty()).collect();
    Ok(unescape(&words.join(" ")).into())
}

fn without(mut text: &str, open: &str, close: &str) -> String {
    let mut out = String::new();
    while let Some((before, inside)) = text.split_once(open)
        && let Some((_, after)) = inside.split_once(close)
    {
        out.push_str(before);
        text = after;
    }
    out + text
}

fn unescape(text: &str) -> String {
    let mut parts = text.split('&');
    let mut out = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (c, rest) = part
            .split_once(';')
            .and_then(|(name, rest)| Some((entity(name)?, rest)))
            .unwrap_or(('&', part));
        out.push(c);
        out.push_str(rest);
    }
    out
}

fn entity(name: &str) -> Option<char> {
    const NAMED: &str = "&amp <lt >gt \"quot 'apos \u{a0}nbsp ©copy ®reg ™trade «laquo »raquo –ndash \
        —mdash …hellip ‘lsquo ’rsquo “ldquo ”rdquo €euro £pound °deg ×times ·middot •bull §sect";
    let code = match name.strip_prefix('#') {
        Some(digits) => match digits.strip_prefix(['x', 'X']) {
            Some(digits) => u32::from_str_radix(digits, 16),
            None => digits.parse(),
        },
        None => {
            let mut entries = NAMED.split(' ').map(str::chars);
            return entries.find_map(|mut entry| entry.next().filter(|_| entry.as_str() == name));
        }
    };
    char::from_u32(code.ok()?)
}

pub fn url_encode(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    let mut out = String::new();
    let pairs = match &value {
        Value::Map(map) => {
            map.entries().iter().map(|(k, v)| Value::tuple([k.clone(), v.clone()])).collect()
        }
        _ if value.as_str().is_none() && python::is_iterable(&value)? => python::members(&value)?,
        _ => return quote(&value, false, &mut out).map(|()| out.into()),
    };
    for (index, pair) in pairs.iter().enumerate() {
        let [key, value] = &python::members(pair)?[..] else {
            bail!("expected pairs of a key and a value")
        };
        out.push_str(if index == 0 { "" } else { "&" });
        quote(key, true, &mut out)?;
        out.push('=');
        quote(value, true, &mut out)?;
    }
    Ok(out.into())
}

fn quote(value: &Value, in_query: bool, out: &mut String) -> Result<()> {
    let bytes = match value {
        Value::Bytes(bytes) => bytes.to_vec(),
        other => to_str(other)?.as_bytes().to_vec(),
    };
    for byte in bytes {
        match byte {
            b' ' if in_query => out.push('+'),
            b'/' if !in_query => out.push('/'),
            _ if byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) => out.push(byte.into()),
            _ => _ = write!(out, "%{byte:02X}"),
        }
    }
    check_text(out.len())
}

pub fn xml_attributes(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [leading_space]) = bind(args, [], ["autospace"])?;
    let leading_space = leading_space.as_ref().map_or(Ok(true), python::is_true)?;
    let mut out = String::new();
    for (name, value) in python::expect_map(&value)?.entries().iter() {
        if value.is_none() || value.as_object::<Undefined>().is_some() {
            continue;
        }
        if python::expect_str(name)?
            .contains(|c: char| c.is_ascii_whitespace() || "\x0b/>=".contains(c))
        {
            bail!("{name:?} cannot be the name of an attribute");
        }
        let space = if leading_space || !out.is_empty() { " " } else { "" };
        _ = write!(out, "{space}{}=\"{}\"", python::escape(name)?, python::escape(value)?);
        check_text(out.len())?;
    }
    Ok(Str::from(out).with_markup(state.autoescape()).into())
}
