//! Named sets of objects, and the deletion of what has left one.
//!
//! A ConfigMap, the set's inventory, lists what was applied, and each object carries the set's
//! label. An object is pruned only if both say so: a label alone may have been copied, and a name
//! alone may have passed to another owner.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use salar_data::{Context, FromValue, Map, Result, Str, Value, bail, error, json, list, map};

use crate::client::{Applying, Cause, Cluster, Deleting, Fault, Id, Plain, Selection, Target};
use crate::fields::Fields;
use crate::live;
use crate::manifest::Manifest;
use crate::removal::Removal;
use crate::rollout::Rollout;

const MEMBER_LABEL: &str = "salar/set";
/// On an inventory: `namespace` if the set's name holds in that namespace only, else `cluster`.
const SCOPE_LABEL: &str = "salar/set-scope";
const VERSION: &str = "1";
/// This namespace holds the inventory of a set that touches no namespace.
const FALLBACK_NAMESPACE: &str = "kube-system";
/// Deleting one of these destroys more than itself.
pub const PROTECTED_KINDS: [(&str, &str); 3] = [
    ("", "Namespace"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    ("", "PersistentVolumeClaim"),
];

/// The name of a set of objects, as given in `prune`.
pub struct SetName(pub Str);

impl FromValue for SetName {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        match value.as_str() {
            Some(name)
                if (1..=63).contains(&name.len())
                    && name.chars().all(is_allowed)
                    && name.trim_matches('-') == name =>
            {
                Ok(Self(name.into()))
            }
            _ => {
                bail!("expected the name of a set: up to 63 small letters, digits and inner dashes")
            }
        }
    }
}

/// A kind that is pruned only on request.
pub struct ProtectedKind(&'static str);

impl FromValue for ProtectedKind {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let kinds = PROTECTED_KINDS.map(|(_, kind)| kind);
        let found = kinds.into_iter().find(|kind| value == *kind).map(Self);
        found.ok_or_else(|| error!("`{value}` is not one of `{}`", kinds.join("`, `")))
    }
}

impl SetName {
    /// Gives a manifest the label that marks it as a member of this set.
    pub fn enrol(&self, manifest: &Manifest) -> Result<()> {
        let labels = Option::<Map>::from_value(manifest.body.at("metadata.labels"));
        let labels = labels
            .context(|| format!("{}: `metadata.labels`", manifest.place))?
            .unwrap_or_default();
        labels.insert(MEMBER_LABEL, &self.0);
        manifest.metadata().insert("labels", labels);
        Ok(())
    }
}

/// The members of a set, in this run and in earlier ones, and the ConfigMap that lists them.
pub struct Inventory<'a> {
    name: &'a Str,
    scope: &'static str,
    home: Target,
    /// What the one at home holds, if it has the right scope.
    stored: Option<BTreeSet<Id>>,
    /// Those that earlier runs kept in other namespaces.
    strays: Vec<Target>,
    earlier: BTreeSet<Id>,
    current: BTreeSet<Id>,
    /// The whole set is to go, and its inventory with it.
    is_ending: bool,
}

fn members(inventory: &Value) -> Result<BTreeSet<Id>> {
    let id = |entry: &Value| match &entry.one_or_many()[..] {
        [group, kind, namespace, name] => {
            let text = |it: &Value| it.as_str().map(String::from);
            Some(Id {
                group: text(group)?,
                kind: text(kind)?,
                namespace: text(namespace),
                name: text(name)?,
            })
        }
        _ => None,
    };
    let listed = json::load_str(&inventory.text("data.objects"))
        .ok()
        .filter(|_| inventory.text("data.version") == VERSION);
    listed.and_then(|it| it.as_list()?.items().iter().map(id).collect()).ok_or_else(|| {
        let [namespace, name] =
            ["metadata.namespace", "metadata.name"].map(|it| inventory.text(it));
        error!("the ConfigMap {namespace}/{name} is not an inventory of version {VERSION}")
    })
}

