//! Indexing, slicing and lengths.

use std::ops::Range;

use salar_data::{Result, Str, Value, bail};

use super::arguments::mismatch;
use super::expect_int;
use crate::objects::{self, defined, usable};

/// Refuses what cannot be a key of a map.
pub fn check_key(key: &Value) -> Result<()> {
    if !usable(key)?.is_hashable() {
        bail!("a value of type {} cannot be a key", key.type_name());
    }
    Ok(())
}

pub fn length(value: &Value) -> Result<usize> {
    let length = match usable(value)? {
        Value::Str(text) => Some(text.chars().count()),
        Value::Bytes(bytes) => Some(bytes.len()),
        Value::List(list) | Value::Tuple(list) => Some(list.len()),
        Value::Map(map) => Some(map.len()),
        Value::Object(object) => object.length(),
        _ => None,
    };
    length.ok_or_else(|| mismatch("a value with a length", value))
}

/// Returns `subject[key]`, or nothing if Python would not find it.
pub fn item(subject: &Value, key: &Value) -> Result<Option<Value>> {
    let index = |length: usize| {
        let index = key.as_int()?;
        usize::try_from(if index < 0 { index + length as i128 } else { index }).ok()
    };
    Ok(match subject {
        Value::Map(map) => map.lookup(usable(key)?),
        Value::List(list) | Value::Tuple(list) => index(list.len()).and_then(|at| list.get(at)),
        Value::Bytes(bytes) => {
            index(bytes.len()).and_then(|at| Some(u32::from(*bytes.get(at)?).into()))
        }
        Value::Str(text) => index(text.chars().count())
            .and_then(|at| text.chars().nth(at))
            .map(|c| Str::from(&*c.encode_utf8(&mut [0; 4])).with_markup(text.is_markup()).into()),
        Value::Object(object) => defined(subject).map(|_| object.item(key))?,
        _ => None,
    })
}

fn bound(value: &Value, length: usize, default: i128, limits: [i128; 2]) -> Result<i128> {
    if value.is_none() {
        return Ok(default);
    }
    let index = expect_int(value)?;
    Ok(if index < 0 { index + length as i128 } else { index }.clamp(limits[0], limits[1]))
}

/// Returns the indices that `[start:stop]` covers. The end may lie before the start.
pub(crate) fn slice_range(length: usize, start: &Value, stop: &Value) -> Result<Range<usize>> {
    let all = [0, length as i128];
    Ok(bound(start, length, all[0], all)? as usize..bound(stop, length, all[1], all)? as usize)
}

fn pick<T: Clone, C: FromIterator<T>>(items: &[T], [start, stop, step]: &[Value; 3]) -> Result<C> {
    let step = if step.is_none() { 1 } else { expect_int(step)? };
    let stride = usize::try_from(step.unsigned_abs()).unwrap_or(usize::MAX);
    let part = |range: Range<usize>| items.get(range).unwrap_or_default().iter();
    Ok(match step {
        0 => bail!("the step of a slice cannot be zero"),
        1.. => part(slice_range(items.len(), start, stop)?).step_by(stride).cloned().collect(),
        _ => {
            let all = [-1, items.len() as i128 - 1];
            let after =
                |value, default| bound(value, items.len(), default, all).map(|n| (n + 1) as usize);
            part(after(stop, all[0])?..after(start, all[1])?)
                .rev()
                .step_by(stride)
                .cloned()
                .collect()
        }
    })
}

/// Evaluates `subject[start:stop:step]`.
pub fn slice(subject: &Value, bounds: &[Value; 3]) -> Result<Value> {
    Ok(match subject {
        Value::List(list) => Value::List(pick(&list.items(), bounds)?),
        Value::Tuple(list) => Value::Tuple(pick(&list.items(), bounds)?),
        Value::Bytes(bytes) => Value::Bytes(pick(bytes, bounds)?),
        Value::Str(text) => {
            let part: String = pick(&text.chars().collect::<Vec<_>>(), bounds)?;
            Str::from(part).with_markup(text.is_markup()).into()
        }
        _ if objects::is_indexed(subject) => Value::List(pick(&super::members(subject)?, bounds)?),
        _ => return Err(mismatch("a value that can be sliced", subject)),
    })
}
