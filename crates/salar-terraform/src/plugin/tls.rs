//! Mutual TLS. Each side makes a certificate for one run, and accepts only the other's.

use std::sync::Arc;

use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, ServerConfig,
    SignatureScheme,
};
use salar_data::{Context, Result};
use tokio_rustls::TlsAcceptor;

/// The plugin's certificate for one run, and the acceptor that presents it.
pub struct Identity {
    pub own: CertificateDer<'static>,
    pub acceptor: TlsAcceptor,
}

impl Identity {
    /// Makes a certificate, and an acceptor that admits only `client`, which is a certificate in
    /// PEM.
    pub fn new(client: &str) -> Result<Self> {
        let certificate =
            CertificateDer::from_pem_slice(client.as_bytes()).context(|| "PLUGIN_CLIENT_CERT")?;
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()])
            .context(|| "cannot make a certificate")?;
        let own = made.cert.der().clone();
        let key = made.signing_key.serialize_der();
        let provider = salar_net::crypto_provider();
        let pin = Pin { certificate, algorithms: provider.signature_verification_algorithms };
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&[&rustls::version::TLS13])
            .and_then(|builder| {
                let builder = builder.with_client_cert_verifier(Arc::new(pin));
                builder.with_single_cert(vec![own.clone()], PrivatePkcs8KeyDer::from(key).into())
            })
            .context(|| "cannot set TLS up")?;
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Self { own, acceptor: Arc::new(config).into() })
    }
}

/// A verifier that accepts exactly one client certificate.
#[derive(Debug)]
struct Pin {
    certificate: CertificateDer<'static>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ClientCertVerifier for Pin {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        let is_known = *presented == self.certificate;
        is_known.then(ClientCertVerified::assertion).ok_or(CertificateError::UnknownIssuer.into())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(Error::General("only TLS 1.3 is offered".into()))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
