//! Listens, reads each request whole, and hands it to the router.

use std::convert::Infallible;
use std::net::{IpAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use salar_data::{Context, Result, error, limits};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use crate::message::{ApiError, Request, Response};
use crate::{Api, routes};
use axum::Router;
use salar_config::Listener;
use salar_fleet::daemon::Service;
use salar_fleet::note;

/// The most connections that are served at once.
const CONNECTIONS: usize = 1000;
/// How long a client may take over the handshake, the head or the body of a request.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);

/// The service that accepts the API's connections. Its clones share one port.
#[derive(Clone)]
pub(crate) struct Server {
    api: Arc<Api>,
    router: Router,
    listener: Arc<TcpListener>,
    tls: Option<TlsAcceptor>,
}

fn acceptor(settings: &Listener) -> Result<TlsAcceptor> {
    let needed = || {
        error!("`ssl_crt` and `ssl_key` are needed")
            .hint("or set `disable_ssl: True`, behind a proxy that has TLS")
    };
    let (certificate, key) =
        settings.ssl_crt.clone().zip(settings.ssl_key.clone()).ok_or_else(needed)?;
    let mut chain = Vec::new();
    for file in [certificate].into_iter().chain(settings.ssl_chain.clone()) {
        let all =
            CertificateDer::pem_file_iter(&file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        chain.extend(all.context(|| format!("cannot read {file}"))?);
    }
    let key = PrivateKeyDer::from_pem_file(&key)
        .map_err(|_| error!("{key} is missing, or holds no private key in PEM"))?;
    let provider = salar_net::crypto_provider();
    let builder = rustls::ServerConfig::builder_with_provider(provider);
    let config = builder
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
    Ok(Arc::new(config.context(|| "the certificate cannot be used")?).into())
}

impl Service for Server {
    fn name(&self) -> &'static str {
        "api"
    }

    fn run(&mut self) -> Result<()> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder
            .enable_all()
            .max_blocking_threads(CONNECTIONS)
            .thread_stack_size(limits::STACK)
            .build();
        runtime
            .and_then(|runtime| runtime.block_on(Arc::new(self.clone()).accept()))
            .context(|| "the API failed")
    }
}

impl Server {
    /// Reads the certificate and binds the port.
    pub(crate) fn bind(api: Arc<Api>) -> Result<Self> {
        let Listener { host, port, disable_ssl, .. } = &api.settings;
        let tls = if *disable_ssl { None } else { Some(acceptor(&api.settings)?) };
        let listener = TcpListener::bind((host.as_str(), *port))
            .and_then(|listener| listener.set_nonblocking(true).map(|()| listener))
            .context(|| format!("cannot listen on {host}:{port}"))?;
        Ok(Self { router: routes::router(api.clone()), api, listener: Arc::new(listener), tls })
    }

    async fn accept(self: Arc<Self>) -> std::io::Result<()> {
        let listener = tokio::net::TcpListener::from_std(self.listener.try_clone()?)?;
        let places = Arc::new(Semaphore::new(CONNECTIONS));
        loop {
            let place = places.clone().acquire_owned().await;
            let (stream, peer) = match listener.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    note!(Warn, "the API cannot accept a connection", cause = error);
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let server = self.clone();
            tokio::spawn(async move {
                let _place = place;
                // Without it, replies are only a little later.
                let _ = stream.set_nodelay(true);
                match &server.tls {
                    None => server.serve_client(stream, peer.ip()).await,
                    Some(tls) => match timeout(CLIENT_TIMEOUT, tls.accept(stream)).await {
                        Ok(Ok(stream)) => server.serve_client(stream, peer.ip()).await,
                        _ => note!(Debug, "a TLS handshake failed", peer = peer),
                    },
                }
            });
        }
    }

    async fn serve_client(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
        peer: IpAddr,
    ) {
        let service =
            service_fn(
                |request| async move { Ok::<_, Infallible>(self.respond(request, peer).await) },
            );
        let mut builder = http1::Builder::new();
        builder
            .timer(TokioTimer::new())
            .header_read_timeout(CLIENT_TIMEOUT)
            .title_case_headers(true);
        if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await {
            note!(Debug, "an API connection ended", peer = peer, cause = error);
        }
    }

    async fn respond(&self, request: hyper::Request<Incoming>, peer: IpAddr) -> Response {
        let largest = self.api.settings.max_request_body_size;
        let (head, body) = request.into_parts();
        let body = match timeout(CLIENT_TIMEOUT, Limited::new(body, largest).collect()).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(cause)) if cause.is::<http_body_util::LengthLimitError>() => {
                return ApiError::new(413, format!("A body may have at most {largest} bytes"))
                    .into();
            }
            _ => return ApiError::new(408, "The body did not arrive").into(),
        };
        let request = Request { head, segments: Vec::new(), body, peer };
        routes::answer(&self.api, self.router.clone(), request).await
    }
}
