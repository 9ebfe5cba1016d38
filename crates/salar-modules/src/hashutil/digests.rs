use std::path::PathBuf;

use salar_data::hash::{self, Algorithm};
use salar_data::{Arguments, Result, Str, Value, base64, error};
use salar_engine::{Call, Function};

use super::Bytes;

/// Return a digest in hex.
#[derive(Arguments)]
pub struct Digest {
    /// The text or binary data.
    instr: Bytes,
    /// The algorithm, such as `sha256`.
    #[arg(default = "md5")]
    checksum: Str,
}

impl Function for Digest {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(Algorithm::parse(&self.checksum)?.hex(&self.instr.0).into())
    }
}

/// Return the digest that the function is named after, in hex.
#[derive(Arguments)]
pub struct Fixed<const ALGORITHM: usize> {
    /// The text or binary data.
    instr: Bytes,
}

impl<const ALGORITHM: usize> Function for Fixed<ALGORITHM> {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(Algorithm::ALL[ALGORITHM].hex(&self.instr.0).into())
    }
}

/// Return the digest of a file, in hex.
#[derive(Arguments)]
pub struct DigestFile {
    /// The file.
    infile: PathBuf,
    /// The algorithm, such as `sha256`.
    #[arg(default = "md5")]
    checksum: Str,
}

impl Function for DigestFile {
    fn call(self, cx: &Call) -> Result<Value> {
        let digest = Algorithm::parse(&self.checksum)?.hex_of_reader(cx.host.open(&self.infile)?);
        digest.map(Value::from).map_err(|cause| salar_host::failure("read", &self.infile, cause))
    }
}

/// Return the HMAC-SHA256 of a message, in hex.
#[derive(Arguments)]
pub struct HmacCompute {
    /// The message.
    string: Bytes,
    /// The key.
    shared_secret: Bytes,
}

impl HmacCompute {
    fn sign(&self, algorithm: Algorithm) -> Vec<u8> {
        algorithm.hmac(&self.shared_secret.0, &self.string.0)
    }
}

impl Function for HmacCompute {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(hash::hex(&self.sign(Algorithm::Sha256)).into())
    }
}

/// Tell whether a signature is the HMAC-SHA256 of a message.
#[derive(Arguments)]
pub struct HmacSignature {
    #[arg(flatten)]
    signed: HmacCompute,
    /// The signature, in Base64.
    challenge_hmac: Str,
}

impl Function for HmacSignature {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(same(&base64::encode(&self.signed.sign(Algorithm::Sha256)), &self.challenge_hmac).into())
    }
}

/// Tell whether a GitHub webhook's signature fits its payload.
#[derive(Arguments)]
pub struct GithubSignature {
    #[arg(flatten)]
    signed: HmacCompute,
    /// The signature, as `sha256=` and hex digits.
    challenge_hmac: Str,
}

impl Function for GithubSignature {
    fn call(self, _: &Call) -> Result<Value> {
        let halves = self.challenge_hmac.split_once('=');
        let (algorithm, signature) =
            halves.ok_or_else(|| error!("the signature must start with an algorithm and `=`"))?;
        Ok(same(&hash::hex(&self.signed.sign(Algorithm::parse(algorithm)?)), signature).into())
    }
}

/// Compares digests, so that the time taken does not tell how much of a signature was right.
fn same(expected: &str, given: &str) -> bool {
    Algorithm::Sha256.digest(expected.as_bytes()) == Algorithm::Sha256.digest(given.as_bytes())
}
