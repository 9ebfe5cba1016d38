//! Public keys, as OpenSSH writes them.

use bstr::ByteSlice;
use salar_data::hash::Algorithm;
use salar_data::{Arguments, Map, Result, Str, bail, base64, error, map};

use crate::support::arguments::{check_line, given};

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

/// Returns the full name of a kind of key.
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

/// Returns the first word, and what follows it.
pub fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) =
        text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// A line of `authorized_keys`.
#[derive(Clone)]
pub struct Key {
    /// Joined by commas.
    pub options: Vec<u8>,
    pub kind: String,
    pub blob: String,
    pub comment: Vec<u8>,
}

impl Key {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line = Some(line.trim_ascii()).filter(|line| !line.starts_with(b"#"))?;
        let has_options = !split_word(line).0.to_str().is_ok_and(is_kind);
        let (options, rest) = line.split_at(if has_options { end_of_options(line)? } else { 0 });
        let (kind, rest) = split_word(rest.trim_ascii_start());
        let (blob, comment) = split_word(rest);
        let (kind, blob) = (kind.to_str().ok()?, blob.to_str().ok()?);
        (is_kind(kind) && !blob.is_empty()).then(|| Self {
            options: options.into(),
            kind: kind.into(),
            blob: blob.into(),
            comment: comment.into(),
        })
    }

    /// Returns the key as a line of `authorized_keys`.
    pub fn line(&self) -> Vec<u8> {
        let gap = if self.options.is_empty() { "" } else { " " };
        let key = format!("{gap}{} {} ", self.kind, self.blob);
        [&self.options, key.as_bytes(), &self.comment].concat()
    }

    /// Returns the comment, with one space between its words.
    pub fn plain_comment(&self) -> Vec<u8> {
        bstr::join(" ", self.comment.split(u8::is_ascii_whitespace).filter(|it| !it.is_empty()))
    }

    /// Refuses what would not read back as this one key.
    pub fn checked(mut self) -> Result<Self> {
        self.kind = kind(&self.kind)?.into();
        check_blob(&self.blob)?;
        check_line(&self.comment.to_str_lossy())
            .map_err(|error| error.context("the key's comment"))?;
        check_line(&self.options.to_str_lossy())
            .map_err(|error| error.context("the key's options"))?;
        if !Self::parse(&self.line()).is_some_and(|read| read.is_same(&self)) {
            bail!("the key's options have a space outside quotes, or a quote that is not closed");
        }
        Ok(self)
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (&self.options, &self.kind, &self.blob) == (&other.options, &other.kind, &other.blob)
            && (self.comment == other.comment || self.plain_comment() == other.plain_comment())
    }

    /// Describes the key as a map, in Salt's form.
    pub fn describe(&self, fingerprints: &Fingerprints) -> Result<Map> {
        Ok(map! {
            "enc" => &self.kind,
            "comment" => &*self.plain_comment().to_str_lossy(),
            "options" => self.options.to_str_lossy().split_terminator(',').collect::<Vec<_>>(),
            "fingerprint" => fingerprints.of(&self.blob)?,
        })
    }
}

/// Returns where the first white space outside quotes is.
fn end_of_options(line: &[u8]) -> Option<usize> {
    let (mut quoted, mut previous) = (false, b' ');
    line.iter().position(|byte| {
        quoted ^= *byte == b'"' && previous != b'\\';
        previous = *byte;
        !quoted && byte.is_ascii_whitespace()
    })
}
