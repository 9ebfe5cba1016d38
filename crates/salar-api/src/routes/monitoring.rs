//! The routes for monitoring: `/healthz` and `/metrics`, which need no login, and `/stats`.

use salar_data::map;
use salar_fleet::note;

use crate::Api;
use crate::message::{ApiError, Outcome, Request, Response, respond};

/// `GET /healthz` succeeds while the master and its store answer.
pub(super) fn health(api: &Api, _: &Request) -> Outcome<Response> {
    if let Err(error) = api.master.check_health() {
        note!(Error, "the master is not healthy", cause = error);
        return Err(ApiError::new(503, "The master's log has the cause"));
    }
    Ok(respond(200, "application/json", r#"{"return": "ok"}"#))
}

/// `GET /metrics` gives the master's counters in Prometheus's text format.
pub(super) fn metrics(api: &Api, _: &Request) -> Outcome<Response> {
    Ok(respond(200, "text/plain; version=0.0.4", api.master.metrics()?))
}

/// `GET /stats` gives the master's counters. Clients look for the times under CherryPy's name.
pub(super) fn statistics(api: &Api, request: &Request) -> Outcome<Response> {
    api.session(request)?;
    let now = salar_fleet::job::now();
    let times =
        map! { "Start Time" => api.started, "Current Time" => now, "Uptime" => now - api.started };
    request.reply(200, map! { "salar" => api.master.counts(), "CherryPy Applications" => times })
}
