//! The routes that run commands: `/`, `/run`, `/minions` and `/jobs`.

use salar_data::{Map, Value, list, map};
use salar_fleet::fields::Fields;

use crate::Api;
use crate::clients::CLIENTS;
use crate::message::{Outcome, Request, Response};

/// `GET /` names the clients.
pub(super) fn welcome(_: &Api, request: &Request) -> Outcome<Response> {
    request.reply(200, map! { "return" => "Welcome", "clients" => CLIENTS.to_vec() })
}

/// `POST /` runs commands for the user of the session.
pub(super) fn run_in_session(api: &Api, request: &Request) -> Outcome<Response> {
    let who = api.session(request)?;
    let returns = api.run_all(request.commands()?, |command| api.authorize(&who, command))?;
    request.reply(200, map! { "return" => returns })
}

/// `POST /run` runs commands that each carry their own credentials.
pub(super) fn run_with_credentials(api: &Api, request: &Request) -> Outcome<Response> {
    let returns = api.run_all(request.commands()?, |command| {
        api.authorize(&api.by_command(request, command)?, command)
    })?;
    request.reply(200, map! { "return" => returns })
}

/// `GET /minions` and `GET /minions/ID` ask the minions for their grains.
pub(super) fn grains(api: &Api, request: &Request) -> Outcome<Response> {
    let target = request.item().unwrap_or("*");
    let command = map! { "client" => "local", "tgt" => target, "fun" => "grains.items" };
    let grains = api.run_one(&api.session(request)?, &command)?;
    request.reply(200, map! { "return" => list![grains] })
}

/// `POST /minions` starts jobs, and does not wait for them.
pub(super) fn start_jobs(api: &Api, request: &Request) -> Outcome<Response> {
    let who = api.session(request)?;
    let started = api.run_all(request.commands()?, |command| {
        command.insert("client", "local_async");
        api.authorize(&who, command)
    })?;
    let jids = started.iter().filter_map(|job| job.text("jid"));
    let links: Value = jids.map(|jid| map! { "href" => format!("/jobs/{jid}") }).collect();
    request.reply(202, map! { "return" => started, "_links" => map! { "jobs" => links } })
}

/// `GET /jobs` lists the job store.
pub(super) fn list_jobs(api: &Api, request: &Request) -> Outcome<Response> {
    let command = map! { "client" => "runner", "fun" => "jobs.list_jobs" };
    let jobs = api.run_one(&api.session(request)?, &command)?;
    request.reply(200, map! { "return" => list![jobs] })
}

/// `GET /jobs/JID` describes a job, with its returns.
pub(super) fn show_job(api: &Api, request: &Request) -> Outcome<Response> {
    let command = map! { "client" => "runner", "fun" => "jobs.list_job", "jid" => request.item() };
    let job = api.run_one(&api.session(request)?, &command)?;
    let results = job.map("Result").entries();
    let returns: Map = results.iter().map(|(id, result)| (id, result.raw("return"))).collect();
    request.reply(200, map! { "info" => list![job], "return" => list![returns] })
}
