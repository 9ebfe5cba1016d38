//! Single requests to web addresses, which follow Salt's settings for proxies and authorities.

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::{CONTROLS, percent_encode};
use salar_config::DownloadSettings;
use salar_data::{Context, Result, bail, base64, error};
use salar_host::Host;
use ureq::http::{self, HeaderMap, Method};

use crate::proxy::is_exempt;
use crate::{
    Body, Client, ClientOptions, Endpoint, FailureKind, Proxy, ResponseBody, Timeouts, Tls, Trust,
    Url, kind_of_status,
};

const MOST_REDIRECTS: usize = 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

/// A request to a web address. Credentials in the address are sent as basic authentication.
#[derive(Clone)]
#[must_use]
pub struct Request {
    url: Url,
    method: Method,
    body: Option<Vec<u8>>,
    headers: Vec<(String, String)>,
    verify_tls: bool,
    timeout: Duration,
    /// The authorities to trust in place of the machine's.
    ca_bundle: Option<PathBuf>,
    /// The proxy to use in place of the environment's.
    proxy: Option<String>,
    /// The servers that are reached without any proxy.
    no_proxy: String,
}

impl Request {
    /// Starts a `GET` request.
    pub fn get(url: &Url) -> Self {
        Self {
            url: url.clone(),
            method: Method::GET,
            body: None,
            headers: Vec::new(),
            verify_tls: true,
            timeout: DEFAULT_TIMEOUT,
            ca_bundle: None,
            proxy: None,
            no_proxy: String::new(),
        }
    }

    /// Starts a `HEAD` request.
    pub fn head(url: &Url) -> Self {
        Self { method: Method::HEAD, ..Self::get(url) }
    }

    /// Sets the method, whose name may be in any case.
    pub fn method(self, name: &str) -> Result<Self> {
        let method =
            name.to_uppercase().parse().map_err(|_| error!("`{name}` is not an HTTP method"))?;
        Ok(Self { method, ..self })
    }

    /// Sets the body.
    pub fn body(self, body: Vec<u8>) -> Self {
        Self { body: Some(body), ..self }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets whether the server's certificate is checked.
    pub fn verify_tls(self, verify_tls: bool) -> Self {
        Self { verify_tls, ..self }
    }

    /// Follows the settings `ca_bundle`, `no_proxy`, and `proxy_host` with those that go with it.
    /// As in Salt, a `ca_bundle` that is not there yet leaves the machine's authorities in force.
    pub fn configured(self, host: &Host, settings: &DownloadSettings) -> Self {
        Self {
            ca_bundle: settings.ca_bundle.clone().filter(|path| host.exists(path)),
            proxy: Proxy::address_in(settings),
            no_proxy: settings.no_proxy.join(","),
            ..self
        }
    }

    /// Trusts the certificates at `path`, and not the machine's.
    pub fn ca_bundle(self, path: PathBuf) -> Self {
        Self { ca_bundle: Some(path), ..self }
    }

    /// Sets how long the server may stay silent. A download that keeps moving has no deadline.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sends the request and follows redirects. Only a failure to get an answer is an error.
    pub fn send(&self, host: &Host) -> Result<Response> {
        let mut request = self.clone();
        let mut url = self.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let response =
                request.send_to(host, &url).context(|| format!("cannot download {url}"))?;
            let (301..=303 | 307 | 308, Some(location)) = (response.status, response.location())
            else {
                return Ok(response);
            };
            url = url.join(&location)?;
            if response.status < 307 && request.method != Method::HEAD {
                request.method = Method::GET;
                request.body = None;
            }
        }
        bail!("cannot download {}: it redirects more than {MOST_REDIRECTS} times", self.url)
    }

    /// Sends the request, and returns a redirect like any other answer.
    pub fn send_without_redirects(&self, host: &Host) -> Result<Response> {
        self.send_to(host, &self.url)
    }

    fn send_to(&self, host: &Host, url: &Url) -> Result<Response> {
        if !matches!(url.scheme.as_str(), "http" | "https") {
            bail!("salar does not speak {}", url.scheme);
        }
        let client = self.client(host, url)?;
        let mut message = client.request(self.method.as_str(), &url.target());
        let is_private = |name: &str| ["authorization", "cookie"].contains(&&*name.to_lowercase());
        for (name, value) in &self.headers {
            if url.same_origin(&self.url) || !is_private(name) {
                message = message.header(name, value);
            }
        }
        if let Some(credentials) = url.credentials() {
            let encoded = base64::encode(&credentials);
            message = message.header("authorization", format!("Basic {encoded}"));
        }
        let body = self.body.as_deref().map_or(Body::Empty, Body::Bytes);
        let answer = client.send(message, body).map_err(|failure| match failure.kind {
            FailureKind::UnknownIssuer => failure
                .into_error()
                .hint("add its authority to this machine's, or name it in the setting `ca_bundle`"),
            _ => failure.into_error(),
        })?;
        let (head, body) = answer.into_parts();
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body, url: url.clone() })
    }

    fn client(&self, host: &Host, url: &Url) -> Result<Client> {
        let proxy = match &self.proxy {
            _ if is_exempt(url, &self.no_proxy) => None,
            Some(address) => Proxy::select(host, url, Some(address), Some(""))?,
            None => Proxy::select(host, url, None, None)?,
        };
        let trust = || match &self.ca_bundle {
            _ if !self.verify_tls => Ok(Trust::Anyone),
            Some(path) => Trust::from_path(host, path),
            None => Trust::system(host),
        };
        let endpoint = Endpoint::tcp(url, || Tls::new(url.host(), trust()?, None), proxy, trust)?;
        let connect = CONNECT_TIMEOUT.min(self.timeout);
        let timeouts =
            Timeouts { connect, handshake: connect, read_write: self.timeout, keepalive: None };
        Ok(Client::new(endpoint, ClientOptions { timeouts, health_check: None }))
    }
}

/// The answer to a [`Request`], whose body is read as a stream. A body that is cut short is an error.
pub struct Response {
    pub status: u16,
    headers: HeaderMap,
    body: ResponseBody,
    url: Url,
}

impl Response {
    /// Returns the first value of a header, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// Returns the address that answered, after any redirects.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Returns where a redirect leads. Servers write characters beyond ASCII there, in any encoding.
    fn location(&self) -> Option<String> {
        Some(percent_encode(self.headers.get("location")?.as_bytes(), CONTROLS).to_string())
    }

    /// Returns the headers whose values are text, with their names in lower case.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.headers.iter();
        all.filter_map(|(name, value)| {
            Some((name.as_str(), str::from_utf8(value.as_bytes()).ok()?))
        })
    }

    /// Turns any status but a success into an error.
    pub fn successful(self) -> Result<Self> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let status = http::StatusCode::from_u16(self.status).unwrap_or_default();
        let error = error!("cannot download {}: the server answered {status}", self.url);
        Err(error.with_kind(kind_of_status(self.status)))
    }
}

impl Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer).map_err(|cause| {
            io::Error::other(format!("the download of {} broke off: {cause}", self.url))
        })
    }
}
