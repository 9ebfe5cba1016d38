//! Whom a connection trusts, and the certificate that it shows.

use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use salar_data::{Context, Result, bail, error};
use salar_host::{Host, Proxy, Tls, Trust, Url};

use crate::connection::{Connection, Identity};

pub fn to_server(
    host: &Host,
    connection: &Connection,
    url: &Url,
    identity: Option<&Identity>,
) -> Result<Tls> {
    let trust = match &connection.authority {
        _ if connection.insecure => Trust::Anyone,
        Some(pem) => Trust::Certificates(certificates(pem, "certificate authority")?),
        None => host.system_trust()?,
    };
    let builder = trust.client()?;
    let config = match identity {
        Some(Identity { certificate, key }) => {
            let key = PrivateKeyDer::from_pem_slice(key)
                .map_err(|_| error!("the client key is not an unencrypted key in PEM"))?;
            let keys = builder.crypto_provider().key_provider;
            let key = keys.load_private_key(key).context(|| "the client key")?;
            // Not checked against each other: rustls cannot parse the version 1 certificates that a cluster accepts.
            let both = CertifiedKey::new(certificates(certificate, "client certificate")?, key);
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(both)))
        }
        None => builder.with_no_client_auth(),
    };
    Tls::new(config, connection.server_name.as_deref().unwrap_or(url.host()))
}

/// A proxy's certificate is checked against the machine's authorities, and not the cluster's.
pub fn to_proxy(host: &Host, proxy: &Proxy) -> Result<Tls> {
    Tls::new(host.system_trust()?.client()?.with_no_client_auth(), proxy.host())
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
    if found.is_empty() {
        bail!("the {what} holds no certificate in PEM");
    }
    Ok(found)
}
