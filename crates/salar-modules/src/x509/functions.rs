//! The functions that make or convert keys and certificates.

use salar_data::{Arguments, Result, Str, Value, base64};
use salar_engine::{Call, Function};
use salar_host::Attributes;

use super::bundle::Packing;
use super::certificate::Certificate;
use super::key::PrivateKey;
use super::pem::{Encoding, load, tidy};
use super::private_key_managed::Kind;
use super::request::Request;
use crate::file::UserPath;
use crate::support::arguments::given;

/// Returns PEM as text, and anything else in base64, unless the caller wants bytes.
pub fn returned(bytes: &[u8], encoding: Encoding, is_raw: bool) -> Value {
    if is_raw {
        Value::bytes(bytes)
    } else if encoding.is_text() {
        Value::text_or_bytes(bytes.into())
    } else {
        base64::encode(bytes).into()
    }
}

#[derive(Arguments)]
pub struct Delivery {
    /// Write it to this file instead. One that holds a private key is for its owner alone.
    path: Option<UserPath>,
    /// Return bytes. Otherwise binary encodings are returned in base64.
    #[arg(default)]
    raw: bool,
}

const KEY: &str = "Key";

impl Delivery {
    /// Returns the bytes or writes them. `what` names them in the answer.
    pub fn deliver(
        &self,
        cx: &Call,
        bytes: &[u8],
        encoding: Encoding,
        what: &str,
    ) -> Result<Value> {
        let Some(path) = &self.path else { return Ok(returned(bytes, encoding, self.raw)) };
        let mode = (what == KEY || encoding == Encoding::Pkcs12).then_some(0o600);
        cx.host_mut()?.write_from(path, bytes, Attributes { mode, ..Attributes::default() })?;
        let what = if encoding == Encoding::Pem { "PEM" } else { what };
        Ok((what != KEY).then(|| format!("{what} written to {path}")).into())
    }
}

/// Make a private key, and return it.
#[derive(Arguments)]
pub struct CreatePrivateKey {
    #[arg(flatten)]
    kind: Kind,
    #[arg(flatten)]
    delivery: Delivery,
}

impl Function for CreatePrivateKey {
    fn call(self, cx: &Call) -> Result<Value> {
        let bytes = self.kind.write(&PrivateKey::generate(&self.kind.algo, self.kind.keysize)?)?;
        self.delivery.deliver(cx, &bytes, self.kind.encoding, KEY)
    }
}

/// Sign a certificate, and return it.
#[derive(Arguments)]
pub struct CreateCertificate {
    #[arg(flatten)]
    request: Request,
    #[arg(flatten)]
    delivery: Delivery,
    /// Replace a file that is there.
    #[arg(default = true)]
    overwrite: bool,
}

impl Function for CreateCertificate {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { request, delivery, overwrite } = self;
        if let Some(path) = delivery.path.as_ref().filter(|path| !overwrite && cx.host.exists(path))
        {
            return Ok(format!("{path} exists, and `overwrite` is off").into());
        }
        let draft = request.draft(cx, cx.host)?;
        if let Some(warning) = draft.omissions() {
            log::warn!("{warning}");
        }
        let bytes = request.packing.write(cx.host, request.issue(cx, &draft, || cx.host_mut())?, draft.key)?;
        delivery.deliver(cx, &bytes, request.packing.encoding, "Certificate")
    }
}

/// Return a certificate in another encoding.
#[derive(Arguments)]
pub struct EncodeCertificate {
    /// The certificate: a path, PEM text or base64.
    certificate: Value,
    #[arg(flatten)]
    packing: Packing,
    /// The key to put in a PKCS #12 file.
    private_key: Option<Value>,
    /// Its passphrase.
    private_key_passphrase: Option<Str>,
    /// Return bytes. Otherwise binary encodings are returned in base64.
    #[arg(default)]
    raw: bool,
}

impl Function for EncodeCertificate {
    fn call(self, cx: &Call) -> Result<Value> {
        let key =
            self.private_key.as_ref().map(|it| private_key(cx, it, &self.private_key_passphrase));
        let certificate = Certificate::load(cx.host, &self.certificate)?.der;
        let bytes = self.packing.write(cx.host, certificate, key.transpose()?)?;
        Ok(returned(&bytes, self.packing.encoding, self.raw))
    }
}

pub fn private_key(cx: &Call, source: &Value, passphrase: &Option<Str>) -> Result<PrivateKey> {
    Ok(PrivateKey::read(&load(cx.host, source)?, given(passphrase))?.0)
}

/// Return a private key in another encoding, or under another passphrase.
#[derive(Arguments)]
pub struct EncodePrivateKey {
    /// The key: a path, PEM text or base64.
    private_key: Value,
    /// `pem`, `der` or `pkcs12`.
    #[arg(default = "pem")]
    encoding: Encoding,
    /// The new passphrase.
    passphrase: Option<Str>,
    /// The present passphrase.
    private_key_passphrase: Option<Str>,
    /// Encrypt a PKCS #12 file with Triple DES, for old programs.
    #[arg(default)]
    pkcs12_encryption_compat: bool,
    /// Return bytes. Otherwise binary encodings are returned in base64.
    #[arg(default)]
    raw: bool,
}

impl Function for EncodePrivateKey {
    fn call(self, cx: &Call) -> Result<Value> {
        let key = private_key(cx, &self.private_key, &self.private_key_passphrase)?;
        let bytes =
            key.write(self.encoding, given(&self.passphrase), self.pkcs12_encryption_compat)?;
        Ok(returned(&bytes, self.encoding, self.raw))
    }
}

/// Write the first PEM block of a text to a file, which is for its owner alone if it is new.
#[derive(Arguments)]
pub struct WritePem {
    /// PEM text, or the path of a file.
    #[arg(secret)]
    text: Value,
    /// The file.
    path: UserPath,
    /// If this is off, a certificate joins the private key and the DH parameters that the file has.
    #[arg(default = true)]
    overwrite: bool,
    /// A regular expression for the block's label.
    pem_type: Option<Str>,
}

impl Function for WritePem {
    fn call(self, cx: &Call) -> Result<Value> {
        let (path, label) = (&self.path, given(&self.pem_type));
        let (new, old) = (tidy(&load(cx.host, &self.text)?, label)?, cx.host.read(path)?);
        let kept = old.as_ref().filter(|_| !self.overwrite && label == Some("CERTIFICATE"));
        let keep = |label| kept.and_then(|old| tidy(old, Some(label)).ok()).unwrap_or_default();
        let text = [keep("[A-Z ]*PRIVATE KEY"), new, keep("DH PARAMETERS")].concat();
        let attributes =
            Attributes { mode: old.is_none().then_some(0o600), ..Attributes::default() };
        cx.host_mut()?.write_from(path, text.as_bytes(), attributes)?;
        Ok(format!("PEM written to {path}").into())
    }
}
