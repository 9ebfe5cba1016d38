//! Arithmetic, and the same operators on strings and lists.

use salar_data::{Error, List, Result, Str, Value, bail, error};

use super::arguments::mismatch;
use super::too_large;
use crate::limits;
use crate::objects::{self, Set, defined};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
            Self::Power => "**",
        }
    }

    pub fn apply(self, left: &Value, right: &Value) -> Result<Value> {
        if let Some((a, b)) = left.as_int().zip(right.as_int()) {
            return self.on_integers(a, b);
        }
        if let Some((a, b)) = left.as_float().zip(right.as_float()) {
            return self.on_floats(a, b).map(Value::Float);
        }
        let result = match (self, left, right) {
            (Self::Add, ..) => concatenate(left, right)?,
            (Self::Multiply, Value::Int(_) | Value::Bool(_), _) => repeat(right, left)?,
            (Self::Multiply, ..) => repeat(left, right)?,
            (Self::Remainder, Value::Str(format), _) => Some(super::percent(format, right)?.into()),
            (Self::Subtract, ..) if objects::as_set(left).or(objects::as_set(right)).is_some() => {
                Some(Set::of(left)?.difference(&Set::of(right)?).into())
            }
            _ => None,
        };
        match result {
            Some(value) => Ok(value),
            None => Err(self.unsupported(defined(left)?, defined(right)?)),
        }
    }

    fn unsupported(self, left: &Value, right: &Value) -> Error {
        let (symbol, a, b) = (self.symbol(), left.type_name(), right.type_name());
        let error = error!("`{symbol}` does not apply to values of type {a} and {b}");
        match self {
            Self::Add if a == "str" || b == "str" => error.hint("`~` joins any values as text"),
            _ => error,
        }
    }

    fn on_integers(self, a: i128, b: i128) -> Result<Value> {
        let rounds_down = |remainder: i128| remainder != 0 && (remainder < 0) != (b < 0);
        let result = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::FloorDivide | Self::Remainder if b == 0 => bail!("division by zero"),
            Self::FloorDivide => a.checked_div(b).map(|q| q - i128::from(rounds_down(a % b))),
            Self::Remainder => a.checked_rem(b).map(|r| if rounds_down(r) { r + b } else { r }),
            Self::Power if b > 2 && (-1..=1).contains(&a) => Some(a.pow(2 + (b % 2) as u32)),
            Self::Power if b >= 0 => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
            Self::Power | Self::Divide => {
                return self.on_floats(a as f64, b as f64).map(Value::Float);
            }
        };
        result.map(Value::Int).ok_or_else(too_large)
    }

    fn on_floats(self, a: f64, b: f64) -> Result<f64> {
        let remainder = || match a % b {
            0.0 => 0f64.copysign(b),
            r if (r < 0.0) != (b < 0.0) => r + b,
            r => r,
        };
        Ok(match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Power if a == 0.0 && b < 0.0 => bail!("division by zero"),
            Self::Power => match a.powf(b) {
                power if power.is_finite() || !a.is_finite() || !b.is_finite() => power,
                _ => bail!("the power is too large, or is not a real number"),
            },
            _ if b == 0.0 => bail!("division by zero"),
            Self::Divide => a / b,
            Self::FloorDivide => ((a - remainder()) / b).round().copysign(a / b),
            Self::Remainder => remainder(),
        })
    }
}

fn concatenate(left: &Value, right: &Value) -> Result<Option<Value>> {
    let chain = |a: &List, b: &List| {
        limits::check_list(a.len() + b.len())?;
        let mut items = a.items();
        items.extend_from_slice(&b.items());
        Ok(List::from(items))
    };
    Ok(Some(match (left, right) {
        (Value::Str(a), Value::Str(b)) => {
            let separator = Str::default().with_markup(a.is_markup() || b.is_markup());
            super::join(&separator, &[left.clone(), right.clone()])?.into()
        }
        (Value::List(a), Value::List(b)) => chain(a, b).map(Value::List)?,
        (Value::Tuple(a), Value::Tuple(b)) => chain(a, b).map(Value::Tuple)?,
        (Value::Bytes(a), Value::Bytes(b)) => {
            salar_data::limits::check_text(a.len() + b.len())?;
            Value::bytes([&**a, &**b].concat())
        }
        _ => return Ok::<_, Error>(None),
    }))
}

fn repeat(sequence: &Value, times: &Value) -> Result<Option<Value>> {
    let Some(times) = times.as_int() else { return Ok(None) };
    let count = usize::try_from(times.max(0)).unwrap_or(usize::MAX);
    let cycle = |list: &List| {
        let length = list.len().saturating_mul(count);
        limits::check_list(length).map(|()| list.items().iter().cycle().take(length).collect())
    };
    Ok(Some(match sequence {
        Value::Str(text) => {
            Str::from(super::repeat(text, times)?).with_markup(text.is_markup()).into()
        }
        Value::List(list) => Value::List(cycle(list)?),
        Value::Tuple(list) => Value::Tuple(cycle(list)?),
        Value::Bytes(bytes) => {
            salar_data::limits::check_text(bytes.len().saturating_mul(count))?;
            Value::bytes(if bytes.is_empty() { Vec::new() } else { bytes.repeat(count) })
        }
        _ => return Ok(None),
    }))
}

pub fn negative(value: &Value) -> Result<Value> {
    match positive(value)? {
        Value::Float(number) => Ok(Value::Float(-number)),
        integer => Operator::Subtract.apply(&Value::Int(0), &integer),
    }
}

pub fn positive(value: &Value) -> Result<Value> {
    match value {
        Value::Float(_) => Ok(value.clone()),
        _ => value.as_int().map(Value::Int).ok_or_else(|| mismatch("a number", value)),
    }
}
