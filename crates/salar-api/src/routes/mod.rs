//! The table of routes. A handler is a plain function that may block, and gets a thread for that.

mod commands;
mod console;
mod events;
mod keys;
mod monitoring;
mod sessions;
mod site;

use std::pin::Pin;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::routing::{MethodRouter, any};
use hyper::Method;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use salar_fleet::master::Counter;
use salar_fleet::note;
use tower_service::Service;

use crate::Api;
use crate::message::{ApiError, Outcome, Request, Response};

/// The route of the web application, whose paths are settings. No request's path is spelt so.
const SITE: &str = "/-site";

/// Returns the router of every path below `root_prefix`.
pub(crate) fn router(api: Arc<Api>) -> Router {
    let resource = || otherwise(wrong_method);
    let item = || otherwise(not_found);
    Router::new()
        .route("/", resource().get(raw(front_door)).post(data(commands::run_in_session)))
        .route("/run", resource().post(data(commands::run_with_credentials)))
        .route("/login", resource().get(data(sessions::prompt)).post(data(sessions::log_in)))
        .route("/logout", resource().post(data(sessions::log_out)))
        .route("/token", resource().post(data(sessions::issue_token)))
        .route("/minions", resource().get(data(commands::grains)).post(data(commands::start_jobs)))
        .route("/minions/{id}", item().get(data(commands::grains)))
        .route("/jobs", resource().get(data(commands::list_jobs)))
        .route("/jobs/{jid}", item().get(data(commands::show_job)))
        .route("/keys", resource().get(data(keys::show)).post(raw(keys::create)))
        .route("/keys/{id}", item().get(data(keys::show)))
        .route("/events", resource().get(raw(events::stream)))
        .route("/healthz", resource().get(raw(monitoring::health)))
        .route("/metrics", resource().get(raw(monitoring::metrics)))
        .route("/stats", resource().get(data(monitoring::statistics)))
        .route("/console", resource().get(raw(console::file)))
        .route("/console/{file}", item().get(raw(console::file)))
        .route(
            "/console/data/{name}",
            item().get(data(console::backends)).post(data(console::data)),
        )
        .route(SITE, resource().get(raw(site::serve)))
        // A webhook's path is a setting, so webhooks are found among what no route takes.
        .route("/hook", resource())
        .fallback(data(not_found))
        .with_state(api)
}

/// Answers a request that has been read whole.
pub(crate) async fn answer(api: &Api, mut router: Router, mut request: Request) -> Response {
    api.master.count(Counter::ApiRequest);
    let mut routed = match locate(api, &mut request) {
        Ok(routed) => routed,
        Err(error) => return logged(&request, Err(error)),
    };
    routed.extensions_mut().insert(Arc::new(request));
    let Ok(response) = router.call(routed).await;
    response
}

/// Fills in the request's segments, and returns what the router is to match: the method, and the
/// path without `root_prefix`, without empty segments and in one spelling.
fn locate(api: &Api, request: &mut Request) -> Outcome<hyper::Request<Body>> {
    let prefix = api.settings.root_prefix.as_str();
    let path = request.head.uri.path().trim_start_matches('/').strip_prefix(prefix);
    let path = path
        .filter(|rest| prefix.is_empty() || rest.is_empty() || rest.starts_with('/'))
        .ok_or_else(no_such_path)?;
    request.segments = path
        .split('/')
        .filter(|segment| !segment.is_empty())
        .map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned())
        .collect();
    let is_site = site::locate(api, request).is_some();
    if request.head.uri.query().is_some() && !is_site && !is_below_webhook_url(api, request) {
        return Err(ApiError::new(400, "This path takes no query; a token goes in X-Auth-Token"));
    }
    let encode = |segment: &String| utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string();
    let encoded: Vec<_> = request.segments.iter().map(encode).collect();
    hyper::Request::builder()
        .method(&request.head.method)
        .uri(if is_site { SITE.into() } else { format!("/{}", encoded.join("/")) })
        .body(Body::empty())
        .map_err(|_| ApiError::new(414, "The path is too long"))
}

fn is_below_webhook_url(api: &Api, request: &Request) -> bool {
    request.segments.first() == Some(&api.settings.webhook_url)
}

fn is_webhook(api: &Api, request: &Request) -> bool {
    request.head.method == Method::POST && is_below_webhook_url(api, request)
}

/// `GET /` leads a browser to the console, and welcomes any other client.
fn front_door(api: &Api, request: &Request) -> Outcome<Response> {
    if api.console.is_some() && request.wants_page() {
        return Ok(console::redirect(request));
    }
    commands::welcome(api, request)
}

fn no_such_path() -> ApiError {
    ApiError::new(404, "There is no such path")
}

fn not_found(api: &Api, request: &Request) -> Outcome<Response> {
    if is_webhook(api, request) { events::webhook(api, request) } else { Err(no_such_path()) }
}

fn wrong_method(api: &Api, request: &Request) -> Outcome<Response> {
    if is_webhook(api, request) {
        return events::webhook(api, request);
    }
    Err(ApiError::new(405, format!("This path does not take {}", request.head.method)))
}

/// A function that answers a request.
type Handler = fn(&Api, &Request) -> Outcome<Response>;

/// Starts a route with the handler of every method that the route does not name. That includes
/// `HEAD`, for which axum would otherwise run the job of a `GET`.
fn otherwise(handler: Handler) -> MethodRouter<Arc<Api>> {
    any(data(handler)).head(data(handler))
}

/// Adapts a handler whose reply is JSON or YAML. No work is done for a client that accepts neither.
fn data(handler: Handler) -> Endpoint {
    Endpoint { handler, negotiates: true }
}

/// Adapts a handler whose reply has a type of its own.
fn raw(handler: Handler) -> Endpoint {
    Endpoint { handler, negotiates: false }
}

/// A [`Handler`] in the form that axum calls.
#[derive(Clone, Copy)]
struct Endpoint {
    handler: Handler,
    negotiates: bool,
}

impl Endpoint {
    fn answer(self, api: &Api, request: &Request) -> Outcome<Response> {
        if self.negotiates {
            request.accepted()?;
        }
        (self.handler)(api, request)
    }
}

impl axum::handler::Handler<(), Arc<Api>> for Endpoint {
    type Future = Pin<Box<dyn Future<Output = Response> + Send>>;

    fn call(self, mut routed: hyper::Request<Body>, api: Arc<Api>) -> Self::Future {
        let request = routed.extensions_mut().remove::<Arc<Request>>();
        let answer = move || request.map(|request| logged(&request, self.answer(&api, &request)));
        Box::pin(async move {
            match tokio::task::spawn_blocking(answer).await {
                Ok(Some(response)) => response,
                _ => ApiError::new(500, "salar has a fault").into(),
            }
        })
    }
}

fn logged(request: &Request, outcome: Outcome<Response>) -> Response {
    let method = &request.head.method;
    let path = request.head.uri.path();
    match &outcome {
        Err(ApiError { status: 500, message }) => {
            note!(Error, "an API request failed", method = method, path = path, cause = message)
        }
        _ => note!(Debug, "an API request", method = method, path = path, peer = request.peer),
    }
    outcome.unwrap_or_else(Response::from)
}
