//! Web addresses.

use std::fmt::{self, Write};
use std::net::IpAddr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use salar_data::{Result, bail, error};

/// Encodes text as one segment of a path, or as a value in a query.
pub fn percent_encoded(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A web address. It prints without its user, its password and its query, which may hold a token.
#[derive(Clone, PartialEq, Eq)]
pub struct Url {
    /// The scheme is kept in lower case.
    pub scheme: String,
    /// The login is kept as it was written: `user:password`.
    userinfo: Option<String>,
    /// The authority is the host, and the port if there is one.
    pub authority: String,
    /// The path starts with a slash.
    pub path: String,
    pub query: Option<String>,
}

impl Url {
    /// Parses an address of any scheme. No error quotes it, because it may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let Some((scheme, rest)) = text.trim().split_once("://") else {
            bail!("a web address must start with http:// or https://");
        };
        let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (userinfo, authority) = match authority.rsplit_once('@') {
            Some((userinfo, authority)) => (Some(userinfo.to_owned()), authority),
            None => (None, authority),
        };
        let after_host = authority.rsplit_once(']').map_or(authority, |(_, after)| after);
        let port = after_host.split_once(':').map_or("", |(_, port)| port);
        // The address is not quoted: a slash in a password would put that password here.
        if authority.is_empty() || !port.bytes().all(|byte| byte.is_ascii_digit()) {
            bail!("a web address has no valid host and port; in a password, write / as %2F");
        }
        let (path, query) = split_query(rest);
        let path = if path.is_empty() { "/" } else { path }.to_owned();
        let scheme = scheme.to_lowercase();
        let url = Self { scheme, userinfo, authority: authority.into(), path, query };
        url.port()?;
        Ok(url)
    }

    /// Returns where a redirect to `location` leads. The credentials go along only to the same origin.
    pub(crate) fn join(&self, location: &str) -> Result<Self> {
        let has_scheme = location.split_once("://").is_some_and(|(it, _)| !it.contains(['/', '?']));
        let mut next = if has_scheme {
            Self::parse(location)?
        } else if location.starts_with("//") {
            Self::parse(&format!("{}:{location}", self.scheme))?
        } else {
            let (path, query) = split_query(location);
            Self { path: self.path_to(path), query, ..self.clone() }
        };
        if next.same_origin(self) && next.userinfo.is_none() {
            next.userinfo.clone_from(&self.userinfo);
        }
        Ok(next)
    }

    fn path_to(&self, relative: &str) -> String {
        if relative.is_empty() {
            return self.path.clone();
        }
        if relative.starts_with('/') {
            return relative.into();
        }
        let mut parts: Vec<_> = self.path.split('/').skip(1).collect();
        parts.pop();
        for part in relative.split('/') {
            match part {
                "." => {}
                ".." => drop(parts.pop()),
                part => parts.push(part),
            }
        }
        format!("/{}", parts.join("/"))
    }

    pub(crate) fn same_origin(&self, other: &Self) -> bool {
        self.scheme == other.scheme && self.authority.eq_ignore_ascii_case(&other.authority)
    }

    /// Returns the host, without its port and its brackets.
    pub fn host(&self) -> &str {
        match self.authority.strip_prefix('[') {
            Some(address) => address.split(']').next(),
            None => self.authority.split(':').next(),
        }
        .unwrap_or_default()
    }

    /// Returns the port that is written, if any.
    pub(crate) fn port(&self) -> Result<Option<u16>> {
        let written = self.authority.rsplit_once(':').map(|(_, port)| port);
        let written = written.filter(|port| !port.is_empty() && !port.ends_with(']'));
        written.map(str::parse).transpose().map_err(|_| error!("a port must be below 65536"))
    }

    /// Returns the port that is written, or else the usual one of the scheme.
    pub fn port_or_default(&self) -> u16 {
        self.port().ok().flatten().unwrap_or(if self.scheme == "https" { 443 } else { 80 })
    }

    /// Tells whether the host is this machine itself.
    pub fn is_loopback(&self) -> bool {
        self.host() == "localhost" || self.host().parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }

    /// Returns the decoded login, as `user:password`.
    pub(crate) fn credentials(&self) -> Option<Vec<u8>> {
        let userinfo = self.userinfo.as_deref()?;
        let mut bytes: Vec<u8> = percent_encoding::percent_decode_str(userinfo).collect();
        if !userinfo.contains(':') {
            bytes.push(b':');
        }
        Some(bytes)
    }

    /// Returns the path and the query, in the characters that a request line may hold.
    pub(crate) fn target(&self) -> String {
        let mut target = String::new();
        let query = self.query.iter().flat_map(|query| [b'?'].into_iter().chain(query.bytes()));
        for byte in self.path.bytes().chain(query) {
            if byte.is_ascii_graphic() && !b"\"<>`".contains(&byte) {
                target.push(byte.into());
            } else {
                let _ = write!(target, "%{byte:02X}");
            }
        }
        target
    }
}

fn split_query(text: &str) -> (&str, Option<String>) {
    let text = text.split('#').next().unwrap_or_default();
    text.split_once('?').map_or((text, None), |(path, query)| (path, Some(query.into())))
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.authority, self.path)
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
