//! Digests and Base64.

use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, Engine};
use salar_data::hash::{self, Algorithm};
use salar_data::{Args, Result, Value, error};
use salar_jinja::Filter;
use salar_jinja::python::{bind, expect_str};

use super::plain;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "md5" => |_, value, args| digest(Algorithm::Md5, &value, args),
        "sha1" => |_, value, args| digest(Algorithm::Sha1, &value, args),
        "sha256" => |_, value, args| digest(Algorithm::Sha256, &value, args),
        "sha512" => |_, value, args| digest(Algorithm::Sha512, &value, args),
        "base64_encode" => {
            |_, value, args| plain(&value, args, |value| Ok(BASE64_STANDARD.encode(bytes(value)?)))
        }
        "base64_decode" => |_, value, args| plain(&value, args, base64_decode),
        "hmac_compute" => |_, message, args| {
            let ([key], []) = bind(args, ["shared_secret"], [])?;
            Ok(hash::hex(&Algorithm::Sha256.hmac(bytes(&key)?, bytes(&message)?)).into())
        },
        "hmac" => |_, message, args| {
            let ([key, claimed], []) = bind(args, ["shared_secret", "challenge_hmac"], [])?;
            let actual =
                BASE64_STANDARD.encode(Algorithm::Sha256.hmac(bytes(&key)?, bytes(&message)?));
            Ok((actual.as_bytes() == bytes(&claimed)?).into())
        },
        "uuid" => |_, value, args| plain(&value, args, |name| bytes(name).map(uuid)),
        _ => return None,
    })
}

fn bytes(value: &Value) -> Result<&[u8]> {
    if let Value::Bytes(bytes) = value {
        Ok(bytes)
    } else {
        expect_str(value).map(|text| text.as_bytes())
    }
}

fn digest(algorithm: Algorithm, value: &Value, args: Args) -> Result<Value> {
    plain(value, args, |value| Ok(algorithm.hex(bytes(value)?)))
}

/// Decodes Base64. As Python does, this skips foreign characters and stops at the padding.
fn base64_decode(value: &Value) -> Result<Value> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let mut clean = Vec::new();
    for byte in bytes(value)? {
        let is_padding = *byte == b'=' && clean.len() % 4 >= 2;
        if is_padding || byte.is_ascii_alphanumeric() || b"+/".contains(byte) {
            clean.push(*byte);
        }
        if is_padding && clean.len() % 4 == 0 {
            break;
        }
    }
    let decoded = LENIENT.decode(clean).map_err(|_| error!("the text is not valid Base64"))?;
    Ok(Value::text_or_bytes(decoded))
}

/// Returns a version 5 UUID in Salt's namespace.
fn uuid(name: &[u8]) -> String {
    const NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;
    let mut id = Algorithm::Sha1.digest(&[&NAMESPACE.to_be_bytes(), name].concat());
    id[6] = id[6] & 0x0f | 0x50;
    id[8] = id[8] & 0x3f | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hash::hex(&id[part])).join("-")
}
