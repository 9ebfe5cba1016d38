//! Telling the hashes of `crypt` from plain text, and making those in its `$5$` and `$6$` forms.

use salar_data::{Result, bail, chance, error};
use sha_crypt::{Params, sha256_crypt, sha512_crypt};

const DIGITS: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const SALT_LENGTH: usize = 16;

/// A `Scheme` is a method of `crypt`, with the number that its hashes start with.
#[derive(Clone, Copy)]
pub enum Scheme {
    Sha256 = 5,
    Sha512 = 6,
}

/// The methods that a hash names between its first two `$`.
const METHODS: &str = "1 2 2a 2b 2x 2y 3 5 6 7 argon2d argon2i argon2id gy md5 sha1 sm3 sm3y y";
/// The words that stand in a lock, such as `*LK*`.
const LOCK_WORDS: &str = "disabled invalid lk lock locked nologin none np x";

/// Tells whether text is a hash, perhaps locked, or a mark that no password matches.
pub fn is_hash_or_lock(text: &str) -> bool {
    let rest = text.strip_prefix("*LK*").unwrap_or(text).trim_start_matches(['!', '*']);
    let word = rest.trim_end_matches(['!', '*']);
    let is_marked = rest.len() < text.len() || ["x", "NP", "LK"].contains(&text);
    let is_lock_word = is_marked && LOCK_WORDS.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    let has_method =
        rest.strip_prefix('$').and_then(|rest| rest.split_once(['$', ','])).is_some_and(
            |(method, rest)| METHODS.split(' ').any(|it| it == method) && !rest.is_empty(),
        );
    // The last digit of a DES hash holds only four bits.
    let is_des = |digits: &str, length| {
        let value = |digit| DIGITS.iter().position(|it| *it == digit);
        digits.len() == length
            && digits.bytes().all(|digit| value(digit).is_some())
            && digits.bytes().last().and_then(value).is_some_and(|last| last % 4 == 0)
    };
    rest.is_empty()
        || is_lock_word
        || has_method
        || is_des(rest, 13)
        || rest.strip_prefix('_').is_some_and(|digits| is_des(digits, 19))
}

/// Returns `old` if that is a hash of this password, and otherwise a new one.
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

/// Hashes a password. `setting` is a salt, or `rounds=N$` and a salt.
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

/// Encodes a digest as text. Each four digits hold a byte from each third of the digest, in an
/// order that turns by `turn`.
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
