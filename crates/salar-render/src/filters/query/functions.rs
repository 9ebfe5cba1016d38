//! The functions of JMESPath.

use salar_data::{Map, Result, Value, bail, error, json, list};
use salar_jinja::State;
use salar_jinja::python::{self, Comparison, Operator};

use super::{Query, kind};

pub fn call(name: &str, arguments: &[Query], current: &Value, state: &mut State) -> Result<Value> {
    let result = match (name, arguments) {
        ("map", [Query::Reference(query), list]) | (_, [list, Query::Reference(query)]) => {
            let list = list.apply(current, state)?;
            let items = list
                .as_list()
                .ok_or_else(|| error!("`{name}` needs an array, not {}", kind(&list)))?
                .items();
            by_key(name, &items, query.apply_to_each(&items, state)?)
        }
        _ => on_values(
            name,
            &arguments
                .iter()
                .map(|query| query.apply(current, state))
                .collect::<Result<Vec<_>>>()?,
        ),
    };
    result.map_err(|error| error.context(format_args!("`{name}`")))
}

fn by_key(name: &str, items: &[Value], keys: Vec<Value>) -> Result<Value> {
    if name == "map" {
        return Ok(keys.into());
    }
    if !["number", "string"].iter().any(|wanted| keys.iter().all(|key| kind(key) == *wanted)) {
        bail!("expected all numbers or all strings");
    }
    let mut keys = keys.into_iter();
    let mut key = |_: &Value| Ok(keys.next().into());
    Ok(match name.strip_suffix("_by").unwrap_or(name) {
        "sort" => python::sort_by_key(items, false, &mut key)?.into(),
        "min" => python::extreme(items.to_vec(), Comparison::Less, key)?.into(),
        "max" => python::extreme(items.to_vec(), Comparison::Greater, key)?.into(),
        _ => bail!("there is no such function that takes a query"),
    })
}

fn on_values(name: &str, arguments: &[Value]) -> Result<Value> {
    use Value::{Float, Int, List, Str};
    let sum = |list: &salar_data::List| {
        list.items().iter().try_fold(Int(0), |sum, item| Operator::Add.apply(&sum, item))
    };
    Ok(match (name, arguments) {
        ("abs", [Int(number)]) => number.saturating_abs().into(),
        ("abs", [Float(number)]) => number.abs().into(),
        ("ceil" | "floor" | "to_number", [whole @ Int(_)]) => whole.clone(),
        ("ceil", [Float(number)]) => python::truncate(number.ceil())?.into(),
        ("floor", [Float(number)]) => python::truncate(number.floor())?.into(),
        ("sum", [List(list)]) => sum(list)?,
        ("avg", [List(list)]) if list.is_empty() => Value::None,
        ("avg", [List(list)]) => Operator::Divide.apply(&sum(list)?, &list.len().into())?,
        ("sort" | "min" | "max", [List(list)]) => by_key(name, &list.items(), list.to_vec())?,
        ("length", [value]) => python::length(value)?.into(),
        ("contains", [subject @ (Str(_) | List(_)), part]) => {
            python::contains(subject, part)?.into()
        }
        ("starts_with", [Str(text), Str(part)]) => text.starts_with(part.as_str()).into(),
        ("ends_with", [Str(text), Str(part)]) => text.ends_with(part.as_str()).into(),
        ("join", [Str(separator), List(list)])
            if list.items().iter().all(|item| item.as_str().is_some()) =>
        {
            python::join(separator, &list.items())?.into()
        }
        ("reverse", [subject @ (Str(_) | List(_))]) => {
            python::slice(subject, &[Value::None, Value::None, Int(-1)])?
        }
        ("keys", [Value::Map(map)]) => map.keys().into(),
        ("values", [Value::Map(map)]) => map.entries().values().collect(),
        ("merge", maps) => {
            let merged = Map::new();
            maps.iter()
                .try_for_each(|map| python::expect_map(map).map(|map| merged.update(map)))?;
            merged.into()
        }
        ("not_null", values) => values.iter().find(|value| !value.is_none()).into(),
        ("type", [value]) => kind(value).into(),
        ("to_array", [same @ List(_)])
        | ("to_string", [same @ Str(_)])
        | ("to_number", [same @ Float(_)]) => same.clone(),
        ("to_array", [value]) => list![value].into(),
        ("to_string", [value]) => {
            let separators = Some((",".into(), ":".into()));
            json::dump(
                value,
                &json::Style { separators, ensure_ascii: true, ..Default::default() },
            )?
            .into()
        }
        ("to_number", [text @ Str(_)]) => {
            Some(crate::filters::text::to_number(text)?).filter(|n| n.as_str().is_none()).into()
        }
        ("to_number", [_]) => Value::None,
        _ => bail!(
            "there is no such function of ({})",
            arguments.iter().map(kind).collect::<Vec<_>>().join(", ")
        ),
    })
}
