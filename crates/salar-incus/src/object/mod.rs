//! The things on a server that have a name and settings, other than instances and images. The states
//! and Terraform's resources both work through this.

mod members;

use std::net::IpAddr;
use std::sync::Arc;

use salar_data::{Context, Map, Prerequisite, Result, Value, bail, error};

use crate::client::{Client, member, on_member, section, text};
use crate::settings::{Config, Settings};

/// The kind of an object, with the name of what holds it.
#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    Network,
    NetworkAcl,
    NetworkForward {
        network: String,
    },
    Profile,
    Project,
    Snapshot {
        instance: String,
    },
    StoragePool,
    /// `target` is the member of a cluster that has it, if its pool is not shared.
    Volume {
        pool: String,
        target: Option<String>,
    },
}

impl Kind {
    /// Returns the kind's name, as in messages.
    pub fn title(&self) -> &'static str {
        match self {
            Self::Network => "network",
            Self::NetworkAcl => "network ACL",
            Self::NetworkForward { .. } => "network forward",
            Self::Profile => "profile",
            Self::Project => "project",
            Self::Snapshot { .. } => "snapshot",
            Self::StoragePool => "storage pool",
            Self::Volume { .. } => "volume",
        }
    }

    /// Tells whether a key has the value that was declared, although the server may have rewritten it.
    pub fn satisfies(&self, config: &Map, key: &str, declared: &str) -> bool {
        let live = |key| config.get(key).map(|it| it.to_string()).unwrap_or_default();
        live(key) == declared
            || match self {
                Self::Network => {
                    key.ends_with(".address") && declared == "auto" && live(key).contains('/')
                }
                Self::StoragePool => {
                    key == "source"
                        && !declared.is_empty()
                        && live("volatile.initial_source") == declared
                }
                _ => false,
            }
    }

    /// Returns the declared keys that a live configuration does not satisfy.
    fn unmet(&self, declared: &Config, config: &Map) -> Config {
        let keys = declared.0.iter().filter(|(key, value)| {
            !self.satisfies(config, key, value.as_deref().unwrap_or_default())
        });
        Config(keys.cloned().collect())
    }
}

/// A handle on the object of a given kind and name, which need not exist.
pub struct Object {
    pub client: Arc<Client>,
    pub kind: Kind,
    pub name: String,
}

impl Object {
    fn collection(&self) -> Result<String> {
        Ok(match &self.kind {
            Kind::Network => "/networks".into(),
            Kind::NetworkAcl => "/network-acls".into(),
            Kind::NetworkForward { network } => member("/networks", network)? + "/forwards",
            Kind::Profile => "/profiles".into(),
            Kind::Project => "/projects".into(),
            Kind::Snapshot { instance } => member("/instances", instance)? + "/snapshots",
            Kind::StoragePool => "/storage-pools".into(),
            Kind::Volume { pool, .. } => member("/storage-pools", pool)? + "/volumes/custom",
        })
    }

    fn target(&self) -> Option<&str> {
        if let Kind::Volume { target, .. } = &self.kind { target.as_deref() } else { None }
    }

    fn path(&self) -> Result<String> {
        // The server keeps an address in its shortest spelling, and finds it by no other.
        let address = self
            .name
            .parse::<IpAddr>()
            .ok()
            .filter(|_| matches!(self.kind, Kind::NetworkForward { .. }));
        let name = address.map_or_else(|| self.name.clone(), |it| it.to_string());
        Ok(on_member(&member(&self.collection()?, &name)?, self.target()))
    }

    /// Says that the object is about to change, so that its settings can be brought back.
    pub(crate) fn announce(&self, host: &salar_host::Host) -> Result<()> {
        let name = if matches!(self.kind, Kind::NetworkForward { .. }) {
            self.name.clone()
        } else {
            self.full_name()
        };
        self.path().map(|path| {
            crate::keeper::announce(host, &self.client, self.kind.title(), &name, &path)
        })
    }

    /// Returns the name by which a dry run knows the object.
    fn full_name(&self) -> String {
        match &self.kind {
            Kind::Snapshot { instance: holder } | Kind::Volume { pool: holder, .. } => {
                format!("{holder}/{}", self.name)
            }
            _ => self.name.clone(),
        }
    }

    /// Returns the prerequisite that a plan provides when it creates the object.
    pub(crate) fn existence(&self) -> Prerequisite {
        self.client.prerequisite(self.kind.title(), &self.full_name())
    }

    /// Fails, in a way that a dry run can forgive, unless the object exists.
    pub(crate) fn require(&self) -> Result<()> {
        self.client.require(self.kind.title(), &self.full_name(), &self.path()?)
    }

