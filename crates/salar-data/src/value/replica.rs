//! Deep copies that keep the sharing inside a value.

use std::collections::HashMap;

use crate::limits::Budget;
use crate::{Result, Value};

impl Value {
    /// Implements Python's `copy.deepcopy`. Unlike [`Value::deep_copy`], a list or map that appears
    /// twice in this value is one list or map in the copy too.
    pub fn replica(&self) -> Result<Value> {
        replicate(self, &mut HashMap::new(), &mut Budget::default())
    }
}

fn replicate(
    value: &Value,
    made: &mut HashMap<usize, Value>,
    budget: &mut Budget,
) -> Result<Value> {
    let address = match value {
        Value::List(list) | Value::Tuple(list) => list.address(),
        Value::Map(map) => map.address(),
        _ => return Ok(value.clone()),
    };
    if let Some(copy) = made.get(&address) {
        return Ok(copy.clone());
    }
    let mut replace = |length, members: &mut dyn Iterator<Item = &mut Value>| {
        budget.within(length, |budget| {
            for member in members {
                *member = replicate(member, made, budget)?;
            }
            Ok(())
        })
    };
    let copy = match value {
        Value::Map(map) => {
            let copy = map.shallow_copy();
            copy.edit(|entries| replace(entries.len(), &mut entries.values_mut()))?;
            Value::Map(copy)
        }
        _ => {
            let mut items = value.one_or_many();
            replace(items.len(), &mut items.iter_mut())?;
            if matches!(value, Value::Tuple(_)) { Value::tuple(items) } else { items.into() }
        }
    };
    made.insert(address, copy.clone());
    Ok(copy)
}

#[cfg(test)]
mod tests {
    use crate::yaml;

    #[test]
    fn a_replica_shares_within_itself_only() {
        let original = yaml::load_str("{a: &l [], b: *l}").unwrap();
        let copy = original.replica().unwrap();
        copy.get("a").unwrap().as_list().unwrap().push(1);
        assert_eq!(format!("{original} {copy}"), "{'a': [], 'b': []} {'a': [1], 'b': [1]}");
    }
}
