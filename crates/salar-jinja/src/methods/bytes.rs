//! Bytes borrow the methods of strings: each byte stands in as one character.

use std::sync::Arc;

use salar_data::{Args, Result, Str, Value, bail};

use super::Method;
use super::text::codec;
use crate::objects::Function;
use crate::python::{self, bind};

/// Bytes past ASCII become private-use characters, which have no case and are not whitespace.
const PRIVATE_USE: u32 = 0xf700;

pub fn attribute(bytes: &Arc<[u8]>, name: &Str, text: Option<Method<Str>>) -> Option<Value> {
    let bytes = bytes.clone();
    Some(match name.as_str() {
        "decode" => Function::value("decode", move |args| {
            let (encoding, errors) = codec(args)?;
            python::decode(&bytes, &encoding, &errors).map(Value::from)
        }),
        "hex" => Function::value("hex", move |args| {
            let ([], [separator]) = bind(args, [], ["sep"])?;
            let separator = separator.unwrap_or_else(|| "".into());
            let pairs: Vec<Value> = bytes.iter().map(|byte| format!("{byte:02x}").into()).collect();
            python::join(python::expect_str(&separator)?, &pairs).map(Value::from)
        }),
        "encode" | "format" | "format_map" | "maketrans" | "translate" => return None,
        _ => {
            let method = text?;
            Function::value(name.clone(), move |args| {
                let positional = args.positional.iter().map(argument).collect::<Result<_>>()?;
                method(&as_text(&bytes), Args { positional, ..args })
                    .map(|result| as_bytes(&result))
            })
        }
    })
}

fn as_text(bytes: &[u8]) -> Str {
    let code = |byte: &u8| u32::from(*byte) + if byte.is_ascii() { 0 } else { PRIVATE_USE };
    bytes.iter().map(code).filter_map(char::from_u32).collect::<String>().into()
}

fn argument(value: &Value) -> Result<Value> {
    let member = |value: &Value| match value {
        Value::Bytes(bytes) => Ok(as_text(bytes).into()),
        Value::Str(_) => bail!("expected bytes, found a string"),
        other => Ok(other.clone()),
    };
    match value.as_list() {
        Some(list) => list.items().iter().map(member).collect::<Result<_>>().map(Value::Tuple),
        None => member(value),
    }
}

fn as_bytes(result: &Value) -> Value {
    match result {
        Value::Str(text) => Value::Bytes(text.chars().map(|c| c as u8).collect()),
        Value::List(list) => list.items().iter().map(as_bytes).collect(),
        Value::Tuple(list) => Value::tuple(list.items().iter().map(as_bytes)),
        other => other.clone(),
    }
}
