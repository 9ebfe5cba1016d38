//! Downloads over HTTP and HTTPS. Nothing is set up until a request is made.

use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::{CONTROLS, percent_encode};
use salar_data::{Context, Map, Result, Value, bail, base64, error};
use ureq::http::{self, HeaderMap, Method};
use ureq::{Agent, BodyReader};

use crate::proxy::is_exempt;
use crate::{Host, Proxy, Route, Tls, Trust, Url};

const MOST_REDIRECTS: usize = 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);

/// Credentials in the address are sent as basic authentication.
#[derive(Clone)]
#[must_use]
pub struct Request {
    url: Url,
    method: Method,
    body: Option<Vec<u8>>,
    headers: Vec<(String, String)>,
    verify_tls: bool,
    silence: Duration,
    /// The authorities to trust in place of the machine's.
    ca_bundle: Option<PathBuf>,
    /// The proxy to use in place of the environment's.
    proxy: Option<String>,
    /// The servers that are reached without any proxy.
    no_proxy: String,
}

impl Request {
    pub fn get(url: &Url) -> Self {
        Self {
            url: url.clone(),
            method: Method::GET,
            body: None,
            headers: Vec::new(),
            verify_tls: true,
            silence: SILENCE_TIMEOUT,
            ca_bundle: None,
            proxy: None,
            no_proxy: String::new(),
        }
    }

    pub fn head(url: &Url) -> Self {
        Self { method: Method::HEAD, ..Self::get(url) }
    }

    pub fn method(self, name: &str) -> Result<Self> {
        let method =
            name.to_uppercase().parse().map_err(|_| error!("`{name}` is not an HTTP method"))?;
        Ok(Self { method, ..self })
    }

    pub fn body(self, body: Vec<u8>) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn verify_tls(self, verify_tls: bool) -> Self {
        Self { verify_tls, ..self }
    }

    /// Follows the settings `ca_bundle`, `no_proxy`, and `proxy_host` with those that go with it.
    /// As in Salt, a `ca_bundle` that is not there yet leaves the machine's authorities in force.
    pub fn configured(self, host: &Host, settings: &Map) -> Self {
        let setting = |name| settings.get(name).filter(Value::is_truthy);
        let ca_bundle = setting("ca_bundle").map(|path| PathBuf::from(path.to_string()));
        let exempt = setting("no_proxy").map(|list| list.one_or_many()).unwrap_or_default();
        Self {
            ca_bundle: ca_bundle.filter(|path| host.exists(path)),
            proxy: Proxy::address_in(settings),
            no_proxy: exempt.iter().map(Value::to_string).collect::<Vec<_>>().join(","),
            ..self
        }
    }

    /// Trusts the certificates at `path`, and not the machine's.
    pub fn ca_bundle(self, path: PathBuf) -> Self {
        Self { ca_bundle: Some(path), ..self }
    }

    /// How long the server may stay silent. A download that keeps moving has no deadline.
    pub fn timeout(self, silence: Duration) -> Self {
        Self { silence, ..self }
    }
}

/// An answer, whose body is read as a stream. A body that is cut short is an error.
pub struct Response {
    pub status: u16,
    headers: HeaderMap,
    body: BodyReader<'static>,
    url: Url,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    /// The address that answered, after any redirects.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Where a redirect leads. Servers write characters beyond ASCII there, in any encoding.
    fn location(&self) -> Option<String> {
        Some(percent_encode(self.headers.get("location")?.as_bytes(), CONTROLS).to_string())
    }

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
        bail!("cannot download {}: the server answered {status}", self.url)
    }
}

impl Read for Response {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer).map_err(|cause| {
            io::Error::other(format!("the download of {} broke off: {cause}", self.url))
        })
    }
}

impl Host {
    /// Sends a request and follows redirects. Only a failure to get an answer is an error.
    pub fn download(&self, request: &Request) -> Result<Response> {
        let (mut url, mut request) = (request.url.clone(), request.clone());
        for _ in 0..=MOST_REDIRECTS {
            let response = self.ask(&request, &url).context(|| format!("cannot download {url}"))?;
            match (response.status, response.location()) {
                (status @ (301..=303 | 307 | 308), Some(location)) => {
                    url = url.join(&location)?;
                    if status < 307 && request.method != Method::HEAD {
                        (request.method, request.body) = (Method::GET, None);
                    }
                }
                _ => return Ok(response),
            }
        }
        bail!("cannot download {}: it redirects more than {MOST_REDIRECTS} times", request.url)
    }

    /// Sends a request, and follows no redirect.
    pub fn exchange(&self, request: &Request) -> Result<Response> {
        self.ask(request, &request.url)
    }

    fn ask(&self, request: &Request, url: &Url) -> Result<Response> {
        if !matches!(url.scheme.as_str(), "http" | "https") {
            bail!("salar does not speak {}", url.scheme);
        }
        let config = Agent::config_builder()
            .timeout_connect(Some(CONNECT_TIMEOUT.min(request.silence)))
            .timeout_per_read(Some(request.silence))
            .timeout_per_write(Some(request.silence));

        let mut message = http::Request::builder().method(&request.method).uri(url.target());
        let is_private = |name: &str| ["authorization", "cookie"].contains(&&*name.to_lowercase());
        for (name, value) in &request.headers {
            if url.same_origin(&request.url) || !is_private(name) {
                message = message.header(name, value);
            }
        }
        if let Some(credentials) = url.credentials() {
            let encoded = base64::encode(&credentials);
            message = message.header("authorization", format!("Basic {encoded}"));
        }
        let agent = self.route(request, url)?.agent(config);
        let answer = match &request.body {
            Some(body) => message.body(body).map(|message| agent.run(message)),
            None => message.body(()).map(|message| agent.run(message)),
        };
        let answer = answer.map_err(|cause| error!("{cause}"))?.map_err(|cause| match cause {
            ureq::Error::Io(cause) if cause.to_string().contains("UnknownIssuer") => error!(
                "{cause}"
            )
            .hint("add its authority to this machine's, or name it in the setting `ca_bundle`"),
            ureq::Error::Io(cause) => error!("{}", crate::failure::describe(&cause)),
            cause => error!("{cause}"),
        })?;
        let (head, body) = answer.into_parts();
        let (status, body) = (head.status.as_u16(), body.into_reader());
        Ok(Response { status, headers: head.headers, body, url: url.clone() })
    }

    fn route(&self, request: &Request, url: &Url) -> Result<Route> {
        let proxy = match &request.proxy {
            _ if is_exempt(url, &request.no_proxy) => None,
            Some(address) => self.proxy(url, Some(address), Some(""))?,
            None => self.proxy(url, None, None)?,
        };
        let tls = |name: &str| {
            let trust = match &request.ca_bundle {
                _ if !request.verify_tls => Trust::Anyone,
                Some(path) => self.trust_in(path)?,
                None => self.system_trust()?,
            };
            Tls::new(trust.client()?.with_no_client_auth(), name)
        };
        let secure_proxy = proxy.as_ref().filter(|proxy| proxy.needs_tls());
        Ok(Route {
            url: url.clone(),
            tls: if url.scheme == "https" { Some(tls(url.host())?) } else { None },
            proxy_tls: secure_proxy.map(|proxy| tls(proxy.host())).transpose()?,
            proxy,
        })
    }
}
