//! The HTTP client of downloads, Incus and Kubernetes, with TLS, proxies and retries.
//!
//! A [`Request`] fetches one web address. A [`Client`] keeps connections to one [`Endpoint`].
//! Everything here blocks, and nothing is set up until a request is made.
#![cfg_attr(test, allow(clippy::disallowed_methods))]

mod client;
mod download;
mod endpoint;
mod failure;
mod proxy;
mod retry;
mod socket;
#[cfg(test)]
mod tests;
mod tls;
mod transport;
mod url;

pub use client::{Body, Client, ClientOptions, ResponseBody, Upgrade};
pub use download::{Request, Response};
pub use endpoint::{Endpoint, Timeouts};
pub use failure::{Failure, FailureKind, kind_of_status};
pub use proxy::Proxy;
pub use retry::Retry;
pub use socket::Socket;
pub use tls::{ClientCertificate, Tls, Trust, certificates_in, crypto_provider, private_key_in};
pub use ureq::http;
pub use url::{Url, percent_encoded};
