//! Which minions and resources a target stands for, by the master's records.

use std::collections::{BTreeSet, HashMap, HashSet};

use salar_data::target::{self, Kind, Managed, Naming, Subject, Target as Matcher};
use salar_data::{Map, Result, Value, glob, map};

use crate::MasterData;
use crate::client::Published;
use crate::fields::Fields;
use crate::job::Work;
use crate::keys::KeyState;
use crate::note::note;
use crate::store::Bank;

/// A job's target as it travels: an expression and its type, not yet parsed.
#[derive(Clone, Debug)]
pub struct Target {
    /// Text, or for a list of ids or of words, a list.
    pub expression: Value,
    pub kind: Kind,
    pub delimiter: String,
}

impl Target {
    /// Makes a target from an expression and the name of its type, such as `glob`.
    pub fn new(expression: impl Into<Value>, kind: &str) -> Result<Self> {
        Ok(Self { expression: expression.into(), kind: Kind::parse(kind)?, delimiter: ":".into() })
    }

    /// Makes a target that lists ids.
    pub(crate) fn list(ids: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self { expression: ids.into_iter().collect(), kind: Kind::List, delimiter: ":".into() }
    }

    /// Reads the `tgt`, `tgt_type` and `delimiter` of a message.
    pub fn read(load: &impl Fields) -> Result<Self> {
        let kind = load.text("tgt_type").or_else(|| load.text("expr_form"));
        let target = Self::new(load.raw("tgt"), kind.as_deref().unwrap_or("glob"))?;
        Ok(Self { delimiter: load.text_or("delimiter", ":")?, ..target })
    }

    /// Returns the target as the fields of a message.
    pub(crate) fn to_map(&self) -> Map {
        let load =
            map! { "tgt" => &self.expression, "tgt_type" => Kind::NAMES[self.kind as usize].0 };
        if self.delimiter != ":" {
            load.insert("delimiter", &self.delimiter);
        }
        load
    }

    fn text(&self) -> String {
        self.expression.one_or_many().iter().map(Value::to_str).collect::<Vec<_>>().join(" ")
    }

    /// Returns the ids of a list, or none for another type of target.
    pub(crate) fn listed(&self) -> Vec<Value> {
        match &self.expression {
            _ if self.kind != Kind::List => Vec::new(),
            Value::Str(text) => {
                text.split([',', ' ']).filter(|id| !id.is_empty()).map(Value::from).collect()
            }
            ids => ids.one_or_many().iter().map(|id| id.to_str().into()).collect(),
        }
    }

    /// Returns the target with its node groups expanded, since minions know none.
    pub(crate) fn resolved(&self, nodegroups: &Map) -> Result<Self> {
        let (expression, kind) = match self.kind {
            Kind::Nodegroup | Kind::Compound => {
                (target::expand(&self.text(), self.kind, nodegroups)?.into(), Kind::Compound)
            }
            Kind::List => (self.listed().into(), Kind::List),
            kind => (self.text().into(), kind),
        };
        Ok(Self { expression, kind, ..self.clone() })
    }

    /// Parses the target.
    pub(crate) fn matcher(&self, nodegroups: &Map) -> Result<Matcher> {
        match self.kind {
            Kind::List => Ok(Matcher::list(self.listed().iter().map(Value::to_str))),
            kind => Matcher::with_delimiter(&self.text(), kind, &self.delimiter, nodegroups),
        }
    }

    pub(crate) fn is_wildcard(&self) -> bool {
        self.kind == Kind::Glob && glob::has_wildcard(&self.text())
    }
}

/// Tells whether a target selects a resource. Pillar never selects one.
pub(crate) fn selects_resource(
    matcher: &Matcher,
    (kind, id, manager): (&str, &str, &str),
    grains: Option<&Map>,
) -> Result<bool> {
    let empty = &Map::new();
    let resource =
        Some(&Managed { kind: kind.into(), manager: manager.into(), naming: Naming::Inherited });
    let subject =
        Subject { id, grains: grains.unwrap_or(empty), pillar: empty, nodegroups: empty, resource };
    if grains.is_some() { matcher.matches(&subject) } else { matcher.could_match(&subject) }
}

/// Tells whether a target selects a minion. Without grains and pillar, only the id can rule it out.
pub(crate) fn selects_minion(
    matcher: &Matcher,
    id: &str,
    data: Option<(&Map, &Map)>,
) -> Result<bool> {
    let empty = &Map::new();
    let (grains, pillar) = data.unwrap_or((empty, empty));
    let subject = Subject { id, grains, pillar, nodegroups: empty, resource: None };
    if data.is_some() { matcher.matches(&subject) } else { matcher.could_match(&subject) }
}

