//! A client for the few routes of salt-api that a highstate needs. No call outlasts Ctrl-C or the deadline.

use std::io::Read;
use std::time::{Duration, Instant};

use salar_data::{Error, ErrorKind, Map, Result, Value, bail, error, json, limits, list, map};
use salar_host::Host;
use salar_net::{Request, Url};

use crate::interrupt::Interrupt;
use crate::results::unexpected;

const UNAUTHORIZED: u16 = 401;

/// The result of a call that may be repeated. The inner error is an outage: the master cannot be
/// reached, which may pass.
type Attempt<T> = Result<Result<T, Error>>;

/// The credentials for a master's API.
pub struct Login<'a> {
    pub user: &'a str,
    pub password: &'a str,
    pub backend: &'a str,
}

/// A client of a master's HTTP API, with a deadline.
pub struct Api<'a> {
    host: &'a Host,
    address: &'a str,
    login: Login<'a>,
    verify: bool,
    interrupt: &'a Interrupt,
    deadline: Instant,
    token: Option<String>,
}

/// An answer of the API, read whole.
struct Reply {
    status: u16,
    body: Vec<u8>,
}

/// Fails unless `address` is an HTTP or HTTPS address with no login, query or fragment.
pub fn check_address(address: &str) -> Result<()> {
    let rest = address.strip_prefix("https://").or(address.strip_prefix("http://"));
    if rest.is_none_or(|rest| rest.is_empty() || rest.contains(['@', '?', '#'])) {
        bail!("expected https://HOST[:PORT][/PATH], or the same with http");
    }
    Url::parse(address).map(drop)
}

impl<'a> Api<'a> {
    pub fn new(
        host: &'a Host,
        address: &'a str,
        login: Login<'a>,
        verify: bool,
        interrupt: &'a Interrupt,
        deadline: Instant,
    ) -> Self {
        let address = address.trim_end_matches('/');
        Self { host, address, login, verify, interrupt, deadline, token: None }
    }

    /// Sleeps, and fails once the deadline has come.
    pub fn pause(&self, time: Duration) -> Result<()> {
        self.interrupt.sleep_until(self.deadline.min(Instant::now() + time))?;
        if Instant::now() >= self.deadline {
            bail!("the time ran out");
        }
        Ok(())
    }

