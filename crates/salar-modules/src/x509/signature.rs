//! Signing and verifying. The mathematics is that of `ring` and of the RustCrypto crates.

use p256::ecdsa::signature::hazmat::{PrehashSigner, PrehashVerifier};
use ring::signature::{self as scheme, Ed25519KeyPair, VerificationAlgorithm};
use rsa::pkcs8::DecodePrivateKey;
use rsa::sha2::{Sha256, Sha384, Sha512};
use salar_data::hash::Algorithm;
use salar_data::{Result, bail};
use x509_cert::SubjectPublicKeyInfo as PublicKey;
use x509_cert::der::asn1::{AnyRef, BitString, ObjectIdentifier as Oid};
use x509_cert::der::{Decode, Tag};
use x509_cert::spki::AlgorithmIdentifierOwned;

use super::key::{NULL, PrivateKey, algorithm, kind_of, on_curve};
use super::pem::{der, unfit, wrap};

/// A way to sign.
pub struct Scheme {
    oid: &'static str,
    algo: &'static str,
    /// It is empty if the algorithm has its own.
    digest: &'static str,
    /// OpenSSL's name.
    name: &'static str,
}

const fn way(
    oid: &'static str,
    algo: &'static str,
    digest: &'static str,
    name: &'static str,
) -> Scheme {
    Scheme { oid, algo, digest, name }
}

const SCHEMES: [Scheme; 10] = [
    way("1.2.840.113549.1.1.5", "rsa", "sha1", "sha1WithRSAEncryption"),
    way("1.2.840.113549.1.1.11", "rsa", "sha256", "sha256WithRSAEncryption"),
    way("1.2.840.113549.1.1.12", "rsa", "sha384", "sha384WithRSAEncryption"),
    way("1.2.840.113549.1.1.13", "rsa", "sha512", "sha512WithRSAEncryption"),
    way("1.2.840.10045.4.1", "ec", "sha1", "ecdsa-with-SHA1"),
    way("1.2.840.10045.4.3.2", "ec", "sha256", "ecdsa-with-SHA256"),
    way("1.2.840.10045.4.3.3", "ec", "sha384", "ecdsa-with-SHA384"),
    way("1.2.840.10045.4.3.4", "ec", "sha512", "ecdsa-with-SHA512"),
    way("1.3.101.112", "ed25519", "", "ed25519"),
    way("1.3.101.113", "ed448", "", "ed448"),
];

/// `Signed` is a certificate, a request or a revocation list, taken apart to check its signature.
#[derive(Clone)]
pub struct Signed {
    body: Vec<u8>,
    algorithm: Oid,
    signature: BitString,
}

impl Signed {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let [body, algorithm, signature] = Vec::<AnyRef>::from_der(bytes).ok()?[..] else {
            return None;
        };
        Some(Self {
            body: der(&body).ok()?,
            algorithm: algorithm.decode_as::<AlgorithmIdentifierOwned>().ok()?.oid,
            signature: signature.decode_as().ok()?,
        })
    }

    fn scheme(&self) -> Option<&'static Scheme> {
        let oid = self.algorithm.to_string();
        SCHEMES.iter().find(|it| it.oid == oid)
    }

    /// Returns the name of the signature's algorithm, or else its number.
    pub fn algorithm(&self) -> String {
        self.scheme().map_or_else(|| self.algorithm.to_string(), |it| it.name.into())
    }

    /// Tells whether a signature that is made with `digest` would be of the same kind.
    pub fn has_digest(&self, digest: &str) -> bool {
        self.scheme().is_some_and(|it| ["", digest].contains(&it.digest))
    }

    /// Tells whether this key made the signature.
    pub fn is_by(&self, key: &PublicKey) -> bool {
        let (Some(way), Some((algo, size))) = (self.scheme(), kind_of(key)) else { return false };
        let (point, signature) = (key.subject_public_key.raw_bytes(), self.signature.raw_bytes());
        let way: &dyn VerificationAlgorithm = match (algo, way.digest) {
            _ if way.algo != algo => return false,
            ("rsa", "sha1") => &scheme::RSA_PKCS1_1024_8192_SHA1_FOR_LEGACY_USE_ONLY,
            ("rsa", "sha256") => &scheme::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY,
            ("rsa", "sha384") => &scheme::RSA_PKCS1_2048_8192_SHA384,
            ("rsa", _) => &scheme::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY,
            ("ec", digest) => {
                let Ok(hash) = prehash(digest, &self.body, size) else { return false };
                return on_curve!(size, curve => curve::ecdsa::VerifyingKey::from_sec1_bytes(point)
                    .and_then(|key| key.verify_prehash(&hash, &curve::ecdsa::Signature::from_der(signature)?))
                    .is_ok());
            }
            ("ed448", _) => return verifies_ed448(point, &self.body, signature).is_some(),
            _ => &scheme::ED25519,
        };
        scheme::UnparsedPublicKey::new(way, point).verify(&self.body, signature).is_ok()
    }
}

