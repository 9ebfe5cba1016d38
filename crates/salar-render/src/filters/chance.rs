//! Random text and choices.

use salar_data::chance::{entropy, sample};
use salar_data::hash::Algorithm;
use salar_data::{Value, bail, base64};
use salar_jinja::Filter;
use salar_jinja::python::{self, bind, expect_int, given, members};

use super::plain;
use super::tuples::count;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "random_str" => |_, size, args| {
            plain(&size, args, |size| {
                count(size).and_then(|size| Ok(base64::encode(&entropy(size)?)[..size].to_owned()))
            })
        },
        "random_hash" | "rand_str" => |_, largest, args| {
            let ([], [algorithm]) = bind(args, [], ["hash_type"])?;
            let algorithm = algorithm.filter(Value::is_truthy).unwrap_or_else(|| "md5".into());
            let Ok(largest) = u128::try_from(expect_int(&largest)?) else {
                bail!("the size cannot be negative")
            };
            let number =
                entropy(16)?.into_iter().fold(0, |number, byte| number << 8 | u128::from(byte))
                    % (largest + 1);
            Ok(Algorithm::parse(python::expect_str(&algorithm)?)?
                .hex(number.to_string().as_bytes())
                .into())
        },
        "gen_mac" => |_, prefix, args| {
            let mac = |prefix: &Value| {
                let add = |mac: String, byte: &u8| format!("{mac}:{byte:02X}");
                Ok(entropy(3)?.iter().fold(python::to_str(prefix)?.to_string(), add))
            };
            plain(&prefix, args, mac)
        },
        "random_sample" => |_, items, args| {
            let ([size], [seed]) = bind(args, ["size"], ["seed"])?;
            sample(members(&items)?, count(&size)?, given(seed))
        },
        "random_shuffle" => |_, items, args| {
            let ([], [seed]) = bind(args, [], ["seed"])?;
            sample(members(&items)?, python::length(&items)?, given(seed))
        },
        _ => return None,
    })
}
