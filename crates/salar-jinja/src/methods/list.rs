use salar_data::{Args, List, Result, Value, bail};

use super::Method;
use crate::limits::check_list;
use crate::python::{self, bind, expect_int};
use crate::render::Depth;

/// Returns the methods that tuples have too.
pub fn reading(name: &str) -> Option<Method<List>> {
    Some(match name {
        "count" => |list, args| {
            let ([wanted], []) = bind(args, ["value"], [])?;
            let matches = |item| python::equals(item, &wanted).map(usize::from);
            list.items().iter().map(matches).sum::<Result<usize>>().map(Value::from)
        },
        "index" => |list, args| {
            let ([wanted], [start, stop]) = bind(args, ["value"], ["start", "stop"])?;
            let range = python::slice_range(list.len(), &start.into(), &stop.into())?;
            position(list, &wanted, range).map(Value::from)
        },
        _ => return None,
    })
}

pub fn changing(name: &str) -> Option<Method<List>> {
    Some(match name {
        "append" => |list, args| {
            let ([item], []) = bind(args, ["object"], [])?;
            check_list(list.len() + 1)?;
            list.push(item);
            Ok(Value::None)
        },
        "extend" => |list, args| {
            let ([more], []) = bind(args, ["iterable"], [])?;
            let more = python::members(&more)?;
            check_list(list.len() + more.len())?;
            list.edit(|items| items.extend(more));
            Ok(Value::None)
        },
        "insert" => |list, args| {
            let ([index, item], []) = bind(args, ["index", "object"], [])?;
            let at =
                python::slice_range(list.len(), &expect_int(&index)?.into(), &Value::None)?.start;
            check_list(list.len() + 1)?;
            list.edit(|items| items.insert(at.min(items.len()), item));
            Ok(Value::None)
        },
        "pop" => pop,
        "remove" => |list, args| {
            let ([wanted], []) = bind(args, ["value"], [])?;
            remove(list, position(list, &wanted, 0..list.len())?).map(|_| Value::None)
        },
        "clear" => |list, args| {
            bind(args, [], []).map(|_| list.edit(|items| items.clear())).map(Value::from)
        },
        "copy" => |list, args| bind(args, [], []).map(|_| list.shallow_copy().into()),
        "reverse" => |list, args| {
            bind(args, [], [])
                .map(|_| list.edit(|items| items.make_mut().reverse()))
                .map(Value::from)
        },
        "sort" => sort,
        _ => return None,
    })
}

fn position(list: &List, wanted: &Value, range: std::ops::Range<usize>) -> Result<usize> {
    for (index, item) in list.items().iter().enumerate().take(range.end).skip(range.start) {
        if python::equals(item, wanted)? {
            return Ok(index);
        }
    }
    bail!("the list does not hold that value")
}

fn remove(list: &List, index: usize) -> Result<Value> {
    match list.edit(|items| (index < items.len()).then(|| items.remove(index))) {
        Some(item) => Ok(item),
        None => bail!("the index is outside the list, which has {} items", list.len()),
    }
}

fn pop(list: &List, args: Args) -> Result<Value> {
    let ([], [index]) = bind(args, [], ["index"])?;
    let index = index.as_ref().map_or(Ok(-1), expect_int)?;
    let index = if index < 0 { index + list.len() as i128 } else { index };
    remove(list, usize::try_from(index).unwrap_or(usize::MAX))
}

fn sort(list: &List, args: Args) -> Result<Value> {
    let ([], [key, reverse]) = bind(args, [], ["key", "reverse"])?;
    // The key may be this very method.
    let (key, _depth) = (python::given(key), Depth::descend()?);
    let sorted =
        python::sort_by_key(&list.items(), python::flag(reverse)?, &mut |item| match &key {
            None => Ok(item.clone()),
            Some(Value::Object(function)) => function.call(Args::new().arg(item)),
            Some(_) => bail!("`key` must be a function"),
        })?;
    list.edit(|items| *items = sorted.into());
    Ok(Value::None)
}
