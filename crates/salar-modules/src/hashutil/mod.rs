mod base64;
mod digests;

use salar_data::hash::Algorithm;
use salar_data::{Result, Str, Value};
use salar_engine::{FromValue, Module, function};

pub const MODULE: Module = Module {
    name: "hashutil",
    summary: "Digests, signatures and Base64.",
    examples: "",
    functions: &[
        function::<base64::Decode>("base64_b64decode"),
        function::<base64::Encode>("base64_b64encode"),
        function::<base64::DecodeFile>("base64_decodefile"),
        function::<base64::Decode>("base64_decodestring"),
        function::<base64::EncodeFile>("base64_encodefile"),
        function::<base64::EncodeLines>("base64_encodestring"),
        function::<digests::Digest>("digest"),
        function::<digests::DigestFile>("digest_file"),
        function::<digests::GithubSignature>("github_signature"),
        function::<digests::HmacCompute>("hmac_compute"),
        function::<digests::HmacSignature>("hmac_signature"),
        function::<digests::Fixed<{ Algorithm::Md5 as usize }>>("md5_digest"),
        function::<digests::Fixed<{ Algorithm::Sha256 as usize }>>("sha256_digest"),
        function::<digests::Fixed<{ Algorithm::Sha512 as usize }>>("sha512_digest"),
    ],
    states: &[],
};

/// Binary data, or text as UTF-8.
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
