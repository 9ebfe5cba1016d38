//! Brings one object into line with its manifest.

use std::time::{Duration, SystemTime};

use salar_data::{Map, Result, Value, error, json, map, merge};
use salar_engine::{Action, Synopsis};

use crate::client::{Applying, Cause, Cluster, Deleting, Fault, Plain, Target};
use crate::dry_run::DryRunObjects;
use crate::fields::{Fields, covers, same};
use crate::ignored::FieldPath;
use crate::patch::Patch;
use crate::prune::PROTECTED_KINDS;
use crate::removal::Removal;
use crate::report::{Report, TAKEN_OVER};
use crate::takeover::{Takeover, is_default};
use crate::{diff, ownership};

/// A takeover is tried this often, because a controller may write the object between a read and a patch.
const ATTEMPTS: usize = 5;

/// What may be done to an object that exists.
#[derive(Clone, Copy, Default)]
pub struct Policy<'a> {
    pub ignored: &'a [FieldPath],
    /// Delete and create an object that cannot be changed in place, and wait this long for it to go.
    pub recreate: Option<Duration>,
    /// Replace the Pods of a workload for a change of this time, unless applying it does so.
    pub restart: Option<SystemTime>,
    /// The manifest may be only a part of the object, so what kubectl has set is not its to drop.
    pub is_partial: bool,
}

/// The result of applying one object.
pub struct Applied {
    pub object: Value,
    pub status: &'static str,
    pub changes: Map,
    pub synopsis: Synopsis,
}

/// One object on its way to the server.
pub struct Convergence<'a> {
    pub cluster: &'a Cluster,
    pub how: Applying<'a>,
    pub policy: Policy<'a>,
    pub planned: &'a DryRunObjects,
    pub target: &'a Target,
}

/// Returns the patch that replaces a workload's Pods.
pub fn restart_patch(time: SystemTime) -> Patch {
    // With the fraction, a second restart within the second is still a change.
    let annotations = map! { "kubectl.kubernetes.io/restartedAt" => jiff::Timestamp::try_from(time).unwrap_or_default().to_string() };
    Patch::merge(
        map! { "spec" => map! { "template" => map! { "metadata" => map! { "annotations" => annotations } } } },
    )
}

