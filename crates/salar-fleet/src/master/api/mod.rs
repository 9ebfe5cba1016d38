//! salt-api's HTTP interface, which the master serves when `rest_cherrypy` is set.

pub(super) mod acl;
mod backends;
mod clients;
mod login;
pub(super) mod message;
mod routes;
mod server;

use std::sync::Arc;

use salar_data::{Context, Map, Result, Value};

use super::Master;
use crate::daemon::Daemon;
use crate::fields::Fields;
use crate::note::note;

const SETTINGS: &[&str] = &[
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

struct Api {
    master: Arc<Master>,
    /// `rest_cherrypy`
    settings: Map,
    throttle: login::Throttle,
}

pub(super) fn start(daemon: &Daemon, master: &Arc<Master>) -> Result<()> {
    let Some(settings) = master.opts().field::<Option<Map>>("rest_cherrypy")? else {
        return Ok(());
    };
    for name in
        settings.keys().iter().map(Value::to_str).filter(|name| !SETTINGS.contains(&name.as_str()))
    {
        note!(
            Warn,
            "salar lacks a setting, which has no effect",
            setting = format!("rest_cherrypy.{name}")
        );
    }
    backends::check(master.opts()).context(|| "`external_auth`")?;
    let api =
        Arc::new(Api { master: master.clone(), settings, throttle: login::Throttle::default() });
    let server = server::Server::bind(api).context(|| "`rest_cherrypy`")?;
    daemon.spawn("api", move || server.run())
}
