//! Set operations. Lists give a list in their own order. Anything that Python can hash, which
//! includes tuples, strings and generators, gives a set.

use salar_data::{Args, Map, Result, Value};
use salar_jinja::Filter;
use salar_jinja::objects::{Set, has_hash};
use salar_jinja::python::{self, Operator, bind, members};

use super::plain;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "unique" => |_, value, args| {
            plain(&value, args, |value| {
                if has_hash(value) {
                    Set::of(value).map(Value::from)
                } else {
                    members(value).map(distinct)
                }
            })
        },
        "union" => |_, value, args| combine(&value, args, Set::union, both),
        "intersect" => {
            |_, value, args| combine(&value, args, Set::intersection, |a, b| select(a, b, true))
        }
        "difference" => {
            |_, value, args| combine(&value, args, Set::difference, |a, b| select(a, b, false))
        }
        "symmetric_difference" => |_, value, args| {
            combine(&value, args, Set::symmetric_difference, |a, b| {
                select(&both(a, b)?.into(), &select(a, b, true)?.into(), false)
            })
        },
        _ => return None,
    })
}

fn combine(
    left: &Value,
    args: Args,
    on_sets: fn(&Set, &Set) -> Set,
    on_lists: fn(&Value, &Value) -> Result<Vec<Value>>,
) -> Result<Value> {
    let ([right], []) = bind(args, ["lst2"], [])?;
    if has_hash(left) && has_hash(&right) {
        return Ok(on_sets(&Set::of(left)?, &Set::of(&right)?).into());
    }
    on_lists(left, &right).map(distinct)
}

/// Drops repeated items. A map takes any value as a key here: those that have no hash all fall into
/// one bucket.
fn distinct(items: Vec<Value>) -> Value {
    items.into_iter().map(|item| (item, ())).collect::<Map>().keys().into()
}

fn both(left: &Value, right: &Value) -> Result<Vec<Value>> {
    members(&Operator::Add.apply(left, right)?)
}

fn select(left: &Value, right: &Value, in_right: bool) -> Result<Vec<Value>> {
    let index: Option<Map> =
        right.as_list().map(|list| list.items().iter().map(|item| (item, ())).collect());
    let mut selected = Vec::new();
    for item in members(left)? {
        let is_in = match &index {
            Some(index) => index.lookup(salar_jinja::objects::usable(&item)?).is_some(),
            None => python::contains(right, &item)?,
        };
        selected.extend((is_in == in_right).then_some(item));
    }
    Ok(selected)
}
