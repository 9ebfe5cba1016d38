//! The paths, and what each answers.

use std::time::{Duration, Instant};

use salar_data::{Context, Map, Result, Value, list, map};

use super::Api;
use super::clients::{CLIENTS, Cleared};
use super::login::{Purpose, User};
use super::message::{Fault, Outcome, Request, Response, respond, to_json, with_header};
use super::server::Body;
use crate::client::{Client, Event};
use crate::daemon::spawn;
use crate::fields::Fields;
use crate::master::metrics::Counter;
use crate::note::note;

/// Headers and fields that may hold a secret, and so stay out of a hook's event.
const PRIVATE: &[&str] = &[
    "authorization",
    "cookie",
    "password",
    "proxy-authorization",
    "token",
    "x-auth-token",
    "x-gitlab-token",
];

fn segment(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Api {
    pub(super) fn answer(&self, request: &Request) -> Response {
        self.master.count(Counter::ApiRequest);
        let outcome = self.route(request);
        let (method, path) = (&request.head.method, request.head.uri.path());
        match &outcome {
            Err(Fault { status: 500, message }) => {
                note!(Error, "an API request failed", method = method, path = path, cause = message)
            }
            _ => note!(Debug, "an API request", method = method, path = path, peer = request.peer),
        }
        outcome.unwrap_or_else(Response::from)
    }

    fn route(&self, request: &Request) -> Outcome<Response> {
        let (prefix, hook) = (
            self.settings.text_or("root_prefix", "")?,
            self.settings.text_or("webhook_url", "hook")?,
        );
        let prefix = prefix.trim_matches('/');
        let unknown = || Fault::new(404, "There is no such path");
        let path = request
            .head
            .uri
            .path()
            .trim_start_matches('/')
            .strip_prefix(prefix)
            .filter(|rest| prefix.is_empty() || rest.is_empty() || rest.starts_with('/'))
            .ok_or_else(unknown)?;
        let segments: Vec<_> =
            path.split('/').filter(|text| !text.is_empty()).map(segment).collect();
        let segments: Vec<_> = segments.iter().map(String::as_str).collect();
        let (method, session) =
            (request.head.method.as_str(), || self.by_token(request.token(), Purpose::Session));
        if request.head.uri.query().is_some() && segments.first() != Some(&hook.trim_matches('/')) {
            return Err(Fault::new(400, "This path takes no query; a token goes in X-Auth-Token"));
        }
        match (method, &segments[..]) {
            ("GET", ["healthz"]) => return self.health(),
            ("GET", ["metrics"]) => {
                return Ok(respond(200, "text/plain; version=0.0.4", self.master.metrics()?));
            }
            ("GET", ["events"]) => return self.events(request, &session()?),
            ("POST", ["keys"]) => return self.new_key(request),
            _ => request.accepted()?,
        };
        let returned = |items: Vec<Value>| request.reply(200, map! { "return" => items });
        match (method, &segments[..]) {
            ("GET", []) => request.reply(200, map! { "return" => "Welcome", "clients" => CLIENTS.to_vec() }),
            ("POST", []) => {
                let user = session()?;
                returned(self.perform_all(request.commands()?, |command| self.clear(&user, command))?)
            }
            ("POST", ["run"]) => returned(self.perform_all(request.commands()?, |command| self.clear(&self.by_command(request, command)?, command))?),
            ("GET", ["login"]) => {
                Ok(with_header(request.reply(200, map! { "status" => (), "return" => "Please log in" })?, "www-authenticate", "Session"))
            }
            ("POST", ["login"]) => self.login(request),
            ("POST", ["token"]) => {
                let (user, token) = self.admit(request, Purpose::Command)?;
                token.insert("name", user.name);
                request.reply(200, list![token])
            }
            ("POST", ["logout"]) => {
                session()?;
                self.master.data.store()?.remove_token(request.token().unwrap_or_default())?;
                Ok(with_header(request.reply(200, map! { "return" => "Your token has been cleared" })?, "set-cookie", "session_id=; Max-Age=0; Path=/"))
            }
            ("GET", ["minions", id @ ..]) if id.len() <= 1 => {
                returned(vec![self.one(&session()?, map! { "client" => "local", "tgt" => id.first().copied().unwrap_or("*"), "fun" => "grains.items" })?])
            }
            ("POST", ["minions"]) => self.start_jobs(request, &session()?),
            ("GET", ["jobs"]) => returned(vec![self.one(&session()?, map! { "client" => "runner", "fun" => "jobs.list_jobs" })?]),
            ("GET", ["jobs", jid]) => {
                let job = self.one(&session()?, map! { "client" => "runner", "fun" => "jobs.list_job", "jid" => *jid })?;
                let values: Map = job.map("Result").entries().iter().map(|(id, one)| (id, one.raw("return"))).collect();
                request.reply(200, map! { "info" => list![job], "return" => list![values] })
            }
            ("GET", ["keys", id @ ..]) if id.len() <= 1 => {
                let command = id.first().map_or(map! { "fun" => "key.list_all" }, |id| map! { "fun" => "key.finger", "match" => *id });
                command.insert("client", "wheel");
                request.reply(200, map! { "return" => self.one(&session()?, command)?.raw("data").raw("return") })
            }
            ("POST", [first, tail @ ..]) if *first == hook.trim_matches('/') => {
                if !self.settings.field_or("webhook_disable_auth", false)? && session()?.rights.0.is_empty() {
                    return Err(Fault::new(401, "Authorization error occurred: this user has no rights."));
                }
                self.hook(request, tail)
            }
            (_, [] | ["login" | "logout" | "run" | "token" | "minions" | "jobs" | "keys" | "events" | "hook" | "healthz" | "metrics"]) => {
                Err(Fault::new(405, format!("This path does not take {method}")))
            }
            _ => Err(unknown()),
        }
    }

    /// Nothing runs unless all of it may.
    fn perform_all(
        &self,
        commands: Vec<Map>,
        clear: impl Fn(&Map) -> Outcome<Cleared>,
    ) -> Outcome<Vec<Value>> {
        let cleared = commands.iter().map(clear).collect::<Outcome<Vec<_>>>()?;
        Ok(cleared.into_iter().map(|one| self.perform(one)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn one(&self, user: &User, command: Map) -> Outcome<Value> {
        Ok(self.perform(self.clear(user, &command)?)?.pop().unwrap_or_default())
    }

    fn health(&self) -> Outcome<Response> {
        let checked = self
            .master
            .data
            .store()
            .and_then(|store| store.job(""))
            .and_then(|_| Client::connect(self.master.opts()));
        checked
            .inspect_err(|error| note!(Error, "the master is not healthy", cause = error))
            .map_err(|_| Fault::new(503, "The master's log has the cause"))?;
        Ok(respond(200, "application/json", r#"{"return": "ok"}"#))
    }

    fn admit(&self, request: &Request, purpose: Purpose) -> Outcome<(User, Map)> {
        let user =
            self.by_password(request, &request.commands()?.into_iter().next().unwrap_or_default())?;
        let user = user
            .ok_or_else(|| Fault::new(401, "Could not authenticate using provided credentials"))?;
        note!(Info, "a user logged in", user = user.name, peer = request.peer);
        let token = self.issue(&user, purpose)?;
        Ok((user, token))
    }

    fn login(&self, request: &Request) -> Outcome<Response> {
        let (User { name, rights, .. }, issued) = self.admit(request, Purpose::Session)?;
        let (token, mut rights) = (issued.raw("token").to_string(), rights.0);
        rights.sort_by_cached_key(Value::to_str);
        issued.update(&map! { "user" => name, "perms" => if rights.is_empty() { Value::from(Map::new()) } else { rights.into() } });
        let secure = if self.settings.flag("disable_ssl") { "" } else { "; Secure" };
        let response = with_header(
            request.reply(200, map! { "return" => list![issued] })?,
            "x-auth-token",
            &token,
        );
        Ok(with_header(
            response,
            "set-cookie",
            &format!("session_id={token}; Path=/; HttpOnly; SameSite=Strict{secure}"),
        ))
    }

    fn start_jobs(&self, request: &Request, user: &User) -> Outcome<Response> {
        let started = self.perform_all(request.commands()?, |command| {
            command.insert("client", "local_async");
            self.clear(user, command)
        })?;
        let links: Value = started
            .iter()
            .filter_map(|job| job.text("jid"))
            .map(|jid| map! { "href" => format!("/jobs/{jid}") })
            .collect();
        request.reply(202, map! { "return" => started, "_links" => map! { "jobs" => links } })
    }

    /// A tar of the new pair. Its files are empty if the id has a key and `force` is not set.
    fn new_key(&self, request: &Request) -> Outcome<Response> {
        let command = request.commands()?.into_iter().next().unwrap_or_default();
        let user = self.by_command(request, &command)?;
        command.update(&map! { "client" => "wheel", "fun" => "key.gen_accept", "id_" => command.remove("mid") });
        let data = self.one(&user, command)?.raw("data");
        if !data.flag("success") {
            return Err(Fault::new(400, data.raw("return").to_string()));
        }
        let mut archive = tar::Builder::new(Vec::new());
        for (name, field, mode) in [("minion.pub", "pub", 0o644), ("minion.pem", "priv", 0o600)] {
            let (text, mut header) =
                (data.raw("return").text(field).unwrap_or_default(), tar::Header::new_ustar());
            header.set_size(text.len() as u64);
            header.set_mode(mode);
            header.set_uid(0);
            header.set_gid(0);
            archive
                .append_data(&mut header, name, text.as_bytes())
                .context(|| "cannot pack the keys")?;
        }
        let response = respond(
            200,
            "application/x-tar",
            archive.into_inner().context(|| "cannot pack the keys")?,
        );
        Ok(with_header(response, "content-disposition", "attachment; filename=\"saltkeys.tar\""))
    }

    fn hook(&self, request: &Request, path: &[&str]) -> Outcome<Response> {
        let tag = ["salt/netapi/hook"].iter().chain(path).copied().collect::<Vec<_>>().join("/");
        if tag.contains(char::is_control) {
            return Err(Fault::new(400, "A tag cannot hold a control character"));
        }
        let capitalised = |name: &str| {
            name.split('-')
                .map(|word| {
                    word.get(..1).unwrap_or_default().to_uppercase()
                        + word.get(1..).unwrap_or_default()
                })
                .collect::<Vec<_>>()
                .join("-")
        };
        let headers =
            request.head.headers.iter().filter(|(name, _)| !PRIVATE.contains(&name.as_str()));
        let headers: Map = headers
            .map(|(name, value)| {
                (capitalised(name.as_str()), String::from_utf8_lossy(value.as_bytes()).into_owned())
            })
            .collect();
        headers.insert("Remote-Addr", request.peer.to_string());
        let post = request.data()?;
        let withheld = PRIVATE
            .iter()
            .filter(|name| post.as_map().and_then(|post| post.remove(**name)).is_some())
            .count();
        let body = if request.is_form() || withheld > 0 {
            String::new()
        } else {
            String::from_utf8_lossy(&request.body).into_owned()
        };
        self.master.bus.fire(&tag, map! { "body" => body, "post" => post, "headers" => headers });
        request.reply(200, map! { "success" => true })
    }

    /// It ends when the client goes, or its token does.
    fn events(&self, request: &Request, user: &User) -> Outcome<Response> {
        if !user.rights.has("@events") {
            return Err(Fault::new(
                401,
                "Authorization error occurred: the event stream needs `@events`.",
            ));
        }
        let (mut client, (sender, pieces)) =
            (Client::connect(self.master.opts())?, tokio::sync::mpsc::channel(64));
        client.watch("*")?;
        let (master_data, token) =
            (self.master.data.clone(), request.token().unwrap_or_default().to_owned());
        let mut pump = move || -> Result<()> {
            let (mut piece, mut checked) = (Some("retry: 400\n".to_owned()), Instant::now());
            while piece.is_none_or(|piece| sender.blocking_send(piece).is_ok())
                && !sender.is_closed()
            {
                let event = client.next_event(Duration::from_secs(1))?;
                if checked.elapsed() >= Duration::from_secs(1) {
                    checked = Instant::now();
                    if master_data.store()?.token(&token)?.is_none() {
                        break;
                    }
                }
                let spell = |Event { tag, data }| {
                    to_json(&map! { "data" => data, "tag" => &tag }.into()).map(|json| {
                        format!("tag: {}\ndata: {json}\n\n", tag.replace(['\n', '\r'], " "))
                    })
                };
                piece = event.map(spell).transpose()?;
            }
            Ok(())
        };
        spawn("stream", move || {
            pump().unwrap_or_else(|error| note!(Warn, "an event stream ended", cause = error))
        })?;
        Ok(respond(200, "text/event-stream", "").map(|_| Body::Stream(pieces)))
    }
}
