//! Masks all the values of a pillar, for a caller that asks for that.

use salar_data::limits::Budget;
use salar_data::secrets::MASK;
use salar_data::{Map, Result, Value};

/// Returns the same shape with every value hidden that is not empty, zero or false. With `reveal`,
/// nothing is hidden.
pub fn masked(value: Value, reveal: bool) -> Result<Value> {
    if reveal {
        return Ok(value);
    }
    with_leaves(&value, |leaf| match leaf {
        _ if !leaf.is_truthy() => leaf.clone(),
        Value::Bytes(_) => Value::bytes(MASK.as_bytes()),
        _ => MASK.into(),
    })
}

/// Returns a copy in which everything but lists, maps and keys has been through `change`.
pub fn with_leaves(value: &Value, change: fn(&Value) -> Value) -> Result<Value> {
    walk(value, change, &mut Budget::default())
}

fn walk(value: &Value, change: fn(&Value) -> Value, budget: &mut Budget) -> Result<Value> {
    match value {
        Value::List(list) | Value::Tuple(list) => budget.within(list.len(), |budget| {
            list.items().iter().map(|item| walk(item, change, budget)).collect()
        }),
        Value::Map(map) => budget.within(map.len(), |budget| {
            let entries = map.entries();
            let pairs = entries.iter().map(|(key, value)| Ok((key, walk(value, change, budget)?)));
            pairs.collect::<Result<Map>>().map(Value::Map)
        }),
        leaf => Ok(change(leaf)),
    }
}
