//! Applies a set of manifests: Namespaces and CRDs first, and then all the rest at once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

use salar_data::{Context, Result, Value, bail};
use salar_engine::Action;

use crate::client::{Applying, Cause, Cluster, Fault, Plain, Resource, Target};
use crate::converge::{Applied, Convergence, Policy};
use crate::dry_run::DryRunObjects;
use crate::manifest::Manifest;
use crate::report::Report;
use crate::{live, readiness};

/// After this time, the Pods of a workload are asked why it is not ready.
const SLOW: Duration = Duration::from_secs(3);

/// One object of a [`Rollout`].
pub struct Item {
    pub target: Target,
    body: Value,
    /// What the server has, or would have, once the item has been applied.
    pub result: Option<Value>,
}

/// A set of manifests that is being applied to a cluster.
pub struct Rollout<'a> {
    pub cluster: &'a Cluster,
    pub how: Applying<'a>,
    pub policy: Policy<'a>,
    pub planned: &'a DryRunObjects,
    /// In the order of the manifests.
    pub items: Vec<Item>,
    pub report: Report,
}

impl<'a> Rollout<'a> {
    /// Finds each manifest's kind. A fault in the manifests themselves is found here, before any is applied.
    pub fn new(
        cluster: &'a Cluster,
        manifests: &[Manifest],
        how: Applying<'a>,
        planned: &'a DryRunObjects,
    ) -> Result<Self> {
        let definitions = manifests.iter().filter(|it| it.kind == "CustomResourceDefinition");
        let mut coming: Vec<_> =
            definitions.flat_map(|it| Resource::defined_by(&it.body)).collect();
        coming.extend(if how.dry { planned.kinds() } else { Vec::new() });
        let mut rollout = Self {
            cluster,
            how,
            policy: Policy::default(),
            planned,
            items: Vec::new(),
            report: Report::default(),
        };
        let mut kinds = HashMap::new();
        let mut places = HashMap::new();
        for manifest @ Manifest { api_version, kind, name, place, .. } in manifests {
            if let Entry::Vacant(new) = kinds.entry((api_version, kind)) {
                let is_it =
                    |it: &&Arc<Resource>| it.api_version == *api_version && it.kind == *kind;
                let found = match coming.iter().find(is_it) {
                    Some(resource) => Some(resource.clone()),
                    None => cluster.find(api_version, kind).plain()?,
                };
                new.insert(found.ok_or_else(|| cluster.explain_unknown(api_version, kind)));
            }
            let target = match &kinds[&(api_version, kind)] {
                Ok(resource) => Target::new(resource.clone(), manifest.namespace.as_deref(), name)
                    .context(|| place)?,
                // The others may be the operator that brings this kind.
                Err(error) => {
                    rollout.report.fail(place, error.clone());
                    continue;
                }
            };
            if let Some(first) = places.insert(target.id(), place) {
                bail!("{target} is in {first} and again in {place}");
            }
            match &target.namespace {
                Some(namespace) => manifest.metadata().insert("namespace", namespace),
                None => manifest.metadata().remove("namespace"),
            };
            rollout.items.push(Item { target, body: manifest.body.clone(), result: None });
        }
        Ok(rollout)
    }

    fn indexes_where(&self, is_wanted: impl Fn(&Item) -> bool) -> Vec<usize> {
        (0..self.items.len()).filter(|index| is_wanted(&self.items[*index])).collect()
    }

    /// Applies the Namespaces and CRDs, and waits until they can be used.
    pub fn apply_namespaces_and_crds(&mut self, timeout: Duration) {
        self.apply(self.indexes_where(|it| it.target.resource.is_namespace_or_crd()));
        let cluster = self.cluster;
        let is_served = |definition: &Value| {
            Resource::defined_by(definition).try_fold(true, |all, it| {
                Ok::<_, Fault>(all && cluster.find(&it.api_version, &it.kind)?.is_some())
            })
        };
        self.wait(timeout, Resource::is_namespace_or_crd, |resource, object| {
            let awaited = readiness::judge(resource, object)?;
            let is_unlisted = awaited.is_none()
                && resource.is_definition()
                && !object.map_or(Ok(true), is_served).plain()?;
            Ok(awaited.or_else(|| is_unlisted.then(|| "the server does not list its kind".into())))
        });
    }

