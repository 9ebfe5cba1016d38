//! The log of what the console's users do, and of what they are refused.

use std::net::IpAddr;

use salar_data::hash::hex;
use salar_data::secrets::{MASK, is_secret_name};
use salar_data::{ErrorKind, Map, Result, Value, chance, map};

use super::outcome::brief;
use super::viewer::Viewer;
use super::{Console, micros};
use crate::access::Principal;
use crate::fields::Fields;
use crate::note::note;

/// Returns what a user has typed, without the value in a word such as `I@db:password:VALUE`.
pub(super) fn without_secrets(text: &str) -> String {
    let masked = |word: &str| {
        let start = word.find('@')? + 1;
        let is_secret = |(at, _): &(usize, &str)| {
            word.get(start..*at)
                .and_then(|keys| keys.rsplit(':').next())
                .is_some_and(is_secret_name)
        };
        word.match_indices(':').find(is_secret).map(|(at, _)| format!("{}:{MASK}", &word[..at]))
    };
    Vec::from_iter(text.split(' ').map(|word| masked(word).unwrap_or_else(|| word.into())))
        .join(" ")
}

impl Console {
    /// Does some work between two writes to the audit log. What cannot be logged is not done.
    pub fn audited(
        &self,
        who: &Principal,
        peer: IpAddr,
        action: &str,
        asked: &Map,
        work: &dyn Fn() -> Result<Value>,
    ) -> Result<Value> {
        let (store, user) = (self.master.store()?, who.name().unwrap_or_default());
        let (id, taken) = (hex(&chance::entropy(12)?), micros());
        let given = asked.entries();
        let details = given
            .iter()
            .filter(|(_, it)| it.is_truthy())
            .map(|(name, it)| (name, brief(&without_secrets(&it.to_str()), 500)));
        let details: Map = details.collect();
        let entry = map! {
            "taken" => taken, "user" => user, "peer" => peer.to_string(), "action" => action,
            "details" => details.clone(), "outcome" => "begun",
        };
        store.put_audit(&id, taken, user, &entry)?;
        let outcome = work();
        match &outcome {
            Ok(answer) => {
                entry.insert("outcome", "done");
                // An action that starts something answers with its id alone.
                let started = answer.as_map().and_then(Map::only_entry);
                if let Some((name, id)) =
                    started.filter(|(name, _)| *name == "jid" || *name == "rollout")
                {
                    details.insert(name, brief(&id.to_str(), 64));
                }
            }
            Err(error) => {
                entry.insert(
                    "outcome",
                    if *error.kind() == ErrorKind::Denied { "refused" } else { "failed" },
                );
                entry.insert("reason", brief(&error.to_string(), 500));
            }
        }
        if let Err(error) = store.put_audit(&id, taken, user, &entry) {
            note!(
                Error,
                "an action's outcome is not in the audit log",
                action = action,
                cause = error
            );
        }
        outcome
    }
}

/// Returns a page of the log. Whoever may read every event gets all entries, and others their own.
pub(super) fn list(viewer: &Viewer, asked: &Map) -> Result<Value> {
    let reads_all = viewer.who.check_events().is_ok();
    let user = (!reads_all).then_some(viewer.user.name.as_str());
    let entries = viewer.store.audit(user, asked.field_or("before", i64::MAX)?)?;
    Ok(map! { "entries" => entries, "all" => reads_all }.into())
}
