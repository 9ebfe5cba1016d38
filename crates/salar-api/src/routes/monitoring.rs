//! The routes for monitoring, which need no login: `/healthz` and `/metrics`.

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
