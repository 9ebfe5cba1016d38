//! Public keys, as OpenSSH writes them.

use std::fmt;

use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Str, bail, base64, error, map};
use salar_engine::Arguments;

use crate::field::{check_line, given};

#[derive(Arguments, Default)]
pub struct Fingerprints {
    /// The hash of fingerprints, such as `md5`. By default `sha256`.
    fingerprint_hash_type: Option<Str>,
}

impl Fingerprints {
    /// Pairs of hex digits, joined by colons.
    pub fn of(&self, blob: &str) -> Result<String> {
        let algorithm = Algorithm::parse(
            &given(&self.fingerprint_hash_type).unwrap_or("sha256").to_lowercase(),
        )?;
        let digest = algorithm.digest(&base64::decode(blob)?);
        Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"))
    }
}

fn is_kind(word: &str) -> bool {
    ["ssh-", "ecdsa-", "sk-", "rsa-sha2-"].iter().any(|start| word.starts_with(start))
        && word.chars().all(|it| it.is_ascii_alphanumeric() || "@._-".contains(it))
}

/// The full name of a kind of key.
pub fn kind(name: &str) -> Result<&str> {
    Ok(match name {
        "r" | "rsa" => "ssh-rsa",
        "d" | "dsa" | "dss" => "ssh-dss",
        "e" | "ecdsa" => "ecdsa-sha2-nistp256",
        "ed25519" => "ssh-ed25519",
        _ if is_kind(name) => name,
        _ => bail!("{name:?} is not a kind of SSH key"),
    })
}

pub fn is_blob(text: &str) -> bool {
    let digits = text.trim_end_matches('=');
    !digits.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - digits.len() <= 2
        && digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte))
}

fn check_blob(text: &str) -> Result<()> {
    is_blob(text).then_some(()).ok_or_else(|| error!("the public key is not valid Base64"))
}

/// The first word, and what follows it.
pub fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace)
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// A line of `authorized_keys`.
#[derive(Clone)]
pub struct Key {
    /// Joined by commas.
    pub options: String,
    pub kind: String,
    pub blob: String,
    pub comment: String,
}

impl Key {
    pub fn parse(line: &str) -> Option<Self> {
        let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
        let (options, rest) =
            line.split_at(if is_kind(split_word(line).0) { 0 } else { end_of_options(line)? });
        let (kind, rest) = split_word(rest.trim_start());
        let (blob, comment) = split_word(rest);
        (is_kind(kind) && !blob.is_empty()).then(|| Self {
            options: options.into(),
            kind: kind.into(),
            blob: blob.into(),
            comment: comment.into(),
        })
    }

    /// Refuses what would not read back as this one key.
    pub fn checked(mut self) -> Result<Self> {
        self.kind = kind(&self.kind)?.into();
        check_blob(&self.blob)?;
        check_line(&self.comment).map_err(|error| error.context("the key's comment"))?;
        check_line(&self.options).map_err(|error| error.context("the key's options"))?;
        if !Self::parse(&self.to_string()).is_some_and(|read| read.is_same(&self)) {
            bail!("the key's options have a space outside quotes, or a quote that is not closed");
        }
        Ok(self)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (&self.options, &self.kind, &self.blob) == (&other.options, &other.kind, &other.blob)
            && self.comment.split_whitespace().eq(other.comment.split_whitespace())
    }

    pub fn describe(&self, fingerprints: &Fingerprints) -> Result<Map> {
        Ok(map! {
            "enc" => &self.kind,
            "comment" => self.comment.split_whitespace().collect::<Vec<_>>().join(" "),
            "options" => self.options.split_terminator(',').collect::<Vec<_>>(),
            "fingerprint" => fingerprints.of(&self.blob)?,
        })
    }
}

/// Where the first white space outside quotes is.
fn end_of_options(line: &str) -> Option<usize> {
    let (mut quoted, mut previous) = (false, ' ');
    line.find(|it: char| {
        quoted ^= it == '"' && previous != '\\';
        previous = it;
        !quoted && it.is_whitespace()
    })
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.options.is_empty() { "" } else { " " };
        write!(f, "{}{gap}{} {} {}", self.options, self.kind, self.blob, self.comment)
    }
}
