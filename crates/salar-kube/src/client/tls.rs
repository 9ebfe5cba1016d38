//! The servers that a connection trusts, and the certificate that it shows.

use salar_data::{Result, error};
use salar_host::Host;
use salar_net::{ClientCertificate, Tls, Trust, Url, certificates_in, private_key_in};

use crate::connection::{Connection, Identity};

/// Makes the TLS settings for the API server at `url`.
pub fn settings(
    host: &Host,
    connection: &Connection,
    url: &Url,
    identity: Option<&Identity>,
) -> Result<Tls> {
    let trust = match &connection.authority {
        _ if connection.insecure => Trust::Anyone,
        Some(pem) => Trust::Certificates(
            certificates_in(pem)
                .ok_or_else(|| error!("the certificate authority holds no certificate in PEM"))?,
        ),
        None => Trust::system(host)?,
    };
    let certificate = identity.map(client_certificate).transpose()?;
    Tls::new(connection.server_name.as_deref().unwrap_or(url.host()), trust, certificate)
}

fn client_certificate(identity: &Identity) -> Result<ClientCertificate> {
    let key = private_key_in(&identity.key)
        .ok_or_else(|| error!("the client key is not an unencrypted key in PEM"))?;
    let chain = certificates_in(&identity.certificate)
        .ok_or_else(|| error!("the client certificate holds no certificate in PEM"))?;
    ClientCertificate::new(chain, key)
}
