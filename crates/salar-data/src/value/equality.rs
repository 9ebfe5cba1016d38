use std::hash::{Hash, Hasher};
use std::sync::Arc;

use hashbrown::Equivalent;

use crate::limits::Budget;
use crate::{Result, Value};

impl Value {
    /// Implements Python's `==`. Unlike the operator, it reports data that is cyclic or too large.
    pub fn equals(&self, other: &Value) -> Result<bool> {
        equal(self, other, &mut Budget::default())
    }

    /// Tells whether Python would take it as a key of a map.
    pub fn is_hashable(&self) -> bool {
        hashable(self, &mut Budget::default()).unwrap_or(false)
    }
}

fn hashable(value: &Value, budget: &mut Budget) -> Result<bool> {
    match value {
        Value::List(_) | Value::Map(_) => Ok(false),
        Value::Tuple(list) => {
            budget.within(list.len(), |budget| all(list.items(), |item| hashable(&item, budget)))
        }
        _ => Ok(true),
    }
}

fn all<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    for item in items {
        if !test(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Returns the integer that a number equals exactly.
fn whole(value: &Value) -> Option<i128> {
    match value {
        Value::Float(x) if x.fract() == 0.0 && x.abs() < i128::MAX as f64 => Some(*x as i128),
        other => other.as_int(),
    }
}

fn equal(left: &Value, right: &Value, budget: &mut Budget) -> Result<bool> {
    Ok(match (left, right) {
        (Value::Str(a), Value::Str(b)) => a == b,
        (Value::None, Value::None) => true,
        (Value::Float(a), Value::Float(b)) => a == b,
        (Value::Bytes(a), Value::Bytes(b)) => a == b,
        (Value::Object(a), Value::Object(b)) => Arc::ptr_eq(a, b),
        (Value::List(a), Value::List(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
            if a.is(b) || a.len() != b.len() {
                return Ok(a.is(b));
            }
            let (a, b) = (a.items(), b.items());
            budget.within(a.len(), |budget| all(a.iter().zip(&b), |(a, b)| equal(a, b, budget)))?
        }
        (Value::Map(a), Value::Map(b)) => {
            if a.is(b) || a.len() != b.len() {
                return Ok(a.is(b));
            }
            let (a, b) = (a.entries(), b.entries());
            budget.within(a.len(), |budget| {
                all(a.iter(), |(key, a)| b.get(key).map_or(Ok(false), |b| equal(a, b, budget)))
            })?
        }
        _ => whole(left).is_some_and(|number| whole(right) == Some(number)),
    })
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        if let (Self::Str(a), Self::Str(b)) = (self, other) {
            return a == b;
        }
        self.equals(other).unwrap_or(false)
    }
}

impl Eq for Value {}

impl PartialEq<str> for Value {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            // The same as `str`, so that a map can be searched with one.
            Value::Str(text) => text.hash(state),
            Value::Bytes(bytes) => bytes.hash(state),
            // One level is enough to spread keys, and cannot recurse without end.
            Value::Tuple(list) => {
                list.items()
                    .iter()
                    .filter(|item| !matches!(item, Value::Tuple(_)))
                    .for_each(|item| item.hash(state));
            }
            Value::Float(number) if whole(self).is_none() => number.to_bits().hash(state),
            other => whole(other).hash(state),
        }
    }
}

impl Equivalent<Value> for str {
    #[inline]
    fn equivalent(&self, key: &Value) -> bool {
        key == self
    }
}
