//! Reading, comparing and signing certificates.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use salar_data::{Map, Result, Value, bail, error};
use salar_host::Host;
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::certificate::{CertificateInner, TbsCertificateInner};
use x509_cert::der::asn1::UintRef;
use x509_cert::der::{Decode, Tag, TagNumber};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::time::Time;

use super::extensions;
use super::key::{PrivateKey, digest_of, verifies};
use super::names::describe;
use super::pem::{Encoding, blocks, der, load, unfit, wrap};

const VERSION_3: &[u8] = &[0xa0, 3, 2, 1, 2];

/// A `Certificate` is an X.509 certificate, both encoded and parsed.
#[derive(Clone)]
pub struct Certificate {
    pub der: Vec<u8>,
    parsed: CertificateInner,
}

/// Returns the time since the epoch that it will be in so many days.
pub fn days_from_now(days: u32) -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
        + Duration::from_secs(u64::from(days) * 24 * 3600)
}

impl Certificate {
    /// Reads a certificate and the chain after it.
    pub fn read(bytes: &[u8]) -> Option<(Self, Vec<Vec<u8>>)> {
        let mut all = blocks(bytes, "CERTIFICATE").into_iter();
        let der = all.next()?;
        Some((Self { parsed: CertificateInner::from_der(&der).ok()?, der }, all.collect()))
    }

    pub fn load(host: &Host, source: &Value) -> Result<Self> {
        let found = Self::read(&load(host, source)?).map(|(first, _)| first);
        found.ok_or_else(|| error!("this is not a certificate in PEM or DER"))
    }

    /// Returns the part of the certificate that is signed.
    pub fn body(&self) -> &TbsCertificateInner {
        self.parsed.tbs_certificate()
    }

    pub fn expires_within(&self, days: u32) -> bool {
        self.body().validity().not_after.to_unix_duration() <= days_from_now(days)
    }
}

pub fn write(certificate: &[u8], chain: &[Vec<u8>], encoding: Encoding) -> Result<Vec<u8>> {
    if encoding == Encoding::Der && !chain.is_empty() {
        bail!("DER holds one certificate, and so no `append_certs`");
    }
    let all = [certificate].into_iter().chain(chain.iter().map(Vec::as_slice));
    Ok(all.map(|der| encoding.write("CERTIFICATE", der)).collect::<Vec<_>>().join(&b'\n'))
}

/// A certificate that is ready to be signed.
pub struct Draft {
    pub signer: PrivateKey,
    /// `None` when it signs itself.
    pub issuer: Option<Certificate>,
    pub digest: String,
    pub serial: Vec<u8>,
    /// The serial number as the user gave it.
    pub chosen_serial: Option<Value>,
    pub validity: [Time; 2],
    pub subject: Name,
    pub public_key: PublicKey,
    pub extensions: Vec<Extension>,
    /// The extensions that the signing request asks for in vain.
    pub left_out: Vec<String>,
}

impl Draft {
    /// Tells the user which extensions of the request the certificate will lack.
    pub fn omissions(&self) -> Option<salar_data::Error> {
        let names = self.left_out.join(", ");
        let warning =
            salar_data::error!("the certificate lacks these extensions of `csr`: {names}");
        (!self.left_out.is_empty()).then_some(warning)
    }

    fn issuer_name(&self) -> &Name {
        self.issuer.as_ref().map_or(&self.subject, |issuer| issuer.body().subject())
    }

    fn serial_der(&self) -> Result<Vec<u8>> {
        der(&UintRef::new(&self.serial).map_err(unfit)?)
    }

    /// Signs the draft, and returns the certificate in DER.
    pub fn sign(&self) -> Result<Vec<u8>> {
        let algorithm = self.signer.signature_algorithm(&self.digest)?;
        let validity = wrap(Tag::Sequence, &[&der(&self.validity[0])?, &der(&self.validity[1])?])?;
        let extensions = if self.extensions.is_empty() {
            Vec::new()
        } else {
            wrap(
                Tag::ContextSpecific { constructed: true, number: TagNumber(3) },
                &[&der(&self.extensions)?],
            )?
        };
        let (issuer, subject, key) =
            (der(self.issuer_name())?, der(&self.subject)?, der(&self.public_key)?);
        let body = wrap(
            Tag::Sequence,
            &[
                VERSION_3,
                &self.serial_der()?,
                &algorithm,
                &issuer,
                &validity,
                &subject,
                &key,
                &extensions,
            ],
        )?;
        let signature = wrap(Tag::BitString, &[&[0], &self.signer.sign(&self.digest, &body)?])?;
        wrap(Tag::Sequence, &[&body, &algorithm, &signature])
    }

    /// Notes how a certificate differs, other than in its dates.
    pub fn compare(&self, current: &Certificate, changes: &Map) -> Result<()> {
        let (body, algorithm) = (current.body(), current.parsed.signature_algorithm().oid);
        if digest_of(algorithm).is_none_or(|digest| !digest.is_empty() && digest != self.digest) {
            changes.insert("digest", &self.digest);
        }
        if self.chosen_serial.is_some() && der(body.serial_number())? != self.serial_der()? {
            changes.insert("serial_number", self.chosen_serial.clone());
        }
        if body.subject_public_key_info().subject_public_key != self.public_key.subject_public_key {
            changes.insert("private_key", true);
        }
        let signature = current.parsed.signature().raw_bytes();
        if self.issuer.is_some()
            && !verifies(&self.signer.public, algorithm, &der(body)?, signature)
        {
            changes.insert("signing_private_key", true);
        }
        for (key, old, new) in [
            ("subject_name", body.subject(), &self.subject),
            ("issuer_name", body.issuer(), self.issuer_name()),
        ] {
            if describe(old) != describe(new) {
                changes.insert(key, describe(new));
            }
        }
        if let Some(found) =
            extensions::compare(body.extensions().map_or(&[], Vec::as_slice), &self.extensions)
        {
            changes.insert("extensions", found);
        }
        Ok(())
    }
}
