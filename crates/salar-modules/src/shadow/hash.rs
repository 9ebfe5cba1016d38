//! Password hashes in the `$5$` and `$6$` forms of `crypt`.

use salar_data::{Result, bail, chance, error};
use sha_crypt::{Params, sha256_crypt, sha512_crypt};

const DIGITS: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const SALT_LENGTH: usize = 16;

#[derive(Clone, Copy)]
pub enum Scheme {
    Sha256 = 5,
    Sha512 = 6,
}

/// `old` if that is a hash of this password, and otherwise a new one.
pub fn renew(password: &str, old: &str) -> Result<String> {
    let scheme = if old.starts_with("$5$") { Scheme::Sha256 } else { Scheme::Sha512 };
    let setting = old.get(3..).and_then(|rest| rest.rsplit_once('$'));
    match setting.and_then(|(setting, _)| hash(scheme, password, setting).ok()) {
        Some(same) if same == old => Ok(same),
        _ => hash(Scheme::Sha512, password, &random_salt()?),
    }
}

pub fn random_salt() -> Result<String> {
    Ok(chance::entropy(SALT_LENGTH)?.into_iter().map(|byte| digit(byte.into())).collect())
}

/// `setting` is a salt, or `rounds=N$` and a salt.
pub fn hash(scheme: Scheme, password: &str, setting: &str) -> Result<String> {
    let (rounds, salt) = match setting.strip_prefix("rounds=").and_then(|rest| rest.split_once('$'))
    {
        Some((rounds, salt)) => (Some(rounds), salt),
        None => (None, setting),
    };
    if !salt.bytes().all(|byte| byte.is_ascii_graphic() && !b"$:;*!\\".contains(&byte)) {
        bail!("the salt has a character that `crypt` does not allow");
    }
    let salt = salt.get(..SALT_LENGTH).unwrap_or(salt);
    let params =
        rounds.map_or(Some(Params::RECOMMENDED), |rounds| Params::new(rounds.parse().ok()?).ok());
    let params = params.ok_or_else(|| error!("the rounds must be from 1000 to 999999999"))?;
    let digest = match scheme {
        Scheme::Sha256 => encode(&sha256_crypt(password.as_bytes(), salt.as_bytes(), params), 2),
        Scheme::Sha512 => encode(&sha512_crypt(password.as_bytes(), salt.as_bytes(), params), 1),
    };
    let rounds = rounds.map(|rounds| format!("rounds={rounds}$")).unwrap_or_default();
    Ok(format!("${}${rounds}{salt}${digest}", scheme as u8))
}

/// Each four digits hold a byte from each third of the digest, in an order that turns by `turn`.
fn encode(digest: &[u8], turn: usize) -> String {
    let third = digest.len() / 3;
    let mut bytes = Vec::new();
    for index in 0..third {
        bytes.extend([2, 1, 0].map(|place| digest[index + third * ((place + index * turn) % 3)]));
    }
    bytes.extend(&digest[third * 3..]);
    let spell = |group: &[u8]| {
        let bits = group.iter().rev().fold(0, |bits, byte| bits << 8 | usize::from(*byte));
        (0..=group.len()).map(move |place| digit(bits >> (6 * place)))
    };
    bytes.chunks(3).flat_map(spell).collect()
}

fn digit(bits: usize) -> char {
    DIGITS[bits % 64].into()
}
