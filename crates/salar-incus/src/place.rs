//! Which server and project a state or function means.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Arguments, Result, Str, bail};
use salar_engine::{Call, Scope, Step};

use crate::client::{Client, Flavour, Instance};

/// A state's or a function's context, whose module tells which kind of server it means.
pub trait Asker: Deref<Target = Scope> {
    fn flavour(&self) -> Flavour;
}

impl Asker for Step<'_> {
    fn flavour(&self) -> Flavour {
        if self.chunk.state == "lxd" { Flavour::Lxd } else { Flavour::Incus }
    }
}

impl Asker for Call<'_> {
    fn flavour(&self) -> Flavour {
        if self.function.starts_with("lxd.") { Flavour::Lxd } else { Flavour::Incus }
    }
}

#[derive(Arguments, Default)]
pub struct Place {
    /// By default, the remote's own project.
    pub project: Option<Str>,
    /// A remote from the client's `config.yml`. By default, its default remote.
    pub remote: Option<Str>,
}

impl Place {
    pub fn client(&self, cx: &impl Asker) -> Result<Arc<Client>> {
        cx.flavour().client(cx, self.remote.as_deref(), self.project.as_deref())
    }

    /// Returns the instance called `name`, which may be `remote:name`. The server is not asked yet.
    pub fn instance(&self, cx: &impl Asker, name: &str) -> Result<Instance> {
        cx.flavour().instance(cx, self.remote.as_deref(), self.project.as_deref(), name)
    }
}

type Key = (Flavour, Option<String>, Option<String>);

/// The clients of a run, by flavour, remote and project.
#[derive(Default)]
struct Clients(Mutex<HashMap<Key, Arc<Client>>>);

impl Flavour {
    /// Returns the run's one client for this remote and project.
    pub fn client(
        self,
        scope: &Scope,
        remote: Option<&str>,
        project: Option<&str>,
    ) -> Result<Arc<Client>> {
        let remote = remote.map(|name| name.trim_end_matches(':')).filter(|it| !it.is_empty());
        let project = project.filter(|name| !name.is_empty());
        let key = (self, remote.map(Into::into), project.map(Into::into));
        let clients = scope.cache::<Clients>();
        let mut clients = clients.0.lock();
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let modules = &scope.settings().modules;
        let settings = if self == Self::Lxd { &modules.lxd } else { &modules.incus };
        let new = Client::new(scope.host(), settings.timeout, self, remote, project)?;
        let is_same = |old: &&Arc<Client>| {
            (old.flavour, old.remote(), &old.project) == (self, new.remote(), &new.project)
        };
        let client = clients.values().find(is_same).cloned().unwrap_or_else(|| Arc::new(new));
        clients.insert(key, client.clone());
        Ok(client)
    }

    /// Finds an instance called `name`, which may be `remote:name`. The server is not asked yet.
    pub fn instance(
        self,
        scope: &Scope,
        remote: Option<&str>,
        project: Option<&str>,
        name: &str,
    ) -> Result<Instance> {
        let (remote, name) = match (name.split_once(':'), remote) {
            (Some((prefix, _)), Some(remote)) if prefix != remote => {
                bail!("`{name}` names one remote, and `remote` another")
            }
            (Some((prefix, name)), _) => (Some(prefix), name),
            (None, remote) => (remote, name),
        };
        Instance::new(self.client(scope, remote, project)?, name)
    }
}
