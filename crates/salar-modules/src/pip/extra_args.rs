//! The `extra_args` of `pip install`.

use salar_data::yaml::Spelling;
use salar_data::{FromValue, Result, Value};

/// The options whose addresses may hold a login, by each of their spellings.
const ADDRESSES: [(&str, &str); 6] = [
    ("--index-url", "index-url"),
    ("-i", "index-url"),
    ("--extra-index-url", "extra-index-url"),
    ("--find-links", "find-links"),
    ("-f", "find-links"),
    ("--proxy", "proxy"),
];

/// `ExtraArgs` are the further options for pip, from the argument `extra_args`.
#[derive(Default)]
pub struct ExtraArgs {
    /// Kept apart, so that they can reach pip as the arguments of the same name do.
    addresses: Vec<(&'static str, String)>,
    pub words: Vec<String>,
}

impl ExtraArgs {
    /// Returns the addresses that are given to one option, such as `proxy`.
    pub fn addresses<'a>(&'a self, option: &'a str) -> impl Iterator<Item = &'a str> {
        self.addresses.iter().filter(move |(name, _)| *name == option).map(|(_, it)| it.as_str())
    }

    /// Tells whether pip will disregard its variables.
    pub fn isolate(&self) -> bool {
        self.words.iter().any(|word| word == "--isolated")
    }
}

impl FromValue for ExtraArgs {
    const KIND: &'static str = "list";
    const SPELLING: Spelling = Spelling::Numbers;

    fn from_value(value: Value) -> Result<Self> {
        let mut all = Self::default();
        for argument in Vec::<Value>::from_value(value)? {
            let words = match argument.as_map() {
                Some(pairs) => {
                    pairs.entries().iter().flat_map(|(a, b)| [a.clone(), b.clone()]).collect()
                }
                None => vec![argument],
            };
            for word in words {
                all.words.push(String::from_value(word)?);
            }
        }
        if all.isolate() {
            return Ok(all);
        }
        let mut words = std::mem::take(&mut all.words).into_iter();
        while let Some(word) = words.next() {
            let address = ADDRESSES.iter().find_map(|(spelling, name)| {
                let address = match word.strip_prefix(spelling)? {
                    "" => words.next()?,
                    joined if spelling.starts_with("--") => joined.strip_prefix('=')?.into(),
                    joined => joined.into(),
                };
                Some((*name, address))
            });
            match address {
                Some(address) => all.addresses.push(address),
                None => all.words.push(word),
            }
        }
        Ok(all)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_addresses_in_each_spelling() {
        let read = |words: &[&str]| ExtraArgs::from_value(words.to_vec().into()).unwrap();
        let found = read(&["-i", "a", "-q", "--index-url=b", "-fc", "--proxy-like", "--proxy"]);
        assert_eq!(found.addresses("index-url").collect::<Vec<_>>(), ["a", "b"]);
        assert_eq!(found.addresses("find-links").collect::<Vec<_>>(), ["c"]);
        assert_eq!(found.words, ["-q", "--proxy-like", "--proxy"]);
        assert_eq!(read(&["-i", "a", "--isolated"]).words.len(), 3);
    }
}
