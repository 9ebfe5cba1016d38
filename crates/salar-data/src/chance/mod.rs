//! Random bytes, and seeded choices that come out as they do in Salt.

mod twister;

pub use twister::Twister;

use crate::hash::Algorithm;
use crate::{Context, Result, Value, bail};

/// Bytes that are good enough for a password.
pub fn entropy(length: usize) -> Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    getrandom::fill(&mut bytes).context(|| "cannot get random bytes")?;
    Ok(bytes)
}

/// Returns the generator as Python's `random.seed` leaves it. With no seed, it is unpredictable.
pub fn seeded(seed: Option<&Value>) -> Result<Twister> {
    let bytes = match seed {
        None => entropy(16)?,
        Some(Value::Int(number)) => number.unsigned_abs().to_be_bytes().into(),
        Some(other) => {
            let text = other.to_str();
            if text.len() > 2000 {
                bail!("a seed is at most 2,000 bytes");
            }
            [text.as_bytes(), &Algorithm::Sha512.digest(text.as_bytes())].concat()
        }
    };
    let digits = &bytes[bytes.iter().take_while(|byte| **byte == 0).count()..];
    let padding = vec![0; digits.len().next_multiple_of(4).max(4) - digits.len()];
    Ok(Twister::new(&[&padding, digits].concat()))
}

/// Draws what Python's `random.sample` draws, so that a seeded choice survives a move from Salt.
pub fn sample(mut pool: Vec<Value>, size: usize, seed: Option<Value>) -> Result<Value> {
    if size > pool.len() {
        bail!("cannot take {size} items from {}", pool.len());
    }
    // Salt seeds with the hex digest of the seed.
    let seed = seed.map(|seed| Value::from(Algorithm::Sha512.hex(seed.to_str().as_bytes())));
    let mut twister = seeded(seed.as_ref())?;
    let table = if size > 5 { 4usize.pow((size * 3 - 1).ilog(4) + 1) } else { 0 };
    if pool.len() <= 21 + table {
        return Ok((0..size).map(|_| pool.swap_remove(twister.below(pool.len() as u32))).collect());
    }
    let (length, mut pool) = (pool.len() as u32, pool.into_iter().map(Some).collect::<Vec<_>>());
    Ok(std::iter::repeat_with(|| pool[twister.below(length)].take()).flatten().take(size).collect())
}
