//! Reading, comparing and signing certificates.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use salar_data::{Map, Result, Value, bail, error, hash};
use salar_host::{Host, HostMut};
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::certificate::{CertificateInner, TbsCertificateInner};
use x509_cert::der::asn1::UintRef;
use x509_cert::der::{Decode, Tag, TagNumber};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::time::Time;

use super::bundle::certificates;
use super::extensions;
use super::key::PrivateKey;
use super::names::{common_name, describe};
use super::pem::{Encoding, der, load, unfit, wrap};
use super::signature::Signed;

const VERSION_3: &[u8] = &[0xa0, 3, 2, 1, 2];

/// A `Certificate` is an X.509 certificate, both encoded and parsed.
#[derive(Clone)]
pub struct Certificate {
    pub der: Vec<u8>,
    parsed: CertificateInner,
    pub signed: Signed,
}

/// Returns the time since the epoch that it will be in so many days.
pub fn days_from_now(days: u32) -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
        + Duration::from_secs(u64::from(days) * 24 * 3600)
}

impl Certificate {
    /// Reads a certificate and the chain after it. Only PKCS #12 needs a passphrase.
    pub fn read(bytes: &[u8], passphrase: Option<&str>) -> Option<(Self, Vec<Vec<u8>>)> {
        let mut all = certificates(bytes, passphrase)?.into_iter();
        let der = all.next()?;
        let (parsed, signed) = (CertificateInner::from_der(&der).ok()?, Signed::read(&der)?);
        Some((Self { der, parsed, signed }, all.collect()))
    }

    pub fn load(host: &Host, source: &Value) -> Result<Self> {
        let found = Self::read(&load(host, source)?, None).map(|(first, _)| first);
        found.ok_or_else(|| error!("this is not a certificate in PEM or DER"))
    }

    /// Returns the part of the certificate that is signed.
    pub fn body(&self) -> &TbsCertificateInner {
        self.parsed.tbs_certificate()
    }

    /// Fails unless this is the certificate of the key that signs.
    pub fn check_signer(&self, signer: &PrivateKey) -> Result<()> {
        if self.body().subject_public_key_info().subject_public_key
            != signer.public.subject_public_key
        {
            bail!("`signing_private_key` is not the key of `signing_cert`");
        }
        Ok(())
    }

    pub fn expires_within(&self, days: u32) -> bool {
        self.body().validity().not_after.to_unix_duration() <= days_from_now(days)
    }
}

/// A certificate that is ready to be signed.
pub struct Draft {
    /// `None` when another machine signs.
    pub signer: Option<PrivateKey>,
    /// The key that the certificate is for, if it is at hand.
    pub key: Option<PrivateKey>,
    /// Where to keep a copy, and whether its name starts with the common name.
    pub copy: Option<(PathBuf, bool)>,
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

    /// Signs the draft, keeps the copy that it asks for, and returns the certificate in DER.
    pub fn issue(&self, host: impl FnOnce() -> Result<HostMut>) -> Result<Vec<u8>> {
        let signed = self.sign()?;
        if let Some((folder, is_named)) = &self.copy {
            let name = common_name(&self.subject).filter(|_| *is_named);
            // The subject is the applicant's text.
            let prefix = name.map(|it| it.replace(['/', '\0'], "_") + "-").unwrap_or_default();
            let file = format!("{prefix}{}.crt", hash::hex(&self.serial).trim_start_matches('0'));
            host()?.write(folder.join(file), Encoding::Pem.write("CERTIFICATE", &signed))?;
        }
        Ok(signed)
    }

    fn sign(&self) -> Result<Vec<u8>> {
        let signer = self
            .signer
            .as_ref()
            .ok_or_else(|| error!("argument `signing_private_key` is required"))?;
        let algorithm = signer.signature_algorithm(&self.digest)?;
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
        signer.seal(&self.digest, &body)
    }

    /// Notes how a certificate differs, other than in its dates.
    pub fn compare(&self, current: &Certificate, changes: &Map) -> Result<()> {
        let body = current.body();
        if !current.signed.has_digest(&self.digest) {
            changes.insert("digest", &self.digest);
        }
        if self.chosen_serial.is_some() && der(body.serial_number())? != self.serial_der()? {
            changes.insert("serial_number", self.chosen_serial.clone());
        }
        if body.subject_public_key_info().subject_public_key != self.public_key.subject_public_key {
            changes.insert("private_key", true);
        }
        if self
            .issuer
            .as_ref()
            .is_some_and(|it| !current.signed.is_by(it.body().subject_public_key_info()))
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
