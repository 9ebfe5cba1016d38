//! Files that hold a certificate with its chain, and perhaps its key: PEM, PKCS #7 and PKCS #12.

use p12_keystore::Pkcs12Archive;
use salar_data::{Arguments, Result, Str, Value, bail, error};
use salar_host::Host;
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::{Decode, Reader, SliceReader, Tag, TagNumber, Tagged};

use super::certificate::Certificate;
use super::key::PrivateKey;
use super::names::oid;
use super::pem::{Encoding, blocks, der, wrap};
use super::pkcs12::Protection;
use crate::support::arguments::given;

pub const FIRST: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber(0) };
/// The name that Java gives to a key that has none.
const UNNAMED: &str = "1";

/// A `Keystore` is the content of a PKCS #12 file.
pub struct Keystore {
    pub key: Option<PrivateKey>,
    /// The key's own comes first.
    pub certificates: Vec<Vec<u8>>,
    pub name: Option<String>,
}

impl Keystore {
    /// Opens a file, and tells whether that took the passphrase. It is `None` if the file stays locked.
    pub fn read(bytes: &[u8], passphrase: Option<&str>) -> Option<(Self, bool)> {
        let open =
            |word: &str| Some((Pkcs12Archive::from_pkcs12(bytes, word).ok()?, !word.is_empty()));
        let (mut found, is_encrypted) = passphrase.into_iter().chain([""]).find_map(open)?;
        let key = found.keys.first();
        found.certs.sort_by_key(|it| it.local_key_id.is_none());
        let store = Self {
            key: key.and_then(|it| PrivateKey::from_pkcs8(it.key.as_der().into())),
            certificates: found.certs.iter().map(|it| it.cert.as_der().into()).collect(),
            name: key.and_then(|it| it.friendly_name.clone()),
        };
        Some((store, is_encrypted))
    }

    pub fn is_named(&self, name: Option<&str>) -> bool {
        self.name.as_deref().unwrap_or(UNNAMED) == name.unwrap_or(UNNAMED)
    }

    pub fn write(&self, passphrase: Option<&str>, is_for_old_programs: bool) -> Result<Vec<u8>> {
        let key = self.key.as_ref().ok_or_else(|| error!("PKCS #12 needs the `private_key`"))?;
        Protection { passphrase: passphrase.unwrap_or_default(), is_for_old_programs }.pack(
            key,
            &self.certificates,
            self.name.as_deref(),
        )
    }
}

fn from_pkcs7(bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    let content = *Vec::<AnyRef>::from_der(bytes).ok()?.get(1)?;
    let parts = Vec::<AnyRef>::from_der(content.value()).ok()?;
    let mut reader = SliceReader::new(parts.iter().find(|it| it.tag() == FIRST)?.value()).ok()?;
    let mut all = Vec::new();
    while !reader.is_finished() {
        all.push(reader.tlv_bytes().ok()?.into());
    }
    Some(all)
}

/// Returns signed data that has only certificates, in their order.
fn to_pkcs7(certificates: &[Vec<u8>]) -> Result<Vec<u8>> {
    let no_data = wrap(Tag::Sequence, &[&der(&oid("1.2.840.113549.1.7.1")?)?])?;
    let (none, all) = (wrap(Tag::Set, &[])?, wrap(FIRST, &[&certificates.concat()])?);
    let signed = wrap(Tag::Sequence, &[&der(&1u8)?, &none, &no_data, &all, &none])?;
    wrap(Tag::Sequence, &[&der(&oid("1.2.840.113549.1.7.2")?)?, &wrap(FIRST, &[&signed])?])
}

/// Returns the certificates of a file in any encoding, each in DER.
pub fn certificates(bytes: &[u8], passphrase: Option<&str>) -> Option<Vec<Vec<u8>>> {
    match Encoding::of(bytes) {
        Encoding::Pem | Encoding::Der => Some(blocks(bytes, "CERTIFICATE")),
        Encoding::Pkcs7Pem | Encoding::Pkcs7Der => from_pkcs7(blocks(bytes, "PKCS7").first()?),
        Encoding::Pkcs12 => Some(Keystore::read(bytes, passphrase)?.0.certificates),
    }
}

/// The arguments that say how a certificate is stored.
#[derive(Arguments)]
pub struct Packing {
    /// `pem`, `der`, `pkcs7_pem`, `pkcs7_der`, or `pkcs12`, which holds the private key too.
    #[arg(default = "pem")]
    pub encoding: Encoding,
    /// Certificates to put after it, as its chain.
    append_certs: Vec<Value>,
    /// The passphrase of a PKCS #12 file.
    pub pkcs12_passphrase: Option<Str>,
    /// Encrypt a PKCS #12 file with Triple DES, for old programs.
    #[arg(default)]
    pkcs12_encryption_compat: bool,
    /// The name of the certificate and its key in a PKCS #12 file.
    pub pkcs12_friendlyname: Option<Str>,
    /// Put the key in a PKCS #12 file. It cannot be turned off, since the file is made for that.
    #[arg(default = true)]
    pkcs12_embed_private_key: bool,
}

impl Packing {
    /// Loads the certificates of `append_certs`, each in DER.
    pub fn chain(&self, host: &Host) -> Result<Vec<Vec<u8>>> {
        let all: Result<_> =
            self.append_certs.iter().map(|it| Ok(Certificate::load(host, it)?.der)).collect();
        all.map_err(|error| error.context("argument `append_certs`"))
    }

    /// Encodes a certificate with its chain. Only PKCS #12 takes the key.
    pub fn write(
        &self,
        host: &Host,
        certificate: Vec<u8>,
        key: Option<PrivateKey>,
    ) -> Result<Vec<u8>> {
        let (encoding, all) = (self.encoding, [vec![certificate], self.chain(host)?].concat());
        match encoding {
            Encoding::Der if all.len() > 1 => {
                bail!("DER holds one certificate, and so no `append_certs`")
            }
            Encoding::Pem | Encoding::Der => Ok(all
                .iter()
                .map(|it| encoding.write("CERTIFICATE", it))
                .collect::<Vec<_>>()
                .join(&b'\n')),
            Encoding::Pkcs7Pem | Encoding::Pkcs7Der => {
                Ok(encoding.write("PKCS7", &to_pkcs7(&all)?))
            }
            Encoding::Pkcs12 if !self.pkcs12_embed_private_key => {
                bail!("a PKCS #12 file always has the key; `pkcs7_der` holds certificates alone")
            }
            Encoding::Pkcs12 => {
                let name = given(&self.pkcs12_friendlyname).map(Into::into);
                let store = Keystore { key, certificates: all, name };
                store.write(given(&self.pkcs12_passphrase), self.pkcs12_encryption_compat)
            }
        }
    }
}
