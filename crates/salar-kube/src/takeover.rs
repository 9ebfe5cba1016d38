//! Takes an object over from `kubectl apply`.
//!
//! A field goes when its last owner stops sending it. So the fields that kubectl owns become ours before
//! the manifest is applied, and those that the manifest has dropped go as they would have with kubectl.

use std::collections::BTreeSet;

use salar_data::{Map, Value, map};

use crate::client::{Applying, Cause, Cluster, Fault, Target};
use crate::converge::guess;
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

/// Tells whether a manager is the one that salar uses unless it is told otherwise.
pub fn is_default(manager: &str) -> bool {
    manager == "salt"
}

/// Returns an entry with `data` in place of `stringData`. The server records ownership of the one and stores the other.
fn with_stored_names(entry: Value) -> Value {
    let Some(keys) = entry.at("fieldsV1").get("f:stringData") else { return entry };
    let (Ok(copy), stored) = (entry.deep_copy(), map! { "f:data" => keys }) else { return entry };
    if let Value::Map(fields) = copy.at("fieldsV1") {
        fields.remove("f:stringData");
        salar_data::merge::update(&fields, &stored, false).unwrap_or_default();
    }
    copy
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
                sorted.theirs.push(with_stored_names(entry));
            } else {
                sorted.others.push(entry);
            }
        }
        sorted
    }

    /// Returns the takeover that an object needs before `body` is applied, if any. A manifest that only adds to the
    /// object takes nothing over, but leaves no old values of a Secret in the annotation.
    pub fn of(live: &Value, body: &Value, manager: &str, is_partial: bool) -> Option<Self> {
        let is_first = Self::sort(live, manager, false).ours.is_none();
        let mut takeover = Self::sort(live, manager, is_first);
        let has_content = |object: &Value, prefix: &str| {
            let keys = object.as_map().map(Map::keys).unwrap_or_default();
            keys.iter().any(|key| {
                !["apiVersion", "kind", "metadata"]
                    .contains(&key.to_str().trim_start_matches(prefix))
            })
        };
        let only_labels = !has_content(body, "")
            && takeover.theirs.iter().any(|it| has_content(&it.at("fieldsV1"), "f:"));
        if is_partial || only_labels || !is_default(manager) {
            takeover.others.append(&mut takeover.theirs);
            let is_secret = body.text("kind") == "Secret" && body.get("data").is_some();
            return (is_secret && has_annotation(live)).then_some(takeover);
        }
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
        let (foreseen, force) = self.rehearse(cluster, target, live, body, how)?;
        if how.dry {
            return Ok(foreseen);
        }
        self.hand_over(cluster, target, live, how.manager)?;
        cluster.apply(target, body, Applying { force, ..how })
    }

    /// Returns what the object would become, and whether that takes force.
    fn rehearse(
        &self,
        cluster: &Cluster,
        target: &Target,
        live: &Value,
        body: &Value,
        how: Applying,
    ) -> Result<(Value, bool), Fault> {
        let mut dry = Applying { dry: true, ..how };
        let mut result = cluster.apply(target, body, dry);
        let cause = result.as_ref().err().map(|it| it.cause);
        if cause == Some(Cause::HeldBySalar)
            || (cause == Some(Cause::HeldByKubectl) && !self.theirs.is_empty())
        {
            dry.force = true;
            result = cluster.apply(target, body, dry);
        }
        let object = match result {
            Ok(applied) if self.theirs.is_empty() => applied,
            Ok(applied) => {
                Self::sort(&applied, how.manager, self.ours.is_none()).without_theirs(&applied)?
            }
            // A field that is dropped may clash with a new one, as one kind of probe does with another.
            Err(Fault { cause: Cause::Invalid, .. }) if !self.theirs.is_empty() => {
                guess(&self.without_theirs(live)?, body)?
            }
            Err(fault) => return Err(fault),
        };
        Ok((with_defaults(cluster, target, live, &object)?, dry.force))
    }

    /// Returns an object without the fields that only kubectl owns.
    fn without_theirs(&self, object: &Value) -> Result<Value, Fault> {
        let object = object.deep_copy()?;
        let kept: Vec<_> =
            self.ours.iter().chain(&self.others).map(|entry| entry.at("fieldsV1")).collect();
        self.theirs.iter().for_each(|entry| remove_owned(&object, &entry.at("fieldsV1"), &kept));
        Ok(object)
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

/// Has the server check an object, and put back the defaults of the fields that have gone.
fn with_defaults(
    cluster: &Cluster,
    target: &Target,
    live: &Value,
    object: &Value,
) -> Result<Value, Fault> {
    // The status and the rest of `metadata` are left as they are, since a controller may write them at any moment.
    let keys =
        [live, object].into_iter().flat_map(|it| it.as_map().map(Map::keys).unwrap_or_default());
    let mut parts: BTreeSet<_> = keys.map(|key| key.to_string()).collect();
    parts.retain(|key| key != "metadata" && key != "status");
    parts.extend(
        ["labels", "annotations", "finalizers", "ownerReferences"]
            .map(|it| format!("metadata.{it}")),
    );
    let operation = |part: String| {
        let path = format!("/{}", part.replace('.', "/"));
        match object.at(&part) {
            Value::None if live.at(&part).is_none() => None,
            Value::None => Some(map! { "op" => "remove", "path" => path }),
            value => Some(map! { "op" => "add", "path" => path, "value" => value }),
        }
    };
    cluster.patch(target, "", &Patch::json(parts.into_iter().filter_map(operation).collect()), true)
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
