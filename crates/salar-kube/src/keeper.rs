//! Taking back changes to objects. Nothing is deleted that holds data, or other objects.

use salar_data::{Args, Map, Reader, Result, Value, bail, map};
use salar_engine::Scope;
use salar_engine::history::{Case, Keeper, Reversal, Undoing};
use salar_host::Thing;

use crate::client::{Cause, Cluster, Deleting, Plain, Resource, Selection, Target};
use crate::connection::Connect;
use crate::fields::Fields;
use crate::patch::Patch;

/// The record of who owns each field is kept beside an object's description, as text.
const OWNERS: &str = "managedFields";
/// The server counts this up for each rollout.
const REVISION: &str = "deployment.kubernetes.io/revision";

/// The keeper of Kubernetes objects of any kind.
pub struct Objects;

/// Names an object for the history.
pub(crate) fn thing(cluster: &Cluster, arguments: &Map, target: &Target) -> Thing {
    let key = map! {
        "connect" => arguments.clone(), "api_version" => &target.resource.api_version, "kind" => &target.resource.kind,
        "namespace" => target.namespace.clone(), "name" => &target.name,
    };
    Thing {
        place: cluster.address().into(),
        key: key.into(),
        ..Thing::new("kubernetes", &target.to_string())
    }
}

/// Returns an object without what the server keeps in it for itself.
pub(crate) fn describe(object: &Value) -> Value {
    let Some(fields) = object.as_map().filter(|_| !object.is_terminating()).map(Map::shallow_copy)
    else {
        return Value::None;
    };
    let part = |name| {
        object
            .at("metadata")
            .get(name)
            .and_then(|it| it.as_map().map(Map::shallow_copy))
            .unwrap_or_default()
    };
    let annotations = part("annotations");
    annotations.remove(REVISION);
    fields.remove("status");
    fields.insert("metadata", map! { "labels" => part("labels"), "annotations" => annotations, "ownerReferences" => object.at("metadata.ownerReferences") });
    // Controllers write to the status all the time, which is no change to the object.
    let owners = object
        .items("metadata.managedFields")
        .into_iter()
        .filter(|it| it.given("subresource").is_none());
    fields.insert(OWNERS, Value::tuple(owners));
    fields.into()
}

fn without(object: &Value, names: &[&str]) -> Value {
    let copy = object.as_map().map(Map::shallow_copy);
    copy.inspect(|copy| names.iter().for_each(|name| drop(copy.remove(*name)))).into()
}

/// Returns the cluster of a thing, and the thing's address unless its kind is gone.
fn locate(cx: &Scope, Thing { key, place, .. }: &Thing) -> Result<(Cluster, Option<Target>)> {
    let arguments = key.at("connect").as_map().cloned().unwrap_or_default();
    let cluster = Reader::parse::<Connect>(Args::from_map(&arguments))?.cluster(cx)?;
    if cluster.address() != place.as_str() {
        bail!("it is on {place}, and the settings now name {}", cluster.address());
    }
    let resource = cluster.find(&key.text("api_version"), &key.text("kind")).plain()?;
    let target = resource
        .map(|it| Target::new(it, key.given("namespace").as_deref(), &key.text("name")))
        .transpose()?;
    Ok((cluster, target))
}

/// Returns an object that would be deleted together with this one, and that nothing would make again.
fn dependent(cluster: &Cluster, target: &Target, object: &Value) -> Result<Option<String>> {
    let resource = &target.resource;
    let (kinds, namespace) = match () {
        () if resource.is_namespace() => (cluster.all_kinds().plain()?, Some(target.name.as_str())),
        () if resource.is_definition() => (Resource::defined_by(object).take(1).collect(), None),
        () if resource.group().is_empty() => return Ok(None),
        () => (
            Vec::from_iter(cluster.find("v1", "PersistentVolumeClaim").plain()?),
            target.namespace.as_deref(),
        ),
    };
    let counts = |kind: &Resource, other: &Value| match (
        kind.kind.as_str(),
        other.text("metadata.name").as_str(),
    ) {
        _ if other.is_terminating() => false,
        _ if resource.is_definition() => true,
        _ if !resource.is_namespace() => other
            .items("metadata.ownerReferences")
            .iter()
            .any(|it| it.at("uid") == object.at("metadata.uid")),
        ("Event" | "Endpoints" | "PodMetrics", _)
        | ("ServiceAccount", "default")
        | ("ConfigMap", "kube-root-ca.crt") => false,
        (kind, _) => {
            kind == "PersistentVolumeClaim" || other.items("metadata.ownerReferences").is_empty()
        }
    };
    for kind in kinds.iter().filter(|it| it.is_namespaced || namespace.is_none()) {
        let others = match cluster.list(kind, Selection { namespace, ..Selection::default() }) {
            Err(fault)
                if fault.cause == Cause::Outage
                    || (fault.cause == Cause::Forbidden && resource.is_namespace_or_crd()) =>
            {
                return Err(fault.error);
            }
            // Some kinds can only be created.
            others => others.unwrap_or_default(),
        };
        if let Some(other) = others.iter().find(|it| counts(kind, it)) {
            return Ok(Some(format!("the {} `{}`", kind.kind, other.text("metadata.name"))));
        }
    }
    Ok(None)
}

