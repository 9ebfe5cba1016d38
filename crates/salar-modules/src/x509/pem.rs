//! The forms that keys and certificates come in.

use std::fmt::Display;

use salar_data::{Error, FromValue, Prerequisite, Result, Value, bail, base64, error};
use salar_host::Host;
use x509_cert::der::{Any, Encode, Tag};

/// An `Encoding` is the form in which a key or a certificate is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Pem,
    Der,
}

impl FromValue for Encoding {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        match value.as_str() {
            Some("pem") => Ok(Self::Pem),
            Some("der") => Ok(Self::Der),
            _ => bail!("expected `pem` or `der`; salar has no PKCS #7 or PKCS #12"),
        }
    }
}

impl Encoding {
    /// Tells whether bytes are PEM or DER.
    pub fn of(bytes: &[u8]) -> Self {
        if bytes.windows(10).any(|it| it == b"-----BEGIN") { Self::Pem } else { Self::Der }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Pem { "pem" } else { "der" }
    }

    pub fn write(self, label: &str, der: &[u8]) -> Vec<u8> {
        if self == Self::Der {
            return der.into();
        }
        let lines: String = der.chunks(48).map(|line| base64::encode(line) + "\n").collect();
        format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n").into()
    }
}

/// Returns the content of each PEM block whose label ends with `label`, or else all the bytes.
pub fn blocks(bytes: &[u8], label: &str) -> Vec<Vec<u8>> {
    if Encoding::of(bytes) == Encoding::Der {
        return vec![bytes.into()];
    }
    let block = |text: &str| {
        let (name, rest) = text.split_once("-----")?;
        base64::decode(rest.split_once("-----END")?.0).ok().filter(|_| name.ends_with(label))
    };
    String::from_utf8_lossy(bytes).split("-----BEGIN").skip(1).filter_map(block).collect()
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
