//! A client certificate, and a server certificate that is pinned or else signed by a known root.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use salar_data::{Result, error};
use salar_host::Host;

use super::remotes::Remote;

pub fn configure(host: &Host, remote: &Remote) -> Result<ClientConfig> {
    let builder = match remote.server_certificate(host) {
        Some(path) => {
            let provider = salar_host::crypto_provider();
            let algorithms = provider.signature_verification_algorithms;
            let certificate = read(host, &path, "certificate")?;
            let pin = Pin { certificate, file: path.display().to_string(), algorithms };
            let builder = ClientConfig::builder_with_provider(provider)
                .with_safe_default_protocol_versions()
                .map_err(|cause| error!("{cause}"))?;
            builder.dangerous().with_custom_certificate_verifier(Arc::new(pin))
        }
        None => host.system_trust()?.client()?,
    };
    let Some((certificate, key)) = remote.identity(host) else {
        return Ok(builder.with_no_client_auth());
    };
    let chain = vec![read(host, &certificate, "certificate")?];
    builder
        .with_client_auth_cert(chain, read::<PrivateKeyDer>(host, &key, "unencrypted key")?)
        .map_err(|cause| error!("cannot use {} with its key: {cause}", certificate.display()))
}

fn read<T: PemObject>(host: &Host, path: &Path, what: &str) -> Result<T> {
    T::from_pem_reader(host.open(path)?).map_err(|_| error!("{} holds no {what}", path.display()))
}

/// A server's own certificate is self-signed, and need not name the address that we use.
#[derive(Debug)]
struct Pin {
    certificate: CertificateDer<'static>,
    file: String,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if *presented == self.certificate {
            return Ok(ServerCertVerified::assertion());
        }
        Err(Error::General(format!("its certificate is not the one in {}", self.file)))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
