//! Vault's stores of keys and values, in both versions.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use salar_data::{
    Error, ErrorKind, FromValue, Map, Result, Str, Value, bail, error, json, keypath, map,
};
use salar_engine::Scope;
use salar_host::Host;
use salar_net::{Request, Url, percent_encoded};

use crate::web::json_of;

const TIMEOUT: Duration = Duration::from_secs(30);

/// The tokens that AppRoles were given, by server and role, and until when each is used.
type Tokens = HashMap<[Str; 2], (Str, Instant)>;

static TOKENS: LazyLock<Mutex<Tokens>> = LazyLock::new(Mutex::default);

/// A client of the server that the setting `vault` names.
pub struct Vault<'a> {
    host: &'a Host,
    settings: Value,
    url: Str,
}

/// A secret as Vault holds it.
pub struct Secret {
    pub values: Map,
    /// A store of version 2 keeps these facts beside the values.
    pub metadata: Option<Value>,
}

/// Where a secret is in Vault's API.
struct Place {
    path: String,
    is_versioned: bool,
}

impl<'a> Vault<'a> {
    /// Returns the client of a job's configuration.
    #[expect(
        clippy::disallowed_methods,
        reason = "the section is read before the settings are typed, too"
    )]
    pub fn of_job(scope: &'a Scope) -> Result<Self> {
        Self::new(scope.host(), scope.settings().opts())
    }

    pub(crate) fn new(host: &'a Host, configuration: &Map) -> Result<Self> {
        let settings = configuration.get("vault").unwrap_or_default();
        let url = keypath::get(&settings, "server:url", ":").or_else(|| settings.get("url"));
        let url = url.ok_or_else(|| {
            error!("this machine's configuration has no `vault:server:url`")
                .hint("give it one, or read the secret on the master, as external pillar")
        })?;
        Ok(Self { host, url: url.to_str().trim_end_matches('/').into(), settings })
    }

    /// Returns a setting of a section. Salt 3006 has those of `server` at the top.
    fn setting(&self, section: &str, name: &str) -> Option<Value> {
        let found = self.settings.get(section).and_then(|it| it.get(name));
        found.or_else(|| self.settings.get(name)).filter(|it| !it.is_none())
    }

    fn credential(&self, name: &str) -> Result<Str> {
        let found = self.setting("auth", name).map(|it| it.to_str());
        found.ok_or_else(|| error!("the setting `vault:auth:{name}` is missing"))
    }

    /// Sends one request. `None` is the answer for a path at which there is nothing.
    fn send(&self, path: &str, token: Option<&str>, body: Option<&Map>) -> Result<Option<Value>> {
        let mut request =
            Request::get(&Url::parse(&format!("{}/v1/{path}", self.url))?).timeout(TIMEOUT);
        if let Some(body) = body {
            let text = json::dump(&body.clone().into(), &json::Style::default())?;
            request = request.method("POST")?.body(text.into_bytes());
        }
        let namespace = self.setting("server", "namespace").map(|it| it.to_str());
        for (name, value) in [("X-Vault-Token", token), ("X-Vault-Namespace", namespace.as_deref())]
        {
            request = value.into_iter().fold(request, |request, value| request.header(name, value));
        }
        request = match self.setting("server", "verify") {
            Some(Value::Bool(is_checked)) => request.verify_tls(is_checked),
            Some(path) if path != "default" => request.ca_bundle(path.to_string().into()),
            _ => request,
        };
        // A redirect would take the token to another server.
        let response = request.send_without_redirects(self.host)?;
        match response.status {
            200 => json_of(response).map(Some),
            204 => Ok(Some(Value::None)),
            404 => Ok(None),
            status => {
                let reasons = json_of(response).unwrap_or_default().get("errors");
                let reasons = reasons.unwrap_or_default().one_or_many();
                let reasons: Vec<_> =
                    reasons.iter().map(|it| it.to_str().trim().to_owned()).collect();
                let error = error!("Vault answered {status} for {path}: {}", reasons.join("; "));
                Err(if status == 403 { error.with_kind(ErrorKind::Denied) } else { error })
            }
        }
    }

    /// Signs in as the AppRole, and keeps the token for half of its life.
    fn sign_in(&self, role: [Str; 2]) -> Result<Str> {
        let mount =
            self.setting("auth", "approle_mount").map_or("approle".into(), |it| it.to_str());
        let body = map! { "role_id" => &role[1], "secret_id" => self.setting("auth", "secret_id") };
        let answer = self.send(&format!("auth/{}/login", encoded(&mount)?), None, Some(&body))?;
        let granted = |name| keypath::get(answer.as_ref()?, &format!("auth:{name}"), ":");
        let token = granted("client_token").ok_or_else(|| error!("Vault gave no token"))?.to_str();
        let life = granted("lease_duration").map_or(Ok(0), u32::from_value)?;
        let end = Instant::now() + Duration::from_secs(life.into()) / 2;
        TOKENS.lock().insert(role, (token.clone(), end));
        Ok(token)
    }

    fn ask(&self, path: &str, body: Option<&Map>) -> Result<Option<Value>> {
        match self.setting("auth", "method").map_or("token".into(), |it| it.to_str()).as_str() {
            "token" => return self.send(path, Some(&self.credential("token")?), body),
            "approle" => {}
            other => bail!("`vault:auth:method` must be `token` or `approle`, not `{other}`"),
        }
        let role = [self.url.clone(), self.credential("role_id")?];
        let kept = TOKENS.lock().get(&role).filter(|it| Instant::now() < it.1).cloned();
        match kept.map(|(token, _)| self.send(path, Some(&token), body)) {
            // The token may have been revoked, or used up.
            Some(Err(error)) if *error.kind() == ErrorKind::Denied => {}
            Some(answer) => return answer,
            None => {}
        }
        self.send(path, Some(&self.sign_in(role)?), body)
    }

    fn place(&self, path: &str) -> Result<Place> {
        let path = encoded(path)?;
        let mount = self.ask(&format!("sys/internal/ui/mounts/{path}"), None)?.unwrap_or_default();
        let fact = |name| keypath::get(&mount, name, ":").unwrap_or_default().to_str();
        let (root, is_versioned) = (fact("data:path"), fact("data:options:version") == "2");
        let path = match path.strip_prefix(root.as_str()).filter(|_| is_versioned) {
            Some(rest) => format!("{root}data/{}", rest.strip_prefix("data/").unwrap_or(rest)),
            None => path,
        };
        Ok(Place { path, is_versioned })
    }

    fn read_at(&self, place: &Place, version: Option<u32>) -> Result<Option<Secret>> {
        let query = version.map(|number| format!("?version={number}")).unwrap_or_default();
        let Some(answer) = self.ask(&format!("{}{query}", place.path), None)? else {
            return Ok(None);
        };
        let data = answer.get("data").unwrap_or_default();
        let metadata = data.get("metadata").filter(|_| place.is_versioned);
        let values = if place.is_versioned { data.get("data").unwrap_or_default() } else { data };
        Ok(Some(Secret { values: Map::from_value(values)?, metadata }))
    }

    /// Returns the secret at a path, if there is one. The caller conceals its values.
    pub fn read(&self, path: &str, version: Option<u32>) -> Result<Option<Secret>> {
        self.read_at(&self.place(path)?, version)
    }

    /// Returns the value at `PATH/KEY` or `PATH?KEY`, or else the whole secret at that address.
    pub(crate) fn get(&self, address: &str) -> Result<Value> {
        let (path, key) = split(address)?;
        match self.read(path, None)?.and_then(|it| it.values.get(key)) {
            None if !address.contains('?') => {
                Ok(self.read(address, None)?.map(|it| it.values).into())
            }
            found => Ok(found.unwrap_or_default()),
        }
    }

    /// Stores a value at `PATH/KEY` or `PATH?KEY`. The secret keeps its other keys.
    pub fn set(&self, address: &str, value: &str) -> Result<()> {
        let (path, key) = split(address)?;
        let place = self.place(path)?;
        let (values, metadata) =
            self.read_at(&place, None)?.map(|it| (it.values, it.metadata)).unzip();
        let mut body = values.unwrap_or_default();
        body.insert(key, value);
        if place.is_versioned {
            let unchanged =
                metadata.flatten().and_then(|it| it.get("version")).map(|it| ("cas", it));
            body = map! { "data" => body, "options" => unchanged.into_iter().collect::<Map>() };
        }
        self.ask(&place.path, Some(&body))?.map(drop).ok_or_else(|| absent(path))
    }
}

/// Returns the error for a secret that is not there. The states of Vault's extension look for its last word.
pub fn absent(path: &str) -> Error {
    error!("Vault has no secret at {path} (VaultNotFoundError)")
}

fn split(address: &str) -> Result<(&str, &str)> {
    let parts = address.split_once('?').or_else(|| address.rsplit_once('/'));
    parts.ok_or_else(|| error!("`{address}` is not of the form PATH/KEY"))
}

/// Returns a path as a part of an address, from which it cannot lead to another.
fn encoded(path: &str) -> Result<String> {
    let parts = path.split('/').filter(|part| !part.is_empty());
    if parts.clone().any(|part| part == "." || part == "..") {
        bail!("the path {path} has a part that is only dots");
    }
    Ok(parts.map(percent_encoded).collect::<Vec<_>>().join("/"))
}
