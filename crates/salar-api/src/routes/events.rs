//! The routes to and from the event bus: `/events` and webhooks.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::body::Body;
use hyper::body::{Bytes, Frame};
use salar_data::{Map, Result, map};
use salar_fleet::daemon::{Event, Subscription, spawn};
use salar_fleet::master::Master;
use salar_fleet::note;
use tokio::sync::mpsc;

use crate::Api;
use crate::message::{ApiError, Outcome, Request, Response, respond, to_json};

/// The headers and fields that may hold a secret, and so stay out of a webhook's event.
const PRIVATE: &[&str] = &[
    "authorization",
    "cookie",
    "password",
    "proxy-authorization",
    "token",
    "x-auth-token",
    "x-gitlab-token",
];

/// How often a stream checks that its client and its token are still there.
const CHECK_INTERVAL: Duration = Duration::from_secs(1);

/// `POST /hook/TAG` puts the request on the bus as the event `salt/netapi/hook/TAG`.
pub(super) fn webhook(api: &Api, request: &Request) -> Outcome<Response> {
    if !api.settings.webhook_disable_auth {
        api.session(request)?.check_webhook()?;
    }
    let mut tag = String::from("salt/netapi/hook");
    for segment in request.segments.iter().skip(1) {
        tag.push('/');
        tag.push_str(segment);
    }
    if tag.contains(char::is_control) {
        return Err(ApiError::new(400, "A tag cannot hold a control character"));
    }
    let headers = Map::new();
    for (name, value) in &request.head.headers {
        if !PRIVATE.contains(&name.as_str()) {
            let value = String::from_utf8_lossy(value.as_bytes()).into_owned();
            headers.insert(capitalised(name.as_str()), value);
        }
    }
    headers.insert("Remote-Addr", request.peer.to_string());
    let post = request.data()?;
    let mut has_secret = false;
    if let Some(post) = post.as_map() {
        for name in PRIVATE {
            has_secret |= post.remove(*name).is_some();
        }
    }
    let body = if request.is_form() || has_secret {
        String::new()
    } else {
        str::from_utf8(&request.body)
            .map_err(|_| ApiError::new(400, "The body is not UTF-8"))?
            .to_owned()
    };
    api.master.fire(&tag, map! { "body" => body, "post" => post, "headers" => headers });
    request.reply(200, map! { "success" => true })
}

/// Spells a header's name as in `Content-Type`.
fn capitalised(name: &str) -> String {
    let word = |word: &str| {
        word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default()
    };
    name.split('-').map(word).collect::<Vec<_>>().join("-")
}

/// `GET /events` streams every event, until the client goes or its token ends.
pub(super) fn stream(api: &Api, request: &Request) -> Outcome<Response> {
    let subscription = api.master.subscribe(&api.session(request)?)?;
    let master = api.master.clone();
    let token = request.token().unwrap_or_default().to_owned();
    let (sender, receiver) = mpsc::channel(64);
    spawn("stream", move || {
        if let Err(error) = forward(&master, &subscription, &token, &sender) {
            note!(Warn, "an event stream ended", cause = error);
        }
    })?;
    Ok(respond(200, "text/event-stream", Body::new(EventStream(receiver))))
}

fn forward(
    master: &Master,
    subscription: &Subscription,
    token: &str,
    sender: &mpsc::Sender<String>,
) -> Result<()> {
    // A send fails only once the client has gone, which ends the loop.
    let _ = sender.blocking_send("retry: 400\n".into());
    let mut checked = Instant::now();
    while !sender.is_closed() {
        let event = subscription.next_event(CHECK_INTERVAL)?;
        if checked.elapsed() >= CHECK_INTERVAL {
            checked = Instant::now();
            if master.store()?.token(token)?.is_none() {
                break;
            }
        }
        if let Some(Event { tag, data, .. }) = event {
            let json = to_json(&map! { "data" => data, "tag" => &tag }.into())?;
            let tag = tag.replace(['\n', '\r'], " ");
            let _ = sender.blocking_send(format!("tag: {tag}\ndata: {json}\n\n"));
        }
    }
    Ok(())
}

/// The body of a response that a thread writes piece by piece.
struct EventStream(mpsc::Receiver<String>);

impl hyper::body::Body for EventStream {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_recv(context).map(|piece| piece.map(|piece| Ok(Frame::data(piece.into()))))
    }
}
