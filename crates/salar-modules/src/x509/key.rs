//! Making, reading and using keys. The mathematics is `ring`'s and `rsa`'s.

use ring::rand::SystemRandom;
use ring::signature::{
    self as scheme, EcdsaKeyPair, Ed25519KeyPair, KeyPair, VerificationAlgorithm,
};
use rsa::pkcs8::{
    self, DecodePrivateKey, EncodePrivateKey, EncryptedPrivateKeyInfoRef, PrivateKeyInfoRef, pkcs5,
};
use rsa::sha2::{Sha256, Sha384, Sha512};
use salar_data::{Error, Result, bail, chance, error};
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::der::asn1::{AnyRef, ObjectIdentifier as Oid};
use x509_cert::der::{Decode, Tag};

use super::pem::{Encoding, blocks, der, unfit, wrap};

const RSA: Oid = Oid::new_unwrap("1.2.840.113549.1.1.1");
const EC: Oid = Oid::new_unwrap("1.2.840.10045.2.1");
const ED25519: Oid = Oid::new_unwrap("1.3.101.112");
const NULL: &[u8] = &[5, 0];
const VERSION_0: &[u8] = &[2, 1, 0];
const PASSPHRASE_ROUNDS: u32 = 2048;

/// The size, the curve, and the one way that `ring` signs on it.
const CURVES: [(usize, Oid, &scheme::EcdsaSigningAlgorithm); 2] = [
    (256, Oid::new_unwrap("1.2.840.10045.3.1.7"), &scheme::ECDSA_P256_SHA256_ASN1_SIGNING),
    (384, Oid::new_unwrap("1.3.132.0.34"), &scheme::ECDSA_P384_SHA384_ASN1_SIGNING),
];

/// Each signature algorithm, with the kind of key and the digest that it stands for.
const SIGNATURES: [(Oid, &str, &str); 6] = [
    (Oid::new_unwrap("1.2.840.113549.1.1.11"), "rsa", "sha256"),
    (Oid::new_unwrap("1.2.840.113549.1.1.12"), "rsa", "sha384"),
    (Oid::new_unwrap("1.2.840.113549.1.1.13"), "rsa", "sha512"),
    (Oid::new_unwrap("1.2.840.10045.4.3.2"), "ec", "sha256"),
    (Oid::new_unwrap("1.2.840.10045.4.3.3"), "ec", "sha384"),
    (ED25519, "ed25519", ""),
];

/// Returns the digest of a signature algorithm. It is empty for an algorithm with no digest, and
/// `None` for one that salar lacks.
pub fn digest_of(algorithm: Oid) -> Option<&'static str> {
    SIGNATURES.iter().find(|it| it.0 == algorithm).map(|it| it.2)
}

/// Tells whether `signature` is the key's signature of `message`.
pub fn verifies(key: &PublicKey, algorithm: Oid, message: &[u8], signature: &[u8]) -> bool {
    let ways: &[&dyn VerificationAlgorithm] = match SIGNATURES.iter().find(|it| it.0 == algorithm) {
        Some((_, "rsa", "sha256")) => &[&scheme::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY],
        Some((_, "rsa", "sha384")) => &[&scheme::RSA_PKCS1_2048_8192_SHA384],
        Some((_, "rsa", _)) => &[&scheme::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY],
        Some((_, "ec", "sha256")) => {
            &[&scheme::ECDSA_P256_SHA256_ASN1, &scheme::ECDSA_P384_SHA256_ASN1]
        }
        Some((_, "ec", _)) => &[&scheme::ECDSA_P384_SHA384_ASN1, &scheme::ECDSA_P256_SHA384_ASN1],
        Some(_) => &[&scheme::ED25519],
        None => &[],
    };
    let key = key.subject_public_key.raw_bytes();
    ways.iter()
        .any(|way| scheme::UnparsedPublicKey::new(*way, key).verify(message, signature).is_ok())
}

/// A `PrivateKey` is a key in PKCS #8, with its public key.
pub struct PrivateKey {
    pkcs8: Vec<u8>,
    pub public: PublicKey,
    pub algo: &'static str,
    pub size: Option<usize>,
}

/// `Unusable` says why a private key could not be read.
pub enum Unusable {
    NotAKey,
    /// The key is encrypted, and the passphrase is missing or wrong.
    Locked,
    /// A real key, which must never be taken for rubbish and replaced.
    Unsupported,
}

