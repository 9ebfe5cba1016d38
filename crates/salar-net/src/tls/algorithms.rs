//! The ECDSA signatures that ring cannot check: those on P-521, and those over SHA-512.

use std::sync::OnceLock;

use p521::ecdsa::signature::hazmat::PrehashVerifier;
use rustls::SignatureScheme;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};
use sha2::{Digest, Sha256, Sha384, Sha512};

#[derive(Debug)]
enum Curve {
    P256,
    P384,
    P521,
}

#[derive(Debug)]
enum Hash {
    Sha256,
    Sha384,
    Sha512,
}

#[derive(Debug)]
struct Ecdsa(Curve, Hash);

type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

/// TLS 1.3 uses only the first of these. In TLS 1.2 the scheme does not fix the curve.
static OVER_SHA512: Algorithms = &[
    &Ecdsa(Curve::P521, Hash::Sha512),
    &Ecdsa(Curve::P384, Hash::Sha512),
    &Ecdsa(Curve::P256, Hash::Sha512),
];
static OVER_SHORTER_HASHES: Algorithms =
    &[&Ecdsa(Curve::P521, Hash::Sha256), &Ecdsa(Curve::P521, Hash::Sha384)];

/// Adds the algorithms of this file to ring's.
pub fn extended(ring: WebPkiSupportedAlgorithms) -> WebPkiSupportedAlgorithms {
    static EXTENDED: OnceLock<WebPkiSupportedAlgorithms> = OnceLock::new();
    *EXTENDED.get_or_init(|| {
        let scheme = [(SignatureScheme::ECDSA_NISTP521_SHA512, OVER_SHA512)];
        WebPkiSupportedAlgorithms {
            all: [ring.all, OVER_SHA512, OVER_SHORTER_HASHES].concat().leak(),
            mapping: [ring.mapping, &scheme].concat().leak(),
        }
    })
}

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let digest = match self.1 {
            Hash::Sha256 => Sha256::digest(message).to_vec(),
            Hash::Sha384 => Sha384::digest(message).to_vec(),
            Hash::Sha512 => Sha512::digest(message).to_vec(),
        };
        macro_rules! verify_on {
            ($curve:ident) => {
                $curve::ecdsa::VerifyingKey::from_sec1_bytes(key).and_then(|key| {
                    key.verify_prehash(&digest, &$curve::ecdsa::Signature::from_der(signature)?)
                })
            };
        }
        let verdict = match self.0 {
            Curve::P256 => verify_on!(p256),
            Curve::P384 => verify_on!(p384),
            Curve::P521 => verify_on!(p521),
        };
        verdict.map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self.0 {
            Curve::P256 => alg_id::ECDSA_P256,
            Curve::P384 => alg_id::ECDSA_P384,
            Curve::P521 => alg_id::ECDSA_P521,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self.1 {
            Hash::Sha256 => alg_id::ECDSA_SHA256,
            Hash::Sha384 => alg_id::ECDSA_SHA384,
            Hash::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}
