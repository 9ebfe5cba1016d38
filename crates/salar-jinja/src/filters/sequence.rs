//! Filters that rearrange a sequence without looking into its items.

use salar_data::{Args, Result, Value, bail};

use super::select::folded;
use crate::State;
use crate::limits::check_list;
use crate::methods::text::like;
use crate::objects::{Generator, Part, Undefined, View};
use crate::python::{self, bind, expect_int, expect_map, flag, given, members};

fn or_undefined(state: &State, item: Option<Value>, which: &str) -> Value {
    item.unwrap_or_else(|| {
        state.undefined(format!("the sequence is empty, so it has no {which} item"))
    })
}

pub fn first(state: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    Ok(or_undefined(state, python::iterate(&value)?.next().transpose()?, "first"))
}

pub fn last(state: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    let last = match value.as_list() {
        Some(list) => list.items().last().cloned(),
        None => python::length(&value).and_then(|_| members(&value))?.pop(),
    };
    Ok(or_undefined(state, last, "last"))
}

pub fn random(state: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    Ok(or_undefined(state, fastrand::choice(members(&value)?), "random"))
}

pub fn reverse(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    if let Value::Str(text) = &value {
        return Ok(like(text, text.chars().rev().collect::<String>()));
    }
    let reversed = members(&value)?.into_iter().rev();
    // Python makes a list only of what it cannot walk backwards.
    Ok(if matches!(value.type_name(), "generator" | "set") {
        reversed.collect()
    } else {
        Generator::of(reversed)
    })
}

pub fn items(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    if value.as_object::<Undefined>().is_some() {
        return Ok(Generator::of([]));
    }
    Ok(Generator::of(View(expect_map(&value)?.clone(), Part::Items).items()))
}

fn count_and_filler(args: Args, name: &str) -> Result<(usize, Option<Value>)> {
    let ([count], [filler]) = bind(args, [name], ["fill_with"])?;
    let Ok(count @ 1..) = usize::try_from(expect_int(&count)?) else {
        bail!("`{name}` must be more than 0")
    };
    check_list(count).map(|()| (count, given(filler)))
}

pub fn batch(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let (size, filler) = count_and_filler(args, "linecount")?;
    let mut items = members(&value)?;
    if let Some(filler) = filler {
        items.resize(items.len().next_multiple_of(size), filler);
    }
    Ok(Generator::of(items.chunks(size).map(|row| row.iter().collect())))
}

pub fn slice(state: &mut State, value: Value, args: Args) -> Result<Value> {
    let (columns, filler) = count_and_filler(args, "slices")?;
    state.spend(columns)?;
    let mut items = members(&value)?.into_iter();
    let (height, longer) = (items.len() / columns, items.len() % columns);
    Ok(Generator::of((0..columns).map(|column| {
        let filler = filler.clone().filter(|_| column >= longer);
        items.by_ref().take(height + usize::from(column < longer)).chain(filler).collect()
    })))
}

pub fn dict_sort(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [case_sensitive, by, reverse]) = bind(args, [], ["case_sensitive", "by", "reverse"])?;
    let side = match by.as_ref().map_or(Some("key"), Value::as_str) {
        Some("key") => 0,
        Some("value") => 1,
        _ => bail!("`by` must be `key` or `value`"),
    };
    let (pairs, case_sensitive) =
        (View(expect_map(&value)?.clone(), Part::Items).items(), flag(case_sensitive)?);
    let mut key = |pair: &Value| {
        Ok(folded(pair.as_list().and_then(|pair| pair.get(side)).into(), case_sensitive))
    };
    python::sort_by_key(&pairs, flag(reverse)?, &mut key).map(Value::from)
}
