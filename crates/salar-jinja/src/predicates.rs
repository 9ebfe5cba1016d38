//! Jinja's tests: `value is name`.

use std::sync::Arc;

use salar_data::{Args, Result, Value};

use crate::Test;
use crate::methods::text::{is_lower, is_upper};
use crate::objects::{self, Undefined};
use crate::python::{self, Comparison, Operator, bind};

pub fn named(name: &str) -> Option<Test> {
    Some(match name {
        "defined" => |_, value, args| plain(args, value.as_object::<Undefined>().is_none()),
        "undefined" => |_, value, args| plain(args, value.as_object::<Undefined>().is_some()),
        "none" => |_, value, args| plain(args, value.is_none()),
        "boolean" => |_, value, args| plain(args, value.as_bool().is_some()),
        "true" => |_, value, args| plain(args, value.as_bool() == Some(true)),
        "false" => |_, value, args| plain(args, value.as_bool() == Some(false)),
        "integer" => |_, value, args| plain(args, matches!(value, Value::Int(_))),
        "float" => |_, value, args| plain(args, matches!(value, Value::Float(_))),
        "number" => |_, value, args| plain(args, value.as_float().is_some()),
        "string" => |_, value, args| plain(args, value.as_str().is_some()),
        "mapping" => |_, value, args| plain(args, value.as_map().is_some()),
        "sequence" => |_, value, args| plain(args, is_sequence(value)),
        "iterable" => |_, value, args| plain(args, python::is_iterable(value)?),
        "callable" => {
            |_, value, args| plain(args, matches!(value, Value::Object(o) if o.is_callable()))
        }
        "escaped" => |_, value, args| plain(args, python::is_markup(value)),
        "lower" => |_, value, args| plain(args, is_lower(&python::to_str(value)?)),
        "upper" => |_, value, args| plain(args, is_upper(&python::to_str(value)?)),
        "odd" => |_, value, args| plain(args, leaves(value, &2.into(), 1)?),
        "even" => |_, value, args| plain(args, leaves(value, &2.into(), 0)?),
        "divisibleby" => |_, value, args| leaves(value, &operand(args, "num")?, 0),
        "sameas" => |_, value, args| Ok(is_same(value, &operand(args, "other")?)),
        "in" => |_, value, args| python::contains(&operand(args, "seq")?, value),
        "==" | "eq" | "equalto" => |_, value, args| compare(Comparison::Equal, value, args),
        "!=" | "ne" => |_, value, args| compare(Comparison::NotEqual, value, args),
        "<" | "lt" | "lessthan" => |_, value, args| compare(Comparison::Less, value, args),
        "<=" | "le" => |_, value, args| compare(Comparison::LessOrEqual, value, args),
        ">" | "gt" | "greaterthan" => |_, value, args| compare(Comparison::Greater, value, args),
        ">=" | "ge" => |_, value, args| compare(Comparison::GreaterOrEqual, value, args),
        "filter" => |state, value, args| {
            plain(args, value.as_str().and_then(|name| state.environment().filter(name)).is_some())
        },
        "test" => |state, value, args| {
            plain(args, value.as_str().and_then(|name| state.environment().test(name)).is_some())
        },
        _ => return None,
    })
}

fn plain(args: Args, truth: bool) -> Result<bool> {
    bind(args, [], []).map(|_| truth)
}

fn operand(args: Args, name: &str) -> Result<Value> {
    bind(args, [name], []).map(|([operand], [])| operand)
}

fn compare(comparison: Comparison, value: &Value, args: Args) -> Result<bool> {
    comparison.apply(value, &operand(args, "other")?)
}

fn leaves(value: &Value, divisor: &Value, remainder: i32) -> Result<bool> {
    Ok(Operator::Remainder.apply(value, divisor)? == Value::from(remainder))
}

fn is_sequence(value: &Value) -> bool {
    match value {
        Value::Object(_) => {
            objects::is_indexed(value)
                || value.as_object::<Undefined>().is_some_and(|u| !u.is_strict())
        }
        Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => false,
        _ => true,
    }
}

/// Implements Python's `is`. Equal strings and numbers count as one object, as they mostly are
/// there.
fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::List(a), Value::List(b)) | (Value::Tuple(a), Value::Tuple(b)) => a.is(b),
        (Value::Map(a), Value::Map(b)) => a.is(b),
        (Value::Object(a), Value::Object(b)) => Arc::ptr_eq(a, b),
        _ => left.type_name() == right.type_name() && left == right,
    }
}