    /// Fails, in a way that a dry run can forgive, unless what holds the object exists.
    pub(crate) fn require_holder(&self) -> Result<()> {
        let (kind, name) = match &self.kind {
            Kind::Snapshot { instance } => return self.client.require_origin(instance).map(drop),
            Kind::NetworkForward { network } => (Kind::Network, network),
            Kind::Volume { pool, .. } => (Kind::StoragePool, pool),
            _ => return Ok(()),
        };
        Self { client: self.client.clone(), kind, name: name.clone() }.require()
    }

    /// Returns the server's record, or `None` if the object does not exist. A pool or a network that
    /// only some members of a cluster know yet does not exist.
    pub fn find(&self) -> Result<Option<Value>> {
        let Some(record) = self.client.find(&self.path()?)? else { return Ok(None) };
        if self.kind == Kind::Network && !record.get("managed").is_some_and(|it| it.is_truthy()) {
            bail!("`{}` is an interface of the server's that it does not manage", self.name);
        }
        let is_spread = !self.members()?.is_empty();
        if is_spread && text(&record, "status") == "Pending" {
            return Ok(None);
        }
        if is_spread {
            self.add_member_keys(&record)?;
        }
        Ok(Some(record))
    }

    /// Returns how a record from [`Object::find`] differs from the settings.
    pub fn changes(&self, record: &Value, settings: &Settings) -> Result<Map> {
        let (shared, own) = self.split(settings)?;
        let config = self.kind.unmet(&shared.config, &section(record, "config"));
        let changes = Settings { config, ..shared }.changes(record);
        for (member, declared) in own {
            let live = section(&section(record, "members").into(), &member);
            let unmet = self.kind.unmet(&declared, &live).changes(&live);
            if !unmet.is_empty() {
                section(&changes.clone().into(), "members").insert(member, unmet);
            }
        }
        Ok(changes)
    }

    /// Creates the object. `fixed` is the part of the request that can be given only now.
    pub fn create(&self, settings: &Settings, fixed: &Map) -> Result<()> {
        let body = fixed.shallow_copy();
        let is_forward = matches!(self.kind, Kind::NetworkForward { .. });
        body.insert(if is_forward { "listen_address" } else { "name" }, &self.name);
        let create = || {
            let (shared, own) = self.split(settings)?;
            self.define_on_members(&body, &own)?;
            shared.apply(&body.clone().into())?;
            self.client.change(
                "POST",
                &on_member(&self.collection()?, self.target()),
                Some(body.clone()),
            )
        };
        let is_new_in_cluster = !self.members()?.is_empty() && self.known()?.is_none();
        let created = self.doing("create", create().map(drop));
        // What a cluster keeps of a failed creation can be neither used nor finished.
        if created.is_err()
            && is_new_in_cluster
            && let Ok(Some(left)) = self.known()
            && self.require_finished(&left).is_err()
        {
            self.delete().unwrap_or_else(|error| log::warn!("{error}"));
        }
        created
    }

    /// Fails if a record is that of an object whose creation failed or was cut off.
    pub fn require_finished(&self, record: &Value) -> Result<()> {
        let (kind, name, status) = (self.kind.title(), &self.name, text(record, "status"));
        if matches!(status.as_str(), "Pending" | "Errored") {
            return Err(error!("the {kind} `{name}` was never finished: its status is {status}")
                .hint("delete it, and create it again"));
        }
        Ok(())
    }

    /// Writes the settings that the object does not have yet.
    pub fn update(&self, settings: &Settings) -> Result<()> {
        let write = |path: &str, settings: &Settings| {
            self.client.update(path, |record| {
                let config = self.kind.unmet(&settings.config, &section(record, "config"));
                Settings { config, ..settings.clone() }.apply(record)
            })
        };
        let update = || {
            let (shared, own) = self.split(settings)?;
            write(&self.path()?, &shared)?;
            for (member, config) in own.into_iter().filter(|(_, config)| !config.0.is_empty()) {
                write(
                    &on_member(&self.path()?, Some(&member)),
                    &Settings { config, ..Settings::default() },
                )?;
            }
            Ok(())
        };
        self.doing("update", update())
    }

    pub fn delete(&self) -> Result<()> {
        self.doing("delete", self.client.change("DELETE", &self.path()?, None).map(drop))
    }

    /// Returns the object in any form that the server has it, also one that was never finished.
    pub(crate) fn known(&self) -> Result<Option<Value>> {
        self.client.find(&self.path()?)
    }

    fn doing(&self, verb: &str, result: Result<()>) -> Result<()> {
        result.context(|| format!("cannot {verb} the {} `{}`", self.kind.title(), self.name))
    }
}
