//! A change that reaches its machines in waves. `docs/rollouts.md` is the manual.
//!
//! This file has the record of a rollout and its rules. `master/rollouts` keeps the records and drives them.

use std::collections::BTreeMap;

use salar_data::{Map, Result, Value, bail, map};

use crate::client::Batch;
use crate::fields::Fields;

/// The reason for a halt that no machine has caused.
pub const TREE_CHANGED: &str = "the tree or pillar has changed since the rollout began";

/// Splits machines into waves: first the canaries, and then batches. With no `batch`, the rest is one wave.
pub fn waves<T>(all: &[T], canaries: usize, batch: Option<Batch>) -> Vec<&[T]> {
    let (first, rest) = all.split_at(canaries.min(all.len()));
    let size = batch.map_or(rest.len(), |it| it.of(all.len())).max(1);
    [first].into_iter().filter(|it| !it.is_empty()).chain(rest.chunks(size)).collect()
}

/// Declares an enum whose variants are stored as words.
macro_rules! worded {
    ($(#[$about:meta])* $name:ident { $($(#[$more:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum $name { $($(#[$more])* $variant,)* }

        impl $name {
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }

            fn read(word: &Value) -> Result<Self> {
                match word.as_str() {
                    $(Some($word) => Ok(Self::$variant),)*
                    _ => bail!("a rollout's record is damaged"),
                }
            }
        }
    };
}

worded! {
    /// How far a rollout is.
    Status {
        Running = "running",
        Paused = "paused",
        Halted = "halted",
        Cancelled = "cancelled",
        Undoing = "undoing",
        Undone = "undone",
        Done = "done",
    }
}

worded! {
    /// How far one minion is.
    Stage {
        Waiting = "waiting",
        /// The minion's job may have gone out, so only that very job is ever sent to it again.
        Sent = "sent",
        Right = "right",
        Changed = "changed",
        Failed = "failed",
        Silent = "silent",
        SentUndo = "undoing",
        Undone = "undone",
        NotUndone = "not_undone",
    }
}

/// The place of one minion in a rollout.
#[derive(Clone, PartialEq)]
pub struct Member {
    pub wave: usize,
    pub stage: Stage,
    /// The jobs that it was sent, the latest last.
    pub jids: Vec<String>,
    /// The job carries this in its metadata, by which it is found if the master was killed before it noted the job.
    /// The ticket is gone once the job is noted.
    pub ticket: Option<String>,
}

/// The record of a rollout. It holds no argument that may be secret.
#[derive(Clone, PartialEq)]
pub struct Rollout {
    pub id: String,
    pub user: String,
    pub(crate) created: f64,
    /// The master that drives it, among those that share a store.
    pub(crate) master: String,
    pub(crate) mods: Value,
    pub(crate) undoes_on_failure: bool,
    pub status: Status,
    pub reason: String,
    /// The digest of the tree that the earlier waves got. A saved plan needs none.
    pub(crate) tree: Option<String>,
    pub members: BTreeMap<String, Member>,
}

impl Stage {
    /// Tells whether the minion's return is awaited.
    pub fn is_awaited(self) -> bool {
        matches!(self, Self::Sent | Self::SentUndo)
    }

    fn is_bad(self) -> bool {
        matches!(self, Self::Failed | Self::Silent)
    }
}

impl Rollout {
    pub fn read(record: &Value) -> Result<Self> {
        let member = |(id, it): (&Value, &Value)| {
            let (wave, stage) = (it.field("wave")?, Stage::read(&it.raw("state"))?);
            Ok((
                id.to_string(),
                Member { wave, stage, jids: it.field("jids")?, ticket: it.text("ticket") },
            ))
        };
        Ok(Self {
            id: record.field("id")?,
            user: record.field("user")?,
            created: record.field("created")?,
            master: record.field("master")?,
            mods: record.raw("mods"),
            undoes_on_failure: record.flag("undo_on_failure"),
            status: Status::read(&record.raw("status"))?,
            reason: record.text_or("reason", "")?,
            tree: record.text("tree"),
            members: record.map("minions").entries().iter().map(member).collect::<Result<_>>()?,
        })
    }

    /// Returns the record, with the number of minions at each stage in place of the minions.
    pub(crate) fn summary(&self) -> Map {
        let mut counts = BTreeMap::<_, usize>::new();
        self.members.values().for_each(|it| *counts.entry(it.stage.word()).or_default() += 1);
        map! {
            "id" => &self.id, "user" => &self.user, "created" => self.created, "master" => &self.master, "mods" => &self.mods,
            "undo_on_failure" => self.undoes_on_failure, "status" => self.status.word(), "reason" => &self.reason,
            "counts" => counts.into_iter().collect::<Map>(),
        }
    }

