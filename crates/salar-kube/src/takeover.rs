//! Takes an object over from `kubectl apply`.
//!
//! A field goes when its last owner stops sending it. So the fields that kubectl owns become ours before
//! the manifest is applied, and those that the manifest has dropped go as they would have with kubectl.

use salar_data::{Map, Value, map};

use crate::client::{Applying, Cause, Cluster, Fault, Target};
use crate::fields::Fields;
use crate::ownership::Key;
use crate::patch::Patch;
use crate::secret::LAST_APPLIED;

const CLIENT_SIDE: &str = "kubectl-client-side-apply";
const SERVER_SIDE: &str = "kubectl";
/// These own the annotation when `kubectl create --save-config`, an old kubectl or the server wrote it.
const SAVERS: [&str; 4] =
    ["kubectl", "kubectl-create", "kubectl-last-applied", "before-first-apply"];

/// Tells whether a manager may be one that is taken over.
pub fn is_kubectl(manager: &str) -> bool {
    manager == CLIENT_SIDE || SAVERS.contains(&manager)
}

fn has_annotation(object: &Value) -> bool {
    object.at("metadata.annotations").get(LAST_APPLIED).is_some()
}

/// The entries of an object's `managedFields`, by what becomes of them.
pub struct Takeover {
    ours: Option<Value>,
    theirs: Vec<Value>,
    others: Vec<Value>,
}

impl Takeover {
    fn sort(object: &Value, manager: &str, is_first: bool) -> Self {
        let mut sorted = Self { ours: None, theirs: Vec::new(), others: Vec::new() };
        for entry in object.items("metadata.managedFields") {
            let (name, is_apply) = (entry.text("manager"), entry.text("operation") == "Apply");
            let has_saved = entry
                .at("fieldsV1")
                .at("f:metadata.f:annotations")
                .get(&format!("f:{LAST_APPLIED}"))
                .is_some();
            if entry.given("subresource").is_some() {
                sorted.others.push(entry);
            } else if name == manager && is_apply {
                sorted.ours = Some(entry);
            // Once an object is ours, a server-side apply of kubectl's is someone's addition to it.
            } else if name == CLIENT_SIDE
                || (is_kubectl(&name) && has_saved)
                || (name == SERVER_SIDE && is_apply && is_first)
            {
                sorted.theirs.push(entry);
            } else {
                sorted.others.push(entry);
            }
        }
        sorted
    }

    /// Returns the takeover that an object needs, if any.
    pub fn of(live: &Value, manager: &str) -> Option<Self> {
        let is_first = Self::sort(live, manager, false).ours.is_none();
        let takeover = Self::sort(live, manager, is_first);
        (!takeover.theirs.is_empty() || has_annotation(live)).then_some(takeover)
    }

    /// Takes the object over and applies `body`. Returns what the server has, or in a dry run would have.
    pub fn apply(
        self,
        cluster: &Cluster,
        target: &Target,
        live: &Value,
        body: &Value,
        how: Applying,
    ) -> Result<Value, Fault> {
        // This finds a fault in the manifest while nothing has changed yet.
        let dry = Applying { dry: true, ..how };
        let result = match cluster.apply(target, body, dry) {
            Err(Fault { cause: Cause::HeldByKubectl, .. }) if !self.theirs.is_empty() => {
                cluster.apply(target, body, Applying { force: true, ..dry })?
            }
            result => result?,
        };
        if how.dry {
            return foresee(
                cluster,
                target,
                &result,
                Self::sort(&result, how.manager, self.ours.is_none()),
            );
        }
        self.hand_over(cluster, target, live, how.manager)?;
        cluster.apply(target, body, how)
    }

    /// Makes kubectl's fields ours, and removes its copy of the manifest.
    fn hand_over(
        self,
        cluster: &Cluster,
        target: &Target,
        live: &Value,
        manager: &str,
    ) -> Result<(), Fault> {
        let replace =
            |path: &str, value: Value| map! { "op" => "replace", "path" => path, "value" => value };
        // With the version, the server refuses the patch if the object has changed meanwhile.
        let mut operations =
            vec![replace("/metadata/resourceVersion", live.at("metadata.resourceVersion"))];
        if let Some(Value::Map(first)) =
            self.ours.as_ref().or(self.theirs.first()).filter(|_| !self.theirs.is_empty())
        {
            let fields = Map::new();
            for entry in self.ours.iter().chain(&self.theirs) {
                salar_data::merge::update(
                    &fields,
                    &entry.at("fieldsV1").as_map().cloned().unwrap_or_default().deep_copy()?,
                    false,
                )?;
            }
            let entry = first.shallow_copy();
            entry.update(
                &map! { "manager" => manager, "operation" => "Apply", "fieldsV1" => fields },
            );
            operations.push(replace(
                "/metadata/managedFields",
                self.others.into_iter().chain([entry.into()]).collect(),
            ));
        }
        if has_annotation(live) {
            operations.push(map! { "op" => "remove", "path" => format!("/metadata/annotations/{}", LAST_APPLIED.replace('/', "~1")) });
        }
        cluster.patch(target, "", &Patch::json(operations), false).map(drop)
    }
}

/// Returns what would be left of an applied object once the fields that only kubectl owns have gone. The
/// server is asked, because it puts its defaults back.
fn foresee(
    cluster: &Cluster,
    target: &Target,
    applied: &Value,
    owners: Takeover,
) -> Result<Value, Fault> {
    let object = applied.deep_copy()?;
    let kept: Vec<_> =
        owners.ours.iter().chain(&owners.others).map(|entry| entry.at("fieldsV1")).collect();
    owners.theirs.iter().for_each(|entry| remove_owned(&object, &entry.at("fieldsV1"), &kept));
    if let Value::Map(metadata) = object.at("metadata") {
        // A controller may write the object's status at any moment.
        ["resourceVersion", "managedFields"].into_iter().for_each(|key| drop(metadata.remove(key)));
    }
    cluster.patch(
        target,
        "",
        &Patch::json(vec![map! { "op" => "replace", "path" => "", "value" => object }]),
        true,
    )
}

/// Removes from `value` the parts that are in `owned` and in none of `kept`.
fn remove_owned(value: &Value, owned: &Value, kept: &[Value]) {
    for (key, below) in owned.as_map().map(Map::entries).unwrap_or_default().iter() {
        let kept: Vec<_> = kept.iter().filter_map(|it| it.get(&key.to_str())).collect();
        let goes = kept.is_empty() && (!below.is_truthy() || below.get(".").is_some());
        match (value, key.to_str().strip_prefix("f:"), Key::parse(key)) {
            (Value::Map(map), Some(name), _) if goes => drop(map.remove(name)),
            (Value::Map(map), Some(name), _) => {
                remove_owned(&map.get(name).unwrap_or_default(), below, &kept)
            }
            (Value::List(list), _, Some(key)) if goes => {
                list.edit(|items| items.retain(|item| !key.finds(item)))
            }
            (Value::List(list), _, Some(key)) => {
                list.items()
                    .iter()
                    .filter(|item| key.finds(item))
                    .for_each(|item| remove_owned(item, below, &kept));
            }
            _ => {}
        }
    }
}
