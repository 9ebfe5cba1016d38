//! What a merge of `file.serialize` changes in the data that a file holds.

use salar_data::{Map, Value, map};

/// Returns the part of `wanted` that `old` does not have, nested as the data is.
pub fn lacking(old: &Map, wanted: &Map) -> Map {
    let changes = Map::new();
    for (key, value) in wanted.entries().iter() {
        match (old.lookup(key), value) {
            (Some(Value::Map(old)), Value::Map(wanted)) => {
                let inner = lacking(&old, wanted);
                if !inner.is_empty() {
                    changes.insert(key, inner);
                }
            }
            (Some(old), _) if is_same(&old, value) => {}
            _ => _ = changes.insert(key, value),
        }
    }
    changes
}

/// Returns `old` with `changes` laid over it. A map that `old` has in two places changes only where
/// `changes` says.
pub fn merged(old: &Map, changes: &Map) -> Map {
    let new = old.shallow_copy();
    for (key, change) in changes.entries().iter() {
        match (old.lookup(key), change) {
            (Some(Value::Map(old)), Value::Map(changes)) => new.insert(key, merged(&old, changes)),
            _ => new.insert(key, change),
        };
    }
    new
}

/// Returns the old and the new value of each key that `changes` sets, nested as the data is.
pub fn report(old: &Map, changes: &Map) -> Map {
    let all = Map::new();
    for (key, after) in changes.entries().iter() {
        let change = match (old.lookup(key), after) {
            (Some(Value::Map(before)), Value::Map(after)) => report(&before, after),
            (before, _) => map! { "new" => after, "old" => before.unwrap_or("<_null_>".into()) },
        };
        all.insert(key, change);
    }
    all
}

/// Tells whether two values are the same in a file, where unlike in Python, `true` is not `1`.
pub fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Bool(_), _) | (_, Value::Bool(_)) => false,
        (Value::Float(left), Value::Float(right)) if left.is_nan() => right.is_nan(),
        (Value::List(left) | Value::Tuple(left), Value::List(right) | Value::Tuple(right)) => {
            let (left, right) = (left.items(), right.items());
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(a, b)| is_same(a, b))
        }
        (Value::Map(left), Value::Map(right)) => {
            let has = |(key, value)| right.lookup(key).is_some_and(|other| is_same(value, &other));
            left.len() == right.len() && left.entries().iter().all(has)
        }
        _ => left == right,
    }
}
