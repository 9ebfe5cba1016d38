use salar_data::{Args, Result, Value, bail};

use crate::objects::Function;
use crate::python::{self, bind};

pub fn attribute(number: &Value, name: &str) -> Option<Value> {
    let method = |result: Value| {
        Function::value(name, move |args| bind(args, [], []).map(|_| result.clone()))
    };
    let real = python::positive(number).ok()?;
    Some(match (name, &real) {
        ("real", _) | ("numerator", Value::Int(_)) => real,
        ("imag", Value::Int(_)) => 0.into(),
        ("imag", _) => 0.0.into(),
        ("denominator", Value::Int(_)) => 1.into(),
        ("conjugate", _) => method(real),
        ("is_integer", Value::Float(x)) => method((x.fract() == 0.0).into()),
        ("bit_length", Value::Int(n)) => method((128 - n.unsigned_abs().leading_zeros()).into()),
        ("bit_count", Value::Int(n)) => method(n.unsigned_abs().count_ones().into()),
        ("as_integer_ratio", Value::Int(_)) => method(Value::tuple([real, 1.into()])),
        ("as_integer_ratio", &Value::Float(x)) => Function::value(name, move |_| ratio(x)),
        ("to_bytes", &Value::Int(n)) => Function::value(name, move |args| to_bytes(n, args)),
        _ => return None,
    })
}

fn ratio(mut numerator: f64) -> Result<Value> {
    let mut denominator = 1.0;
    while numerator.is_finite() && numerator.fract() != 0.0 {
        (numerator, denominator) = (numerator * 2.0, denominator * 2.0);
    }
    Ok(Value::tuple([python::truncate(numerator)?.into(), python::truncate(denominator)?.into()]))
}

fn to_bytes(number: i128, args: Args) -> Result<Value> {
    let ([], [length, order, signed]) = bind(args, [], ["length", "byteorder", "signed"])?;
    let length = length.as_ref().map_or(Ok(1), python::expect_int)?;
    let length = usize::try_from(length).unwrap_or(usize::MAX);
    salar_data::limits::check_text(length)?;
    let is_signed = python::flag(signed)?;
    let bits = 128 - if number < 0 { !number } else { number }.leading_zeros() as usize;
    if (number < 0 && !is_signed) || (number != 0 && bits + usize::from(is_signed) > length * 8) {
        bail!("the number does not fit in {length} bytes");
    }
    let mut bytes = number.to_le_bytes().to_vec();
    bytes.resize(length, if number < 0 { 0xff } else { 0 });
    match order.as_ref().map_or(Some("big"), Value::as_str) {
        Some("big") => bytes.reverse(),
        Some("little") => {}
        _ => bail!("`byteorder` must be `big` or `little`"),
    }
    Ok(Value::bytes(bytes))
}
