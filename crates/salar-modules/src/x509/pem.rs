//! The forms that keys and certificates come in.

use std::fmt::Display;

use bstr::ByteSlice;
use salar_data::regex::{Flags, Pattern};
use salar_data::{Error, FromValue, Prerequisite, Result, Value, bail, base64, error};
use salar_host::Host;
use x509_cert::der::{Any, AnyRef, Decode, Encode, Tag, Tagged};

/// An `Encoding` is the form in which a key or a certificate is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Pem,
    Der,
    Pkcs7Pem,
    Pkcs7Der,
    Pkcs12,
}

impl FromValue for Encoding {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let all = [Self::Pem, Self::Der, Self::Pkcs7Pem, Self::Pkcs7Der, Self::Pkcs12];
        let found = all.into_iter().find(|it| value == it.name());
        found.ok_or_else(|| error!("expected `pem`, `der`, `pkcs7_pem`, `pkcs7_der` or `pkcs12`"))
    }
}

impl Encoding {
    /// Tells from their start how bytes are encoded.
    pub fn of(bytes: &[u8]) -> Self {
        if let Some(start) = bytes.find("-----BEGIN") {
            return if bytes[start..].starts_with(b"-----BEGIN PKCS7") {
                Self::Pkcs7Pem
            } else {
                Self::Pem
            };
        }
        match Vec::<AnyRef>::from_der(bytes).ok().and_then(|parts| parts.first().copied()) {
            Some(first) if first.tag() == Tag::ObjectIdentifier => Self::Pkcs7Der,
            Some(first) if first.tag() == Tag::Integer && first.value() == [3] => Self::Pkcs12,
            _ => Self::Der,
        }
    }

    pub fn name(self) -> &'static str {
        ["pem", "der", "pkcs7_pem", "pkcs7_der", "pkcs12"][self as usize]
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Pem | Self::Pkcs7Pem)
    }

    /// Returns the encoding if it is one that a request or a revocation list can have.
    pub fn plain(self) -> Result<Self> {
        if self != Self::Pem && self != Self::Der {
            bail!("argument `encoding`: expected `pem` or `der`");
        }
        Ok(self)
    }

    pub fn write(self, label: &str, der: &[u8]) -> Vec<u8> {
        if !self.is_text() {
            return der.into();
        }
        let lines: String = der.chunks(48).map(|line| base64::encode(line) + "\n").collect();
        format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n").into()
    }
}

/// Returns the content of each PEM block whose label ends with `label`, or else all the bytes.
pub fn blocks(bytes: &[u8], label: &str) -> Vec<Vec<u8>> {
    if !Encoding::of(bytes).is_text() {
        return vec![bytes.into()];
    }
    let block = |text: &str| {
        let (name, rest) = text.split_once("-----")?;
        base64::decode(rest.split_once("-----END")?.0).ok().filter(|_| name.ends_with(label))
    };
    String::from_utf8_lossy(bytes).split("-----BEGIN").skip(1).filter_map(block).collect()
}

/// Returns the first PEM block whose label matches a pattern, with its lines as they should be. Text
/// that went through pillar or a command line may have lost its line breaks.
pub fn tidy(bytes: &[u8], label: Option<&str>) -> Result<String> {
    let label = label.unwrap_or("[0-9A-Z ]+");
    let pattern = format!(
        r"-----BEGIN (?P<label>{label})-----\s*(?P<kind>Proc-Type: 4,ENCRYPTED)?\s*(?P<cipher>DEK-Info: (?:DES[\w-]*,[0-9A-F]{{16}}|[\w-]+,[0-9A-F]{{32}}))?(?P<body>[^-]+)-----END"
    );
    let (pattern, text) =
        (Pattern::new(&pattern, Flags::NONE)?, bytes.to_str_lossy().replace("\\n", "\n"));
    let found = pattern
        .search(&text)?
        .ok_or_else(|| error!("there is no PEM block of the kind `{label}`"))?;
    let part = |name| pattern.group_number(name).and_then(|it| found.group(it)).unwrap_or_default();
    let block = Encoding::Pem.write(part("label"), &base64::decode(part("body"))?);
    let block = block.to_str_lossy();
    Ok(match part("kind") {
        "" => block.into(),
        kind => block.replacen('\n', &format!("\n{kind}\n{}\n\n", part("cipher")), 1),
    })
}

/// Returns the bytes of a source, which is a path, PEM text, or DER as bytes or in base64.
pub fn load(host: &Host, source: &Value) -> Result<Vec<u8>> {
    match (source, source.to_str()) {
        (Value::Bytes(bytes), _) => Ok(bytes.to_vec()),
        (_, text) if text.contains("-----BEGIN") => Ok(text.as_bytes().into()),
        (_, path) if path.starts_with('/') => {
            let absent =
                || error!("{path} does not exist").missing(Prerequisite::path(path.as_str()));
            host.read(path.as_str())?.ok_or_else(absent)
        }
        (_, text) => base64::decode(text.trim_start_matches("b64:")),
    }
}

/// Returns the error for a value that cannot be encoded.
pub fn unfit(cause: impl Display) -> Error {
    error!("a value does not fit in a key or certificate: {cause}")
}

/// Builds one DER value around parts that are already encoded.
pub fn wrap(tag: Tag, parts: &[&[u8]]) -> Result<Vec<u8>> {
    Any::new(tag, parts.concat()).and_then(|any| any.to_der()).map_err(unfit)
}

/// Encodes a value as DER.
pub fn der(value: &impl Encode) -> Result<Vec<u8>> {
    value.to_der().map_err(unfit)
}
