//! Truth, equality, order and membership.

use std::cmp::Ordering;

use salar_data::limits::Budget;
use salar_data::{Result, Value, bail};

use super::arguments::mismatch;
use crate::objects::{self, defined, usable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

impl Comparison {
    pub fn apply(self, left: &Value, right: &Value) -> Result<bool> {
        let ordered = |test: fn(Ordering) -> bool| {
            Ok(order(left, right, &mut Budget::default())?.is_some_and(test))
        };
        match self {
            Self::Equal => equals(left, right),
            Self::NotEqual => equals(left, right).map(|equal| !equal),
            Self::Less => ordered(Ordering::is_lt),
            Self::LessOrEqual => ordered(Ordering::is_le),
            Self::Greater => ordered(Ordering::is_gt),
            Self::GreaterOrEqual => ordered(Ordering::is_ge),
            Self::In => contains(right, left),
            Self::NotIn => contains(right, left).map(|found| !found),
        }
    }
}

pub fn is_true(value: &Value) -> Result<bool> {
    usable(value).map(Value::is_truthy)
}

pub fn equals(left: &Value, right: &Value) -> Result<bool> {
    if matches!(left, Value::Object(_)) || matches!(right, Value::Object(_)) {
        return objects::equal(usable(left)?, usable(right)?);
    }
    left.equals(right)
}

/// Compares two values. Returns `None` if neither comes first and they are not equal either, as
/// with NaN.
fn order(left: &Value, right: &Value, budget: &mut Budget) -> Result<Option<Ordering>> {
    Ok(match (left, right) {
        (Value::Str(a), Value::Str(b)) => Some(a.cmp(b)),
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
        (Value::List(a), Value::List(b)) | (Value::Tuple(a), Value::Tuple(b)) => {
            let (a, b) = (a.items(), b.items());
            for (a, b) in a.iter().zip(&b) {
                if !equals(a, b)? {
                    return budget.within(1, |budget| order(a, b, budget));
                }
            }
            Some(a.len().cmp(&b.len()))
        }
        _ => {
            if let Some((a, b)) = left.as_float().zip(right.as_float()) {
                return Ok(a.partial_cmp(&b));
            }
            if let Some((a, b)) = objects::as_set(left).zip(objects::as_set(right)) {
                return Ok(objects::inclusion(&a, &b));
            }
            let (left, right) = (defined(left)?.type_name(), defined(right)?.type_name());
            bail!("cannot compare the order of a value of type {left} and one of type {right}");
        }
    })
}

/// Evaluates `needle in container`.
pub fn contains(container: &Value, needle: &Value) -> Result<bool> {
    match (usable(container)?, needle) {
        (Value::Str(text), needle) => Ok(text.contains(super::expect_str(needle)?.as_str())),
        (Value::Map(map), key) => super::check_key(key).map(|()| map.lookup(key).is_some()),
        (Value::List(list) | Value::Tuple(list), needle) => {
            for item in &list.items() {
                if equals(item, needle)? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
        (Value::Bytes(bytes), Value::Bytes(part)) => {
            Ok(memchr::memmem::find(bytes, part).is_some())
        }
        (Value::Bytes(bytes), byte) => {
            super::expect_int(byte).map(|byte| bytes.iter().any(|b| i128::from(*b) == byte))
        }
        (Value::Object(object), needle) => object.contains(usable(needle)?),
        _ => Err(mismatch("a value to search in", container)),
    }
}

/// Returns the first of the items whose key no other beats: `min` with `Less`, `max` with
/// `Greater`.
pub fn extreme(
    items: Vec<Value>,
    beats: Comparison,
    mut key: impl FnMut(&Value) -> Result<Value>,
) -> Result<Option<Value>> {
    let mut best: Option<(Value, Value)> = None;
    for item in items {
        let candidate = key(&item)?;
        if best.as_ref().map_or(Ok(true), |(best, _)| beats.apply(&candidate, best))? {
            best = Some((candidate, item));
        }
    }
    Ok(best.map(|(_, item)| item))
}

/// Implements Python's stable `sorted`.
pub fn sort_by_key(
    items: &[Value],
    reverse: bool,
    key: &mut dyn FnMut(&Value) -> Result<Value>,
) -> Result<Vec<Value>> {
    let keys = items.iter().map(key).collect::<Result<Vec<_>>>()?;
    let overtakes = if reverse { Comparison::Greater } else { Comparison::Less };
    // A merge sort of our own: the standard one cannot fail, and panics if NaN breaks the order.
    let mut sorted: Vec<usize> = (0..items.len()).collect();
    let mut merged = Vec::with_capacity(items.len());
    let mut width = 1;
    while width < items.len() {
        for pair in sorted.chunks(2 * width) {
            let (mut left, mut right) = pair.split_at(width.min(pair.len()));
            while let ([a, ..], [b, ..]) = (left, right) {
                let side =
                    if overtakes.apply(&keys[*b], &keys[*a])? { &mut right } else { &mut left };
                merged.extend(side.split_off_first());
            }
            merged.extend(left.iter().chain(right));
        }
        std::mem::swap(&mut sorted, &mut merged);
        merged.clear();
        width *= 2;
    }
    Ok(sorted.into_iter().map(|index| items[index].clone()).collect())
}
