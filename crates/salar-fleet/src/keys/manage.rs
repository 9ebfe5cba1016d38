//! What an operator does with keys: for `salar key` and the `key` wheel.

use std::collections::BTreeMap;

use salar_data::hash::Algorithm;
use salar_data::{Map, Result, Value, glob, map};

use super::KeyState;
use crate::MasterData;
use crate::daemon::host;
use crate::wire::fingerprint;

/// The ids that a pattern selects, by the state of their keys. None of the lists is empty.
#[derive(Default)]
pub struct KeySelection(pub BTreeMap<KeyState, Vec<String>>);

impl KeySelection {
    pub fn to_map(&self) -> Map {
        self.0.iter().map(|(key_state, ids)| (key_state.folder(), ids.clone())).collect()
    }
}

/// A change that an operator makes to keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyAction {
    Accept,
    Reject,
    Delete,
}

impl KeyAction {
    /// Returns the states of the keys that the action applies to: those that wait, and the others
    /// that are asked for.
    pub fn applicable_states(self, accepted: bool, rejected: bool, denied: bool) -> Vec<KeyState> {
        let reaches = |key_state: &KeyState| match key_state {
            _ if self == Self::Delete => true,
            KeyState::Pending => true,
            KeyState::Accepted => accepted && self != Self::Accept,
            KeyState::Rejected => rejected && self != Self::Reject,
            KeyState::Denied => denied,
        };
        KeyState::ALL.into_iter().filter(reaches).collect()
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Accept => "accept",
            Self::Reject => "reject",
            Self::Delete => "delete",
        }
    }
}

/// Tells whether one of several globs, separated by commas, matches a name.
fn matches(patterns: &str, name: &str) -> bool {
    patterns == name || patterns.split(',').any(|pattern| glob::matches(pattern.trim(), name))
}

impl MasterData {
    /// Selects the keys in these states whose ids match one of the globs.
    pub fn choose_keys(&self, patterns: &str, among: &[KeyState]) -> Result<KeySelection> {
        let mut chosen = KeySelection::default();
        for key_state in among {
            let mut ids = self.keys.list(*key_state)?;
            ids.retain(|id| matches(patterns, id));
            chosen.0.extend((!ids.is_empty()).then_some((*key_state, ids)));
        }
        Ok(chosen)
    }

    /// Returns every id under the name of its folder, with the empty folders too.
    pub fn list_keys(&self, among: &[KeyState]) -> Result<Map> {
        among
            .iter()
            .map(|key_state| Ok((key_state.folder(), self.keys.list(*key_state)?)))
            .collect()
    }

    /// Returns the names of the master's own key files.
    pub fn local_keys(&self) -> Result<Vec<String>> {
        let folder = self.keys.root();
        let entries = if folder.is_dir() { host().read_dir(folder)? } else { Vec::new() };
        let names = entries.iter().map(|entry| entry.name().into_owned());
        Ok(names.filter(|name| name.ends_with(".pem") || name.ends_with(".pub")).collect())
    }

    /// Returns the PEM of each key that matches, by folder and id.
    pub fn key_texts(&self, patterns: &str) -> Result<Map> {
        self.describe_keys(patterns, &|pem| pem.into())
    }

    /// Returns the fingerprint of each key that matches, by folder and id. The master's own are
    /// under `local`.
    pub fn fingerprints(&self, patterns: &str, hash: Option<&str>) -> Result<Map> {
        let configured = &self.config.modules.hash_type;
        let algorithm = Algorithm::parse(hash.unwrap_or(configured))?;
        let local = Map::new();
        for name in self.local_keys()?.iter().filter(|name| matches(patterns, name)) {
            let pem = host().read_text(self.keys.root().join(name))?.unwrap_or_default();
            local.insert(name, fingerprint(&pem, algorithm));
        }
        let all = if local.is_empty() {
            Map::new()
        } else {
            map! { "local" => local }
        };
        all.update(&self.describe_keys(patterns, &|pem| fingerprint(pem, algorithm).into())?);
        Ok(all)
    }

    fn describe_keys(&self, patterns: &str, describe: &dyn Fn(&str) -> Value) -> Result<Map> {
        let folder = |(key_state, ids): (KeyState, Vec<String>)| {
            let one = |id: &String| {
                Ok((id.clone(), describe(&self.keys.read(key_state, id)?.unwrap_or_default())))
            };
            Ok((key_state.folder(), ids.iter().map(one).collect::<Result<Map>>()?))
        };
        self.choose_keys(patterns, &KeyState::ALL)?.0.into_iter().map(folder).collect()
    }

    /// Accepts, rejects or deletes keys. A minion that loses its accepted key also loses its cached
    /// data, and the publish key changes.
    pub fn change_keys(&self, action: KeyAction, chosen: &KeySelection) -> Result<()> {
        let mut master = self.try_connect()?;
        let mut evicted = false;
        let outcome = chosen.0.iter().try_for_each(|(from, ids)| {
            ids.iter().try_for_each(|id| {
                let replaces = action == KeyAction::Accept && self.keys.has(KeyState::Accepted, id);
                match action {
                    KeyAction::Accept => self.keys.shift(id, *from, KeyState::Accepted)?,
                    KeyAction::Reject => self.keys.shift(id, *from, KeyState::Rejected)?,
                    KeyAction::Delete => self.keys.remove(*from, id)?,
                }
                if replaces || *from == KeyState::Accepted {
                    evicted = true;
                    // The next machine of this id must not get the jobs of the last.
                    self.store()?.unqueue_all(id)?;
                    if !self.config.keys.preserve_minion_cache {
                        self.store()?.forget_minion(id)?;
                    }
                }
                let event = map! { "result" => true, "act" => action.verb(), "id" => id };
                master.as_mut().map_or(Ok(()), |master| master.fire("salt/key", event))
            })
        });
        match master {
            Some(mut master) if evicted && self.config.keys.rotate_aes_key => {
                outcome.and(master.rotate())
            }
            _ => outcome,
        }
    }
}
