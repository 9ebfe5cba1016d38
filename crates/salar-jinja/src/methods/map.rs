use std::sync::Arc;

use salar_data::{Args, Map, Result, Value, error};

use super::Method;
use crate::objects::{self, Part, View};
use crate::python::{self, bind, check_key};

pub fn named(name: &str) -> Option<Method<Map>> {
    Some(match name {
        "get" => |map, args| {
            let (key, default) = key_and_default(args)?;
            Ok(map.lookup(&key).or(default).into())
        },
        "pop" => |map, args| {
            let (key, default) = key_and_default(args)?;
            map.remove(&key).or(default).ok_or_else(|| error!("the dict has no key `{key}`"))
        },
        "setdefault" => |map, args| {
            let (key, default) = key_and_default(args)?;
            Ok(map.edit(|entries| entries.get_or_insert(key, default.into())))
        },
        "keys" => |map, args| view(map, Part::Keys, args),
        "values" => |map, args| view(map, Part::Values, args),
        "items" => |map, args| view(map, Part::Items, args),
        "update" => |map, args| {
            let other = match &args.positional[..] {
                [Value::Map(other)] if args.named.is_empty() => other.clone(),
                _ => objects::dict(args)?,
            };
            map.update(&other);
            Ok(Value::None)
        },
        "copy" => |map, args| bind(args, [], []).map(|_| map.shallow_copy().into()),
        "clear" => |map, args| {
            bind(args, [], []).map(|_| map.edit(|entries| entries.clear())).map(Value::from)
        },
        "popitem" => |map, args| {
            let ([], [last]) = bind(args, [], ["last"])?;
            let is_last = last.as_ref().map_or(Ok(true), python::is_true)?;
            let entry =
                map.edit(|entries| if is_last { entries.pop() } else { entries.remove_at(0) });
            entry
                .map(|(key, value)| Value::tuple([key, value]))
                .ok_or_else(|| error!("the dict is empty"))
        },
        "fromkeys" => |_, args| {
            let ([keys], [value]) = bind(args, ["iterable"], ["value"])?;
            let entry = |key| check_key(&key).map(|()| (key, value.clone()));
            python::members(&keys)?.into_iter().map(entry).collect::<Result<Map>>().map(Value::Map)
        },
        _ => return None,
    })
}

fn key_and_default(args: Args) -> Result<(Value, Option<Value>)> {
    let ([key], [default]) = bind(args, ["key"], ["default"])?;
    check_key(&key).map(|()| (key, default))
}

fn view(map: &Map, part: Part, args: Args) -> Result<Value> {
    bind(args, [], []).map(|_| Value::Object(Arc::new(View(map.clone(), part))))
}
