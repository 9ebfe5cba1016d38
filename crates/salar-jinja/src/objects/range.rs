use std::sync::Arc;

use salar_data::{Args, Object, Result, Value, bail};

use crate::{limits, python};

#[derive(Clone, Copy)]
pub struct Range {
    start: i128,
    stop: i128,
    step: i128,
}

impl Range {
    pub(super) fn create(args: Args) -> Result<Value> {
        let bounds =
            python::positional(args)?.iter().map(python::expect_int).collect::<Result<Vec<_>>>()?;
        let range = match bounds[..] {
            [stop] => Self { start: 0, stop, step: 1 },
            [start, stop] => Self { start, stop, step: 1 },
            [_, _, 0] => bail!("the step cannot be zero"),
            [start, stop, step] => Self { start, stop, step },
            _ => bail!("expected 1 to 3 arguments, found {}", bounds.len()),
        };
        if range.count() > limits::RANGE {
            bail!("the range is longer than the limit of {} numbers", limits::RANGE);
        }
        Ok(Value::Object(Arc::new(range)))
    }

    fn is_empty(&self) -> bool {
        if self.step > 0 { self.start >= self.stop } else { self.start <= self.stop }
    }

    pub fn count(&self) -> usize {
        let count = self.start.abs_diff(self.stop).div_ceil(self.step.unsigned_abs());
        if self.is_empty() { 0 } else { usize::try_from(count).unwrap_or(usize::MAX) }
    }

    pub fn pop_first(&mut self) -> Option<Value> {
        let first = (!self.is_empty()).then_some(self.start)?;
        self.start = first.saturating_add(self.step);
        Some(first.into())
    }

    pub fn numbers(mut self) -> impl Iterator<Item = Value> {
        std::iter::from_fn(move || self.pop_first())
    }
}

impl Object for Range {
    fn type_name(&self) -> &'static str {
        "range"
    }

    fn repr(&self) -> String {
        match *self {
            Self { start, stop, step: 1 } => format!("range({start}, {stop})"),
            Self { start, stop, step } => format!("range({start}, {stop}, {step})"),
        }
    }

    fn attribute(&self, name: &str) -> Option<Value> {
        let fields = [("start", self.start), ("stop", self.stop), ("step", self.step)];
        fields.into_iter().find(|(field, _)| *field == name).map(|(_, number)| number.into())
    }

    fn item(&self, key: &Value) -> Option<Value> {
        let (index, count) = (key.as_int()?, self.count() as i128);
        let index = Some(if index < 0 { index + count } else { index })
            .filter(|n| (0..count).contains(n))?;
        Some(self.start.wrapping_add(index.wrapping_mul(self.step)).into())
    }

    fn length(&self) -> Option<usize> {
        Some(self.count())
    }

    fn members(&self) -> Result<Vec<Value>> {
        Ok(self.numbers().collect())
    }

    fn contains(&self, value: &Value) -> Result<bool> {
        Ok(self.numbers().any(|number| number == *value))
    }

    fn to_data(&self) -> Result<Value> {
        Ok(self.numbers().collect())
    }
}