    /// Applies every object that is not a Namespace or a CRD.
    pub fn apply_the_rest(&mut self) {
        self.apply(self.indexes_where(|it| !it.target.resource.is_namespace_or_crd()));
    }

    /// Waits until the objects other than Namespaces and CRDs are ready, and reports those that are
    /// not.
    pub fn await_readiness(&mut self, timeout: Duration) {
        let (cluster, started) = (self.cluster, Instant::now());
        self.wait(
            timeout,
            |it| !it.is_namespace_or_crd(),
            |resource, object| {
                let awaited = readiness::judge(resource, object)?;
                let is_slow = awaited.is_some() && started.elapsed() >= SLOW.min(timeout);
                let cause = object
                    .filter(|_| is_slow)
                    .and_then(|it| readiness::trouble_with_pods(cluster, it));
                Ok(awaited.map(|awaited| {
                    cause.map_or_else(|| awaited.clone(), |cause| format!("{awaited}; {cause}"))
                }))
            },
        );
    }

    fn wait(
        &mut self,
        timeout: Duration,
        is_wanted: fn(&Resource) -> bool,
        judge: impl Fn(&Resource, Option<&Value>) -> live::Verdict,
    ) {
        let is_awaited = |item: &&Item| {
            let resource = &item.target.resource;
            !self.how.dry
                && is_wanted(resource)
                && item
                    .result
                    .as_ref()
                    .is_some_and(|it| !matches!(judge(resource, Some(it)), Ok(None)))
        };
        let awaited: Vec<_> = self.items.iter().filter(is_awaited).collect();
        let targets: Vec<_> = awaited.iter().map(|item| &item.target).collect();
        let seen = awaited.iter().map(|item| item.result.clone()).collect();
        let judge = |index: usize, it: Option<&Value>| judge(&targets[index].resource, it);
        for (index, error) in live::wait_until_ready(self.cluster, &targets, seen, timeout, judge) {
            self.report.fail(format_args!("{} is not ready", targets[index]), error);
        }
    }

    fn apply(&mut self, chosen: Vec<usize>) {
        let targets: Vec<_> = chosen.iter().map(|index| &self.items[*index].target).collect();
        let work: Vec<_> = chosen.iter().zip(live::read(self.cluster, &targets)).collect();
        let converge = |(index, live): &(&usize, Result<Option<Value>, Fault>)| {
            let Item { target, body, .. } = &self.items[**index];
            let Self { cluster, how, policy, planned, .. } = *self;
            Convergence { cluster, how, policy, planned, target }
                .run(body, &live.clone()?.unwrap_or_default())
        };
        let mut results = self.cluster.each(&work, converge);
        // A Pod is refused if it arrives before its ServiceAccount, and a binding before its Role.
        if !self.how.dry && results.iter().flatten().any(|it| it.synopsis.action == Action::Create)
        {
            for (result, work) in results.iter_mut().zip(&work) {
                if matches!(result, Err(Fault { cause: Cause::Forbidden | Cause::NoObject, .. })) {
                    *result = converge(work);
                }
            }
        }
        for (index, result) in chosen.iter().zip(results) {
            let item = &mut self.items[*index];
            match result {
                Ok(Applied { object, status, changes, synopsis }) => {
                    if self.how.dry && !changes.is_empty() {
                        self.planned.note(&item.target, &item.body);
                    } else if item.target.resource.is_definition() && !changes.is_empty() {
                        self.cluster.forget_kinds();
                    }
                    if changes.is_empty() {
                        self.report.count(status);
                    } else {
                        self.report.record(&item.target, status, changes, synopsis);
                    }
                    item.result = Some(object);
                }
                Err(fault) => self.report.fail(&item.target, fault),
            }
        }
    }
}
