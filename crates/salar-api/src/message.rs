//! Requests and replies, in JSON, YAML and forms.

use std::net::IpAddr;

use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{ACCEPT, CONTENT_TYPE, COOKIE, HOST, HeaderName, HeaderValue, ORIGIN};
use salar_data::{Error, Map, Source, Value, cli, json, map, yaml};

use axum::body::Body;
use salar_fleet::access::AccessError;

pub(crate) type Response = hyper::Response<Body>;
/// The result of a step in answering a request.
pub(crate) type Outcome<T> = Result<T, ApiError>;

const JSON: &str = "application/json";
const YAML: &str = "application/x-yaml";
const FORM: &str = "application/x-www-form-urlencoded";

/// The fields of a form that stay text, whatever they look like.
const VERBATIM: &[&str] = &[
    "client", "eauth", "fun", "id_", "jid", "match", "mid", "password", "tgt", "token", "username",
];

/// The reason why a request is not answered. It is always sent as JSON.
pub(crate) struct ApiError {
    pub status: u16,
    pub message: String,
}

impl ApiError {
    pub(crate) fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// Blames the request for an error, with the status 400.
    pub(crate) fn bad(error: Error) -> Self {
        Self::new(400, error.to_string())
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        Self::new(500, error.to_string())
    }
}

impl From<AccessError> for ApiError {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::Denied(reason) => {
                Self::new(401, format!("Authorization error occurred: {reason}."))
            }
            AccessError::Failed(error) => error.into(),
        }
    }
}

impl From<ApiError> for Response {
    fn from(ApiError { status, message }: ApiError) -> Self {
        let body = map! { "status" => u32::from(status), "return" => message };
        respond(status, JSON, json::dump(&body.into(), &json::Style::default()).unwrap_or_default())
    }
}

/// Makes a response that no cache may keep.
pub(crate) fn respond(status: u16, kind: &str, body: impl Into<Body>) -> Response {
    let mut response = with_header(Response::new(body.into()), "content-type", kind);
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();
    with_header(response, "cache-control", "no-store")
}

pub(crate) fn with_header(mut response: Response, name: &'static str, value: &str) -> Response {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(HeaderName::from_static(name), value);
    }
    response
}

/// Writes a value as JSON. Bytes, which JSON lacks, are shown as text.
pub(crate) fn to_json(value: &Value) -> salar_data::Result<String> {
    fn plain(value: &Value) -> Value {
        match value {
            Value::Bytes(bytes) => String::from_utf8_lossy(bytes).as_ref().into(),
            Value::List(items) | Value::Tuple(items) => items.items().iter().map(plain).collect(),
            Value::Map(map) => map
                .entries()
                .iter()
                .map(|(key, value)| (plain(key), plain(value)))
                .collect::<Map>()
                .into(),
            other => other.clone(),
        }
    }
    value.check_size()?;
    let style = json::Style::default();
    json::dump(value, &style).or_else(|_| json::dump(&plain(value), &style))
}

/// An HTTP request that has been read whole.
pub(crate) struct Request {
    pub head: hyper::http::request::Parts,
    /// The decoded segments of the path, after `root_prefix`.
    pub segments: Vec<String>,
    pub body: Bytes,
    pub peer: IpAddr,
}

impl Request {
    /// Returns the second segment of the path, such as the id in `/minions/ID`.
    pub(crate) fn item(&self) -> Option<&str> {
        self.segments.get(1).map(String::as_str)
    }

