//! salt-api's HTTP interface, which a master serves when `rest_cherrypy` is set. `docs/api.md` is
//! the manual.

mod backends;
mod clients;
pub mod fuzzing;
mod login;
mod message;
mod routes;
mod server;

use std::sync::Arc;

use salar_config::Listener;
use salar_data::{Context, Result};
use salar_fleet::daemon::Service;
use salar_fleet::master::{Console, Master};
use salar_fleet::note;

/// What all requests to the API share.
struct Api {
    master: Arc<Master>,
    settings: Listener,
    throttle: login::Throttle,
    /// The web console, unless it is turned off.
    console: Option<Console>,
    /// When the API began to listen, in seconds since 1970.
    started: f64,
}

/// Binds the API's port and returns its service, or returns `None` if `rest_cherrypy` is not set.
pub fn service(master: &Arc<Master>) -> Result<Option<Box<dyn Service>>> {
    let config = &master.config().api;
    let Some(settings) = config.rest_cherrypy.clone() else { return Ok(None) };
    backends::check(config).context(|| "`external_auth`")?;
    for name in settings.unknown.keys() {
        let setting = format!("rest_cherrypy.{name}");
        note!(Warn, "salar lacks a setting, which has no effect", setting = setting);
    }
    let api = Api {
        master: master.clone(),
        settings,
        throttle: login::Throttle::default(),
        console: Console::of(master),
        started: salar_fleet::job::now(),
    };
    let server = server::Server::bind(Arc::new(api)).context(|| "`rest_cherrypy`")?;
    Ok(Some(Box::new(server)))
}