impl From<Unusable> for Error {
    fn from(why: Unusable) -> Self {
        match why {
            Unusable::NotAKey => error!("this is not a private key in PEM or DER"),
            Unusable::Locked => error!("the private key's passphrase is missing or wrong"),
            Unusable::Unsupported => {
                error!("salar lacks this private key's algorithm or encryption")
                    .hint("it reads RSA, P-256, P-384 and Ed25519, plain or in PKCS #8 with AES")
            }
        }
    }
}

fn algorithm(oid: Oid, parameters: &[u8]) -> Result<Vec<u8>> {
    wrap(Tag::Sequence, &[&der(&oid)?, parameters])
}

fn pkcs8_of(algorithm: &[u8], key: &[u8]) -> Result<Vec<u8>> {
    wrap(Tag::Sequence, &[VERSION_0, algorithm, &wrap(Tag::OctetString, &[key])?])
}

/// Returns the size that a new key gets.
pub fn usual_size(algo: &str, size: Option<usize>) -> Result<Option<usize>> {
    match (algo, size) {
        ("rsa", None | Some(2048..=8192)) => Ok(size.or(Some(2048))),
        ("ec", None | Some(256 | 384)) => Ok(size.or(Some(256))),
        ("ed25519", None) => Ok(None),
        _ => Err(error!("salar has no such `algo` and `keysize`")
            .hint("it has `rsa` of 2048 to 8192 bits, `ec` of 256 or 384, and `ed25519`")),
    }
}

impl PrivateKey {
    pub fn generate(algo: &str, size: Option<usize>) -> Result<Self> {
        let pkcs8 = match (algo, usual_size(algo, size)?) {
            ("rsa", Some(bits)) => {
                let key = rsa::PrivateKey::new(&mut getrandom::SysRng, bits).map_err(unfit)?;
                key.to_pkcs8_der().map_err(unfit)?.as_bytes().into()
            }
            (_, Some(bits)) => {
                let curve = CURVES[usize::from(bits == 384)].2;
                EcdsaKeyPair::generate_pkcs8(curve, &SystemRandom::new())
                    .map_err(unfit)?
                    .as_ref()
                    .into()
            }
            // `ring` would write the second version of PKCS #8, which OpenSSL 3.0 cannot read.
            _ => pkcs8_of(
                &algorithm(ED25519, &[])?,
                &wrap(Tag::OctetString, &[&chance::entropy(32)?])?,
            )?,
        };
        Self::from_pkcs8(pkcs8).ok_or_else(|| error!("the new key cannot be read back"))
    }

    fn from_pkcs8(pkcs8: Vec<u8>) -> Option<Self> {
        let info = PrivateKeyInfoRef::from_der(&pkcs8).ok()?;
        let (algo, size, point): (_, _, Vec<u8>) = match info.algorithm.oid {
            RSA => {
                let numbers = Vec::<AnyRef>::from_der(info.private_key.as_bytes()).ok()?;
                let [_, modulus, exponent, _, _, _, _, _, _, ..] = numbers[..] else { return None };
                let zeros = modulus.value().first()?.leading_zeros() as usize;
                let public =
                    wrap(Tag::Sequence, &[&der(&modulus).ok()?, &der(&exponent).ok()?]).ok()?;
                ("rsa", Some(modulus.value().len() * 8 - zeros), public)
            }
            EC => CURVES.iter().find_map(|(size, _, curve)| {
                let pair = EcdsaKeyPair::from_pkcs8(curve, &pkcs8, &SystemRandom::new()).ok()?;
                Some(("ec", Some(*size), pair.public_key().as_ref().into()))
            })?,
            _ => (
                "ed25519",
                None,
                Ed25519KeyPair::from_pkcs8_maybe_unchecked(&pkcs8)
                    .ok()?
                    .public_key()
                    .as_ref()
                    .into(),
            ),
        };
        let bits = wrap(Tag::BitString, &[&[0], &point]).ok()?;
        let public =
            PublicKey::from_der(&wrap(Tag::Sequence, &[&der(&info.algorithm).ok()?, &bits]).ok()?)
                .ok()?;
        Some(Self { pkcs8, public, algo, size })
    }