impl<'a> Inventory<'a> {
    /// Loads a set. With a `namespace` it is that namespace's own; otherwise its name is cluster-wide.
    pub fn load(
        rollout: &Rollout,
        SetName(name): &'a SetName,
        namespace: Option<&str>,
    ) -> Result<Self> {
        let cluster = rollout.cluster;
        let resource = cluster.resource(Some("v1"), "ConfigMap")?;
        let object = format!("salar-set-{name}");
        let at = |namespace: &str| Target::new(resource.clone(), Some(namespace), &object);
        let current: BTreeSet<_> = rollout.items.iter().map(|item| item.target.id()).collect();
        let mut candidates: BTreeSet<_> =
            current.iter().filter_map(|id| id.namespace.clone()).collect();
        if namespace.is_some() || candidates.is_empty() {
            candidates = [namespace.unwrap_or(FALLBACK_NAMESPACE).into()].into();
        }
        let targets = candidates.iter().map(|it| at(it)).collect::<Result<Vec<_>>>()?;
        let found: Result<Vec<_>, _> =
            live::read(cluster, &targets.iter().collect::<Vec<_>>()).into_iter().collect();
        let mut found: Vec<_> = found.plain()?.into_iter().flatten().collect();
        if namespace.is_none() {
            let labels = format!("{SCOPE_LABEL}=cluster");
            let fields = format!("metadata.name={object}");
            match cluster.list(
                &resource,
                Selection { namespace: None, labels: Some(&labels), fields: Some(&fields) },
            ) {
                Err(Fault { cause: Cause::Forbidden, .. }) => {}
                all => found.extend(
                    all.plain()?
                        .into_iter()
                        .filter(|it| !candidates.contains(&it.text("metadata.namespace"))),
                ),
            }
        }
        let places = || found.iter().map(|it| it.text("metadata.namespace"));
        let home = places()
            .find(|it| candidates.contains(it))
            .or(candidates.first().cloned())
            .unwrap_or_default();
        let scope = if namespace.is_some() { "namespace" } else { "cluster" };
        let is_home = |it: &&Value| {
            it.text("metadata.namespace") == home
                && it.at("metadata.labels").get(SCOPE_LABEL).is_some_and(|it| it == scope)
        };
        Ok(Self {
            name,
            scope,
            stored: found.iter().find(is_home).map(members).transpose()?,
            strays: places().filter(|it| *it != home).map(|it| at(&it)).collect::<Result<_>>()?,
            earlier: found
                .iter()
                .map(members)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect(),
            home: at(&home)?,
            current,
            is_ending: false,
        })
    }

    fn store(&mut self, cluster: &Cluster, ids: BTreeSet<Id>) -> Result<(), Fault> {
        if self.stored.as_ref() != Some(&ids) {
            let objects = ids
                .iter()
                .map(|id| list![&id.group, &id.kind, id.namespace.clone(), &id.name])
                .collect();
            let body = map! {
                "apiVersion" => "v1",
                "kind" => "ConfigMap",
                "metadata" => map! { "name" => &self.home.name, "labels" => map! { SCOPE_LABEL => self.scope } },
                "data" => map! { "version" => VERSION, "objects" => json::dump(&objects, &json::Style::default())? },
            };
            cluster.apply(
                &self.home,
                &body.into(),
                Applying { manager: "salar", force: true, dry: false },
            )?;
            self.stored = Some(ids);
        }
        std::mem::take(&mut self.strays)
            .iter()
            .try_for_each(|it| cluster.delete(it, &Deleting::default(), None, false).map(drop))
    }

    fn store_for(&mut self, rollout: &mut Rollout, others: &BTreeSet<Id>) {
        if !rollout.how.dry
            && let Err(fault) = self.store(rollout.cluster, &self.current | others)
        {
            rollout.report.fail(format_args!("the inventory {}", self.home), fault);
        }
    }

    /// Adds the objects to the stored inventory before they are applied, so that a run that is cut
    /// off loses track of none.
    pub fn announce(&mut self, rollout: &mut Rollout) {
        self.store_for(rollout, &self.earlier.clone());
    }

    /// Returns the objects that have left the set and still carry its label.
    fn former_members(&self, cluster: &Cluster) -> Result<Vec<(Target, Value)>> {
        let mut kinds = HashMap::new();
        let mut targets = Vec::new();
        for Id { group, kind, namespace, name } in self.earlier.difference(&self.current) {
            let resource = match kinds.entry((group, kind)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(cluster.find_in_group(group, kind).plain()?),
            };
            targets.extend(
                resource
                    .clone()
                    .map(|it| Target::new(it, namespace.as_deref(), name))
                    .transpose()?,
            );
        }
        let objects = live::read(cluster, &targets.iter().collect::<Vec<_>>());
        let is_ours = |it: &Value| {
            it.at("metadata.labels").get(MEMBER_LABEL).is_some_and(|set| set == self.name.as_str())
        };
        let mut former_members = Vec::new();
        for (target, object) in targets.into_iter().zip(objects) {
            former_members.extend(object.plain()?.filter(is_ours).map(|object| (target, object)));
        }
        Ok(former_members)
    }

