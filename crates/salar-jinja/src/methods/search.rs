//! The methods of strings that look for a part of them.

use salar_data::{Args, Result, Str, Value, bail, error};

use super::Method;
use super::text::like;
use crate::limits::check_list;
use crate::python::{self, bind, expect_int, expect_str, is_space};

/// The end of a text at which a search starts.
#[derive(Clone, Copy, PartialEq)]
enum From {
    Left,
    Right,
}

pub fn named(name: &str) -> Option<Method<Str>> {
    Some(match name {
        "split" => |text, args| split(text, args, From::Left),
        "rsplit" => |text, args| split(text, args, From::Right),
        "partition" => |text, args| partition(text, args, From::Left),
        "rpartition" => |text, args| partition(text, args, From::Right),
        "splitlines" => |text, args| {
            let ([], [keep_ends]) = bind(args, [], ["keepends"])?;
            let keep_ends = python::flag(keep_ends)?;
            let line = |(line, end)| like(text, [line, if keep_ends { end } else { "" }].concat());
            list_of(python::split_lines(text).map(line))
        },
        "startswith" => |text, args| has_affix(text, args, |text, affix| text.starts_with(affix)),
        "endswith" => |text, args| has_affix(text, args, |text, affix| text.ends_with(affix)),
        "find" => |text, args| Ok(find(text, args, From::Left)?.unwrap_or(Value::Int(-1))),
        "rfind" => |text, args| Ok(find(text, args, From::Right)?.unwrap_or(Value::Int(-1))),
        "index" => |text, args| index(text, args, From::Left),
        "rindex" => |text, args| index(text, args, From::Right),
        "count" => |text, args| {
            let (part, window) = window(text, args)?;
            let part = expect_str(&part)?.as_str();
            Ok(window.map_or(0, |(_, window)| window.matches(part).count()).into())
        },
        _ => return None,
    })
}

fn list_of(parts: impl Iterator<Item = Value>) -> Result<Value> {
    let parts: salar_data::List = parts.take(salar_data::limits::VALUES + 1).collect();
    check_list(parts.len()).map(|()| parts.into())
}

/// Returns the part to look for, and the stretch to look in with the index at which it starts.
fn window(text: &str, args: Args) -> Result<(Value, Option<(usize, &str)>)> {
    let ([part], [start, end]) = bind(args, ["sub"], ["start", "end"])?;
    if start.is_none() && end.is_none() {
        return Ok((part, Some((0, text))));
    }
    let (length, start) = (text.chars().count(), Value::from(start));
    let range = python::slice_range(length, &start, &end.into())?;
    let offset = |index| text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset);
    let is_inside = start.as_int().is_none_or(|start| start <= length as i128);
    let window = text.get(offset(range.start)..offset(range.end)).filter(|_| is_inside);
    Ok((part, window.map(|window| (range.start, window))))
}

fn has_affix(text: &str, args: Args, test: fn(&str, &str) -> bool) -> Result<Value> {
    let (affixes, window) = window(text, args)?;
    let matches =
        |affix: &Value| expect_str(affix).map(|affix| window.is_some_and(|(_, w)| test(w, affix)));
    match &affixes {
        Value::Tuple(affixes) => {
            affixes.items().iter().try_fold(false, |found, a| Ok(found || matches(a)?))
        }
        affix => matches(affix),
    }
    .map(Value::Bool)
}

fn find(text: &str, args: Args, from: From) -> Result<Option<Value>> {
    let (part, window) = window(text, args)?;
    let part = expect_str(&part)?.as_str();
    Ok(window.and_then(|(start, window)| {
        let offset = if from == From::Left { window.find(part) } else { window.rfind(part) }?;
        Some((start + window[..offset].chars().count()).into())
    }))
}

fn index(text: &str, args: Args, from: From) -> Result<Value> {
    find(text, args, from)?.ok_or_else(|| error!("the string does not hold that part"))
}

fn separator(value: &Value) -> Result<&str> {
    match expect_str(value)?.as_str() {
        "" => bail!("the separator cannot be empty"),
        separator => Ok(separator),
    }
}

fn split(text: &Str, args: Args, from: From) -> Result<Value> {
    let ([], [between, most]) = bind(args, [], ["sep", "maxsplit"])?;
    let most = usize::try_from(most.as_ref().map_or(Ok(-1), expect_int)?).unwrap_or(usize::MAX);
    let (between, count) = (python::given(between), most.saturating_add(1));
    let part = |part| like(text, part);
    let parts = match (between.as_ref().map(separator).transpose()?, from) {
        (Some(between), From::Left) => list_of(text.splitn(count, between).map(part)),
        (Some(between), From::Right) => list_of(text.rsplitn(count, between).map(part)),
        (None, _) => list_of(words(text, most, from).map(part)),
    }?;
    if let (Value::List(parts), From::Right) = (&parts, from) {
        parts.edit(|parts| parts.make_mut().reverse());
    }
    Ok(parts)
}

/// Splits text into words. After `most` words, the rest of the text is one.
fn words(mut rest: &str, mut most: usize, from: From) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (text, split) = if from == From::Left {
            let text = rest.trim_start_matches(is_space);
            (text, text.split_once(is_space))
        } else {
            let text = rest.trim_end_matches(is_space);
            (text, text.rsplit_once(is_space).map(|(rest, word)| (word, rest)))
        };
        let word;
        (word, rest) = split.filter(|_| most > 0).unwrap_or((text, ""));
        most = most.saturating_sub(1);
        Some(word).filter(|word| !word.is_empty())
    })
}

fn partition(text: &Str, args: Args, from: From) -> Result<Value> {
    let ([between], []) = bind(args, ["sep"], [])?;
    let between = separator(&between)?;
    let around = |(before, after)| [before, between, after];
    let parts = match from {
        From::Left => text.split_once(between).map_or([text, "", ""], around),
        From::Right => text.rsplit_once(between).map_or(["", "", text], around),
    };
    Ok(Value::tuple(parts.map(|part| like(text, part))))
}
