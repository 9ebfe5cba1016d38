//! `source_hash` in its forms: `sha256=HEX`, bare hex, or a file of hashes.

use std::path::Path;

use salar_data::hash::Algorithm;
use salar_data::{Result, bail, error};
use salar_host::{Host, failure};

use super::{Download, Fetcher, Origin};

/// A digest, with the algorithm that made it.
#[derive(Clone, Debug)]
pub struct Checksum {
    pub algorithm: Algorithm,
    /// In lower case.
    pub hex: String,
}

impl Checksum {
    /// Parses `TYPE=HEX`, or hex digits whose number tells the type.
    pub fn parse(text: &str) -> Result<Self> {
        let (name, hex) = text.split_once('=').map_or((None, text), |(a, b)| (Some(a.trim()), b));
        let checksum = Self::from_hex(hex.trim()).ok_or_else(|| {
            error!("the hash is not a digest of md5, sha1, sha224, sha256, sha384 or sha512")
                .hint("write `sha256=HEX`, or give the path or address of a file of hashes")
        })?;
        match name.map(Algorithm::parse).transpose()? {
            Some(named) if named.name() != checksum.algorithm.name() => bail!(
                "a {} hash has {} digits, and this one has {}",
                named.name(),
                named.hex_length(),
                checksum.hex.len()
            ),
            _ => Ok(checksum),
        }
    }

    fn from_hex(hex: &str) -> Option<Self> {
        let algorithm = Algorithm::from_hex_length(hex.len())?;
        let is_hex = hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hex.then(|| Self { algorithm, hex: hex.to_ascii_lowercase() })
    }

    pub fn of_file(host: &Host, path: &Path, algorithm: Algorithm) -> Result<Self> {
        let hex = algorithm.hex_of_reader(host.open(path)?);
        Ok(Self { algorithm, hex: hex.map_err(|cause| failure("read", path, cause))? })
    }

    pub fn matches(&self, host: &Host, path: &Path) -> Result<bool> {
        Ok(Self::of_file(host, path, self.algorithm)?.hex == self.hex)
    }

    /// Fails unless the file at `path`, which came from `origin`, has this checksum.
    pub fn verify(&self, host: &Host, path: &Path, origin: &Origin) -> Result<()> {
        self.compare(&Self::of_file(host, path, self.algorithm)?.hex, origin)
    }

    pub(super) fn compare(&self, found: &str, origin: &dyn std::fmt::Display) -> Result<()> {
        if found == self.hex {
            return Ok(());
        }
        Err(error!("{origin} has the {} hash {found}, not {}", self.algorithm.name(), self.hex)
            .hint("if `source_hash` is a file of several hashes, `source_hash_name` picks one"))
    }

    /// Returns the hash of the first of `names` that the listing has, or else its first hash.
    fn listed(listing: &str, names: &[&str]) -> Option<Self> {
        let entries = || {
            listing.lines().map(str::trim).filter_map(|line| {
                let mut words = line.split(|c: char| !c.is_ascii_alphanumeric());
                Some((line, words.find_map(Self::from_hex)?))
            })
        };
        let is_about = |line: &str, name: &str| {
            let is_separator = |c: char| c.is_whitespace() || "\\/*".contains(c);
            line.strip_suffix(name).is_some_and(|before| before.ends_with(is_separator))
                || line.strip_prefix(name).is_some_and(|it| it.starts_with(char::is_whitespace))
                || line.contains(&format!("({name})"))
        };
        let mut names = names.iter().filter(|name| !name.is_empty());
        let named = names.find_map(|name| entries().find(|(line, _)| is_about(line, name)));
        named.or_else(|| entries().next()).map(|(_, checksum)| checksum)
    }
}

impl Fetcher<'_> {
    /// Reads a `source_hash`. In a file of hashes, `names` are tried in order.
    pub fn checksum(&self, spec: &str, names: &[&str], how: &Download) -> Result<Checksum> {
        if !spec.starts_with('/') && !spec.contains("://") {
            if how.signature.is_some() {
                bail!("`source_hash_sig` needs a `source_hash` that is a file of hashes");
            }
            return Checksum::parse(spec);
        }
        let origin = self.origin(spec)?;
        let path = self.file(&origin, how)?;
        let listing = self.host.read_lossy(path)?.unwrap_or_default();
        Checksum::listed(&listing, names).ok_or_else(|| error!("there is no hash in {origin}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_is_searched_by_name_in_each_layout() {
        let [a, b, c, d] = ["a", "b", "c", "d"].map(|digit| digit.repeat(32));
        let listing = format!("# sums\n{a}  not-x\n{b} *./x\ny {c}\nMD5 (z) = {d}\n");
        let find = |names: &[&str]| Checksum::listed(&listing, names).unwrap().hex;
        assert_eq!(
            [find(&["w"]), find(&["w", "x"]), find(&["y", "x"]), find(&["z"])],
            [a, b, c, d]
        );
    }

    #[test]
    fn the_length_must_suit_the_type() {
        assert_eq!(
            Checksum::parse(&format!("md5 = {}", "A".repeat(32))).unwrap().hex,
            "a".repeat(32)
        );
        assert!(Checksum::parse(&format!("sha1={}", "a".repeat(32))).is_err());
    }
}
