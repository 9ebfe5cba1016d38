//! Listens, reads each request whole, and gives it a thread that may block.

use std::convert::Infallible;
use std::net::{IpAddr, TcpListener};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context as Task, Poll};
use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hyper::body::{Bytes, Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use salar_data::{Context, Map, Result, error, limits};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::Api;
use super::message::{Fault, Request, Response};
use crate::fields::Fields;
use crate::note::note;

const CONNECTIONS: usize = 1000;
/// How long a client may take over the handshake, the head or the body of a request.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) enum Body {
    Whole(Option<Bytes>),
    Stream(mpsc::Receiver<String>),
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        self: Pin<&mut Self>,
        task: &mut Task,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let next = match self.get_mut() {
            Self::Whole(bytes) => Poll::Ready(bytes.take()),
            Self::Stream(pieces) => pieces.poll_recv(task).map(|piece| piece.map(Bytes::from)),
        };
        next.map(|bytes| bytes.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Self::Stream(_) => SizeHint::new(),
        }
    }
}

pub(super) struct Server {
    api: Arc<Api>,
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    largest_body: usize,
}

fn acceptor(settings: &Map) -> Result<TlsAcceptor> {
    let needed = || {
        error!("`ssl_crt` and `ssl_key` are needed")
            .hint("or set `disable_ssl: True`, behind a proxy that has TLS")
    };
    let (certificate, key) =
        settings.text("ssl_crt").zip(settings.text("ssl_key")).ok_or_else(needed)?;
    let mut chain = Vec::new();
    for file in [certificate].into_iter().chain(settings.text("ssl_chain")) {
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

impl Server {
    pub(super) fn bind(api: Arc<Api>) -> Result<Self> {
        let settings = &api.settings;
        let (host, port): (_, u16) =
            (settings.text_or("host", "0.0.0.0")?, settings.field("port")?);
        let tls =
            (!settings.field_or("disable_ssl", false)?).then(|| acceptor(settings)).transpose()?;
        let listener = TcpListener::bind((host.as_str(), port))
            .and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
        let listener = listener.context(|| format!("cannot listen on {host}:{port}"))?;
        Ok(Self {
            largest_body: settings.field_or("max_request_body_size", 1 << 20)?,
            api,
            listener,
            tls,
        })
    }

    pub(super) fn run(self) -> Result<()> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder
            .enable_all()
            .max_blocking_threads(CONNECTIONS)
            .thread_stack_size(limits::STACK)
            .build();
        runtime
            .and_then(|runtime| runtime.block_on(Arc::new(self).accept()))
            .context(|| "the API failed")
    }

    async fn accept(self: Arc<Self>) -> std::io::Result<()> {
        let (listener, places) = (
            tokio::net::TcpListener::from_std(self.listener.try_clone()?)?,
            Arc::new(Semaphore::new(CONNECTIONS)),
        );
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
                    None => server.converse(stream, peer.ip()).await,
                    Some(tls) => match timeout(PATIENCE, tls.accept(stream)).await {
                        Ok(Ok(stream)) => server.converse(stream, peer.ip()).await,
                        _ => note!(Debug, "a TLS handshake failed", peer = peer),
                    },
                }
            });
        }
    }

    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin + 'static, peer: IpAddr) {
        let service =
            service_fn(
                |request| async move { Ok::<_, Infallible>(self.respond(request, peer).await) },
            );
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE).title_case_headers(true);
        if let Err(error) = builder.serve_connection(TokioIo::new(stream), service).await {
            note!(Debug, "an API connection ended", peer = peer, cause = error);
        }
    }

    async fn respond(&self, request: hyper::Request<Incoming>, peer: IpAddr) -> Response {
        let (head, body) = request.into_parts();
        let body = match timeout(PATIENCE, Limited::new(body, self.largest_body).collect()).await {
            Ok(Ok(body)) => body.to_bytes(),
            Ok(Err(cause)) if cause.is::<http_body_util::LengthLimitError>() => {
                return Fault::new(
                    413,
                    format!("A body may have at most {} bytes", self.largest_body),
                )
                .into();
            }
            _ => return Fault::new(408, "The body did not arrive").into(),
        };
        let api = self.api.clone();
        let answered =
            tokio::task::spawn_blocking(move || api.answer(&Request { head, body, peer })).await;
        answered.unwrap_or_else(|_| Fault::new(500, "salar has a fault").into())
    }
}
