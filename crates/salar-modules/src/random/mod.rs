use salar_data::hash::Algorithm;
use salar_data::{Arguments, List, Result, Value, bail, base64, chance, limits};
use salar_engine::{Call, Function, Module, function};

pub const MODULE: Module = Module::new(
    "random",
    "Passwords, and random choices. A seeded choice comes out as it does in Salt.",
)
.functions(&[
    function::<GetStr>("get_str").pure(),
    function::<Hash>("hash").pure(),
    function::<RandInt>("rand_int").pure(),
    function::<Sample>("sample").pure(),
    function::<Seed>("seed").pure(),
    function::<Shuffle>("shuffle").pure(),
    function::<StrEncode>("str_encode").pure(),
]);

/// Return random text that is fit for a password.
#[derive(Arguments)]
struct GetStr {
    /// How many characters.
    #[arg(default = 20)]
    length: usize,
    /// The characters to choose from, in place of the classes below.
    chars: Option<String>,
    /// Use `a` to `z`.
    #[arg(default = true)]
    lowercase: bool,
    /// Use `A` to `Z`.
    #[arg(default = true)]
    uppercase: bool,
    /// Use `0` to `9`.
    #[arg(default = true)]
    digits: bool,
    /// Use ASCII's punctuation.
    #[arg(default = true)]
    punctuation: bool,
    /// Use white space.
    #[arg(default)]
    whitespace: bool,
    /// Use all of these classes.
    #[arg(default)]
    printable: bool,
}

impl Function for GetStr {
    fn call(self, _: &Call) -> Result<Value> {
        let wanted = |c: &char| match c {
            'a'..='z' => self.lowercase,
            'A'..='Z' => self.uppercase,
            '0'..='9' => self.digits,
            '!'..='~' => self.punctuation,
            _ => self.whitespace,
        };
        let alphabet: Vec<char> = match self.chars.as_deref().filter(|chars| !chars.is_empty()) {
            Some(chars) => chars.chars().collect(),
            None => {
                (' '..='~').chain('\t'..='\r').filter(|c| self.printable || wanted(c)).collect()
            }
        };
        if alphabet.is_empty() {
            bail!("there are no characters to choose from");
        }
        limits::check_text(self.length.saturating_mul(8))?;
        // With 64 bits a draw, the remainder favours no character that anyone could measure.
        let pick =
            |draw: &[u8; 8]| alphabet[(u64::from_le_bytes(*draw) % alphabet.len() as u64) as usize];
        Ok(chance::entropy(self.length * 8)?
            .as_chunks()
            .0
            .iter()
            .map(pick)
            .collect::<String>()
            .into())
    }
}

/// Return the hex digest of a text.
#[derive(Arguments)]
struct Hash {
    /// The text.
    value: String,
    /// The algorithm.
    #[arg(default = "sha512")]
    algorithm: String,
}

impl Function for Hash {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(Algorithm::parse(&self.algorithm)?.hex(self.value.as_bytes()).into())
    }
}

/// Return a text in Base64.
#[derive(Arguments)]
struct StrEncode {
    /// The text.
    value: String,
    /// Only `base64`.
    #[arg(default = "base64")]
    encoder: String,
}

impl Function for StrEncode {
    fn call(self, _: &Call) -> Result<Value> {
        if self.encoder != "base64" {
            bail!("salar has no encoder `{}`", self.encoder);
        }
        Ok(base64::encode(self.value.as_bytes()).into())
    }
}

fn below(bound: i128, seed: Option<&Value>) -> Result<i128> {
    let Ok(bound @ 1..) = u32::try_from(bound) else {
        bail!("the range must hold from 1 to {} numbers", u32::MAX)
    };
    Ok(chance::seeded(seed)?.below(bound) as i128)
}

/// Return an integer from `start` to `end`, both included.
#[derive(Arguments)]
struct RandInt {
    /// The least.
    #[arg(default = 1)]
    start: i64,
    /// The greatest.
    #[arg(default = 10)]
    end: i64,
    /// The same seed gives the same number.
    seed: Option<Value>,
}

impl Function for RandInt {
    fn call(self, _: &Call) -> Result<Value> {
        let start = i128::from(self.start);
        Ok((start + below(i128::from(self.end) - start + 1, self.seed.as_ref())?).into())
    }
}

/// Return an integer below `range` that is always the same for this machine, as for spreading out jobs.
#[derive(Arguments)]
struct Seed {
    /// How many numbers there are.
    #[arg(default = 10)]
    range: i64,
    /// The seed. By default, the minion's id.
    hash: Option<Value>,
}

impl Function for Seed {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(below(self.range.into(), Some(&self.hash.unwrap_or_else(|| cx.id().into())))?.into())
    }
}

/// Return some members of a list.
#[derive(Arguments)]
struct Sample {
    /// The list.
    value: List,
    /// How many.
    size: usize,
    /// The same seed gives the same choice.
    seed: Option<Value>,
}

impl Function for Sample {
    fn call(self, _: &Call) -> Result<Value> {
        chance::sample(self.value.to_vec(), self.size, self.seed)
    }
}

/// Return a list in another order.
#[derive(Arguments)]
struct Shuffle {
    /// The list.
    value: List,
    /// The same seed gives the same order.
    seed: Option<Value>,
}

impl Function for Shuffle {
    fn call(self, _: &Call) -> Result<Value> {
        chance::sample(self.value.to_vec(), self.value.len(), self.seed)
    }
}
