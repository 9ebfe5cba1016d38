//! Functions that only give a run something to do.

use std::time::Instant;

use salar_data::hash::Algorithm;
use salar_data::{Args, Str, Value, chance, list};

use crate::support::functions;

functions! {
    /// Return the Collatz sequence from a number, and the seconds that it took.
    Collatz(_) {
        /// The number.
        start: u32,
    } => {
        let (began, next) = (Instant::now(), |it: &u128| Some(if it.is_multiple_of(2) { it / 2 } else { it * 3 + 1 }));
        let steps: Value = std::iter::successors(Some(u128::from(start)), next).take_while(|it| *it > 1).map(|it| it as i128).collect();
        list![steps, began.elapsed().as_secs_f64()]
    };

    /// Return the option `test.foo`.
    ConfTest(cx) {} => cx.call("config.option", Args::new().arg("test.foo"))?;

    /// Return the digest of a random number.
    RandomHash(_) {
        /// The largest number.
        #[arg(default = "9999999999")]
        size: u64,
        /// The kind of digest.
        #[arg(default = "sha256")]
        hash_type: Str,
    } => {
        let number = chance::entropy(16)?.iter().fold(0u128, |all, byte| all << 8 | u128::from(*byte));
        Algorithm::parse(&hash_type)?.hex((number % (u128::from(size) + 1)).to_string().as_bytes())
    };
}
