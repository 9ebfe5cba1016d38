//! TLS below `ureq`, whose own cannot check another name than the address's, and panics on a bad key.

use std::fmt;
use std::io::{Read, Write};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore, SignatureScheme,
    StreamOwned,
};
use salar_data::{Context, Result, bail, error};
use salar_host::Url;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport,
    TransportAdapter,
};

use crate::connection::{Connection, Identity};

const BUFFER: usize = 64 << 10;

#[derive(Debug)]
pub struct Tls {
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
}

impl Tls {
    pub fn new(connection: &Connection, url: &Url, identity: Option<&Identity>) -> Result<Self> {
        let provider = salar_host::crypto_provider();
        let builder = ClientConfig::builder_with_provider(provider.clone());
        let builder = builder.with_safe_default_protocol_versions().context(|| "TLS")?;
        let builder = if connection.insecure || url.scheme == "http" {
            builder
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(AnyServer(provider.clone())))
        } else {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(match &connection.authority {
                Some(pem) => certificates(pem, "certificate authority")?,
                None => rustls_native_certs::load_native_certs().certs,
            });
            builder.with_root_certificates(roots)
        };
        let config = match identity {
            Some(Identity { certificate, key }) => {
                let key = PrivateKeyDer::from_pem_slice(key)
                    .map_err(|_| error!("the client key is not an unencrypted key in PEM"))?;
                let key =
                    provider.key_provider.load_private_key(key).context(|| "the client key")?;
                // Not checked against each other: rustls cannot parse the version 1 certificates that a cluster accepts.
                let both = CertifiedKey::new(certificates(certificate, "client certificate")?, key);
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(both)))
            }
            None => builder.with_no_client_auth(),
        };
        let name = connection.server_name.as_deref().unwrap_or(url.host());
        let name = name
            .to_owned()
            .try_into()
            .map_err(|_| error!("`{name}` is not a valid name for a server"))?;
        Ok(Self { config: config.into(), name })
    }
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
    if found.is_empty() {
        bail!("the {what} holds no certificate in PEM");
    }
    Ok(found)
}

impl<Plain: Transport> Connector<Plain> for Tls {
    type Out = Either<Plain, Encrypted>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        plain: Option<Plain>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let Some(plain) = plain else { return Ok(None) };
        if !details.needs_tls() {
            return Ok(Some(Either::A(plain)));
        }
        let socket = TransportAdapter::new(plain.boxed(), details.current_time.clone());
        let mut stream = StreamOwned::new(
            ClientConnection::new(self.config.clone(), self.name.clone())?,
            socket,
        );
        stream.sock.set_timeout(details.timeout);
        stream.conn.complete_io(&mut stream.sock)?;
        Ok(Some(Either::B(Encrypted { stream, buffers: LazyBuffers::new(BUFFER, BUFFER) })))
    }
}

pub struct Encrypted {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl fmt::Debug for Encrypted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Encrypted")
    }
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        let count = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(count);
        Ok(count != 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

/// For `verify_ssl: False`: the server need only hold the key of whatever certificate it shows.
#[derive(Debug)]
struct AnyServer(Arc<CryptoProvider>);

type Verdict<T = HandshakeSignatureValid> = Result<T, rustls::Error>;

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        text: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict {
        crypto::verify_tls12_signature(text, by, signed, &self.0.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        text: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict {
        crypto::verify_tls13_signature(text, by, signed, &self.0.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
