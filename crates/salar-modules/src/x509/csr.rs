//! Signing requests.

use salar_data::{Arguments, Map, Result, error};
use salar_host::Host;
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::der::{Decode, Tag, TagNumber};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::request::CertReq;

use super::document::Document;
use super::extensions;
use super::fields::Fields;
use super::key::PrivateKey;
use super::names::{describe, oid};
use super::pem::{Encoding, blocks, der, wrap};
use super::signature::Signed;

const EXTENSION_REQUEST: &str = "1.2.840.113549.1.9.14";

/// A `Csr` is a signing request that has been read.
pub struct Csr {
    pub subject: Name,
    pub public_key: PublicKey,
    pub extensions: Vec<Extension>,
    signed: Signed,
}

impl Csr {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let block = blocks(bytes, "REQUEST").into_iter().next()?;
        let info = CertReq::from_der(&block).ok()?.info;
        let asked = info.attributes.iter().find(|it| it.oid.to_string() == EXTENSION_REQUEST);
        let asked = asked.and_then(|it| it.values.iter().next()).map(|it| it.decode_as());
        let extensions = asked.transpose().ok()?.unwrap_or_default();
        Some(Self {
            subject: info.subject,
            public_key: info.public_key,
            extensions,
            signed: Signed::read(&block)?,
        })
    }
}

/// Keep a signing request in a file. It is made again when its key, subject or extensions differ.
#[derive(Arguments)]
#[arg(inert(text = "nothing is printed", version = "it is always 1"))]
#[arg(inert(
    authorityInfoAccess = "the signer chooses it",
    authorityKeyIdentifier = "the signer chooses it",
    issuerAltName = "the signer chooses it",
    crlDistributionPoints = "the signer chooses it"
))]
pub struct Application {
    #[arg(flatten)]
    fields: Fields<false>,
    /// `pem` or `der`.
    #[arg(default = "pem")]
    encoding: Encoding,
}

impl Application {
    fn parts(&self, host: &Host) -> Result<(PrivateKey, Name, Vec<Extension>)> {
        let key = self.fields.private_key(host, "private_key")?;
        let key = key.ok_or_else(|| error!("argument `private_key` is required"))?;
        let extensions = extensions::build(&self.fields.0, &[], &key.public, None)?;
        Ok((key, self.fields.subject()?, extensions))
    }
}

impl Document for Application {
    const NOUN: &'static str = "signing request";
    const LABEL: &'static str = "CERTIFICATE REQUEST";
    const SHORT: &'static str = "CSR";

    fn encoding(&self) -> Result<Encoding> {
        self.encoding.plain()
    }

    fn is_one(der: &[u8]) -> bool {
        Csr::read(der).is_some()
    }

    fn compare(&self, host: &Host, current: &[u8], changes: &Map) -> Result<()> {
        let ((key, subject, extensions), Some(current)) = (self.parts(host)?, Csr::read(current))
        else {
            return Ok(());
        };
        if !current.signed.has_digest(&self.fields.digest()) {
            changes.insert("digest", self.fields.digest());
        }
        if current.public_key.subject_public_key != key.public.subject_public_key {
            changes.insert("private_key", true);
        }
        if describe(&current.subject) != describe(&subject) {
            changes.insert("subject_name", describe(&subject));
        }
        if let Some(found) = extensions::compare(&current.extensions, &extensions) {
            changes.insert("extensions", found);
        }
        Ok(())
    }

    fn make(&self, host: &Host, _: Option<&[u8]>) -> Result<Vec<u8>> {
        let (key, subject, extensions) = self.parts(host)?;
        let asked = [der(&oid(EXTENSION_REQUEST)?)?, wrap(Tag::Set, &[&der(&extensions)?])?];
        let asked = if extensions.is_empty() {
            Vec::new()
        } else {
            wrap(Tag::Sequence, &[&asked.concat()])?
        };
        let attributes =
            wrap(Tag::ContextSpecific { constructed: true, number: TagNumber(0) }, &[&asked])?;
        let body =
            wrap(Tag::Sequence, &[&der(&0u8)?, &der(&subject)?, &der(&key.public)?, &attributes])?;
        key.seal(&self.fields.digest(), &body)
    }
}
