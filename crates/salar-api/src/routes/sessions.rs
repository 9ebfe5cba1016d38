//! The routes that give and end tokens: `/login`, `/logout` and `/token`.

use std::sync::Arc;

use salar_data::{Map, Value, list, map};
use salar_fleet::access::{Principal, User};
use salar_fleet::fields::Fields;
use salar_fleet::note;

use crate::Api;
use crate::login::Purpose;
use crate::message::{ApiError, Outcome, Request, Response, with_header};

/// `GET /login` asks the client to log in.
pub(super) fn prompt(_: &Api, request: &Request) -> Outcome<Response> {
    let response = request.reply(200, map! { "status" => (), "return" => "Please log in" })?;
    Ok(with_header(response, "www-authenticate", "Session"))
}

/// `POST /login` starts a session, and gives its token in the body, a header and a cookie.
pub(super) fn log_in(api: &Api, request: &Request) -> Outcome<Response> {
    let (user, issued) = authenticate(api, request, Purpose::Session)?;
    let token = issued.raw("token").to_string();
    let mut rights = user.rights.0.clone();
    rights.sort_by_cached_key(Value::to_str);
    issued.insert("user", &user.name);
    audit(api, request, &Principal::ApiUser(Arc::new(user)), "log-in")?;
    issued.insert("perms", if rights.is_empty() { Value::from(Map::new()) } else { rights.into() });
    let secure = if api.settings.disable_ssl { "" } else { "; Secure" };
    let cookie = format!("session_id={token}; Path=/; HttpOnly; SameSite=Strict{secure}");
    let response = request.reply(200, map! { "return" => list![issued] })?;
    Ok(with_header(with_header(response, "x-auth-token", &token), "set-cookie", &cookie))
}

/// `POST /logout` ends the session.
pub(super) fn log_out(api: &Api, request: &Request) -> Outcome<Response> {
    let who = api.session(request)?;
    api.master.store()?.remove_token(request.token().unwrap_or_default())?;
    audit(api, request, &who, "log-out")?;
    let response = request.reply(200, map! { "return" => "Your token has been cleared" })?;
    Ok(with_header(response, "set-cookie", "session_id=; Max-Age=0; Path=/"))
}

/// `POST /token` gives a token that may stand in a command.
pub(super) fn issue_token(api: &Api, request: &Request) -> Outcome<Response> {
    let (user, issued) = authenticate(api, request, Purpose::Command)?;
    issued.insert("name", user.name);
    request.reply(200, list![issued])
}

/// Notes the start or the end of a session in the console's audit log.
fn audit(api: &Api, request: &Request, who: &Principal, action: &str) -> Outcome<()> {
    if let Some(console) = &api.console {
        console.audited(who, request.peer, action, &Map::new(), &|| Ok(Value::None))?;
    }
    Ok(())
}

/// Checks the password in the body, and issues a token.
fn authenticate(api: &Api, request: &Request, purpose: Purpose) -> Outcome<(User, Map)> {
    let credentials = request.commands()?.into_iter().next().unwrap_or_default();
    let user = api
        .by_password(request, &credentials)?
        .ok_or_else(|| ApiError::new(401, "Could not authenticate using provided credentials"))?;
    note!(Info, "a user logged in", user = user.name, peer = request.peer);
    let issued = api.issue(&user, purpose)?;
    Ok((user, issued))
}
