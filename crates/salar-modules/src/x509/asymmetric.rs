//! Signatures of files by plain keys.

use salar_data::{Result, Str, Value, bail, base64, error, map};
use salar_engine::{Module, function};
use salar_host::Host;

use super::pem::load;
use super::request::public_key;
use super::signature::Signed;
use crate::support::functions;

pub const MODULE: Module = Module::new("asymmetric", "Signatures by keys that are not OpenPGP's.")
    .functions(&[function::<Verify>("verify").reads()]);

fn has_signed(
    host: &Host,
    key: &Value,
    content: &[u8],
    signatures: &[Vec<u8>],
    digest: &str,
) -> Result<bool> {
    let key = public_key(&load(host, key)?, None)?;
    signatures.iter().try_fold(false, |is_found, signature| {
        let signed = Signed::detached(content.into(), signature, &key, digest);
        let unknown =
            || error!("the key must be `ec`, `ed25519` or `ed448`, and the digest one of SHA-2");
        Ok(is_found || signed.ok_or_else(unknown)?.is_by(&key))
    })
}

functions! {
    /// Tell under `res` whether a file has the signatures that are asked for. The keys are `ec`, `ed25519` or `ed448`.
    Verify(cx) {
        /// The file.
        filename: Value,
        /// The signatures: each a path or base64. A file may hold base64 too.
        signature: Vec<Value>,
        /// The public key or certificate that must have signed: a path, PEM text or base64.
        pubkey: Option<Value>,
        /// Several, of which one must have signed.
        signed_by_any: Vec<Value>,
        /// Several that must all have signed.
        signed_by_all: Vec<Value>,
        /// The digest of an `ec` signature.
        #[arg(default = "sha256")]
        digest: Str,
    } => {
        let decoded = |bytes: Vec<u8>| str::from_utf8(&bytes).ok().and_then(|text| base64::decode(text.trim()).ok()).unwrap_or(bytes);
        let signatures = signature.iter().map(|it| load(cx.host, it).map(decoded)).collect::<Result<Vec<_>>>()?;
        let content = load(cx.host, &filename)?;
        let verdicts = |keys: Vec<Value>| keys.iter().map(|key| has_signed(cx.host, key, &content, &signatures, &digest)).collect::<Result<Vec<_>>>();
        let (any, all) = (verdicts(signed_by_any)?, verdicts(signed_by_all.into_iter().chain(pubkey).collect())?);
        if any.is_empty() && all.is_empty() {
            bail!("give `pubkey`, `signed_by_any` or `signed_by_all`");
        }
        let is_good = (any.is_empty() || any.contains(&true)) && !all.contains(&false);
        map! { "res" => is_good, "message" => if is_good { "The signature is valid" } else { "its signature could not be verified" } }
    };
}
