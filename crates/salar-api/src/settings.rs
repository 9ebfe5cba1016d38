//! The `rest_cherrypy` section of a master's configuration.

use salar_data::{Map, Result};
use salar_fleet::fields::Fields;
use salar_fleet::note;

const NAMES: &[&str] = &[
    "disable_ssl",
    "host",
    "max_request_body_size",
    "port",
    "root_prefix",
    "ssl_chain",
    "ssl_crt",
    "ssl_key",
    "webhook_disable_auth",
    "webhook_url",
];

/// The API's settings, under the names that they have in the configuration.
pub(crate) struct Settings {
    pub host: String,
    pub port: u16,
    pub disable_ssl: bool,
    pub ssl_crt: Option<String>,
    pub ssl_key: Option<String>,
    pub ssl_chain: Option<String>,
    pub max_request_body_size: usize,
    /// The path before every route, without slashes at its ends.
    pub root_prefix: String,
    /// The first segment of a webhook's path.
    pub webhook_url: String,
    pub webhook_disable_auth: bool,
}

impl Settings {
    /// Reads the section, and warns of each name in it that salar lacks.
    pub(crate) fn read(section: &Map) -> Result<Self> {
        for name in section.keys() {
            if !NAMES.contains(&name.to_str().as_str()) {
                let setting = format!("rest_cherrypy.{name}");
                note!(Warn, "salar lacks a setting, which has no effect", setting = setting);
            }
        }
        Ok(Self {
            host: section.text_or("host", "0.0.0.0")?,
            port: section.field("port")?,
            disable_ssl: section.field_or("disable_ssl", false)?,
            ssl_crt: section.text("ssl_crt"),
            ssl_key: section.text("ssl_key"),
            ssl_chain: section.text("ssl_chain"),
            max_request_body_size: section.field_or("max_request_body_size", 1 << 20)?,
            root_prefix: section.text_or("root_prefix", "")?.trim_matches('/').into(),
            webhook_url: section.text_or("webhook_url", "hook")?.trim_matches('/').into(),
            webhook_disable_auth: section.field_or("webhook_disable_auth", false)?,
        })
    }
}
