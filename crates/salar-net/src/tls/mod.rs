//! TLS for every client and server in salar.

mod algorithms;
mod certificate;
mod verifier;

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, ClientConnection, InconsistentKeys};
use salar_data::{Context, ErrorKind, Result, bail, error};
use salar_host::Host;

/// Returns the cryptography of every TLS client and server in salar.
#[allow(deprecated, reason = "the provider that replaces ring has a far heavier build")]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    let mut provider = rustls::crypto::ring::default_provider();
    provider.signature_verification_algorithms =
        algorithms::extended(provider.signature_verification_algorithms);
    Arc::new(provider)
}

/// Returns the certificates in a PEM text, or `None` if it has none.
pub fn certificates_in(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
    if found.is_empty() { None } else { Some(found) }
}

/// Returns the first unencrypted private key in a PEM text.
pub fn private_key_in(pem: &[u8]) -> Option<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(pem).ok()
}

/// The rule by which a TLS client accepts a server.
#[derive(Debug)]
pub enum Trust {
    /// Every server is accepted.
    Anyone,
    /// A server's certificate must be one of these or lead to one, be current, and have the server's name.
    Certificates(Vec<CertificateDer<'static>>),
    /// A server must have exactly this certificate, which was read from `file`. Its names and its
    /// dates do not matter.
    Pinned { certificate: CertificateDer<'static>, file: String },
}

impl Trust {
    /// Trusts the machine's authorities. They are read each time, because an earlier state may
    /// have installed one.
    pub fn system(host: &Host) -> Result<Self> {
        let [file, folder] = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| host.env(name));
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
                .hint("install `ca-certificates`, or set SSL_CERT_FILE")
                .with_kind(ErrorKind::Denied));
        }
        Ok(Self::Certificates(found))
    }

    /// Trusts the certificates in a PEM file, or in a folder of such files.
    pub fn from_path(host: &Host, path: &Path) -> Result<Self> {
        let found = if host.is_dir(path) { load(None, Some(path)) } else { load(Some(path), None) };
        if found.is_empty() {
            return Err(error!("no certificate in PEM can be read from {}", path.display()));
        }
        Ok(Self::Certificates(found))
    }

    /// Configures a client that accepts these servers, and that shows `certificate` if it is asked.
    pub fn client_config(self, certificate: Option<ClientCertificate>) -> Result<ClientConfig> {
        let provider = crypto_provider();
        let verifier = verifier::Verifier::new(self, provider.signature_verification_algorithms);
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .context(|| "cannot set TLS up")?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match certificate {
            Some(ClientCertificate(key)) => {
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key)))
            }
            None => builder.with_no_client_auth(),
        })
    }
}

fn load(file: Option<&Path>, folder: Option<&Path>) -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_certs_from_paths(file, folder).certs
}

/// The certificate with which a client logs in, and its private key.
pub struct ClientCertificate(CertifiedKey);

impl ClientCertificate {
    /// Pairs a chain with its key, and fails if the key is known to be another certificate's.
    /// rustls cannot tell for a version 1 certificate, which Kubernetes accepts.
    pub fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Self> {
        let key = crypto_provider().key_provider.load_private_key(key);
        let pair = CertifiedKey::new(chain, key.context(|| "the client key")?);
        if pair.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            bail!("the client key does not belong to the client certificate");
        }
        Ok(Self(pair))
    }
}

/// The TLS settings of a client for one server.
#[derive(Debug)]
pub struct Tls {
    config: Arc<ClientConfig>,
    server_name: ServerName<'static>,
}

impl Tls {
    /// Makes the settings for a server that is expected to be called `server_name`.
    pub fn new(
        server_name: &str,
        trust: Trust,
        certificate: Option<ClientCertificate>,
    ) -> Result<Self> {
        let Ok(server_name) = ServerName::try_from(server_name.to_owned()) else {
            bail!("`{server_name}` is not a valid name for a server");
        };
        Ok(Self { config: trust.client_config(certificate)?.into(), server_name })
    }

    pub(crate) fn session(&self) -> Result<ClientConnection, rustls::Error> {
        ClientConnection::new(self.config.clone(), self.server_name.clone())
    }
}
