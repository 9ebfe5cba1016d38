//! Making, reading and writing keys.

use ring::signature::{Ed25519KeyPair, KeyPair};
use rsa::pkcs8::{self, EncodePrivateKey, EncryptedPrivateKeyInfoRef, PrivateKeyInfoRef, pkcs5};
use salar_data::{Error, Result, bail, chance, error};
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::der::asn1::{AnyRef, ObjectIdentifier as Oid};
use x509_cert::der::{Decode, Tag, TagNumber};

use super::bundle::Keystore;
use super::pem::{Encoding, blocks, der, unfit, wrap};

const RSA: Oid = Oid::new_unwrap("1.2.840.113549.1.1.1");
const EC: Oid = Oid::new_unwrap("1.2.840.10045.2.1");
const ED25519: Oid = Oid::new_unwrap("1.3.101.112");
const ED448: Oid = Oid::new_unwrap("1.3.101.113");
pub const NULL: &[u8] = &[5, 0];
const VERSION_0: &[u8] = &[2, 1, 0];
const VERSION_1: &[u8] = &[2, 1, 1];
const PASSPHRASE_ROUNDS: u32 = 2048;

const CURVES: [(usize, Oid); 3] = [
    (256, Oid::new_unwrap("1.2.840.10045.3.1.7")),
    (384, Oid::new_unwrap("1.3.132.0.34")),
    (521, Oid::new_unwrap("1.3.132.0.35")),
];

/// Evaluates an expression with a name for the crate of the curve that has this size.
macro_rules! on_curve {
    ($size:expr, $curve:ident => $work:expr) => {
        match $size {
            Some(256) => {
                use p256 as $curve;
                $work
            }
            Some(384) => {
                use p384 as $curve;
                $work
            }
            _ => {
                use p521 as $curve;
                $work
            }
        }
    };
}
pub(super) use on_curve;

/// Returns the algorithm and the size of a key, if salar knows its kind.
pub fn kind_of(key: &PublicKey) -> Option<(&'static str, Option<usize>)> {
    Some(match key.algorithm.oid {
        RSA => {
            let numbers = Vec::<AnyRef>::from_der(key.subject_public_key.raw_bytes()).ok()?;
            let modulus = numbers.first()?.value();
            ("rsa", Some(modulus.len() * 8 - modulus.first()?.leading_zeros() as usize))
        }
        EC => ("ec", Some(size_of_curve(key.algorithm.parameters.as_ref()?.decode_as().ok()?)?)),
        ED25519 => ("ed25519", None),
        ED448 => ("ed448", None),
        _ => return None,
    })
}

fn size_of_curve(curve: Oid) -> Option<usize> {
    CURVES.iter().find(|it| it.1 == curve).map(|it| it.0)
}

fn point_of(size: usize, scalar: &[u8]) -> Option<Vec<u8>> {
    on_curve!(Some(size), curve => {
        let key = curve::ecdsa::SigningKey::from_slice(scalar).ok()?;
        Some(key.verifying_key().to_sec1_point(false).as_bytes().into())
    })
}

/// A `PrivateKey` is a key in PKCS #8, with its public key.
#[derive(Clone)]
pub struct PrivateKey {
    pub(super) pkcs8: Vec<u8>,
    /// The secret number. An RSA key has none.
    pub(super) scalar: Vec<u8>,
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
            Unusable::NotAKey => error!("this is not a private key in PEM, DER or PKCS #12"),
            Unusable::Locked => error!("the private key's passphrase is missing or wrong"),
            Unusable::Unsupported => error!("salar lacks this private key's algorithm or encryption")
                .hint("it reads RSA, P-256, P-384, P-521, Ed25519 and Ed448, plain or in PKCS #8 with AES"),
        }
    }
}

/// Returns an algorithm's identifier with its parameters, in DER.
pub fn algorithm(oid: Oid, parameters: &[u8]) -> Result<Vec<u8>> {
    wrap(Tag::Sequence, &[&der(&oid)?, parameters])
}

fn pkcs8_of(algorithm: &[u8], key: &[u8]) -> Result<Vec<u8>> {
    wrap(Tag::Sequence, &[VERSION_0, algorithm, &wrap(Tag::OctetString, &[key])?])
}

/// Returns the size that a new key gets.
pub fn usual_size(algo: &str, size: Option<usize>) -> Result<Option<usize>> {
    match (algo, size) {
        ("rsa", None | Some(2048..=8192)) => Ok(size.or(Some(2048))),
        ("ec", None | Some(256 | 384 | 521)) => Ok(size.or(Some(256))),
        ("ed25519" | "ed448", None) => Ok(None),
        _ => Err(error!("salar has no such `algo` and `keysize`").hint(
            "it has `rsa` of 2048 to 8192 bits, `ec` of 256, 384 or 521, `ed25519` and `ed448`",
        )),
    }
}

fn new_on_curve((size, curve): (usize, Oid)) -> Result<Vec<u8>> {
    let length = size.div_ceil(8);
    loop {
        let mut scalar = chance::entropy(length)?;
        scalar[0] >>= length * 8 - size;
        // A number beyond the curve's order is drawn again.
        let Some(point) = point_of(size, &scalar) else { continue };
        let tag = Tag::ContextSpecific { constructed: true, number: TagNumber(1) };
        let public = wrap(tag, &[&wrap(Tag::BitString, &[&[0], &point])?])?;
        let key = wrap(Tag::Sequence, &[VERSION_1, &wrap(Tag::OctetString, &[&scalar])?, &public])?;
        return pkcs8_of(&algorithm(EC, &der(&curve)?)?, &key);
    }
}

