//! The hashes that PostgreSQL keeps of passwords.

use std::num::NonZeroU32;

use salar_data::hash::Algorithm::{Md5, Sha256};
use salar_data::{FromValue, Result, Value, bail, base64, chance};

const SCRAM: &str = "SCRAM-SHA-256$";
const ROUNDS: NonZeroU32 = NonZeroU32::new(4096).unwrap();

/// A `Method` says how a password is hashed for the server.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Method {
    #[default]
    Md5,
    Scram,
    Plain,
}

impl FromValue for Method {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match (value.as_str(), value.as_bool()) {
            (Some("md5"), _) | (_, Some(true)) => Ok(Self::Md5),
            (Some("scram-sha-256"), _) => Ok(Self::Scram),
            (_, Some(false)) => Ok(Self::Plain),
            _ => bail!("expected `md5` or `scram-sha-256`"),
        }
    }
}

fn is_hashed(password: &str) -> bool {
    let is_digest = |hex: &str| hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    password.starts_with(SCRAM) || password.strip_prefix("md5").is_some_and(is_digest)
}

fn scram(password: &str, salt: &[u8], rounds: NonZeroU32) -> String {
    let mut salted = [0; 32];
    ring::pbkdf2::derive(
        ring::pbkdf2::PBKDF2_HMAC_SHA256,
        rounds,
        salt,
        password.as_bytes(),
        &mut salted,
    );
    let stored = Sha256.digest(&Sha256.hmac(&salted, b"Client Key"));
    let [salt, stored, server] =
        [salt, &stored, &Sha256.hmac(&salted, b"Server Key")].map(base64::encode);
    format!("{SCRAM}{rounds}:{salt}${stored}:{server}")
}

impl Method {
    /// Returns the form of the password to send. Beyond ASCII, SCRAM normalises the password first,
    /// which is left to the server.
    pub fn hash(self, role: &str, password: &str) -> Result<String> {
        Ok(match self {
            _ if is_hashed(password) => password.into(),
            Self::Md5 => format!("md5{}", Md5.hex(format!("{password}{role}").as_bytes())),
            Self::Scram if password.is_ascii() => scram(password, &chance::entropy(16)?, ROUNDS),
            Self::Scram => password.into(),
            Self::Plain => bail!("PostgreSQL keeps no password unhashed: leave `encrypted` out"),
        })
    }

    /// Tells whether `stored` is what the server would hold for this password.
    pub fn verifies(self, role: &str, password: &str, stored: &str) -> Result<bool> {
        if self != Self::Scram || is_hashed(password) {
            return Ok(self.hash(role, password)? == stored);
        }
        let again = || {
            let (rounds, rest) = stored.strip_prefix(SCRAM)?.split_once(':')?;
            Some(scram(
                password,
                &base64::decode(rest.split('$').next()?).ok()?,
                rounds.parse().ok()?,
            ))
        };
        Ok(again().is_some_and(|again| again == stored))
    }
}
