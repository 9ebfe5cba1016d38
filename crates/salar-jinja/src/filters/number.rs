use salar_data::{Args, Result, Value, bail, error};

use crate::State;
use crate::objects::defined;
use crate::python::{self, Operator, bind, expect_float, expect_int, too_large};

pub fn abs(_: &mut State, value: Value, args: Args) -> Result<Value> {
    bind(args, [], [])?;
    if expect_float(&value)?.is_sign_negative() {
        python::negative(&value)
    } else {
        python::positive(&value)
    }
}

pub fn int(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [default, base]) = bind(args, [], ["default", "base"])?;
    let base =
        base.as_ref().map_or(Some(10), Value::as_int).and_then(|base| u32::try_from(base).ok());
    let exact = match (defined(&value)?, base) {
        (Value::Str(text), Some(base)) => python::parse_int(text, base)?,
        (&Value::Float(number), _) if number.is_infinite() => Some(python::truncate(number)?),
        (other, _) => other.as_int(),
    };
    match (exact, python::to_float(&value)) {
        (Some(number), _) => Ok(number.into()),
        (None, Some(number)) if number.is_finite() => python::truncate(number).map(Value::Int),
        _ => Ok(default.unwrap_or(Value::Int(0))),
    }
}

pub fn float(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [default]) = bind(args, [], ["default"])?;
    Ok(python::to_float(defined(&value)?)
        .map(Value::Float)
        .or(default)
        .unwrap_or(Value::Float(0.0)))
}

pub fn round(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [precision, method]) = bind(args, [], ["precision", "method"])?;
    let precision = precision.unwrap_or(Value::Int(0));
    let direction = match method.as_ref().map_or(Some("common"), Value::as_str) {
        Some("common") => return to_nearest(&value, &precision),
        Some("ceil") => f64::ceil,
        Some("floor") => f64::floor,
        _ => bail!("the method must be `common`, `ceil` or `floor`"),
    };
    let scale = Operator::Power.apply(&10.into(), &precision)?;
    let whole = python::truncate(direction(expect_float(&value)? * expect_float(&scale)?))?;
    Operator::Divide.apply(&whole.into(), &scale)
}

/// Rounds as Python's `round` does: a tie goes to the even neighbour.
fn to_nearest(value: &Value, precision: &Value) -> Result<Value> {
    let number = expect_float(value)?;
    if precision.is_none() {
        return value
            .as_int()
            .map_or_else(|| python::truncate(number.round_ties_even()), Ok)
            .map(Value::Int);
    }
    let digits = expect_int(precision)?.clamp(-308, 400) as i32;
    Ok(match (value.as_int(), usize::try_from(digits)) {
        (Some(whole), Ok(_)) => whole.into(),
        (Some(whole), Err(_)) => {
            let Some(unit) = 10i128.checked_pow(digits.unsigned_abs()) else { return Ok(0.into()) };
            let (units, rest) = (whole.div_euclid(unit), whole.rem_euclid(unit));
            let goes_up = rest > unit / 2 || (rest == unit / 2 && units % 2 != 0);
            (units + i128::from(goes_up)).checked_mul(unit).ok_or_else(too_large)?.into()
        }
        // Printing rounds the exact binary value, as Python does.
        (None, Ok(digits)) => format!("{number:.digits$}").parse().unwrap_or(number).into(),
        (None, Err(_)) => {
            ((number / 10f64.powi(-digits)).round_ties_even() * 10f64.powi(-digits)).into()
        }
    })
}

pub fn file_size(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [binary]) = bind(args, [], ["binary"])?;
    let bytes = python::to_float(defined(&value)?).ok_or_else(|| error!("expected a number"))?;
    let (base, prefixes, unit) =
        if python::flag(binary)? { (1024f64, "KMGTPEZY", "iB") } else { (1000.0, "kMGTPEZY", "B") };
    if bytes < base {
        let plural = if bytes == 1.0 { "" } else { "s" };
        return Ok(format!("{} Byte{plural}", python::truncate(bytes)?).into());
    }
    let fitting = prefixes.chars().zip(1..).find(|(_, power)| bytes < base.powi(power + 1));
    let (prefix, power) = fitting.unwrap_or(('Y', 8));
    Ok(format!("{:.1} {prefix}{unit}", bytes / base.powi(power)).into())
}
