//! What changed in an object, field by field.

use std::collections::HashSet;

use salar_data::secrets::MASK;
use salar_data::{Map, Value, diff, map};

use crate::fields::{Fields, same};
use crate::secret::LAST_APPLIED;

/// These fields are kept by the server or a controller, or repeat the object's key in `changes`.
const UNREPORTED: [&str; 10] = [
    "apiVersion",
    "kind",
    "status",
    "metadata.namespace",
    "metadata.managedFields",
    "metadata.resourceVersion",
    "metadata.generation",
    "metadata.uid",
    "metadata.creationTimestamp",
    "metadata.selfLink",
];

/// Maps the path of each field to its `old` and `new` value. An object that is new has `None` for `old`.
pub fn changes(is_secret: bool, old: &Value, new: &Value) -> Map {
    let differ = Differ { changes: Map::new(), is_secret };
    differ.compare("", old, new);
    differ.changes
}

/// Returns what matters about a new object, in a few words.
pub fn summary(object: &Value) -> String {
    let pods = ["spec.template.spec", "spec.jobTemplate.spec.template.spec", "spec"];
    let containers = pods.iter().flat_map(|pod| object.items(&format!("{pod}.containers")));
    let images: Vec<_> = containers.filter_map(|it| it.given("image")).collect();
    let ports: Vec<_> =
        object.items("spec.ports").iter().filter_map(|it| it.given("port")).collect();
    let facts = [
        ("replicas", object.text("spec.replicas")),
        ("schedule", object.text("spec.schedule")),
        ("image", images.join(" ")),
        ("type", object.text("spec.type")),
        ("ports", ports.join(" ")),
        ("storage", object.text("spec.resources.requests.storage")),
    ];
    let known = facts.iter().filter(|(_, value)| !value.is_empty() && value.len() < 200);
    known.map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join(", ")
}

/// A comparison of two objects that collects the changed fields.
struct Differ {
    changes: Map,
    is_secret: bool,
}

fn joined(path: &str, key: &str) -> String {
    match path {
        _ if !key.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_') => {
            format!("{path}[{key:?}]")
        }
        "" => key.into(),
        _ => format!("{path}.{key}"),
    }
}

/// Returns the items by their names, if each has a name of its own.
fn by_name(items: &[Value]) -> Option<Map> {
    let named: Map = items.iter().filter_map(|item| Some((item.given("name")?, item))).collect();
    (named.len() == items.len()).then_some(named)
}

fn keys_of_both(old: &Map, new: &Map) -> Vec<Value> {
    old.keys().into_iter().filter(|key| new.lookup(key).is_none()).chain(new.keys()).collect()
}

impl Differ {
    fn compare(&self, path: &str, old: &Value, new: &Value) {
        if same(old, new) || UNREPORTED.contains(&path) {
            return;
        }
        let is_whole = !old.is_truthy() && !new.is_truthy();
        let map =
            |value: &Value| value.as_map().cloned().or_else(|| value.is_none().then(Map::new));
        let maps = |value: &Value| {
            let items =
                value.as_list().map(|it| it.to_vec()).or_else(|| value.is_none().then(Vec::new));
            items.filter(|items| items.iter().all(|item| item.as_map().is_some()))
        };
        match (map(old).zip(map(new)), maps(old).zip(maps(new))) {
            // A new CRD's schema may have thousands of fields.
            _ if old.is_none() && path.ends_with(".openAPIV3Schema") => {
                self.note(path, old, &"(a schema)".into())
            }
            (Some((old, new)), _) if !is_whole => {
                for key in keys_of_both(&old, &new).iter().filter(|key| **key != LAST_APPLIED) {
                    let [old, new] = [&old, &new].map(|it| it.lookup(key).unwrap_or_default());
                    self.compare(&joined(path, &key.to_str()), &old, &new);
                }
            }
            (_, Some((old, new))) if !is_whole => self.compare_lists(path, &old, &new),
            _ => self.note(path, old, new),
        }
    }

    fn compare_lists(&self, path: &str, old: &[Value], new: &[Value]) {
        let Some((old, new)) = by_name(old).zip(by_name(new)) else {
            for index in 0..old.len().max(new.len()) {
                let [old, new] = [old, new].map(|it| it.get(index).cloned().unwrap_or_default());
                self.compare(&format!("{path}[{index}]"), &old, &new);
            }
            return;
        };
        let order = |of: &Map, other: &Map| -> Vec<Value> {
            let shared: HashSet<_> = other.keys().into_iter().collect();
            of.keys().into_iter().filter(|name| shared.contains(name)).collect()
        };
        if order(&old, &new) != order(&new, &old) {
            self.note(path, &old.keys().into(), &new.keys().into());
        }
        for name in keys_of_both(&old, &new) {
            let [old, new] = [&old, &new].map(|it| it.lookup(&name).unwrap_or_default());
            self.compare(&format!("{path}[{name}]"), &old, &new);
        }
    }

    fn note(&self, path: &str, old: &Value, new: &Value) {
        let is_public =
            !self.is_secret || path.starts_with("metadata") || matches!(path, "type" | "immutable");
        let change = match (old.as_str(), new.as_str()) {
            _ if !is_public => {
                let [old, new] = [old, new].map(|it| (!it.is_none()).then_some(MASK));
                map! { "old" => old, "new" => new }
            }
            (Some(old), Some(new)) if old.contains('\n') && new.contains('\n') => {
                map! { "diff" => diff::unified(old, new, "", "") }
            }
            _ => map! { "old" => old, "new" => new },
        };
        self.changes.insert(path, change);
    }
}
