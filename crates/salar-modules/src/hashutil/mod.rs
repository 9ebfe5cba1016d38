mod base64;
mod digests;

use salar_data::hash::Algorithm;
use salar_data::{FromValue, Result, Str, Value};
use salar_engine::{Module, function};

pub const MODULE: Module = Module::new("hashutil", "Digests, signatures and Base64.").functions(&[
    function::<base64::Decode>("base64_b64decode").pure(),
    function::<base64::Encode>("base64_b64encode").pure(),
    function::<base64::DecodeFile>("base64_decodefile"),
    function::<base64::Decode>("base64_decodestring").pure(),
    function::<base64::EncodeFile>("base64_encodefile").reads(),
    function::<base64::EncodeLines>("base64_encodestring").pure(),
    function::<digests::Digest>("digest").pure(),
    function::<digests::DigestFile>("digest_file").reads(),
    function::<digests::GithubSignature>("github_signature").pure(),
    function::<digests::HmacCompute>("hmac_compute").pure(),
    function::<digests::HmacSignature>("hmac_signature").pure(),
    function::<digests::Fixed<{ Algorithm::Md5 as usize }>>("md5_digest").pure(),
    function::<digests::Fixed<{ Algorithm::Sha256 as usize }>>("sha256_digest").pure(),
    function::<digests::Fixed<{ Algorithm::Sha512 as usize }>>("sha512_digest").pure(),
]);

/// `Bytes` are binary data, or text as UTF-8.
struct Bytes(Vec<u8>);

impl FromValue for Bytes {
    const KIND: &'static str = Str::KIND;

    fn from_value(value: Value) -> Result<Self> {
        match value {
            Value::Bytes(bytes) => Ok(Self(bytes.to_vec())),
            other => String::from_value(other).map(|text| Self(text.into_bytes())),
        }
    }
}