/// The choice for a minion whose grains or pillar a target needs, when the master lacks them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unknown {
    Included,
    Excluded,
}

/// The minions and resources that a job goes to.
pub(crate) struct Recipients {
    /// The job's target, with its node groups expanded.
    pub target: Target,
    pub matcher: Matcher,
    /// The ids whose returns are awaited.
    pub awaited: BTreeSet<String>,
    /// The minion that answers for each awaited resource.
    managers: Map,
}

impl Recipients {
    /// Returns what a client is told of the recipients, still without a job id.
    pub(crate) fn published(&self) -> Published {
        let listed = self.target.listed().into_iter().map(|id| id.to_string());
        Published {
            jid: None,
            minions: self.awaited.iter().cloned().collect(),
            missing: listed.filter(|id| !self.awaited.contains(id)).collect(),
            managers: self.managers.clone(),
            syndics: Vec::new(),
            syndic_wait: std::time::Duration::ZERO,
        }
    }
}

impl MasterData {
    /// Works out whom a job goes to. A minion whose data the master lacks is included.
    pub(crate) fn recipients(&self, target: &Target, work: &Work) -> Result<Recipients> {
        let target = target.resolved(&self.config.machine.nodegroups)?;
        let matcher = self.matcher(&target)?;
        let mut awaited = BTreeSet::from_iter(self.minions(&matcher, Unknown::Included)?);
        let managers = Map::new();
        let resources = if work.is_internal() { Vec::new() } else { self.resources(&matcher) };
        for (id, manager) in resources {
            if work.merges(&target) {
                awaited.insert(manager);
            } else {
                managers.insert(&id, manager);
                awaited.insert(id);
            }
        }
        Ok(Recipients { target, matcher, awaited, managers })
    }

    pub(crate) fn matcher(&self, target: &Target) -> Result<Matcher> {
        target.matcher(&self.config.machine.nodegroups)
    }

    /// Tells whether a target selects a minion, or returns `None` if the master lacks the data for
    /// that.
    pub(crate) fn selects(&self, matcher: &Matcher, id: &str) -> Result<Option<bool>> {
        let unread = || Ok(Some(Map::new()));
        let grains =
            if matcher.reads_grains() { self.store()?.cached(Bank::Grains, id) } else { unread() }?;
        let pillar = if matcher.reads_pillar() {
            self.pillar_of(id, |key| matcher.reads_pillar_key(key))
        } else {
            unread()
        }?;
        let both = grains.zip(pillar);
        both.map(|(grains, pillar)| selects_minion(matcher, id, Some((&grains, &pillar))))
            .transpose()
    }

    /// Returns the accepted minions that a target selects.
    pub(crate) fn minions(&self, matcher: &Matcher, unknown: Unknown) -> Result<Vec<String>> {
        let mut chosen = Vec::new();
        for id in self.keys.list(KeyState::Accepted)? {
            if !selects_minion(matcher, &id, None)? {
                continue;
            }
            let selected = self.selects(matcher, &id)?.unwrap_or(unknown == Unknown::Included);
            chosen.extend(selected.then_some(id));
        }
        Ok(chosen)
    }

    /// Returns the minions and resources that are known to match a target.
    pub(crate) fn known(&self, target: &Target) -> Result<HashSet<String>> {
        let matcher = self.matcher(target)?;
        let resources = self.resources(&matcher).into_iter().map(|(id, _)| id);
        Ok(self.minions(&matcher, Unknown::Excluded)?.into_iter().chain(resources).collect())
    }

    /// Returns each selected resource with its manager. A registry that cannot be read selects
    /// none.
    pub(crate) fn resources(&self, matcher: &Matcher) -> Vec<(String, String)> {
        let select = || {
            let (mut chosen, mut accepted) = (Vec::new(), HashMap::new());
            for one in self.store()?.resources(matcher.reads_grains())? {
                let live = *accepted
                    .entry(one.manager.clone())
                    .or_insert_with(|| self.keys.has(KeyState::Accepted, &one.manager));
                if live
                    && selects_resource(
                        matcher,
                        (&one.kind, &one.id, &one.manager),
                        Some(&one.grains),
                    )?
                    && !self.keys.has(KeyState::Accepted, &one.id)
                {
                    chosen.push((one.id, one.manager));
                }
            }
            Ok::<_, salar_data::Error>(chosen)
        };
        select().unwrap_or_else(|error| {
            note!(
                Error,
                "the resource registry cannot be read, so only minions are targeted",
                cause = error
            );
            Vec::new()
        })
    }
}
