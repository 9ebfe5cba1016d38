//! Groups the machines of one job or several by identical outcome.

use std::collections::HashMap;

use salar_data::{Map, Result, Value, map, pack};

use super::outcome;
use crate::fields::{Fields, bytes_of};
use crate::store::{Store, digest_of};

/// Groups come with their outcomes until those take this many bytes. The page asks for the others one by one.
const BUDGET: usize = 1 << 20;

struct Group {
    jid: String,
    digest: String,
    status: Value,
    machines: Vec<String>,
    /// The outcome and its size, if the store does not have it ready.
    outcome: Option<(Map, usize)>,
}

/// The machines of some jobs, in groups.
#[derive(Default)]
pub(super) struct Groups {
    all: Vec<Group>,
    places: HashMap<String, usize>,
    /// For each failing state, where and at which revision it was first seen to fail.
    onsets: Map,
}

impl Groups {
    fn join(
        &mut self,
        jid: &str,
        id: String,
        digest: String,
        status: Value,
        outcome: Option<(Map, usize)>,
    ) -> usize {
        let place = *self.places.entry(digest.clone()).or_insert(self.all.len());
        if place == self.all.len() {
            self.all.push(Group { jid: jid.into(), digest, status, machines: Vec::new(), outcome });
        }
        self.all[place].machines.push(id);
        place
    }

    /// Groups the machines of these jobs that `shows` picks.
    pub(super) fn of(
        store: &Store,
        jids: &[&str],
        runs_states: bool,
        shows: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        // The recorder has not seen the returns from before it ran, and may be behind with the latest. They
        // are read first, so that one which it records meanwhile is found twice rather than never.
        let (returns, runs) = (store.unrecorded_in(jids)?, store.runs_in(jids)?);
        let (mut groups, mut alike) = (Self::default(), HashMap::<_, usize>::new());
        let has_failed = runs.iter().any(|[_, _, status, _]| *status == "failed");
        for [jid, id, status, digest] in runs.into_iter().filter(|[_, id, ..]| shows(&id.to_str()))
        {
            groups.join(&jid.to_str(), id.to_string(), digest.to_string(), status, None);
        }
        for [jid, id, load] in returns.iter().filter(|[_, id, _]| shows(&id.to_str())) {
            let bytes = bytes_of(load).unwrap_or_default();
            if let Some(place) = alike.get(bytes) {
                groups.all[*place].machines.push(id.to_string());
                continue;
            }
            let outcome = outcome::of_return(&pack::decode(bytes)?, runs_states);
            let ((digest, data), status) = (digest_of(&outcome)?, outcome.raw("status"));
            let size = bytes_of(&data).unwrap_or_default().len();
            alike.insert(
                bytes,
                groups.join(&jid.to_str(), id.to_string(), digest, status, Some((outcome, size))),
            );
        }
        let onsets = if has_failed { store.onsets(jids)? } else { Vec::new() };
        for [id, key, since, revision, previous] in onsets {
            let is_first = groups
                .onsets
                .lookup(&key)
                .is_none_or(|it| it.raw("since").as_int() > since.as_int());
            if is_first && shows(&id.to_str()) {
                groups.onsets.insert(key, map! { "machine" => id, "since" => since, "revision" => revision, "previous" => previous });
            }
        }
        for group in &mut groups.all {
            group.machines.sort();
            group.machines.dedup();
        }
        Ok(groups)
    }

    /// Returns the machines of the groups that have a status which `picks` likes.
    pub(super) fn machines(&self, picks: fn(&Value) -> bool) -> Vec<String> {
        let picked = self.all.iter().filter(|it| picks(&it.status));
        let mut ids: Vec<_> = picked.flat_map(|it| it.machines.clone()).collect();
        ids.sort();
        ids
    }

    /// Returns the `groups`, with the failures first and then the largest, and the `onsets` of the failures.
    pub(super) fn describe(self, store: &Store) -> Result<Map> {
        let mut order: Vec<_> = self
            .all
            .iter()
            .enumerate()
            .map(|(place, it)| {
                (it.status != "failed", usize::MAX - it.machines.len(), it.machines.first(), place)
            })
            .collect();
        order.sort_unstable();
        let (mut spent, mut groups) = (0, Vec::new());
        for (.., place) in order {
            let Group { jid, digest, status, machines, outcome } = &self.all[place];
            let group = map! { "jid" => jid, "digest" => digest, "status" => status, "machines" => machines.clone() };
            if spent < BUDGET {
                let (outcome, size) =
                    outcome.clone().map_or_else(|| store.outcome(jid, digest), Ok)?;
                spent += size.max(BUDGET / 50);
                group.insert("outcome", outcome);
            }
            groups.push(group);
        }
        Ok(map! { "groups" => groups, "onsets" => self.onsets })
    }
}
