//! The settings of the HTTP API.

use std::path::PathBuf;
use std::time::Duration;

use salar_data::{Args, Arguments, FromValue, Map, Reader, Result, Str, Value};
use salar_derive::Settings;

/// These settings turn on the [HTTP API](../api.md), and say who may use it.
#[derive(Clone, Settings)]
pub struct ApiSettings {
    /// Where and how the API listens. Without it, there is no API.
    pub rest_cherrypy: Option<Listener>,
    /// The clients that may be used, such as `local` and `runner`.
    pub netapi_enable_clients: Vec<Str>,
    /// For each backend, the users and their rights.
    pub external_auth: Map,
    /// The password of the backend `sharedsecret`.
    pub sharedsecret: Option<Str>,
    /// How long a token lasts.
    #[setting(default = 43_200)]
    pub token_expire: Duration,
    /// Serve the [web console](../console.md) with the API, and record what it shows.
    #[setting(default = true)]
    pub console: bool,
    /// For how many days the console keeps the results of states. Zero means for ever.
    #[setting(default = 30)]
    pub console_days: u32,
    /// For how many days the console keeps its plans and its audit log. Zero means for ever.
    #[setting(default = 365)]
    pub console_audit_days: u32,
    /// How long a minion may be unheard before the console calls it silent.
    #[setting(default = 600)]
    pub console_silence: Duration,
    /// A plan in the console must be approved by someone other than its author.
    pub console_second_person: bool,
}

/// The settings under `rest_cherrypy`.
#[derive(Clone, Arguments)]
pub struct Listener {
    /// The address to listen on.
    #[arg(default = "0.0.0.0")]
    pub host: String,
    /// The port to listen on.
    pub port: u16,
    /// Serve plain HTTP.
    #[arg(default)]
    pub disable_ssl: bool,
    /// The file of the server's certificate.
    pub ssl_crt: Option<String>,
    /// The file of its key.
    pub ssl_key: Option<String>,
    /// The file of the certificates above it.
    pub ssl_chain: Option<String>,
    /// The most bytes of a request's body.
    #[arg(default = 1_048_576)]
    pub max_request_body_size: usize,
    /// The path before every route, without slashes at its ends.
    #[arg(default)]
    pub root_prefix: String,
    /// The first segment of a webhook's path.
    #[arg(default = "hook")]
    pub webhook_url: String,
    /// Let anyone post a hook.
    #[arg(default)]
    pub webhook_disable_auth: bool,
    /// The page of a web application, such as SaltGUI's `index.html`.
    pub app: Option<PathBuf>,
    /// The path at which that page is served.
    #[arg(default = "app")]
    pub app_path: String,
    /// The folder of the application's other files.
    #[arg(name = "static")]
    pub static_folder: Option<PathBuf>,
    /// The path below which those are served.
    #[arg(default = "static")]
    pub static_path: String,
    /// The names that salar lacks.
    #[arg(extra)]
    pub unknown: Map,
}

impl FromValue for Listener {
    const KIND: &'static str = "map";

    fn from_value(value: Value) -> Result<Self> {
        let mut listener: Self = Reader::parse(Args::from_map(&Map::from_value(value)?))?;
        for path in [
            &mut listener.root_prefix,
            &mut listener.webhook_url,
            &mut listener.app_path,
            &mut listener.static_path,
        ] {
            *path = path.trim_matches('/').into();
        }
        for file in [&mut listener.ssl_crt, &mut listener.ssl_key, &mut listener.ssl_chain] {
            file.take_if(|file| file.is_empty());
        }
        Ok(listener)
    }
}
