//! Deletes a set of objects: Namespaces and CRDs last.

use std::time::Duration;

use salar_data::{Context, Result, Value};

use crate::client::{Cluster, Deleting, Fault, Plain, Target, group_of};
use crate::fields::Fields;
use crate::live;
use crate::manifest::Manifest;
use crate::report::Report;

/// Returns the address of the object that a manifest names, in any API version. Returns `None` if
/// its CRD is gone, and so the object too.
pub fn locate(cluster: &Cluster, manifest: &Manifest) -> Result<Option<Target>> {
    let Manifest { api_version, kind, name, namespace, place, .. } = manifest;
    let group = group_of(api_version);
    let resource = match cluster.find(api_version, kind).plain()? {
        None => cluster.find_in_group(group, kind).plain()?,
        found => found,
    };
    match resource {
        Some(resource) => {
            Target::new(resource, namespace.as_deref(), name).context(|| place).map(Some)
        }
        // Any web server answers 404, so this one must show that it is the API.
        None if group.contains('.') => cluster.ping().plain().map(|()| None),
        // No CRD can have this group, so the kind is misspelt.
        None => Err(cluster.explain_unknown(api_version, kind).context(place)),
    }
}

/// Runs `delete` on each item, on Namespaces and CRDs last, and returns the results in the order of
/// the items.
pub fn in_order<Item: Sync, T: Send + Sync>(
    cluster: &Cluster,
    items: &[Item],
    target: impl Fn(&Item) -> &Target,
    delete: impl Fn(&Item) -> Result<T, Fault> + Sync,
) -> Vec<Result<T, Fault>> {
    let is_last = |item: &&Item| target(item).resource.is_namespace_or_crd();
    let (last, first): (Vec<_>, Vec<_>) = items.iter().partition(is_last);
    let [mut first, mut last] =
        [first, last].map(|items| cluster.each(&items, |item| delete(item)).into_iter());
    items
        .iter()
        .filter_map(|item| if is_last(&item) { last.next() } else { first.next() })
        .collect()
}

/// The cluster and the options for deleting several objects.
pub struct Removal<'a> {
    pub cluster: &'a Cluster,
    pub how: &'a Deleting,
    pub dry: bool,
    /// For how long to wait until they are gone.
    pub wait: Option<Duration>,
}

impl Removal<'_> {
    /// Deletes those of the targets that exist.
    pub fn ensure_absent(&self, targets: &[Target], report: &mut Report) {
        let mut present = Vec::new();
        for (target, live) in
            targets.iter().zip(live::read(self.cluster, &targets.iter().collect::<Vec<_>>()))
        {
            match live {
                Ok(Some(object)) => present.push((target.clone(), object)),
                Ok(None) => report.count("absent"),
                Err(fault) => report.fail(target, fault),
            }
        }
        self.delete(&present, report);
    }

    /// Deletes the objects that were read, and none that has taken their names since.
    pub fn delete(&self, objects: &[(Target, Value)], report: &mut Report) {
        let uid = |object: &Value| object.given("metadata.uid");
        let results = in_order(
            self.cluster,
            objects,
            |(target, _)| target,
            |(target, object)| {
                Ok(!object.is_terminating()
                    && self.cluster.delete(target, self.how, uid(object), self.dry)?.is_some())
            },
        );
        let mut going = Vec::new();
        for (entry @ (target, object), result) in objects.iter().zip(results) {
            match result {
                Ok(true) => report.record_deletion(target),
                Ok(false) => {
                    report.count(if object.is_terminating() { "terminating" } else { "absent" })
                }
                Err(fault) => {
                    report.fail(target, fault);
                    continue;
                }
            }
            going.push(entry);
        }
        let Some(timeout) = self.wait.filter(|_| !self.dry) else { return };
        let targets: Vec<_> = going.iter().map(|(target, _)| target).collect();
        let judge = |index: usize, now: Option<&Value>| {
            Ok(now.filter(|now| uid(now) == uid(&going[index].1)).map(|now| {
                match now.at("metadata.finalizers") {
                    Value::None => "it is still there".into(),
                    finalizers => format!("it is still held by the finalizers {finalizers}"),
                }
            }))
        };
        for (index, error) in live::wait(self.cluster, &targets, timeout, judge) {
            report.fail(targets[index], error);
        }
    }
}
