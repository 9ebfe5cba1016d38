//! The check of a server's certificate.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, ServerName,
    SignatureVerificationAlgorithm, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::Trust;
use super::certificate::Restated;

/// The verifier that applies a [`Trust`].
#[derive(Debug)]
pub struct Verifier {
    trust: Trust,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(trust: Trust, algorithms: WebPkiSupportedAlgorithms) -> Self {
        Self { trust, algorithms }
    }

    fn verify_chain(
        &self,
        trusted: &[CertificateDer],
        server: &CertificateDer,
        restated: Option<&Restated>,
        intermediates: &[CertificateDer],
        now: UnixTime,
    ) -> Result<(), Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let over_original = |algorithm| OverOriginal {
            algorithm,
            bodies: restated.map(|restated| (&restated.body[..], &restated.signed[..])),
        };
        let algorithms: Vec<_> = self.algorithms.all.iter().copied().map(over_original).collect();
        let algorithms: Vec<_> =
            algorithms.iter().map(|it| it as &dyn SignatureVerificationAlgorithm).collect();
        let server = ParsedCertificate::try_from(server)?;
        verify_server_cert_signed_by_trust_anchor(&server, &roots, intermediates, now, &algorithms)
            .map_err(readable)
    }
}

/// Shortens the error for an unknown algorithm, in which rustls lists the bytes of all that it knows.
fn readable(error: Error) -> Error {
    match error {
        Error::InvalidCertificate(
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => Error::General(
            "its certificate is signed with an algorithm that salar does not accept, such as SHA-1"
                .into(),
        ),
        error => error,
    }
}

/// Returns the restated certificate, or the presented one if it cannot be restated.
fn for_webpki<'a>(presented: &CertificateDer<'a>) -> CertificateDer<'a> {
    Restated::new(presented).map_or_else(|_| presented.clone(), |restated| restated.der)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let trusted = match &self.trust {
            Trust::Certificates(trusted) => trusted,
            Trust::Pinned { certificate, file } if certificate != presented => {
                return Err(Error::General(format!("its certificate is not the one in {file}")));
            }
            Trust::Anyone | Trust::Pinned { .. } => return Ok(ServerCertVerified::assertion()),
        };
        let restated = Restated::new(presented).ok();
        let server = restated.as_ref().map_or(presented, |restated| &restated.der);
        match &restated {
            Some(Restated { validity, .. }) if trusted.contains(presented) => {
                if now.as_secs() < *validity.start() {
                    return Err(CertificateError::NotValidYet.into());
                }
                if now.as_secs() > *validity.end() {
                    return Err(CertificateError::Expired.into());
                }
            }
            _ => self.verify_chain(trusted, server, restated.as_ref(), intermediates, now)?,
        }
        verify_server_name(&ParsedCertificate::try_from(server)?, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if matches!(self.trust, Trust::Anyone) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, &for_webpki(presented), signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if matches!(self.trust, Trust::Anyone) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, &for_webpki(presented), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// An algorithm that checks the signature of a restated certificate over what its issuer signed.
#[derive(Debug)]
struct OverOriginal<'a> {
    algorithm: &'static dyn SignatureVerificationAlgorithm,
    /// The restated body, and the original one.
    bodies: Option<(&'a [u8], &'a [u8])>,
}

impl SignatureVerificationAlgorithm for OverOriginal<'_> {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let message = match self.bodies {
            Some((restated, original)) if restated == message => original,
            _ => message,
        };
        self.algorithm.verify_signature(key, message, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.algorithm.signature_alg_id()
    }
}
