//! TLS for every client and server in salar.

mod algorithms;
mod certificate;
mod verifier;

use std::path::Path;
use std::sync::Arc;

use rustls::client::WantsClientCert;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, ConfigBuilder};
use salar_data::{Context, Result, error};

use crate::Host;

/// The cryptography of every TLS client and server in salar.
#[allow(deprecated, reason = "the provider that replaces ring has a far heavier build")]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    let mut provider = rustls::crypto::ring::default_provider();
    provider.signature_verification_algorithms =
        algorithms::extended(provider.signature_verification_algorithms);
    Arc::new(provider)
}

/// The servers that a TLS client accepts.
pub enum Trust {
    /// Every server is accepted.
    Anyone,
    /// A server's certificate must be one of these or lead to one, be current, and have the server's name.
    Certificates(Vec<CertificateDer<'static>>),
}

impl Trust {
    /// Starts the configuration of a client. The caller adds its own certificate, or none.
    pub fn client(self) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>> {
        let provider = crypto_provider();
        let verifier = verifier::Verifier::new(self, provider.signature_verification_algorithms);
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .context(|| "cannot set TLS up")?;
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)))
    }
}

impl Host {
    /// The machine's authorities. They are read each time, because an earlier state may have installed one.
    pub fn system_trust(&self) -> Result<Trust> {
        let [file, folder] = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| self.env(name));
        let found = if file.is_some() || folder.is_some() {
            let folders = folder.iter().flat_map(|folders| folders.split(':'));
            let mut found = load(file.as_deref().map(Path::new), None);
            found.extend(folders.flat_map(|folder| load(None, Some(Path::new(folder)))));
            found
        } else {
            rustls_native_certs::load_native_certs().certs
        };
        if found.is_empty() {
            return Err(error!("this machine has no root certificates")
                .hint("install `ca-certificates`, or set SSL_CERT_FILE"));
        }
        Ok(Trust::Certificates(found))
    }

    /// The certificates in a PEM file, or in a folder of such files.
    pub fn trust_in(&self, path: &Path) -> Result<Trust> {
        let found = if self.is_dir(path) { load(None, Some(path)) } else { load(Some(path), None) };
        if found.is_empty() {
            return Err(error!("no certificate in PEM can be read from {}", path.display()));
        }
        Ok(Trust::Certificates(found))
    }
}

fn load(file: Option<&Path>, folder: Option<&Path>) -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_certs_from_paths(file, folder).certs
}