impl Convergence<'_> {
    /// Applies a manifest. `live` is null if the object does not exist.
    pub fn run(&self, manifest: &Value, live: &Value) -> Result<Applied, Fault> {
        if live.is_terminating() {
            return Err(error!("it is being deleted")
                .hint("apply it again once it is gone")
                .into());
        }
        let is_secret = self.target.resource.is_secret();
        if live.is_none() {
            let object = self.apply(manifest, live)?;
            // For a new object, the server's defaults would drown what was asked for.
            let changes = diff::changes(is_secret, live, manifest);
            let synopsis = Synopsis {
                details: changes.clone(),
                ..Synopsis::new(Action::Create, diff::summary(manifest))
            };
            return Ok(Applied { object, status: "created", changes, synopsis });
        }
        let body =
            if self.policy.ignored.is_empty() { manifest.clone() } else { manifest.deep_copy()? };
        self.policy.ignored.iter().for_each(|path| path.keep(&body, live));
        let is_taken_over = self.takeover(&body, live).is_some();
        let updated = match () {
            () if is_taken_over => self.take_over(&body, live),
            () if ownership::is_settled(live, &body, self.how.manager) => Ok(live.clone()),
            () => self.apply(&body, live),
        };
        let mut object = match updated {
            Err(fault) if fault.cause == Cause::Invalid => {
                return self.recreate(&body, live, fault);
            }
            object => object?,
        };
        let details = diff::changes(is_secret, live, &object);
        let changes = details.shallow_copy();
        let mut notes = Vec::new();
        if is_taken_over {
            changes.insert("manager", map! { "old" => "kubectl", "new" => self.how.manager });
            notes.push(TAKEN_OVER);
            // Every object of a set gets this label, so it would only double the length of the plan.
            details.remove("metadata.labels[\"salar/set\"]");
        }
        if let Some(patch) = self.restart(live, &object) {
            object = self.cluster.patch(self.target, "", &patch, self.how.dry)?;
            changes.insert("restarted", true);
            notes.push("restarted");
        }
        let status = match notes.last() {
            _ if !details.is_empty() => "changed",
            Some(note) => note,
            None => "unchanged",
        };
        Ok(Applied {
            object,
            status,
            changes,
            synopsis: Synopsis { details, ..Synopsis::new(Action::Change, notes.join(", ")) },
        })
    }

    fn takeover(&self, body: &Value, live: &Value) -> Option<Takeover> {
        Takeover::of(live, body, self.how.manager, self.policy.is_partial)
    }

    /// Returns the patch that restarts a workload, unless it has been restarted for this change.
    fn restart(&self, old: &Value, new: &Value) -> Option<Patch> {
        let rolls = ["Deployment", "StatefulSet", "DaemonSet"]
            .iter()
            .any(|kind| self.target.resource.is("apps", kind));
        let patch = restart_patch(self.policy.restart.filter(|_| rolls)?);
        (same(&old.at("spec.template"), &new.at("spec.template")) && !covers(old, &patch.body))
            .then_some(patch)
    }

    fn apply(&self, body: &Value, live: &Value) -> Result<Value, Fault> {
        match self.cluster.apply(self.target, body, self.how) {
            Err(fault) if self.how.dry && self.planned.would_provide(fault.cause, self.target) => {
                Ok(guess(live, body)?)
            }
            Err(Fault { cause: Cause::HeldBySalar, .. }) if is_default(self.how.manager) => {
                self.cluster.apply(self.target, body, Applying { force: true, ..self.how })
            }
            answer => answer,
        }
    }

    fn take_over(&self, body: &Value, live: &Value) -> Result<Value, Fault> {
        let mut live = live.clone();
        for _ in 0..ATTEMPTS {
            let Some(takeover) = self.takeover(body, &live) else { break };
            match takeover.apply(self.cluster, self.target, &live, body, self.how) {
                Err(Fault { cause: Cause::Conflict, .. }) => {
                    live = self.cluster.get(self.target)?.unwrap_or_default()
                }
                Err(fault)
                    if self.how.dry && self.planned.would_provide(fault.cause, self.target) =>
                {
                    return Ok(guess(&live, body)?);
                }
                result => return result,
            }
        }
        self.apply(body, &live)
    }

    /// Returns what the server would make of a manifest if the object did not exist. It is asked under another name.
    fn foresee_new(&self, body: &Value) -> Result<Value> {
        let renamed = body.deep_copy()?;
        let name = format!("salar-{:012x}", fastrand::u64(..1 << 48));
        renamed.at("metadata").as_map().inspect(|it| drop(it.insert("name", &name)));
        let Ok(made) = self.cluster.put(self.target, &renamed, true, true) else {
            return Ok(body.clone());
        };
        json::load_str(
            &json::dump(&made, &json::Style::default())?.replace(&name, &self.target.name),
        )
    }

    /// Deletes and creates an object whose update was refused, if that is allowed and would work.
    fn recreate(&self, body: &Value, live: &Value, mut refusal: Fault) -> Result<Applied, Fault> {
        // The server checks a new object before it finds that the name is taken.
        let is_immutable = matches!(
            self.cluster.put(self.target, body, true, true),
            Err(Fault { cause: Cause::Conflict, .. })
        );
        let resource = &self.target.resource;
        let holds_data = resource.is("", "PersistentVolume")
            || PROTECTED_KINDS.iter().any(|(group, kind)| resource.is(group, kind));
        let timeout = match self.policy.recreate {
            _ if !is_immutable => return Err(refusal),
            Some(timeout) if !holds_data => timeout,
            _ => {
                let hint = if holds_data {
                    "it can only be deleted and made again, which loses its data; salar does not do that"
                } else {
                    "set `recreate: True` to delete it and create it again"
                };
                refusal.error = refusal.error.hint(hint);
                return Err(refusal);
            }
        };
        let mut object = self.foresee_new(body)?;
        // The new StatefulSet adopts the Pods and their claims, which could otherwise be deleted with the old one.
        let how = if resource.is("apps", "StatefulSet") {
            Deleting::without_dependents()
        } else {
            Deleting::with_dependents()
        };
        let mut report = Report::default();
        let removal =
            Removal { cluster: self.cluster, how: &how, dry: self.how.dry, wait: Some(timeout) };
        removal.delete(&[(self.target.clone(), live.clone())], &mut report);
        report.check(self.how.dry)?;
        if !self.how.dry {
            let created = self.cluster.apply(self.target, body, self.how).plain();
            object = created
                .map_err(|error| error.context("it was deleted, and cannot be created again"))?;
        }
        let details = diff::changes(resource.is_secret(), live, &object);
        // The server makes these up for each new Job.
        details.edit(|all| all.retain(|field, _| !field.to_str().contains("controller-uid")));
        let changes = details.shallow_copy();
        changes.insert("recreated", true);
        Ok(Applied {
            object,
            status: "recreated",
            changes,
            synopsis: Synopsis { details, ..Synopsis::new(Action::Replace, "") },
        })
    }
}

/// Returns what the server would answer, as far as can be told without it.
pub fn guess(live: &Value, body: &Value) -> Result<Value> {
    let [live, body] = [live, body].map(|it| it.as_map().cloned().unwrap_or_default());
    let guess = live.deep_copy()?;
    merge::update(&guess, &body.deep_copy()?, false)?;
    Ok(guess.into())
}
