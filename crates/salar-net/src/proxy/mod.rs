//! The choice of a proxy for an address, from settings and the environment.

mod tunnel;

use std::net::IpAddr;
use std::{fmt, io};

use ipnet::IpNet;
use salar_config::DownloadSettings;
use salar_data::{Result, base64, error};
use salar_host::Host;

use crate::{Failure, Url, percent_encoded};

/// The protocol that a proxy speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Protocol {
    Http,
    Https,
    /// With `resolves`, the proxy looks the server's name up.
    Socks4 {
        resolves: bool,
    },
    Socks5 {
        resolves: bool,
    },
}

/// An HTTP or SOCKS proxy. It prints without its login.
#[derive(Clone, Debug)]
pub struct Proxy {
    protocol: Protocol,
    url: Url,
    port: u16,
}

impl Proxy {
    /// Returns the proxy on the way to `url`, if there is one. `exempt` is a `no_proxy` list. The
    /// environment supplies whichever of `address` and `exempt` is not given.
    pub fn select(
        host: &Host,
        url: &Url,
        address: Option<&str>,
        exempt: Option<&str>,
    ) -> Result<Option<Self>> {
        let variable = |name: &str| {
            let set = |name: &str| host.env(name).filter(|value| !value.is_empty());
            set(name).or_else(|| set(&name.to_uppercase()))
        };
        let exempt = exempt.map(String::from).or_else(|| variable("no_proxy"));
        if exempt.is_some_and(|list| is_exempt(url, &list)) {
            return Ok(None);
        }
        if let Some(address) = address {
            let proxy = Self::parse(address);
            return proxy.map(Some).map_err(|it| it.context("the proxy is not a valid address"));
        }
        for name in [&format!("{}_proxy", url.scheme), "all_proxy"] {
            if let Some(address) = variable(name) {
                return Self::parse(&address).map(Some).map_err(|it| {
                    it.context(format_args!("the proxy in {name} is not a valid address"))
                });
            }
        }
        Ok(None)
    }

    /// Parses an address. One with no scheme is that of an HTTP proxy.
    fn parse(address: &str) -> Result<Self> {
        let scheme = if address.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{address}"))?;
        let (protocol, usual_port) = match url.scheme.as_str() {
            "http" => (Protocol::Http, 80),
            "https" => (Protocol::Https, 443),
            "socks4" => (Protocol::Socks4 { resolves: false }, 1080),
            "socks4a" => (Protocol::Socks4 { resolves: true }, 1080),
            "socks" | "socks5" => (Protocol::Socks5 { resolves: false }, 1080),
            "socks5h" => (Protocol::Socks5 { resolves: true }, 1080),
            _ => {
                return Err(error!(
                    "its scheme is not http, https, socks4, socks4a, socks5 or socks5h"
                ));
            }
        };
        Ok(Self { protocol, port: url.port()?.unwrap_or(usual_port), url })
    }

    /// Returns the address that the settings `proxy_host`, `proxy_port`, `proxy_username` and
    /// `proxy_password` make up.
    pub fn address_in(settings: &DownloadSettings) -> Option<String> {
        let host = settings.proxy_host.as_ref()?;
        let port = settings.proxy_port.as_ref()?;
        let login = match (&settings.proxy_username, &settings.proxy_password) {
            // Salt puts both in an address as they are, so either may be encoded already.
            (Some(user), Some(password)) => {
                let encoded = |text: &str| percent_encoded(text).replace("%25", "%");
                format!("{}:{}@", encoded(user), encoded(password))
            }
            _ => String::new(),
        };
        let (scheme, host) = host.split_once("://").unwrap_or(("http", host));
        Some(format!("{scheme}://{login}{host}:{port}"))
    }

    pub(crate) fn host(&self) -> &str {
        self.url.host()
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    /// Classifies a failure on the way through this proxy, and names the proxy in it.
    pub(crate) fn failure(&self, cause: io::Error) -> Failure {
        let failure = Failure::from(cause);
        Failure::new(failure.kind, format_args!("the proxy {self}: {failure}"))
    }

    pub(crate) fn speaks_http(&self) -> bool {
        matches!(self.protocol, Protocol::Http | Protocol::Https)
    }

    /// Tells whether the proxy itself is reached over TLS.
    pub(crate) fn needs_tls(&self) -> bool {
        self.protocol == Protocol::Https
    }

    /// Returns the header line that logs in to an HTTP proxy, or nothing.
    pub(crate) fn authorization(&self) -> String {
        let line =
            |login: Vec<u8>| format!("Proxy-Authorization: Basic {}\r\n", base64::encode(&login));
        self.url.credentials().map(line).unwrap_or_default()
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.url.scheme, self.url.authority)
    }
}

/// Tells whether a `no_proxy` list names the server: by a domain, an address or a network, with or without a port.
pub(crate) fn is_exempt(url: &Url, list: &str) -> bool {
    let host = url.host().trim_end_matches('.').to_lowercase();
    let list = list.to_lowercase();
    let address = host.parse::<IpAddr>().ok();
    let port = format!(":{}", url.port_or_default());
    list.split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let bare = entry.trim_matches(['[', ']']);
        if let Ok(network) = bare.parse::<IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        if let Ok(listed) = bare.parse::<IpAddr>() {
            return address == Some(listed);
        }
        let domain = entry.strip_suffix(&port).unwrap_or(entry).trim_matches(['*', '.', '[', ']']);
        let is_below = host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'));
        entry == "*" || domain == host || is_below && address.is_none()
    })
}
