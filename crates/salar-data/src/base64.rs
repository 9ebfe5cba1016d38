//! Base64, as lenient as Python's.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use crate::{Result, error};

const ENGINE: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub fn encode(bytes: &[u8]) -> String {
    ENGINE.encode(bytes)
}

/// Encodes bytes in lines of 76 characters, each with its line break.
pub fn encode_lines(bytes: &[u8]) -> String {
    bytes.chunks(57).map(|line| encode(line) + "\n").collect()
}

/// Skips whatever is not in the alphabet, and needs no padding.
pub fn decode(text: &str) -> Result<Vec<u8>> {
    let digits: Vec<u8> =
        text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)).collect();
    let bytes = ENGINE.decode(digits).ok().filter(|_| text.is_ascii());
    bytes.ok_or_else(|| error!("this is not valid Base64"))
}
