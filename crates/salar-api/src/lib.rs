//! salt-api's HTTP interface, which a master serves when `rest_cherrypy` is set. `docs/api.md` is
//! the manual.

mod backends;
mod clients;
pub mod fuzzing;
mod login;
mod message;
mod routes;
mod server;
mod settings;

use std::sync::Arc;

use salar_data::{Context, Map, Result};
use salar_fleet::daemon::Service;
use salar_fleet::fields::Fields;
use salar_fleet::master::Master;
use settings::Settings;

/// What all requests to the API share.
struct Api {
    master: Arc<Master>,
    settings: Settings,
    throttle: login::Throttle,
}

/// Binds the API's port and returns its service, or returns `None` if `rest_cherrypy` is not set.
pub fn service(master: &Arc<Master>) -> Result<Option<Box<dyn Service>>> {
    let Some(section) = master.opts().field::<Option<Map>>("rest_cherrypy")? else {
        return Ok(None);
    };
    backends::check(master.opts()).context(|| "`external_auth`")?;
    let settings = Settings::read(&section).context(|| "`rest_cherrypy`")?;
    let api = Api { master: master.clone(), settings, throttle: login::Throttle::default() };
    let server = server::Server::bind(Arc::new(api)).context(|| "`rest_cherrypy`")?;
    Ok(Some(Box::new(server)))
}
