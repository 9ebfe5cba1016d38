//! As much of gRPC as a plugin needs: one message in, and any number out. Each call gets a thread.

use std::sync::Arc;

use bytes::Bytes;
use h2::RecvStream;
use h2::server::SendResponse;
use http::{HeaderMap, HeaderValue, Request, Response};
use salar_data::limits;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Notify, mpsc, oneshot};

/// A byte that tells of compression, and four for the length.
const PREFIX: usize = 5;

/// A gRPC service that a plugin offers to Terraform.
pub trait Service: Send + Sync + 'static {
    /// The version of the plugin protocol.
    const VERSION: &str;
    /// What the paths of its methods start with.
    const PATH: &str;

    /// Handles one call, and returns the last message of the answer. Earlier messages go to
    /// `stream`.
    fn call(
        &self,
        method: &str,
        request: &[u8],
        stream: &dyn Fn(Vec<u8>),
    ) -> Result<Vec<u8>, Refusal>;
}

/// The reason why a call got no answer, as a gRPC status code.
#[derive(Clone, Copy)]
pub enum Refusal {
    Malformed = 3,
    TooLarge = 8,
    Unimplemented = 12,
    Internal = 13,
}

pub fn decode<M: prost::Message + Default>(request: &[u8]) -> Result<M, Refusal> {
    M::decode(request).map_err(|_| Refusal::Malformed)
}

/// Answers the calls on one connection, and notifies `end` when Terraform asks for a shutdown.
pub async fn serve_connection<S: Service>(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    service: Arc<S>,
    end: Arc<Notify>,
) -> Result<(), h2::Error> {
    let mut connection = h2::server::handshake(stream).await?;
    while let Some((request, response)) = connection.accept().await.transpose()? {
        if request.uri().path() == "/plugin.GRPCController/Shutdown" {
            end.notify_one();
        } else {
            tokio::spawn(answer(service.clone(), request, response));
        }
    }
    Ok(())
}

async fn answer<S: Service>(
    service: Arc<S>,
    request: Request<RecvStream>,
    mut response: SendResponse<Bytes>,
) -> Result<(), h2::Error> {
    let mut head = Response::new(());
    head.headers_mut().insert("content-type", HeaderValue::from_static("application/grpc"));
    let mut body = response.send_response(head, false)?;
    let mut send = |message: Vec<u8>| {
        let framed = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
        body.send_data(framed.into(), false).map_err(|_| Refusal::Internal)
    };
    let status = match dispatch(service, request, &mut send).await {
        Ok(()) => 0,
        Err(refusal) => refusal as u16,
    };
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", status.into());
    body.send_trailers(trailers)
}

async fn dispatch<S: Service>(
    service: Arc<S>,
    request: Request<RecvStream>,
    send: &mut impl FnMut(Vec<u8>) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    // The optional services have requests that never end, so they are refused unread.
    let method = request.uri().path().strip_prefix(S::PATH).ok_or(Refusal::Unimplemented)?;
    let method = method.to_owned();
    let message = receive(request.into_body()).await?;
    let ((stream, mut streamed), (finish, finished)) =
        (mpsc::unbounded_channel(), oneshot::channel());
    let work = move || {
        let last = service.call(&method, &message, &|message| drop(stream.send(message)));
        drop(finish.send(last));
    };
    let thread = std::thread::Builder::new().stack_size(limits::STACK);
    thread.spawn(work).map_err(|_| Refusal::Internal)?;
    while let Some(message) = streamed.recv().await {
        send(message)?;
    }
    send(finished.await.map_err(|_| Refusal::Internal)??)
}

async fn receive(mut body: RecvStream) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    while let Some(piece) = body.data().await {
        let piece = piece.map_err(|_| Refusal::Malformed)?;
        body.flow_control().release_capacity(piece.len()).map_err(|_| Refusal::Internal)?;
        bytes.extend_from_slice(&piece);
        limits::check_text(bytes.len()).map_err(|_| Refusal::TooLarge)?;
    }
    match bytes.split_first_chunk::<PREFIX>() {
        Some(([0, length @ ..], rest)) if u32::from_be_bytes(*length) as usize == rest.len() => {
            Ok(rest.into())
        }
        _ => Err(Refusal::Malformed),
    }
}
