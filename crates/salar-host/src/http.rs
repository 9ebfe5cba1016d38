//! Downloads over HTTP and HTTPS. Nothing is set up until a request is made.

use std::io::{self, Read};
use std::time::Duration;

use salar_data::{Context, Result, bail, base64, error};
use ureq::http::{self, HeaderMap, Method};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, BodyReader, Proxy};

use crate::{Host, Url, crypto_provider};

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
        self.headers.get(name)?.to_str().ok()
    }

    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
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
            match (response.status, response.header("location")) {
                (status @ (301..=303 | 307 | 308), Some(location)) => {
                    url = url.join(location)?;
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
        let proxy = self.proxy(url, None, None)?;
        let secure_proxy = proxy.as_ref().is_some_and(|it| it.uri().scheme_str() == Some("https"));
        let needs_roots = request.verify_tls && (url.scheme == "https" || secure_proxy);
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(crypto_provider())
            .root_certs(if needs_roots { self.root_certificates()? } else { RootCerts::from([]) })
            .disable_verification(!request.verify_tls);
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("salar/", env!("CARGO_PKG_VERSION")))
            .proxy(proxy)
            .tls_config(tls.build())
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
        let agent = Agent::from(config.build());
        let answer = match &request.body {
            Some(body) => message.body(body).map(|message| agent.run(message)),
            None => message.body(()).map(|message| agent.run(message)),
        };
        let answer = answer.map_err(|cause| error!("{cause}"))?.map_err(|cause| match cause {
            ureq::Error::Io(cause) => error!("{}", crate::failure::describe(&cause)),
            cause => error!("{cause}"),
        })?;
        let (head, body) = answer.into_parts();
        let (status, body) = (head.status.as_u16(), body.into_reader());
        Ok(Response { status, headers: head.headers, body, url: url.clone() })
    }

    /// Read for each request, because an earlier state may have installed one.
    fn root_certificates(&self) -> Result<RootCerts> {
        let [file, folder] = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| self.env(name));
        let found = match (file.as_deref(), folder.as_deref()) {
            (Some(file), None) => {
                rustls_native_certs::load_certs_from_paths(Some(file.as_ref()), None)
            }
            _ => rustls_native_certs::load_native_certs(),
        };
        if found.certs.is_empty() {
            return Err(error!("this machine has no root certificates")
                .hint("install `ca-certificates`, or set SSL_CERT_FILE"));
        }
        Ok(found.certs.iter().map(|der| Certificate::from_der(der).to_owned()).into())
    }

    /// The proxy on the way to `url`. What is not given comes from the environment.
    pub fn proxy(
        &self,
        url: &Url,
        address: Option<&str>,
        exempt: Option<&str>,
    ) -> Result<Option<Proxy>> {
        let variable = |name: &str| {
            self.env(name).or_else(|| self.env(&name.to_uppercase())).filter(|it| !it.is_empty())
        };
        let host = url.host().to_lowercase();
        let exempt = exempt
            .map(String::from)
            .or_else(|| variable("no_proxy"))
            .unwrap_or_default()
            .to_lowercase();
        let is_exempt = exempt.split(',').map(str::trim).any(|entry| {
            let domain = entry.trim_start_matches(['*', '.']);
            let below = host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
            entry == "*" || domain == host || domain == url.authority || below && !domain.is_empty()
        });
        let name = format!("{}_proxy", url.scheme);
        let place =
            if address.is_some() { String::new() } else { format!(" in {name} or all_proxy") };
        let address = address
            .map(String::from)
            .or_else(|| variable(&name))
            .or_else(|| variable("all_proxy"))
            .filter(|_| !is_exempt);
        let proxy = address.map(|address| Proxy::new(&address)).transpose();
        proxy.map_err(|_| error!("the proxy{place} is not a valid address"))
    }
}
