//! Random text and choices.

use base64::prelude::{BASE64_STANDARD, Engine};
use salar_data::hash::Algorithm;
use salar_data::{Context, Result, Value, bail};
use salar_jinja::Filter;
use salar_jinja::python::{self, bind, expect_int, given, members};

use super::plain;
use super::tuples::count;
use super::twister::Twister;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "random_str" => |_, size, args| {
            plain(&size, args, |size| {
                count(size)
                    .and_then(|size| Ok(BASE64_STANDARD.encode(entropy(size)?)[..size].to_owned()))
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
            sample(members(&items)?, count(&size)?, seed)
        },
        "random_shuffle" => |_, items, args| {
            let ([], [seed]) = bind(args, [], ["seed"])?;
            sample(members(&items)?, python::length(&items)?, seed)
        },
        _ => return None,
    })
}

/// Bytes that are good enough for a password.
fn entropy(length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).context(|| "cannot get random bytes")?;
    Ok(bytes)
}

/// Salt seeds with the hex digest of the seed, and Python adds a digest to any seed that is text.
fn seed_bytes(seed: Option<Value>) -> Result<Vec<u8>> {
    let Some(seed) = given(seed) else { return entropy(16) };
    let text = Algorithm::Sha512.hex(python::to_str(&seed)?.as_bytes());
    Ok([text.as_bytes(), &Algorithm::Sha512.digest(text.as_bytes())].concat())
}

/// Draws what Python's `random.sample` draws, so that a seeded choice survives a move from Salt.
fn sample(mut pool: Vec<Value>, size: usize, seed: Option<Value>) -> Result<Value> {
    if size > pool.len() {
        bail!("cannot take {size} items from {}", pool.len());
    }
    let mut twister = Twister::new(&seed_bytes(seed)?);
    let table = if size > 5 { 4usize.pow((size * 3 - 1).ilog(4) + 1) } else { 0 };
    if pool.len() <= 21 + table {
        return Ok((0..size).map(|_| pool.swap_remove(twister.below(pool.len() as u32))).collect());
    }
    let (length, mut pool) = (pool.len() as u32, pool.into_iter().map(Some).collect::<Vec<_>>());
    Ok(std::iter::repeat_with(|| pool[twister.below(length)].take()).flatten().take(size).collect())
}
