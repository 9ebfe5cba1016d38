//! Digests, by the names that Python's `hashlib` gives them.

use std::io::{self, Read};

use hmac::{KeyInit, Mac, SimpleHmac};
use sha2::digest::DynDigest;

use crate::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

/// Evaluates `$body` with `$digest` as the type that implements `$algorithm`.
macro_rules! with_digest {
    ($algorithm:expr, $digest:ident => $body:expr) => {
        with_digest!($algorithm, $digest => $body; Md5 md5, Sha1 sha1, Sha224 sha2, Sha256 sha2, Sha384 sha2, Sha512 sha2)
    };
    ($algorithm:expr, $digest:ident => $body:expr; $($name:ident $library:ident),*) => {
        match $algorithm {
            $(Algorithm::$name => {
                type $digest = $library::$name;
                $body
            })*
        }
    };
}

impl Algorithm {
    pub const ALL: [Self; 6] =
        [Self::Md5, Self::Sha1, Self::Sha224, Self::Sha256, Self::Sha384, Self::Sha512];

    pub fn parse(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name)).ok_or_else(
            || {
                let names = Self::ALL.map(Self::name).join(", ");
                error!("there is no hash type `{name}`").hint(format!("use one of {names}"))
            },
        )
    }

    /// Returns the algorithm whose digests are `length` hex digits long.
    pub fn from_hex_length(length: usize) -> Option<Self> {
        Self::ALL.into_iter().find(|known| known.hex_length() == length)
    }

    pub fn name(self) -> &'static str {
        ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"][self as usize]
    }

    pub fn hex_length(self) -> usize {
        with_digest!(self, D => D::default().output_size() * 2)
    }

    pub fn hasher(self) -> Hasher {
        Hasher(with_digest!(self, D => Box::new(D::default())))
    }

    pub fn digest(self, bytes: &[u8]) -> Vec<u8> {
        let mut hasher = self.hasher();
        hasher.update(bytes);
        hasher.finish()
    }

    pub fn hex(self, bytes: &[u8]) -> String {
        hex(&self.digest(bytes))
    }

    /// Returns the digest of a stream of any size.
    pub fn hex_of_reader(self, mut reader: impl Read) -> io::Result<String> {
        let mut hasher = self.hasher();
        io::copy(&mut reader, &mut hasher)?;
        Ok(hex(&hasher.finish()))
    }

    pub fn hmac(self, key: &[u8], message: &[u8]) -> Vec<u8> {
        // HMAC takes a key of any length, so there is no error to report.
        with_digest!(self, D => SimpleHmac::<D>::new_from_slice(key)
            .map(|mac| mac.chain_update(message).finalize().into_bytes().to_vec())
            .unwrap_or_default())
    }
}

/// A digest in progress. It can be written to.
pub struct Hasher(Box<dyn DynDigest + Send>);

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.finalize().into()
    }
}

impl io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Returns the bytes as lower-case hex digits.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digests_match_the_published_vectors() {
        let starts = Algorithm::ALL.map(|algorithm| algorithm.hex(b"abc")[..8].to_owned());
        assert_eq!(
            starts,
            ["90015098", "a9993e36", "23097d22", "ba7816bf", "cb00753f", "ddaf35a1"]
        );
        let sha1 = Algorithm::from_hex_length(40).unwrap();
        assert_eq!(sha1.hex_of_reader(&b"abc"[..]).unwrap(), sha1.hex(b"abc"));
        let mac = Algorithm::parse("MD5").unwrap().hmac(b"Jefe", b"what do ya want for nothing?");
        assert_eq!(hex(&mac), "750c783e6ab0b503eaa86e310a5db738");
    }
}
