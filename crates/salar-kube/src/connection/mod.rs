//! Which server a state or function means, and as whom it speaks.

mod export;
mod kubeconfig;
mod plugin;
mod settings;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use plugin::Plugin;
use salar_data::{Prerequisite, Result, base64, error};
use salar_host::Host;
pub use settings::{Connect, confine, confine_as_manager, manager_settings, named_clusters};

/// The settings for reaching one server as one user. Equal connections share a client. The type has
/// no `Debug`, because it holds secrets.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Connection {
    pub server: String,
    /// The certificates, as PEM, that may sign the server's. By default, the system's.
    pub authority: Option<Vec<u8>>,
    /// The name in the server's certificate, if it is not the one in its address.
    pub server_name: Option<String>,
    pub insecure: bool,
    pub proxy: Option<String>,
    pub no_proxy: Option<String>,
    /// For how long a request that a busy server refuses is repeated.
    pub retry_timeout: Duration,
    /// How long the server may be silent, if not the usual time.
    pub timeout: Option<Duration>,
    pub user: User,
    /// The kubeconfig's context that it came from.
    pub context: Option<String>,
    /// No setting names the cluster: it is the one of `~/.kube/config`.
    pub is_guessed: bool,
    /// What the kubeconfig's cluster has for a credential plugin, as JSON.
    pub plugin_config: Option<String>,
}

/// The credentials of a connection.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct User {
    /// The whole value of the header.
    pub authorization: Option<String>,
    pub token_file: Option<PathBuf>,
    pub identity: Option<Identity>,
    pub plugin: Option<Plugin>,
    /// Headers that name another user to act as.
    pub impersonation: Vec<(&'static str, String)>,
}

/// A client certificate and its key, as PEM.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl Identity {
    /// Pairs a certificate with its key. If no key is given, the certificate's file holds both.
    fn new(certificate: Option<Vec<u8>>, key: Option<Vec<u8>>) -> Result<Option<Self>> {
        match (certificate, key) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(error!("there is a client key, and no client certificate")),
            (Some(certificate), key) => {
                Ok(Some(Self { key: key.unwrap_or_else(|| certificate.clone()), certificate }))
            }
        }
    }
}

/// Returns the value of the `Authorization` header for a token.
pub fn bearer(token: &str) -> String {
    format!("Bearer {}", token.trim())
}

fn basic(name: &str, password: &str) -> String {
    format!("Basic {}", base64::encode(format!("{name}:{password}").as_bytes()))
}

/// Reads a file that must exist. A dry run can forgive its absence, since an earlier state may
/// write it.
pub fn read(host: &Host, path: &Path, what: &str) -> Result<Vec<u8>> {
    host.read(path)?.ok_or_else(|| absent(path, what))
}

fn absent(path: &Path, what: &str) -> salar_data::Error {
    error!("the {what} {} does not exist", path.display()).missing(Prerequisite::path(path))
}
