//! The functions that only read.

use salar_data::{Map, Result, Str, Value, error};
use salar_engine::Call;
use x509_cert::crl::TbsCertList;

use super::certificate::Certificate;
use super::csr::Csr;
use super::functions::private_key;
use super::names::common_name;
use super::pem::{load, tidy};
use super::request::public_key;
use super::signature::Signed;
use super::{crl, inspect};
use crate::support::arguments::given;
use crate::support::functions;

fn list(cx: &Call, source: &Value) -> Result<(TbsCertList, Signed)> {
    crl::read(&load(cx.host, source)?).ok_or_else(|| error!("this is not a revocation list"))
}

/// Returns a certificate's common name and path, and under `key` whether it ends in so many days.
fn expiry(cx: &Call, source: &Value, key: &str, days: u32) -> Result<Map> {
    let found = Certificate::load(cx.host, source)?;
    let path = source.as_str().filter(|it| it.starts_with('/')).map(|it| ("path", it.into()));
    let name = common_name(found.body().subject()).map(|it| ("cn", it.into()));
    Ok(path
        .into_iter()
        .chain(name)
        .chain([(key, Value::from(found.expires_within(days)))])
        .collect())
}

/// Reads each file that matches a pattern, and leaves out those that `read` does not understand.
fn each_file(cx: &Call, pattern: &str, read: impl Fn(&[u8]) -> Option<Value>) -> Result<Map> {
    let all = Map::new();
    for path in cx.host.glob(pattern).into_iter().filter(|it| cx.host.is_file(it)) {
        if let Some(value) = cx.host.read(&path)?.and_then(|bytes| read(&bytes)) {
            all.insert(path.to_string_lossy().as_ref(), value);
        }
    }
    Ok(all)
}

functions! {
    /// Tell whether a certificate will have expired.
    Expires(cx) {
        /// The certificate: a path, PEM text or base64.
        certificate: Value,
        /// In this many days.
        #[arg(default = 0)]
        days: u32,
    } => Certificate::load(cx.host, &certificate)?.expires_within(days);

    /// Return a certificate's common name, and whether it has expired.
    Expired(cx) {
        /// The certificate: a path, PEM text or base64.
        certificate: Value,
    } => expiry(cx, &certificate, "expired", 0)?;

    /// Return a certificate's common name, and whether it will have expired.
    WillExpire(cx) {
        /// The certificate: a path, PEM text or base64.
        certificate: Value,
        /// In this many days.
        days: u32,
    } => {
        let all = expiry(cx, &certificate, "will_expire", days)?;
        all.insert("check_days", days);
        all
    };

    /// Return a public key in PEM.
    #[arg(inert(asObj = "it is always text"))]
    GetPublicKey(cx) {
        /// A key, certificate or signing request: a path, PEM text or base64.
        key: Value,
        /// The passphrase of a private key.
        passphrase: Option<Str>,
    } => inspect::public_key_in_pem(&public_key(&load(cx.host, &key)?, given(&passphrase))?)?;

    /// Return the size of an `rsa` or `ec` key in bits.
    GetPrivateKeySize(cx) {
        /// The key: a path, PEM text or base64.
        #[arg(name = "private_key")]
        key: Value,
        /// Its passphrase.
        passphrase: Option<Str>,
    } => private_key(cx, &key, &passphrase)?.size;

    /// Return the first PEM block of a text, with its line breaks mended.
    GetPemEntry(cx) {
        /// PEM text, or the path of a file.
        text: Value,
        /// A regular expression for the block's label.
        pem_type: Option<Str>,
    } => tidy(&load(cx.host, &text)?, given(&pem_type))?;

    /// Return the first PEM block of each file.
    GetPemEntries(cx) {
        /// The files, with wildcards.
        glob_path: Str,
    } => each_file(cx, &glob_path, |bytes| tidy(bytes, None).ok().map(Value::from))?;

    /// Return what a certificate says.
    ReadCertificate(cx) {
        /// The certificate: a path, PEM text or base64.
        certificate: Value,
    } => inspect::certificate(&Certificate::load(cx.host, &certificate)?)?;

    /// Return what the certificate in each file says.
    ReadCertificates(cx) {
        /// The files, with wildcards.
        glob_path: Str,
    } => each_file(cx, &glob_path, |bytes| {
        inspect::certificate(&Certificate::read(bytes, None)?.0).ok().map(Value::from)
    })?;

    /// Return what a signing request says.
    ReadCsr(cx) {
        /// The request: a path, PEM text or base64.
        csr: Value,
    } => {
        let found = Csr::read(&load(cx.host, &csr)?);
        inspect::request(&found.ok_or_else(|| error!("this is not a signing request"))?)?
    };

    /// Return what a revocation list says.
    ReadCrl(cx) {
        /// The list: a path, PEM text or base64.
        crl: Value,
    } => list(cx, &crl).map(|(list, signed)| inspect::list(&list, &signed))?;

    /// Tell whether a revocation list was signed by a certificate's key.
    VerifyCrl(cx) {
        /// The list: a path, PEM text or base64.
        crl: Value,
        /// The certificate.
        cert: Value,
    } => list(cx, &crl)?.1.is_by(&public_key(&load(cx.host, &cert)?, None)?);

    /// Tell whether a private key belongs to a public one.
    VerifyPrivateKey(cx) {
        /// The private key: a path, PEM text or base64.
        #[arg(name = "private_key")]
        private: Value,
        /// A public key, certificate or signing request.
        #[arg(name = "public_key")]
        public: Value,
        /// The passphrase of the private key.
        passphrase: Option<Str>,
    } => private_key(cx, &private, &passphrase)?.public == public_key(&load(cx.host, &public)?, None)?;

    /// Tell whether a certificate was signed by a key.
    VerifySignature(cx) {
        /// The certificate: a path, PEM text or base64.
        certificate: Value,
        /// A key or a certificate. By default it is the certificate itself.
        signing_pub_key: Option<Value>,
        /// The passphrase of a private key.
        signing_pub_key_passphrase: Option<Str>,
    } => {
        let signer = load(cx.host, signing_pub_key.as_ref().unwrap_or(&certificate))?;
        let key = public_key(&signer, given(&signing_pub_key_passphrase))?;
        Certificate::load(cx.host, &certificate)?.signed.is_by(&key)
    };
}
