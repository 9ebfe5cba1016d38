//! Matches the arguments of a call to parameters, and checks their types.

use salar_data::{Args, Error, Map, Result, Str, Value, bail, error};

use crate::objects::defined;

/// Returns the values of the `required` and `optional` parameters, given by position or by name.
pub fn bind<const R: usize, const O: usize>(
    args: Args,
    required: [&str; R],
    optional: [&str; O],
) -> Result<([Value; R], [Option<Value>; O])> {
    let (mut first, mut second) = ([const { None }; R], [const { None }; O]);
    fill(args, &required, &optional, &mut first, &mut second)?;
    Ok((first.map(Option::unwrap_or_default), second))
}

fn fill(
    args: Args,
    required: &[&str],
    optional: &[&str],
    first: &mut [Option<Value>],
    second: &mut [Option<Value>],
) -> Result<()> {
    let names = || required.iter().chain(optional).copied();
    if args.positional.len() > names().count() {
        bail!("expected at most {} arguments, found {}", names().count(), args.positional.len());
    }
    for (slot, value) in first.iter_mut().chain(&mut *second).zip(args.positional) {
        *slot = Some(value);
    }
    for (name, value) in args.named {
        match first.iter_mut().chain(&mut *second).zip(names()).find(|(_, known)| name == *known) {
            Some((Some(_), _)) => bail!("the argument `{name}` is given twice"),
            Some((slot, _)) => *slot = Some(value),
            None => return Err(error!("there is no argument `{name}`").suggest(&name, names())),
        }
    }
    match first.iter().zip(required).find(|(value, _)| value.is_none()) {
        Some((_, name)) => bail!("the argument `{name}` is missing"),
        None => Ok(()),
    }
}

/// Returns the arguments of a function that takes any number, but none by name.
pub fn positional(args: Args) -> Result<Vec<Value>> {
    match args.named.first() {
        Some((name, _)) => bail!("there is no argument `{name}`"),
        None => Ok(args.positional),
    }
}

/// Returns an optional argument, unless it is `None`.
pub fn given(argument: Option<Value>) -> Option<Value> {
    argument.filter(|value| !value.is_none())
}

/// Reads an optional argument as a boolean that is false by default.
pub fn flag(argument: Option<Value>) -> Result<bool> {
    argument.as_ref().map_or(Ok(false), super::is_true)
}

#[cold]
pub(super) fn mismatch(expected: &str, found: &Value) -> Error {
    let wrong_type = || error!("expected {expected}, found a value of type {}", found.type_name());
    defined(found).err().unwrap_or_else(wrong_type)
}

pub fn expect_str(value: &Value) -> Result<&Str> {
    if let Value::Str(text) = value { Ok(text) } else { Err(mismatch("a string", value)) }
}

pub fn expect_int(value: &Value) -> Result<i128> {
    value.as_int().ok_or_else(|| mismatch("an integer", value))
}

pub fn expect_float(value: &Value) -> Result<f64> {
    value.as_float().ok_or_else(|| mismatch("a number", value))
}

pub fn expect_map(value: &Value) -> Result<&Map> {
    value.as_map().ok_or_else(|| mismatch("a dict", value))
}
