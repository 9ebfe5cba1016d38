use salar_data::{Arguments, Result, Str, Value, base64};
use salar_engine::{Call, Function};
use salar_host::Attributes;

use super::certificate::{self, Certificate};
use super::key::PrivateKey;
use super::pem::{Encoding, der, load};
use super::private_key_managed::Kind;
use super::request::{Request, public_key};
use crate::file::UserPath;
use crate::support::arguments::given;

/// Returns PEM as it is, and DER in base64.
fn text(bytes: &[u8], encoding: Encoding) -> Value {
    match encoding {
        Encoding::Pem => String::from_utf8_lossy(bytes).as_ref().into(),
        Encoding::Der => base64::encode(bytes).into(),
    }
}

/// Make a private key, and return it.
#[derive(Arguments)]
pub struct CreatePrivateKey {
    #[arg(flatten)]
    kind: Kind,
    /// Write it to this file instead, for its owner alone.
    path: Option<UserPath>,
}

impl Function for CreatePrivateKey {
    fn call(self, cx: &Call) -> Result<Value> {
        let Kind { algo, keysize, passphrase, encoding } = self.kind;
        let bytes = PrivateKey::generate(&algo, keysize)?.write(encoding, given(&passphrase))?;
        let Some(path) = self.path else { return Ok(text(&bytes, encoding)) };
        cx.host_mut()?.write_from(&path, &bytes[..], Attributes::mode(0o600))?;
        Ok((encoding == Encoding::Pem).then(|| format!("PEM written to {path}")).into())
    }
}

/// Sign a certificate, and return it.
#[derive(Arguments)]
pub struct CreateCertificate {
    #[arg(flatten)]
    request: Request,
    /// Write it to this file instead.
    path: Option<UserPath>,
    /// Replace a file that is there.
    #[arg(default = true)]
    overwrite: bool,
}

impl Function for CreateCertificate {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { request, path, overwrite } = self;
        if let Some(path) = path.as_ref().filter(|path| !overwrite && cx.host.exists(path)) {
            return Ok(format!("{path} exists, and `overwrite` is off").into());
        }
        let draft = request.draft(cx, cx.host)?;
        if let Some(warning) = draft.omissions() {
            log::warn!("{warning}");
        }
        let signed = draft.sign()?;
        let bytes = certificate::write(&signed, &request.chain(cx.host)?, request.encoding)?;
        let Some(path) = path else { return Ok(text(&bytes, request.encoding)) };
        cx.host_mut()?.write(&path, bytes)?;
        let what = if request.encoding == Encoding::Pem { "PEM" } else { "Certificate" };
        Ok(format!("{what} written to {path}").into())
    }
}

/// Tell whether a certificate will have expired.
#[derive(Arguments)]
pub struct Expires {
    /// The certificate: a path, PEM text or base64.
    certificate: Value,
    /// In this many days.
    #[arg(default = 0)]
    days: u32,
}

impl Function for Expires {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Certificate::load(cx.host, &self.certificate)?.expires_within(self.days).into())
    }
}

/// Return a public key in PEM.
#[derive(Arguments)]
pub struct GetPublicKey {
    /// A key, certificate or signing request: a path, PEM text or base64.
    key: Value,
    /// The passphrase of a private key.
    passphrase: Option<Str>,
}

impl Function for GetPublicKey {
    fn call(self, cx: &Call) -> Result<Value> {
        let key = public_key(&load(cx.host, &self.key)?, given(&self.passphrase))?;
        Ok(text(&Encoding::Pem.write("PUBLIC KEY", &der(&key)?), Encoding::Pem))
    }
}

/// Tell whether a private key belongs to a public one.
#[derive(Arguments)]
pub struct VerifyPrivateKey {
    /// The private key: a path, PEM text or base64.
    private_key: Value,
    /// A public key, certificate or signing request.
    public_key: Value,
    /// The passphrase of the private key.
    passphrase: Option<Str>,
}

impl Function for VerifyPrivateKey {
    fn call(self, cx: &Call) -> Result<Value> {
        let (private, _) =
            PrivateKey::read(&load(cx.host, &self.private_key)?, given(&self.passphrase))?;
        Ok((private.public == public_key(&load(cx.host, &self.public_key)?, None)?).into())
    }
}
