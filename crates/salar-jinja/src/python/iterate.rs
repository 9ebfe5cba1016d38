//! What a loop over a value visits.

use salar_data::{Entries, List, Result, Value};

use super::arguments::mismatch;
use crate::limits;
use crate::objects::{Generator, Range, View, usable};

/// An iterator over a value, in the way that Python loops over it.
pub struct Iter(Source);

enum Source {
    /// A list is read as it changes, so a loop sees what its body appends.
    List(List, usize),
    /// The keys are those at the start, but each value is read when its turn comes.
    View(View, Entries, usize),
    Range(Range),
    Generator(Generator),
    Fixed(std::vec::IntoIter<Value>),
}

impl Iter {
    pub fn remaining(&self) -> usize {
        match &self.0 {
            Source::List(list, next) => list.len().saturating_sub(*next),
            Source::View(_, entries, next) => entries.len() - next,
            Source::Range(range) => range.count(),
            Source::Generator(generator) => generator.remaining(),
            Source::Fixed(items) => items.len(),
        }
    }
}

impl Iterator for Iter {
    type Item = Result<Value>;

    fn next(&mut self) -> Option<Result<Value>> {
        match &mut self.0 {
            Source::List(list, next) => list.get(*next).inspect(|_| *next += 1).map(Ok),
            Source::View(View(map, part), entries, next) => {
                let (key, value) = entries.get_index(*next)?;
                *next += 1;
                Some(Ok(part.of(key, map.lookup(key).as_ref().unwrap_or(value))))
            }
            Source::Range(range) => range.pop_first().map(Ok),
            Source::Generator(generator) => generator.pull(),
            Source::Fixed(items) => items.next().map(Ok),
        }
    }
}

pub fn iterate(value: &Value) -> Result<Iter> {
    Ok(Iter(if let Some(list) = value.as_list() {
        Source::List(list.clone(), 0)
    } else if let Some(view) = value.as_object::<View>() {
        Source::View(view.clone(), view.0.entries(), 0)
    } else if let Some(range) = value.as_object::<Range>() {
        Source::Range(*range)
    } else if let Some(generator) = value.as_object::<Generator>() {
        Source::Generator(generator.clone())
    } else {
        Source::Fixed(members(value)?.into_iter())
    }))
}

/// Implements Python's `list(value)`.
pub fn members(value: &Value) -> Result<Vec<Value>> {
    Ok(match usable(value)? {
        Value::List(list) | Value::Tuple(list) => list.to_vec(),
        Value::Map(map) => map.keys(),
        Value::Str(text) => {
            limits::check_list(text.chars().count())?;
            text.chars().map(|c| (&*c.encode_utf8(&mut [0; 4])).into()).collect()
        }
        Value::Bytes(bytes) => {
            limits::check_list(bytes.len())?;
            bytes.iter().map(|byte| u32::from(*byte).into()).collect()
        }
        Value::Object(object) => object.members()?,
        _ => return Err(mismatch("a value to loop over", value)),
    })
}

pub fn is_iterable(value: &Value) -> Result<bool> {
    Ok(match usable(value)? {
        Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => false,
        Value::Object(object) => object.is_iterable(),
        _ => true,
    })
}
