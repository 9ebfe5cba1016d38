//! In a cluster, a pool or a network is first defined on each member, and some of its keys are a member's own.

use salar_data::{Map, Result, Value, error};

use super::{Kind, Object};
use crate::client::{items, on_member, section, text};
use crate::settings::{Config, Settings};

/// Each member's name, with its own keys.
type Own = Vec<(String, Config)>;

const OF_POOLS: [&str; 8] = [
    "size",
    "source",
    "source.wipe",
    "volatile.initial_source",
    "zfs.pool_name",
    "lvm.thinpool_name",
    "lvm.vg_name",
    "lvm.vg.force_reuse",
];
const OF_NETWORKS: [&str; 4] =
    ["parent", "bridge.external_interfaces", "bgp.ipv4.nexthop", "bgp.ipv6.nexthop"];

impl Object {
    /// Returns the members that each have a part of the object. Most objects have none.
    pub(super) fn members(&self) -> Result<&[String]> {
        if matches!(self.kind, Kind::Network | Kind::StoragePool) {
            self.client.members()
        } else {
            Ok(&[])
        }
    }

    fn is_members_own(&self, key: &str) -> bool {
        if self.kind == Kind::Network {
            OF_NETWORKS.contains(&key)
        } else {
            OF_POOLS.contains(&key)
        }
    }

    /// Splits settings into those of the whole cluster and those of each member.
    pub(super) fn split(&self, settings: &Settings) -> Result<(Settings, Own)> {
        let members = self.members()?;
        for (name, config) in &settings.members {
            if !members.iter().any(|member| member == name.as_str()) {
                return Err(error!("`{name}` is no member of a cluster here")
                    .suggest(name, members.iter().map(String::as_str)));
            }
            if let Some((key, _)) = config.0.iter().find(|(key, _)| !self.is_members_own(key)) {
                return Err(
                    error!("`{key}` is the same on all members").hint("move it to `config`")
                );
            }
        }
        let (usual, shared): (Vec<_>, _) = settings
            .config
            .0
            .iter()
            .cloned()
            .partition(|(key, _)| !members.is_empty() && self.is_members_own(key));
        let of = |member: &String| {
            let special = settings.members.iter().filter(|(name, _)| name == member.as_str());
            let mut keys: Vec<_> = special.flat_map(|(_, config)| config.0.clone()).collect();
            let rest: Vec<_> = usual
                .iter()
                .filter(|(key, _)| keys.iter().all(|(own, _)| own != key))
                .cloned()
                .collect();
            keys.extend(rest);
            (member.clone(), Config(keys))
        };
        Ok((
            Settings { config: Config(shared), ..settings.clone() },
            members.iter().map(of).collect(),
        ))
    }

    /// Adds each member's configuration to a record, under `members`. A key on which all agree also
    /// goes into its `config`.
    pub(super) fn add_member_keys(&self, record: &Value) -> Result<()> {
        let all = section(record, "members");
        for member in self.members()? {
            let own = self.client.get(&on_member(&self.path()?, Some(member)))?;
            all.insert(member, section(&own, "config"));
        }
        let configs = all.entries();
        let first =
            configs.values().next().and_then(Value::as_map).map(Map::entries).unwrap_or_default();
        for (key, value) in first.iter() {
            if configs.values().all(|config| config.get(&key.to_str()).as_ref() == Some(value)) {
                section(record, "config").insert(key, value);
            }
        }
        Ok(())
    }

    /// Defines the object on the members that do not know it yet, as after a run that was cut off.
    pub(super) fn define_on_members(&self, fixed: &Map, own: &Own) -> Result<()> {
        // An OVN network has no part on any member.
        if own.is_empty() || text(&fixed.clone().into(), "type") == "ovn" {
            return Ok(());
        }
        let defined = items(&self.client.find(&self.path()?)?.unwrap_or_default(), "locations");
        for (member, config) in own.iter().filter(|(member, _)| !defined.contains(&member.into())) {
            let body = fixed.shallow_copy();
            body.insert("config", config.to_map());
            let defined = self.client.change(
                "POST",
                &on_member(&self.collection()?, Some(member)),
                Some(body),
            );
            defined.map_err(|error| error.context(format_args!("on `{member}`")))?;
        }
        Ok(())
    }
}