impl Keeper for Objects {
    fn kind(&self) -> &'static str {
        "kubernetes"
    }

    fn content(&self, object: &Value) -> Value {
        // The list of owners has the time of each one's last change.
        without(object, &[OWNERS])
    }

    fn observe(&self, cx: &Scope, thing: &Thing) -> Result<Value> {
        let (cluster, Some(target)) = locate(cx, thing)? else { return Ok(Value::None) };
        Ok(describe(&cluster.get(&target).plain()?.unwrap_or_default()))
    }

    fn plan(&self, _: &Scope, case: &Case) -> Result<Reversal> {
        let kind = case.thing.key.text("kind");
        // Controllers put their own labels and annotations on a new object.
        let ignored: &[_] = if case.before.is_none() { &[OWNERS, "metadata"] } else { &[OWNERS] };
        let [before, after, now] =
            [case.before, case.after, case.now].map(|it| without(it, ignored));
        let mut reversal = Case { before: &before, after: &after, now: &now, ..*case }.revert();
        if reversal.wanted == now {
            return Ok(Reversal { wanted: case.now.clone(), ..reversal });
        }
        // The owners of the fields come back too, unless somebody else has written the object since.
        let owners = if case.now.is_none() || case.now.get(OWNERS) == case.after.get(OWNERS) {
            case.before
        } else {
            case.now
        };
        reversal.wanted.as_map().inspect(|it| _ = it.insert(OWNERS, owners.get(OWNERS)));
        Ok(match (kind.as_str(), now.is_none(), reversal.wanted.is_none()) {
            ("PersistentVolumeClaim" | "PersistentVolume", _, true) => {
                Reversal::refused(case, "it may hold data, so an undo does not delete it")
            }
            ("PersistentVolumeClaim" | "PersistentVolume", true, _) => {
                Reversal::refused(case, "its data was deleted with it")
            }
            ("Job", true, _) => Reversal::refused(case, "it would run again"),
            ("Job", false, false)
                if now.at("spec.template") != reversal.wanted.at("spec.template") =>
            {
                Reversal::refused(case, "it would run again")
            }
            ("Namespace" | "CustomResourceDefinition", true, _) => {
                reversal
                    .left
                    .push("it comes back, but not the objects that were deleted with it".into());
                reversal
            }
            _ => reversal,
        })
    }

    fn restore(
        &self,
        cx: &Undoing,
        thing: &Thing,
        _: &Value,
        wanted: &Value,
    ) -> Result<Option<String>> {
        let (cluster, Some(target)) = locate(&cx.scope, thing)? else {
            return Ok(Some("the server no longer has its kind".into()));
        };
        let cluster = cluster
            .recorded_by(&cx.host, thing.key.at("connect").as_map().cloned().unwrap_or_default());
        let live = cluster.get(&target).plain()?.unwrap_or_default();
        let Some(body) = wanted.as_map().map(Map::shallow_copy) else {
            return match dependent(&cluster, &target, &live)? {
                Some(other) => Ok(Some(format!("{other} would be deleted with it"))),
                None => cluster
                    .delete(
                        &target,
                        &Deleting::with_dependents(),
                        live.given("metadata.uid"),
                        false,
                    )
                    .plain()
                    .map(|_| None),
            };
        };
        let metadata = live.at("metadata").as_map().map(Map::shallow_copy).unwrap_or_default();
        metadata.update(&wanted.at("metadata").as_map().cloned().unwrap_or_default());
        metadata.update(&map! { "name" => &target.name, "namespace" => target.namespace.clone() });
        body.insert("metadata", metadata);
        let owners = body.remove(OWNERS).unwrap_or_default().one_or_many();
        let written = cluster.put(&target, &body.into(), live.is_none(), false).plain()?;
        // Otherwise the fields would belong to this update, and no later apply could drop them.
        let of_status = written
            .items("metadata.managedFields")
            .into_iter()
            .filter(|it| it.given("subresource").is_some());
        let patch = Patch::merge(
            map! { "metadata" => map! { OWNERS => owners.iter().cloned().chain(of_status).collect::<Value>() } },
        );
        (!owners.is_empty())
            .then(|| cluster.patch(&target, "", &patch, false).plain())
            .transpose()
            .map(|_| None)
    }

    fn is_there(&self, _: &Scope, _: &str) -> bool {
        true
    }
}