    pub(crate) fn to_value(&self) -> Value {
        let member = |it: &Member| {
            map! { "wave" => it.wave, "state" => it.stage.word(), "jid" => it.jids.last().cloned(), "jids" => it.jids.clone(), "ticket" => it.ticket.clone() }
        };
        let record = self.summary();
        record.insert("tree", self.tree.clone());
        record.insert(
            "minions",
            self.members.iter().map(|(id, it)| (id, member(it))).collect::<Map>(),
        );
        record.into()
    }

    /// Tells whether the master has work to do for it, which may be only to wait for returns.
    pub fn is_active(&self) -> bool {
        matches!(self.status, Status::Running | Status::Undoing)
            || self.members.values().any(|it| it.stage.is_awaited())
    }

    /// Tells whether nothing can ever be sent for it again.
    pub(crate) fn is_over(&self) -> bool {
        !self.is_active() && !matches!(self.status, Status::Paused | Status::Halted)
    }

    pub(crate) fn ids(&self, picks: impl Fn(&Member) -> bool) -> Vec<String> {
        self.members.iter().filter(|(_, it)| picks(it)).map(|(id, _)| id.clone()).collect()
    }

    /// Decides what comes once no return is awaited. Returns the minions that get a job now, and what they then are.
    pub(crate) fn advance(&mut self) -> Option<(Vec<String>, Stage)> {
        let bad = self.ids(|it| it.stage.is_bad());
        if let (Some(first), Status::Running | Status::Paused) = (bad.first(), self.status) {
            let more = if bad.len() > 1 {
                format!(", and {} more went wrong", bad.len() - 1)
            } else {
                String::new()
            };
            let verb =
                if self.members[first].stage == Stage::Failed { "failed" } else { "was silent" };
            self.reason = format!("{first} {verb}{more}");
            self.status = if self.undoes_on_failure { Status::Undoing } else { Status::Halted };
        }
        let is_undoing = self.status == Status::Undoing;
        let is_due = |it: &Member| {
            if is_undoing {
                it.stage == Stage::Changed || it.stage.is_bad()
            } else {
                it.stage == Stage::Waiting
            }
        };
        let due = self.members.values().filter(|it| is_due(it)).map(|it| it.wave);
        match (self.status, if is_undoing { due.max() } else { due.min() }) {
            (Status::Running | Status::Undoing, Some(wave)) => {
                return Some((
                    self.ids(|it| it.wave == wave && is_due(it)),
                    if is_undoing { Stage::SentUndo } else { Stage::Sent },
                ));
            }
            (Status::Running | Status::Paused, None) => self.status = Status::Done,
            (Status::Undoing, None) => self.status = Status::Undone,
            _ => {}
        }
        None
    }

    /// Halts the rollout if a later wave would get, or may have got, another tree than the first did.
    pub(crate) fn hold_to(&mut self, tree: Option<String>) {
        let is_due = self.members.values().any(|it| it.wave > 1)
            && self.ids(|it| it.stage.is_bad()).is_empty();
        if self.status == Status::Running && is_due && self.tree != tree {
            (self.status, self.reason) = (Status::Halted, TREE_CHANGED.into());
        }
    }

    /// Carries out `pause`, `resume` or `cancel`. `is_stored` tells whether the master still has a job.
    /// After a halt, the rollout goes on with the `tree` that there is now.
    pub(crate) fn obey(
        &mut self,
        order: &str,
        user: &str,
        is_stored: impl Fn(&str) -> bool,
        tree: Option<String>,
    ) -> Result<()> {
        self.status = match (order, self.status) {
            ("pause", Status::Running | Status::Paused) => Status::Paused,
            ("resume", Status::Running | Status::Paused) => Status::Running,
            ("resume", Status::Halted) => {
                for member in self.members.values_mut().filter(|it| it.stage.is_bad()) {
                    // A silent minion may have run its job since, so that very job is awaited again.
                    let is_awaited = member.stage == Stage::Silent
                        && member.jids.last().is_some_and(|it| is_stored(it));
                    member.stage = if is_awaited { Stage::Sent } else { Stage::Waiting };
                }
                self.tree = tree;
                Status::Running
            }
            ("cancel", Status::Running | Status::Paused | Status::Halted | Status::Undoing) => {
                Status::Cancelled
            }
            (_, status) => {
                bail!("cannot {order} the rollout {}, which is {}", self.id, status.word())
            }
        };
        self.reason = if order == "resume" {
            String::new()
        } else {
            format!("{} by {user}", self.status.word())
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn canaries_come_first_and_a_share_is_of_all_the_machines() {
        let sizes = |count, canaries, batch: Option<&str>| {
            let batch = batch.map(|it| Batch::parse(it).unwrap());
            Vec::from_iter(waves(&vec![(); count], canaries, batch).iter().map(|it| it.len()))
        };
        assert_eq!(sizes(20, 2, Some("25%")), [2, 5, 5, 5, 3]);
        assert_eq!(sizes(20, 1, None), [1, 19]);
        assert_eq!(sizes(3, 0, Some("10%")), [1, 1, 1]);
        assert_eq!(sizes(3, 5, Some("2")), [3]);
    }
}
