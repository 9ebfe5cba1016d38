//! The principals that `peer`, `publisher_acl` and a higher master make, and the blacklist over all.

use std::sync::Arc;

use salar_config::Config;
use salar_data::{Map, Value, map};

use super::{AccessError, Principal, Rights, User};
use crate::job::Work;
use crate::patterns::{matches_either_way, matches_whole};

/// Joins the rules of every entry of a setting whose key is chosen.
fn rules_of(setting: &Map, is_chosen: impl Fn(&str) -> bool) -> Vec<Value> {
    let entries = setting.entries();
    let chosen = entries.iter().filter(|(key, _)| is_chosen(&key.to_str()));
    chosen.flat_map(|(_, rules)| rules.one_or_many()).collect()
}

fn user(name: String, backend: &str, rules: Vec<Value>) -> Arc<User> {
    Arc::new(User { name, backend: backend.into(), groups: Vec::new(), rights: Rights(rules) })
}

impl Principal {
    /// Returns a minion with what `peer` lets it run on others.
    pub(crate) fn peer(config: &Config, id: &str) -> Self {
        Self::minion(id, "peer", rules_of(&config.delegation.peer, |ids| matches_whole(ids, id)))
    }

    /// Returns a minion with the runners that `peer_run` lets it call.
    pub(crate) fn peer_of_runners(config: &Config, id: &str) -> Self {
        let runners = rules_of(&config.delegation.peer_run, |ids| matches_whole(ids, id));
        Self::minion(id, "peer_run", vec![map! { "@runner" => runners }.into()])
    }

    fn minion(id: &str, setting: &str, rules: Vec<Value>) -> Self {
        Self::Minion { id: id.into(), user: user(format!("minion:{id}"), setting, rules) }
    }

    /// Returns a user of the master's machine with the rights of `publisher_acl`, if that has any.
    pub(crate) fn colleague(config: &Config, name: &str) -> Result<Self, AccessError> {
        let setting = &config.delegation.publisher_acl;
        let rules = rules_of(setting, |users| matches_either_way(users, name));
        if rules.is_empty() {
            let reason = format!("`publisher_acl` gives the user `{name}` no rights");
            return Err(AccessError::Denied(reason));
        }
        Ok(Self::Colleague(user(name.into(), "publisher_acl", rules)))
    }

    /// Returns the user of a higher master. That master sends the user's rules with the job, since it
    /// cannot hold them against minions that it does not know.
    pub(crate) fn upstream(name: &str, rules: Vec<Value>) -> Self {
        Self::Upstream(user(name.into(), "auth_list", rules))
    }

    /// Returns the principal whose rights count for an order in the name of `user`. With `sudo_acl`,
    /// an operator who came through sudo has those of `publisher_acl`.
    pub(crate) fn acting_as(&self, config: &Config, user: &str) -> Result<Self, AccessError> {
        let applies = config.delegation.sudo_acl && !config.delegation.publisher_acl.is_empty();
        match (self, user.strip_prefix("sudo_")) {
            (Self::Operator, Some(name)) if applies => Self::colleague(config, name),
            _ => Ok(self.clone()),
        }
    }
}

/// Refuses a job whose user or function is in `publisher_acl_blacklist`.
pub(crate) fn check_blacklist(config: &Config, user: &str, work: &Work) -> Result<(), AccessError> {
    let Some(blacklist) = &config.delegation.publisher_acl_blacklist else { return Ok(()) };
    let lists = |patterns: &[String], name: &str| {
        patterns.iter().any(|pattern| matches_either_way(pattern, name))
    };
    let deny = |what| Err(AccessError::Denied(format!("`publisher_acl_blacklist` forbids {what}")));
    // Only a plain name counts behind sudo: Salt's pattern for "all but sudo" matches any name.
    let behind_sudo = user.strip_prefix("sudo_");
    if lists(&blacklist.users, user)
        || blacklist.users.iter().any(|name| Some(name.as_str()) == behind_sudo)
    {
        return deny(format!("the user `{user}`"));
    }
    for function in work.function.one_or_many().iter().map(Value::to_str) {
        let module = function.split('.').next().unwrap_or_default();
        if lists(&blacklist.modules, &function) || lists(&blacklist.modules, module) {
            return deny(format!("`{function}`"));
        }
    }
    Ok(())
}