    /// Reads a private key, and also tells whether it was encrypted.
    pub fn read(bytes: &[u8], passphrase: Option<&str>) -> Result<(Self, bool), Unusable> {
        let block = blocks(bytes, "PRIVATE KEY").into_iter().next().unwrap_or_default();
        if let Ok(encrypted) = EncryptedPrivateKeyInfoRef::from_der(&block) {
            return match encrypted.decrypt(passphrase.ok_or(Unusable::Locked)?) {
                Ok(plain) => Ok((
                    Self::from_pkcs8(plain.as_bytes().into()).ok_or(Unusable::Unsupported)?,
                    true,
                )),
                Err(pkcs8::Error::EncryptedPrivateKey(
                    pkcs5::Error::UnsupportedAlgorithm { .. } | pkcs5::Error::NoPbes1CryptSupport,
                )) => Err(Unusable::Unsupported),
                Err(_) => Err(Unusable::Locked),
            };
        }
        // The older forms are what PKCS #8 wraps.
        let curves = CURVES.iter().map(|(_, curve, _)| algorithm(EC, &der(curve)?));
        let wrapped =
            curves.chain([algorithm(RSA, NULL)]).filter_map(|it| pkcs8_of(&it.ok()?, &block).ok());
        let key = [block.clone()].into_iter().chain(wrapped).find_map(Self::from_pkcs8);
        let is_key = Encoding::of(bytes) != Encoding::Der && !block.is_empty()
            || String::from_utf8_lossy(bytes).contains("Proc-Type:")
            || Vec::<AnyRef>::from_der(bytes).is_ok();
        key.map(|key| (key, false)).ok_or(if is_key {
            Unusable::Unsupported
        } else {
            Unusable::NotAKey
        })
    }

    pub fn write(&self, encoding: Encoding, passphrase: Option<&str>) -> Result<Vec<u8>> {
        let Some(passphrase) = passphrase else {
            return Ok(encoding.write("PRIVATE KEY", &self.pkcs8));
        };
        let (salt, start) = (chance::entropy(16)?, chance::entropy(16)?);
        let start = start.as_slice().try_into().map_err(unfit)?;
        let how = pkcs5::pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(
            PASSPHRASE_ROUNDS,
            &salt,
            start,
        );
        let info = PrivateKeyInfoRef::from_der(&self.pkcs8).map_err(unfit)?;
        let encrypted = info.encrypt_with_params(how.map_err(unfit)?, passphrase).map_err(unfit)?;
        Ok(encoding.write("ENCRYPTED PRIVATE KEY", encrypted.as_bytes()))
    }

    /// Returns how this key signs with a digest, in DER.
    pub fn signature_algorithm(&self, digest: &str) -> Result<Vec<u8>> {
        if let ("ec", Some(size)) = (self.algo, self.size)
            && digest != format!("sha{size}")
        {
            bail!("to sign with an `ec` key of {size} bits, salar needs `digest: sha{size}`");
        }
        match SIGNATURES.iter().find(|it| it.1 == self.algo && [digest, ""].contains(&it.2)) {
            Some((oid, ..)) => algorithm(*oid, if self.algo == "rsa" { NULL } else { &[] }),
            None => bail!("`digest` is `sha256`, `sha384` or `sha512`"),
        }
    }

    pub fn sign(&self, digest: &str, message: &[u8]) -> Result<Vec<u8>> {
        let (rsa, random) =
            (|| rsa::PrivateKey::from_pkcs8_der(&self.pkcs8).map_err(unfit), SystemRandom::new());
        match (self.algo, digest) {
            ("rsa", "sha256") => rsa()?.pkcs1v15_sign::<Sha256>(message).map_err(unfit),
            ("rsa", "sha384") => rsa()?.pkcs1v15_sign::<Sha384>(message).map_err(unfit),
            ("rsa", _) => rsa()?.pkcs1v15_sign::<Sha512>(message).map_err(unfit),
            ("ec", _) => {
                let curve = CURVES[usize::from(self.size == Some(384))].2;
                let pair = EcdsaKeyPair::from_pkcs8(curve, &self.pkcs8, &random).map_err(unfit)?;
                Ok(pair.sign(&random, message).map_err(unfit)?.as_ref().into())
            }
            _ => Ok(Ed25519KeyPair::from_pkcs8_maybe_unchecked(&self.pkcs8)
                .map_err(unfit)?
                .sign(message)
                .as_ref()
                .into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_of_another_kind_is_a_key_with_any_line_ends() {
        let pem = b"-----BEGIN PRIVATE KEY-----\r\nMAMCAQA=\r\n-----END PRIVATE KEY-----\r\n";
        assert!(matches!(PrivateKey::read(pem, None), Err(Unusable::Unsupported)));
    }
}
