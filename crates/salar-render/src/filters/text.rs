//! Text to other types, and changes of case.

use salar_data::{Args, Result, Str, Value};
use salar_jinja::objects::{self, usable};
use salar_jinja::python::{self, Operator, bind, expect_str, flag};
use salar_jinja::{Filter, State};

use super::plain;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "skip" => |_, value, args| plain(&value, args, |_| Ok("")),
        "to_bool" => |_, value, args| plain(&value, args, to_bool),
        "to_num" | "str_to_num" => |_, value, args| plain(&value, args, to_number),
        "to_bytes" => |_, value, args| {
            let ([], [encoding, errors]) = bind(args, [], ["encoding", "errors"])?;
            if let Value::Bytes(_) = value {
                Ok(value)
            } else {
                encode(expect_str(&value)?, &encoding, &errors)
            }
        },
        "is_hex" => |_, value, args| {
            plain(&value, args, |value| {
                Ok(value
                    .as_str()
                    .is_some_and(|text| !matches!(python::parse_int(text, 16), Ok(None))))
            })
        },
        "contains_whitespace" => |_, value, args| {
            plain(&value, args, |text| Ok(expect_str(text)?.contains(python::is_space)))
        },
        "human_to_bytes" => size_in_bytes,
        "to_snake_case" => {
            |_, value, args| plain(&value, args, |text| Ok(snake_case(expect_str(text)?)))
        }
        "to_camelcase" => camel_case,
        "method_call" => method_call,
        _ => return None,
    })
}

fn to_bool(value: &Value) -> Result<bool> {
    Ok(match value {
        Value::Str(text) => ["yes", "1", "true"].iter().any(|word| text.eq_ignore_ascii_case(word)),
        _ if objects::has_hash(value) => value.as_int().is_some_and(|number| number > 0),
        _ => value.is_truthy(),
    })
}

pub fn to_number(value: &Value) -> Result<Value> {
    match value {
        Value::Str(text) => Ok(match python::parse_int(text, 10)? {
            Some(whole) => whole.into(),
            None => python::parse_float(text).map_or_else(|| value.clone(), Value::Float),
        }),
        Value::Float(number) => python::truncate(*number).map(Value::Int),
        _ => python::positive(value),
    }
}

pub fn encode(text: &str, encoding: &Option<Value>, errors: &Option<Value>) -> Result<Value> {
    let name = |value: &Option<Value>, default: &str| {
        python::given(value.clone()).map_or_else(|| Str::from(default), |value| value.to_str())
    };
    python::encode(text, &name(encoding, "utf-8"), &name(errors, "strict")).map(Value::bytes)
}

/// Converts a size such as `1.5G` to bytes. As in Salt, what is not a size is 0.
fn size_in_bytes(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [default_unit, metric]) = bind(args, [], ["default_unit", "handle_metric"])?;
    let text = python::to_str(&value)?;
    let unit = text.trim().trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
    let amount = to_number(&text.trim().strip_suffix(unit).unwrap_or_default().into())?;
    let unit = match unit.trim_start() {
        "" => default_unit.map_or_else(|| "b".into(), |unit| unit.to_str().to_lowercase()),
        unit => unit.to_lowercase(),
    };
    let (prefix, suffix) = unit.split_at(unit.ceil_char_boundary(1));
    let power = "bkmgtpezy".find(prefix).filter(|_| amount.as_float().is_some());
    let factor = match (power.map(|power| power as u32), suffix) {
        (Some(power @ 1..), "b") if flag(metric)? => 1000i128.pow(power),
        (Some(power @ 1..), "b" | "ib") | (Some(power), "") => 1024i128.pow(power),
        _ => return Ok(0.into()),
    };
    to_number(&Operator::Multiply.apply(&amount, &factor.into())?)
}

fn snake_case(text: &str) -> String {
    let chars: Vec<char> = text.chars().collect();
    let is_lower = |index: usize| chars.get(index).is_some_and(|c| c.is_lowercase());
    let mut out = String::new();
    for (index, c) in chars.iter().enumerate() {
        if index > 0 && c.is_uppercase() && (is_lower(index - 1) || is_lower(index + 1)) {
            out.push('_');
        }
        out.extend(c.to_lowercase());
    }
    out
}

fn camel_case(_: &mut State, value: Value, args: Args) -> Result<Value> {
    let ([], [upper]) = bind(args, [], ["uppercamel"])?;
    let upper = flag(upper)?;
    let word = |(index, word): (usize, &str)| {
        if index > 0 || upper { python::capitalize(word) } else { word.into() }
    };
    Ok(expect_str(&value)?.split('_').enumerate().map(word).collect::<String>().into())
}

fn method_call(state: &mut State, value: Value, mut args: Args) -> Result<Value> {
    let name = if args.positional.is_empty() {
        args.take("f_name").into()
    } else {
        args.positional.remove(0)
    };
    state.call_method(usable(&value)?, expect_str(&name)?, args).map(Value::from)
}