    /// Logs in, and keeps the token for later requests.
    pub fn log_in(&mut self) -> Attempt<()> {
        self.token = None;
        let reply = match self.send("/login", Some(self.credentials().into()))? {
            Ok(reply) => reply,
            Err(outage) => return Ok(Err(outage)),
        };
        if reply.status == UNAUTHORIZED {
            let Login { user, backend, .. } = self.login;
            bail!("the master refused the login of `{user}` with the backend `{backend}`");
        }
        // Neither this reply nor a token that is unfit for a header is quoted.
        let token = reply.item("/login")?.get("token").and_then(|it| it.as_str().map(String::from));
        let is_fit = |it: &String| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic());
        self.token = Some(token.filter(is_fit).ok_or_else(|| error!("the login gave no token"))?);
        Ok(Ok(()))
    }

    /// Ends the session. A token expires by itself, so a failure does not matter.
    pub fn log_out(&mut self) {
        self.deadline = self.deadline.min(Instant::now() + Duration::from_secs(2));
        if self.token.is_some() {
            drop(self.send("/logout", Some(Map::new().into())));
        }
    }

    /// Asks a minion for its grains, and returns them by id.
    pub fn grains(&mut self, minion: &str) -> Attempt<Value> {
        // The route takes a glob.
        let literal = |c| if "*?[".contains(c) { format!("[{c}]") } else { String::from(c) };
        let pattern: String = minion.chars().map(literal).collect();
        let route = format!("/minions/{}", salar_net::percent_encoded(&pattern));
        let mut reply = self.send(&route, None)?;
        // The token may have expired, or the master restarted.
        if reply.as_ref().is_ok_and(|reply| reply.status == UNAUTHORIZED) {
            reply = match self.log_in()? {
                Ok(()) => self.send(&route, None)?,
                Err(outage) => Err(outage),
            };
        }
        match reply {
            Ok(reply) => reply.permitted("grains.items")?.item("/minions").map(Ok),
            Err(outage) => Ok(Err(outage)),
        }
    }

    /// Runs the highstate, and returns the full return by id. An outage is final here, since the
    /// states may have run.
    pub fn highstate(&self, minion: &str) -> Result<Value> {
        let command = map! {
            "client" => "local",
            "fun" => "state.highstate",
            "tgt" => list![minion],
            "tgt_type" => "list",
            "full_return" => true,
        };
        command.update(&self.credentials());
        self.send("/run", Some(list![command].into()))??.permitted("state.highstate")?.item("/run")
    }

    fn credentials(&self) -> Map {
        let Login { user, password, backend } = self.login;
        map! { "username" => user, "password" => password, "eauth" => backend }
    }

    /// Sends a request. It follows no redirect, which would take the password elsewhere.
    fn send(&self, route: &str, body: Option<Value>) -> Attempt<Reply> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        let mut request = Request::get(&Url::parse(&format!("{}{route}", self.address))?)
            .header("Accept", "application/json")
            .verify_tls(self.verify)
            .timeout(left + Duration::from_secs(1));
        if let Some(token) = &self.token {
            request = request.header("X-Auth-Token", token);
        }
        if let Some(body) = body {
            let body = json::dump(&body, &json::Style::default())?.into_bytes();
            request = request.method("POST")?.header("Content-Type", "application/json").body(body);
        }
        let host = self.host.clone();
        let exchange = move || Ok(exchange(&host, &request));
        match self.interrupt.during_within(Some(self.deadline), exchange)? {
            Ok(Reply { status: status @ 502..=504, .. }) => {
                Ok(Err(error!("{} answered with the status {status}", self.address)))
            }
            Ok(reply) => Ok(Ok(reply)),
            Err(error) => {
                let is_lasting = *error.kind() == ErrorKind::Denied;
                let error = error.context(format_args!("cannot talk to {}", self.address));
                if is_lasting {
                    return Err(
                        error.hint("name its authority in SSL_CERT_FILE, or set `skip_verify`")
                    );
                }
                Ok(Err(error))
            }
        }
    }
}

fn exchange(host: &Host, request: &Request) -> Result<Reply> {
    let response = request.send_without_redirects(host)?;
    let status = response.status;
    let mut body = Vec::new();
    let read = response.take(limits::TEXT as u64).read_to_end(&mut body);
    read.map_err(|_| error!("its reply broke off"))?;
    Ok(Reply { status, body })
}

impl Reply {
    fn permitted(self, function: &str) -> Result<Self> {
        if matches!(self.status, UNAUTHORIZED | 403) {
            return Err(error!("this user may not call `{function}` on the minion")
                .hint("see `external_auth` on the master"));
        }
        Ok(self)
    }

    /// Returns the one item of `return`, or fails with the reason that the server gave.
    fn item(&self, route: &str) -> Result<Value> {
        let is_success = (200..300).contains(&self.status);
        let body = if is_success {
            str::from_utf8(&self.body)
                .map_err(|_| error!("the reply to {route} is not UTF-8"))?
                .into()
        } else {
            // The text of a refusal only goes into its error.
            String::from_utf8_lossy(&self.body)
        };
        let parsed = json::load_str(&body).ok();
        let returned = parsed.as_ref().and_then(|whole| whole.get("return"));
        if !is_success {
            // salt-api's errors are pages, with the reason in the first paragraph.
            let paragraph = || body.split_once("<p>")?.1.split("</p>").next();
            let reason = returned.map(|it| it.to_string());
            let reason = reason.as_deref().or_else(paragraph).unwrap_or(&body);
            bail!("{route} answered with the status {}\n{:.300}", self.status, reason.trim());
        }
        match returned.as_ref().and_then(Value::as_list).map(|list| list.to_vec()).as_deref() {
            Some([item]) => Ok(item.clone()),
            _ if route == "/login" => bail!("the reply to /login is not salt-api's"),
            _ => Err(unexpected(&body).context(route)),
        }
    }
}