    /// Returns why an object that has left the set must stay, or `None` if it may be deleted.
    fn reason_to_keep(
        &self,
        target: &Target,
        object: &Value,
        requested: &[ProtectedKind],
        kept: &BTreeSet<Id>,
    ) -> Option<String> {
        let (resource, kind) = (&target.resource, &target.resource.kind);
        let needs_it = |id: &Id| {
            resource.is_namespace() && id.namespace.as_ref() == Some(&target.name)
                || resource.is_definition()
                    && id.group == object.text("spec.group")
                    && id.kind == object.text("spec.names.kind")
        };
        if PROTECTED_KINDS.iter().any(|(group, kind)| resource.is(group, kind))
            && requested.iter().all(|it| it.0 != kind)
        {
            return Some(format!("to prune it, add `{kind}` to `prune_kinds`"));
        }
        self.current
            .iter()
            .chain(kept)
            .chain(Some(&self.home.id()).filter(|_| !self.is_ending || !kept.is_empty()))
            .any(needs_it)
            .then(|| "the set still has objects that need it".into())
    }

    /// Deletes the whole set. Its inventory stays for as long as one of its objects is kept.
    pub fn remove(
        mut self,
        rollout: &mut Rollout,
        requested: &[ProtectedKind],
        wait: Option<Duration>,
    ) -> Result<()> {
        if self.stored.is_none() && self.strays.is_empty() {
            // The set may be there under another scope, and then it is not absent.
            let fields = format!("metadata.name={}", self.home.name);
            let selection =
                Selection { labels: Some(SCOPE_LABEL), fields: Some(&fields), namespace: None };
            let is_other = |it: &Value| {
                it.at("metadata.labels").get(SCOPE_LABEL).is_some_and(|scope| scope != self.scope)
            };
            let others = rollout.cluster.list(&self.home.resource, selection).unwrap_or_default();
            let is_ours = |it: &&Value| {
                self.scope == "cluster" || it.given("metadata.namespace") == self.home.namespace
            };
            if let Some(other) = others.iter().filter(|it| is_other(it)).find(is_ours) {
                let hint = if self.scope == "cluster" {
                    format!("set `namespace: {}`", other.text("metadata.namespace"))
                } else {
                    "leave `namespace` out".into()
                };
                return Err(error!("the set `{}` was applied with another `namespace`", self.name)
                    .hint(hint));
            }
            rollout.report.count("absent");
            return Ok(());
        }
        if self.stored.is_none()
            && let Some(home) = self.strays.pop()
        {
            self.home = home;
        }
        self.is_ending = true;
        self.prune(rollout, requested, wait);
        Ok(())
    }

    /// Deletes the objects that have left the set, and stores the new inventory. Nothing is pruned
    /// after a failure.
    pub fn prune(
        mut self,
        rollout: &mut Rollout,
        requested: &[ProtectedKind],
        wait: Option<Duration>,
    ) {
        if rollout.report.has_failed() {
            let waiting = self.earlier.difference(&self.current).next();
            rollout
                .report
                .remarks
                .extend(waiting.map(|_| "Nothing is pruned until the rest succeeds".into()));
            return;
        }
        let mut former_members = match self.former_members(rollout.cluster) {
            Ok(former_members) => former_members,
            Err(error) => return rollout.report.fail("cannot prune", error),
        };
        // One object may be served by two API groups, and an earlier state may be about to adopt one.
        let held: BTreeSet<_> = rollout
            .items
            .iter()
            .filter_map(|it| it.result.as_ref()?.given("metadata.uid"))
            .collect();
        former_members.retain(|(target, object)| {
            !(held.contains(&object.text("metadata.uid"))
                || rollout.how.dry && rollout.planned.has(target))
        });
        // Namespaces are judged last, since what is kept needs its own.
        former_members.sort_by_key(|(target, _)| target.resource.is_namespace());
        let mut kept = BTreeSet::new();
        former_members.retain(|(target, object)| {
            let Some(reason) = self.reason_to_keep(target, object, requested, &kept) else {
                return true;
            };
            rollout.report.remarks.push(format!("{target} has left the set and is kept: {reason}"));
            kept.insert(target.id());
            false
        });
        let removal = Removal {
            cluster: rollout.cluster,
            how: &Deleting::with_dependents(),
            dry: rollout.how.dry,
            wait,
        };
        removal.delete(&former_members, &mut rollout.report);
        if rollout.report.has_failed() {
            return;
        }
        if !self.is_ending || !kept.is_empty() {
            return self.store_for(rollout, &kept);
        }
        for inventory in self.strays.iter().chain([&self.home]).filter(|_| !rollout.how.dry) {
            if let Err(fault) = rollout.cluster.delete(inventory, &Deleting::default(), None, false)
            {
                rollout.report.fail(format_args!("the inventory {inventory}"), fault);
            }
        }
    }
}