fn verifies_ed448(point: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
    let key = ed448_goldilocks::VerifyingKey::from_bytes(point.try_into().ok()?).ok()?;
    key.verify_raw(&signature.try_into().ok()?, message).ok()
}

/// Returns a message's digest. ECDSA reads it as a number, so a short one gets leading zeros.
fn prehash(digest: &str, message: &[u8], size: Option<usize>) -> Result<Vec<u8>> {
    let hash = Algorithm::parse(digest)?.digest(message);
    Ok([vec![0; (size.unwrap_or(0) / 8).saturating_sub(hash.len())], hash].concat())
}

impl PrivateKey {
    /// Returns how this key signs with a digest, in DER.
    pub fn signature_algorithm(&self, digest: &str) -> Result<Vec<u8>> {
        let fits = |it: &&Scheme| it.algo == self.algo && [digest, ""].contains(&it.digest);
        match SCHEMES.iter().filter(|it| it.digest != "sha1").find(fits) {
            Some(it) => algorithm(
                Oid::new(it.oid).map_err(unfit)?,
                if self.algo == "rsa" { NULL } else { &[] },
            ),
            None => bail!("`digest` is `sha256`, `sha384` or `sha512`"),
        }
    }

    /// Signs the body of a certificate, a request or a revocation list, and returns the whole in DER.
    pub fn seal(&self, digest: &str, body: &[u8]) -> Result<Vec<u8>> {
        let algorithm = self.signature_algorithm(digest)?;
        let signature = wrap(Tag::BitString, &[&[0], &self.sign(digest, body)?])?;
        wrap(Tag::Sequence, &[body, &algorithm, &signature])
    }

    fn sign(&self, digest: &str, message: &[u8]) -> Result<Vec<u8>> {
        let rsa = || rsa::PrivateKey::from_pkcs8_der(&self.pkcs8).map_err(unfit);
        match (self.algo, digest) {
            ("rsa", "sha256") => rsa()?.pkcs1v15_sign::<Sha256>(message).map_err(unfit),
            ("rsa", "sha384") => rsa()?.pkcs1v15_sign::<Sha384>(message).map_err(unfit),
            ("rsa", _) => rsa()?.pkcs1v15_sign::<Sha512>(message).map_err(unfit),
            ("ec", _) => {
                let hash = prehash(digest, message, self.size)?;
                on_curve!(self.size, curve => {
                    let key = curve::ecdsa::SigningKey::from_slice(&self.scalar).map_err(unfit)?;
                    let signature: curve::ecdsa::Signature = key.sign_prehash(&hash).map_err(unfit)?;
                    Ok(signature.to_der().as_bytes().into())
                })
            }
            ("ed448", _) => {
                let key =
                    ed448_goldilocks::SigningKey::try_from(&self.scalar[..]).map_err(unfit)?;
                Ok(key.sign_raw(message).to_bytes().into())
            }
            _ => {
                let pair = Ed25519KeyPair::from_seed_unchecked(&self.scalar).map_err(unfit)?;
                Ok(pair.sign(message).as_ref().into())
            }
        }
    }
}