impl PrivateKey {
    pub fn generate(algo: &str, size: Option<usize>) -> Result<Self> {
        let from_seed = |oid, length| {
            pkcs8_of(&algorithm(oid, &[])?, &wrap(Tag::OctetString, &[&chance::entropy(length)?])?)
        };
        let pkcs8 = match (algo, usual_size(algo, size)?) {
            ("rsa", Some(bits)) => {
                let key = rsa::PrivateKey::new(&mut getrandom::SysRng, bits).map_err(unfit)?;
                key.to_pkcs8_der().map_err(unfit)?.as_bytes().into()
            }
            (_, Some(bits)) => new_on_curve(CURVES[CURVES.partition_point(|it| it.0 < bits)])?,
            ("ed448", _) => from_seed(ED448, 57)?,
            _ => from_seed(ED25519, 32)?,
        };
        Self::from_pkcs8(pkcs8).ok_or_else(|| error!("the new key cannot be read back"))
    }

    pub(super) fn from_pkcs8(pkcs8: Vec<u8>) -> Option<Self> {
        let info = PrivateKeyInfoRef::from_der(&pkcs8).ok()?;
        let inner = info.private_key.as_bytes();
        let parts = || Vec::<AnyRef>::from_der(inner).ok();
        let seed = || Some(AnyRef::from_der(inner).ok()?.value().to_vec());
        let (scalar, point): (Vec<u8>, Vec<u8>) = match info.algorithm.oid {
            RSA => {
                let [_, modulus, exponent, _, _, _, _, _, _, ..] = parts()?[..] else {
                    return None;
                };
                let public = wrap(Tag::Sequence, &[&der(&modulus).ok()?, &der(&exponent).ok()?]);
                (Vec::new(), public.ok()?)
            }
            EC => {
                let size = size_of_curve(info.algorithm.parameters_oid().ok()?)?;
                let scalar = parts()?.get(1)?.value();
                (scalar.into(), point_of(size, scalar)?)
            }
            ED25519 => {
                let pair = Ed25519KeyPair::from_seed_unchecked(&seed()?).ok()?;
                (seed()?, pair.public_key().as_ref().into())
            }
            ED448 => {
                let key = ed448_goldilocks::SigningKey::try_from(&seed()?[..]).ok()?;
                (seed()?, key.verifying_key().to_bytes().into())
            }
            _ => return None,
        };
        let bits = wrap(Tag::BitString, &[&[0], &point]).ok()?;
        let public = wrap(Tag::Sequence, &[&der(&info.algorithm).ok()?, &bits]).ok()?;
        let public = PublicKey::from_der(&public).ok()?;
        let (algo, size) = kind_of(&public)?;
        Some(Self { pkcs8, scalar, public, algo, size })
    }

    /// Reads the forms that are older than PKCS #8, which are what it wraps.
    fn from_bare(block: &[u8]) -> Option<Self> {
        let parts = Vec::<AnyRef>::from_der(block).ok()?;
        let how = match parts.get(2).map(|curve| <Oid>::from_der(curve.value())) {
            Some(Ok(curve)) => algorithm(EC, &der(&curve).ok()?),
            _ => algorithm(RSA, NULL),
        };
        Self::from_pkcs8(pkcs8_of(&how.ok()?, block).ok()?)
    }

    /// Reads a private key, and also tells whether it was encrypted.
    pub fn read(bytes: &[u8], passphrase: Option<&str>) -> Result<(Self, bool), Unusable> {
        if Encoding::of(bytes) == Encoding::Pkcs12 {
            let (store, is_encrypted) =
                Keystore::read(bytes, passphrase).ok_or(Unusable::Locked)?;
            return Ok((store.key.ok_or(Unusable::Unsupported)?, is_encrypted));
        }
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
        let key = Self::from_pkcs8(block.clone()).or_else(|| Self::from_bare(&block));
        let is_key = Encoding::of(bytes).is_text() && !block.is_empty()
            || String::from_utf8_lossy(bytes).contains("Proc-Type:")
            || Vec::<AnyRef>::from_der(bytes).is_ok();
        key.map(|key| (key, false)).ok_or(if is_key {
            Unusable::Unsupported
        } else {
            Unusable::NotAKey
        })
    }

    /// Encodes the key. `is_for_old_programs` chooses the older encryption of PKCS #12.
    pub fn write(
        &self,
        encoding: Encoding,
        passphrase: Option<&str>,
        is_for_old_programs: bool,
    ) -> Result<Vec<u8>> {
        let passphrase = match (encoding, passphrase) {
            (Encoding::Pkcs12, _) => {
                let store =
                    Keystore { key: Some(self.clone()), certificates: Vec::new(), name: None };
                return store.write(passphrase, is_for_old_programs);
            }
            (Encoding::Pkcs7Pem | Encoding::Pkcs7Der, _) => bail!("PKCS #7 holds no private key"),
            (_, None) => return Ok(encoding.write("PRIVATE KEY", &self.pkcs8)),
            (_, Some(passphrase)) => passphrase,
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