    fn header(&self, name: impl hyper::header::AsHeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// Tells whether the request is a browser's, for a page to show.
    pub(crate) fn wants_page(&self) -> bool {
        self.header(ACCEPT).is_some_and(|kinds| kinds.starts_with("text/html"))
    }

    /// Tells whether a browser has sent the request for a page of another origin. `SameSite` lets
    /// the cookie through for another port of this host, and for its sibling domains.
    fn is_from_elsewhere(&self) -> bool {
        match (self.header("sec-fetch-site"), self.header(ORIGIN)) {
            (Some(site), _) => !["same-origin", "none"].contains(&site),
            (None, Some(origin)) => origin.split_once("://").map(|it| it.1) != self.header(HOST),
            (None, None) => false,
        }
    }

    /// Returns the session's token, from the header or the cookie. No other site's page can use the cookie.
    pub(crate) fn token(&self) -> Option<&str> {
        let cookie = || {
            self.header(COOKIE)
                .filter(|_| !self.is_from_elsewhere())?
                .split(';')
                .find_map(|cookie| cookie.trim().strip_prefix("session_id="))
        };
        self.header("x-auth-token").or_else(cookie)
    }

    /// Returns the media type that the reply will have.
    pub(crate) fn accepted(&self) -> Outcome<&'static str> {
        let mut kinds = self.header(ACCEPT).unwrap_or(JSON).split(',').map(media_type);
        let known = kinds.find_map(|kind| match kind {
            JSON | "*/*" | "application/*" | "" => Some(JSON),
            YAML | "application/yaml" | "text/yaml" => Some(YAML),
            _ => None,
        });
        known.ok_or_else(|| ApiError::new(406, format!("Replies are {JSON} or {YAML}")))
    }

    /// Makes a response in the format that the client accepts.
    pub(crate) fn reply(&self, status: u16, value: impl Into<Value>) -> Outcome<Response> {
        let kind = self.accepted()?;
        let value = value.into();
        Ok(respond(
            status,
            kind,
            if kind == JSON {
                to_json(&value)?
            } else {
                yaml::dump(&value, &yaml::Style::outputter())?
            },
        ))
    }

    pub(crate) fn is_form(&self) -> bool {
        self.header(CONTENT_TYPE).is_none_or(|kind| media_type(kind) == FORM)
    }

    /// Parses the body. An error never quotes it, since it may hold a password.
    pub(crate) fn data(&self) -> Outcome<Value> {
        if self.body.is_empty() {
            return Ok(Map::new().into());
        }
        if self.is_form() {
            return Ok(form(&self.body).into());
        }
        let text = || str::from_utf8(&self.body).ok();
        match self.header(CONTENT_TYPE).map(media_type) {
            Some(JSON | "text/plain") => text()
                .and_then(|text| json::load_str(text).ok())
                .ok_or_else(|| ApiError::new(400, "Invalid JSON document")),
            Some(YAML | "application/yaml" | "text/yaml") => text()
                .and_then(|text| yaml::load(&Source::sensitive("the body", text)).ok())
                .ok_or_else(|| ApiError::new(400, "Invalid YAML document")),
            _ => Err(ApiError::new(406, format!("A body is {JSON}, {YAML} or a form"))),
        }
    }

    /// Returns the one command or the several commands of the body, each as a map of its own.
    pub(crate) fn commands(&self) -> Outcome<Vec<Map>> {
        let one = |command: &Value| {
            command
                .as_map()
                .map(Map::shallow_copy)
                .ok_or_else(|| ApiError::new(400, "A command must be a map"))
        };
        self.data()?.one_or_many().iter().map(one).collect()
    }
}

fn media_type(header: &str) -> &str {
    header.split(';').next().unwrap_or_default().trim()
}

/// Parses a form. A name that is repeated gives a list, and `arg` always does.
fn form(body: &[u8]) -> Map {
    let mut fields = std::collections::BTreeMap::<_, Vec<Value>>::new();
    for (name, text) in form_urlencoded::parse(body) {
        let value = if VERBATIM.contains(&name.as_ref()) {
            text.as_ref().into()
        } else {
            cli::parse_value(&text)
        };
        fields.entry(name.into_owned()).or_default().push(value);
    }
    let entry = |(name, values): (String, Vec<Value>)| match &values[..] {
        [only] if name != "arg" => (name, only.clone()),
        _ => (name, values.into()),
    };
    fields.into_iter().map(entry).collect()
}
