//! Masks values by where they stand in data, with no search in text.

use super::MASK;
use super::discover::{candidate, found_in};
use super::names::is_secret_entry;
use crate::limits::Budget;
use crate::{Map, Result, Str, Value};

/// Returns a copy of data with a mask for each value under the name of a secret, however short.
pub(super) fn masked_by_name(data: &Value) -> Value {
    let is_hidden = |value: &Value, is_named| {
        is_named && (matches!(value, Value::Bytes(_)) || candidate(value).is_some())
    };
    mask(data, false, &is_hidden, &mut Budget::default()).unwrap_or_else(|_| MASK.into())
}

/// Returns a copy of data with a mask for each value that is one of `secrets`. Where a secret stands
/// under a name that says so, the values elsewhere that equal it stay.
pub(super) fn masked_where_equal(data: &Value, secrets: &[Str]) -> Value {
    let named: Vec<_> = found_in(data).into_iter().collect();
    let is_hidden = |value: &Value, is_named: bool| {
        let text = value.to_str();
        secrets.iter().any(|it| it.trim() == text.trim()) && (is_named || !named.contains(&text))
    };
    mask(data, false, &is_hidden, &mut Budget::default()).unwrap_or_else(|_| MASK.into())
}

/// Copies data with a mask for each scalar that `is_hidden`, which learns if its name is a secret's.
fn mask(
    value: &Value,
    is_secret: bool,
    is_hidden: &dyn Fn(&Value, bool) -> bool,
    budget: &mut Budget,
) -> Result<Value> {
    match value {
        Value::List(list) => budget.within(list.len(), |budget| {
            list.items().iter().map(|item| mask(item, is_secret, is_hidden, budget)).collect()
        }),
        Value::Map(map) => budget.within(map.len(), |budget| {
            let copy: Map = map.shallow_copy();
            for (key, member) in map.entries().iter() {
                copy.insert(
                    key,
                    mask(member, is_secret_entry(map, key, is_secret), is_hidden, budget)?,
                );
            }
            Ok(copy.into())
        }),
        scalar if is_hidden(scalar, is_secret) => Ok(MASK.into()),
        other => Ok(other.clone()),
    }
}
