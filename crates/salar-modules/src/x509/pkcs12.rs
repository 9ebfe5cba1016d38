//! Writes a PKCS #12 file (RFC 7292). The library that reads them cannot give a certificate a name.

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeEncrypt, KeyIvInit};
use pkcs12::kdf::{Pkcs12KeyType, derive_key_utf8};

use salar_data::hash::Algorithm::{Sha1, Sha256};
use salar_data::{Result, bail};
use x509_cert::der::asn1::BmpString;
use x509_cert::der::{Tag, TagNumber};

use super::bundle::FIRST;
use super::key::PrivateKey;
use super::names::oid;
use super::pem::{der, unfit, wrap};

const DATA: &str = "1.2.840.113549.1.7.1";
const ENCRYPTED_DATA: &str = "1.2.840.113549.1.7.6";
const KEY_BAG: &str = "1.2.840.113549.1.12.10.1.2";
const CERTIFICATE_BAG: &str = "1.2.840.113549.1.12.10.1.3";
const X509_CERTIFICATE: &str = "1.2.840.113549.1.9.22.1";
const FRIENDLY_NAME: &str = "1.2.840.113549.1.9.20";
const LOCAL_KEY_ID: &str = "1.2.840.113549.1.9.21";
const PBES2: &str = "1.2.840.113549.1.5.13";
const SHA1_AND_TRIPLE_DES: &str = "1.2.840.113549.1.12.1.3";
const SHA1: &str = "1.3.14.3.2.26";
const SHA256: &str = "2.16.840.1.101.3.4.2.1";
const ROUNDS: u16 = 10_000;

/// Returns a sequence that starts with an object identifier.
fn typed(kind: &str, parts: &[&[u8]]) -> Result<Vec<u8>> {
    wrap(Tag::Sequence, &[&der(&oid(kind)?)?, &parts.concat()])
}

fn octets(bytes: &[u8]) -> Result<Vec<u8>> {
    wrap(Tag::OctetString, &[bytes])
}

/// Returns bytes under the identifier of what they are.
fn content(kind: &str, bytes: &[u8]) -> Result<Vec<u8>> {
    typed(kind, &[&wrap(FIRST, &[&octets(bytes)?])?])
}

fn random() -> Result<[u8; 16]> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map(|()| bytes).map_err(unfit)
}

/// Returns the attributes that tie a key to its certificate, and name them both.
fn attributes(key: &PrivateKey, name: Option<&str>) -> Result<Vec<u8>> {
    let attribute = |kind, value: Vec<u8>| typed(kind, &[&wrap(Tag::Set, &[&value])?]);
    let mut all = vec![attribute(LOCAL_KEY_ID, octets(&Sha1.digest(&der(&key.public)?))?)?];
    if let Some(name) = name {
        all.push(attribute(FRIENDLY_NAME, der(&BmpString::from_utf8(name).map_err(unfit)?)?)?);
    }
    // DER wants a set in the order of its members' bytes.
    all.sort();
    wrap(Tag::Set, &[&all.concat()])
}

/// How a file is encrypted and authenticated.
pub struct Protection<'a> {
    pub passphrase: &'a str,
    /// Triple DES and SHA-1 are used in place of AES-256 and SHA-256.
    pub is_for_old_programs: bool,
}

impl Protection<'_> {
    fn derive(&self, salt: &[u8], purpose: Pkcs12KeyType, length: usize) -> Result<Vec<u8>> {
        let derive = if self.is_for_old_programs {
            derive_key_utf8::<sha1::Sha1>
        } else {
            derive_key_utf8::<sha2::Sha256>
        };
        derive(self.passphrase, salt, purpose, ROUNDS.into(), length).map_err(unfit)
    }

    /// Returns the algorithm with its parameters, and the encrypted bytes.
    fn encrypt(&self, plain: &[u8]) -> Result<(Vec<u8>, Vec<u8>)> {
        let salt = random()?;
        if self.is_for_old_programs {
            let key = self.derive(&salt, Pkcs12KeyType::EncryptionKey, 24)?;
            let start = self.derive(&salt, Pkcs12KeyType::Iv, 8)?;
            let cipher =
                cbc::Encryptor::<des::TdesEde3>::new_from_slices(&key, &start).map_err(unfit)?;
            let parameters = wrap(Tag::Sequence, &[&octets(&salt)?, &der(&ROUNDS)?])?;
            let algorithm = typed(SHA1_AND_TRIPLE_DES, &[&parameters])?;
            return Ok((algorithm, cipher.encrypt_padded_vec::<Pkcs7>(plain)));
        }
        let scheme = pkcs5::pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(
            ROUNDS.into(),
            &salt,
            random()?,
        )
        .map_err(unfit)?;
        let encrypted = scheme.encrypt(self.passphrase, plain).map_err(unfit)?;
        Ok((typed(PBES2, &[&der(&scheme)?])?, encrypted))
    }

    fn authenticate(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        let (hash, kind, length) =
            if self.is_for_old_programs { (Sha1, SHA1, 20) } else { (Sha256, SHA256, 32) };
        let salt = random()?;
        let code = hash.hmac(&self.derive(&salt, Pkcs12KeyType::Mac, length)?, bytes);
        let digest = wrap(Tag::Sequence, &[&typed(kind, &[&der(&())?])?, &octets(&code)?])?;
        wrap(Tag::Sequence, &[&digest, &octets(&salt)?, &der(&ROUNDS)?])
    }

    /// Returns the file. The first of the certificates is the key's own.
    pub fn pack(
        &self,
        key: &PrivateKey,
        certificates: &[Vec<u8>],
        name: Option<&str>,
    ) -> Result<Vec<u8>> {
        if [self.passphrase, name.unwrap_or_default()].concat().chars().any(|c| c > '\u{ffff}') {
            bail!(
                "the name and passphrase of a PKCS #12 file cannot have an emoji, or another character beyond U+FFFF"
            );
        }
        let (attributes, mut bags, mut safes) = (attributes(key, name)?, Vec::new(), Vec::new());
        for certificate in certificates {
            let own: &[u8] = if bags.is_empty() { &attributes } else { &[] };
            let value = wrap(FIRST, &[&content(X509_CERTIFICATE, certificate)?])?;
            bags.extend(typed(CERTIFICATE_BAG, &[&value, own])?);
        }
        if !bags.is_empty() {
            let (algorithm, encrypted) = self.encrypt(&wrap(Tag::Sequence, &[&bags])?)?;
            let implicit = Tag::ContextSpecific { constructed: false, number: TagNumber(0) };
            let inner = typed(DATA, &[&algorithm, &wrap(implicit, &[&encrypted])?])?;
            let outer = wrap(Tag::Sequence, &[&der(&0u8)?, &inner])?;
            safes.extend(typed(ENCRYPTED_DATA, &[&wrap(FIRST, &[&outer])?])?);
        }
        let (algorithm, encrypted) = self.encrypt(&key.pkcs8)?;
        let shrouded = wrap(Tag::Sequence, &[&algorithm, &octets(&encrypted)?])?;
        let bag = typed(KEY_BAG, &[&wrap(FIRST, &[&shrouded])?, &attributes])?;
        safes.extend(content(DATA, &wrap(Tag::Sequence, &[&bag])?)?);

        let safes = wrap(Tag::Sequence, &[&safes])?;
        wrap(Tag::Sequence, &[&der(&3u8)?, &content(DATA, &safes)?, &self.authenticate(&safes)?])
    }
}
