//! The web console below `/console`: its files, which need no login, and its data.

use salar_data::{ErrorKind, Map, Value, map};
use salar_fleet::master::Console;

use super::no_such_path;
use crate::Api;
use crate::message::{ApiError, Outcome, Request, Response, respond, with_header};

/// The built files of the page, each with its media type.
const FILES: [(&str, &str, &str); 4] = [
    ("", "text/html; charset=utf-8", include_str!("../../console/index.html")),
    ("console.css", "text/css; charset=utf-8", include_str!("../../console/dist/console.css")),
    ("console.js", "text/javascript; charset=utf-8", include_str!("../../console/dist/console.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../console/icon.svg")),
];

/// The page may use only its own files and routes, may make no markup from text, and may not be framed.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

fn console(api: &Api) -> Outcome<&Console> {
    api.console.as_ref().ok_or_else(no_such_path)
}

/// Sends a browser to the page. The address is relative, so it holds behind a proxy too.
pub(super) fn redirect(request: &Request) -> Response {
    let path = request.head.uri.path();
    let last = path.rsplit('/').next().unwrap_or_default();
    let place = match last {
        "" => "console/".into(),
        _ if request.segments.is_empty() => format!("./{last}/console/"),
        _ => format!("./{last}/"),
    };
    with_header(respond(302, "text/plain", ""), "location", &place)
}

/// `GET /console/` gives the page, and `GET /console/NAME` its other files.
pub(super) fn file(api: &Api, request: &Request) -> Outcome<Response> {
    console(api)?;
    let name = request.item().unwrap_or_default();
    if name.is_empty() && !request.head.uri.path().ends_with('/') {
        return Ok(redirect(request));
    }
    let (_, kind, text) = FILES.iter().find(|(own, ..)| *own == name).ok_or_else(no_such_path)?;
    let response = with_header(respond(200, kind, *text), "content-security-policy", POLICY);
    let response = with_header(response, "referrer-policy", "same-origin");
    Ok(with_header(response, "x-content-type-options", "nosniff"))
}

/// `GET /console/data/backends` names the backends, which the form of the login offers.
pub(super) fn backends(api: &Api, request: &Request) -> Outcome<Response> {
    console(api)?;
    if request.segments.last().is_none_or(|name| name != "backends") {
        return Err(ApiError::new(405, "This path does not take GET"));
    }
    let names: Value = api.master.config().api.external_auth.keys().into();
    request.reply(200, map! { "return" => names })
}

/// `POST /console/data/NAME` gives a view, or carries out an action, for the user of the session.
pub(super) fn data(api: &Api, request: &Request) -> Outcome<Response> {
    let (console, who) = (console(api)?, api.session(request)?);
    let asked: Map = request.commands()?.pop().unwrap_or_default();
    let name = request.segments.last().map_or("", String::as_str);
    match console.answer(&who, request.peer, name, &asked).ok_or_else(no_such_path)? {
        Ok(answer) => request.reply(200, map! { "return" => answer }),
        // A 401 would tell the page that the session has ended.
        Err(error) if *error.kind() == ErrorKind::Denied => {
            Err(ApiError::new(403, error.to_string()))
        }
        Err(error) => Err(ApiError::bad(error)),
    }
}
