//! The Docker daemon's HTTP interface, on its socket.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use salar_data::{Args, Context, Map, Prerequisite, Result, Value, bail, error, json, keypath};
use salar_engine::Scope;
use salar_host::{Host, HostMut};
use salar_net::{Body, Client, ClientOptions, Endpoint, Timeouts, percent_encoded};

use crate::support::{Program, Steps};

/// Stopping a container or removing an image can take this long.
const PATIENCE: Duration = Duration::from_secs(30 * 60);

/// A `Daemon` is a connection to Docker.
#[derive(Clone)]
pub struct Daemon {
    client: Arc<Client>,
    address: String,
}

/// Returns the value at a path such as `State:Status`, or null.
pub fn at(value: &Value, path: &str) -> Value {
    keypath::get(value, path, ":").unwrap_or_default()
}

/// Returns the path of one object, as in `/containers/web`.
pub fn place(kind: &str, name: &str) -> String {
    format!("/{kind}/{}", percent_encoded(name))
}

/// Returns Salt's word for what a container is doing.
pub fn state_of(container: &Value) -> &'static str {
    match [at(container, "State:Paused"), at(container, "State:Running")].map(|it| it.is_truthy()) {
        [true, _] => "paused",
        [_, true] => "running",
        _ => "stopped",
    }
}

pub fn thing(kind: &str, name: &str) -> Prerequisite {
    Prerequisite::other("Docker", format!("{kind} {name}"))
}

impl Daemon {
    /// Finds the socket by the setting `docker.url`, or else by `DOCKER_HOST`.
    pub fn find(scope: &Scope, host: &Host) -> Result<Self> {
        let set = scope.query("config.option", Args::new().arg("docker.url"))?;
        let address = set.is_truthy().then(|| set.to_string()).or_else(|| host.env("DOCKER_HOST"));
        let address = address.unwrap_or("unix:///var/run/docker.sock".into());
        let Some(path) = address.strip_prefix("unix://") else {
            bail!("salar reaches Docker only through a socket, not at {address}")
        };
        let timeouts = Timeouts {
            connect: PATIENCE,
            handshake: PATIENCE,
            read_write: PATIENCE,
            keepalive: None,
        };
        let client = Client::new(
            Endpoint::unix(format!("/{}", path.trim_start_matches('/')).into()),
            ClientOptions { timeouts, health_check: None },
        );
        Ok(Self { client: client.into(), address })
    }

    fn send(&self, method: &str, target: &str, body: Option<&Map>) -> Result<Result<Value>> {
        let text =
            body.map(|it| json::dump(&it.clone().into(), &Default::default())).transpose()?;
        let request =
            self.client.request(method, target).header("Content-Type", "application/json");
        let unreachable = |cause| {
            error!("cannot reach Docker at {}: {cause}", self.address)
                .missing(Prerequisite::other("service", "docker"))
        };
        let mut response = self
            .client
            .send(request, text.as_ref().map_or(Body::Empty, |it| Body::Bytes(it.as_bytes())))
            .map_err(unreachable)?;
        let mut said = String::new();
        response.body_mut().read_to_string(&mut said).context(|| "cannot read Docker's answer")?;
        let answer = json::load_str(&said).unwrap_or_default();
        let refusal =
            || error!("Docker refused: {}", answer.get("message").unwrap_or(said.trim().into()));
        match response.status().as_u16() {
            ..400 => Ok(Ok(answer)),
            404 => Ok(Err(refusal())),
            _ => Err(refusal()),
        }
    }

    /// Returns what is at a path, if anything is.
    pub fn get(&self, target: &str) -> Result<Option<Value>> {
        Ok(self.send("GET", target, None)?.ok())
    }

    /// Returns the container of this name. Docker would also take a name for the start of an id.
    pub fn container(&self, name: &str) -> Result<Option<Value>> {
        let is_it = |it: &Value| {
            at(it, "Name") == *format!("/{name}")
                || name.len() >= 12 && at(it, "Id").to_str().starts_with(name)
        };
        Ok(self.get(&(place("containers", name) + "/json"))?.filter(is_it))
    }

    pub fn network(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.get(&place("networks", name))?.filter(|it| at(it, "Name") == name))
    }

    pub fn image(&self, name: &str) -> Result<Option<Value>> {
        self.get(&(place("images", name) + "/json"))
    }

    pub fn post(&self, _: &HostMut, target: &str, body: Option<&Map>) -> Result<Value> {
        self.send("POST", target, body)?
    }

    pub fn delete(&self, _: &HostMut, target: &str) -> Result<Value> {
        self.send("DELETE", target, None)?
    }

    /// Adds a `POST` or a `DELETE` to some steps.
    pub fn step(
        &self,
        steps: Steps,
        method: &'static str,
        target: String,
        body: Option<Map>,
    ) -> Steps {
        let daemon = self.clone();
        steps.then(move |_| daemon.send(method, &target, body.as_ref())?.map(drop))
    }

    /// Returns the program `docker`, which knows the user's logins to registries.
    pub fn program(&self, words: &[&str]) -> Program {
        Program::new(["docker"]).args(words).env("DOCKER_HOST", &self.address)
    }
}

/// Returns the path that stops a container, which gets its own time for that unless one is given.
pub fn stopping(id: &str, seconds: Option<u32>) -> String {
    format!(
        "{}/stop{}",
        place("containers", id),
        seconds.map(|it| format!("?t={it}")).unwrap_or_default()
    )
}
