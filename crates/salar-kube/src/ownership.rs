//! Proves from an object's `managedFields` that applying a manifest would change nothing.
//!
//! That holds when the manager owns exactly the manifest's fields, and each has the manifest's
//! value. Whatever is in doubt, such as `0.5` against `500m`, is left to the server.

use salar_data::{Map, Value, json};

use crate::fields::{Fields, same};

/// Tells whether applying `manifest` as `manager` is certain to leave `live` unchanged.
pub fn is_settled(live: &Value, manifest: &Value, manager: &str) -> bool {
    let is_ours = |entry: &Value| {
        entry.text("manager") == manager
            && entry.text("operation") == "Apply"
            && entry.given("subresource").is_none()
    };
    let Some(entry) = live.items("metadata.managedFields").into_iter().find(is_ours) else {
        return false;
    };
    let (Some(wanted), Value::Map(metadata)) =
        (manifest.as_map().map(Map::shallow_copy), manifest.at("metadata"))
    else {
        return false;
    };
    // These name the object, and nobody owns them.
    let metadata = metadata.shallow_copy();
    ["name", "namespace"].into_iter().for_each(|key| drop(metadata.remove(key)));
    ["apiVersion", "kind", "metadata"].into_iter().for_each(|key| drop(wanted.remove(key)));
    if !metadata.is_empty() {
        wanted.insert("metadata", metadata);
    }
    entry.at("apiVersion") == manifest.at("apiVersion")
        && holds(&entry.at("fieldsV1"), &wanted.into(), live)
}

/// Tells whether `owned` lists exactly the parts of `wanted`, and `live` has their values. `owned`
/// has a key for each part: `f:NAME` in a map, `k:{KEY}` or `v:VALUE` in a list.
fn holds(owned: &Value, wanted: &Value, live: &Value) -> bool {
    let Some(owned) = owned.as_map() else { return false };
    let parts = owned.len() - usize::from(owned.contains("."));
    match wanted {
        _ if parts == 0 => same(wanted, live),
        Value::Map(wanted) => {
            let field_holds = |(key, wanted): (&Value, &Value)| {
                let found = owned.get(&format!("f:{key}")).zip(live.get(&key.to_str()));
                found.is_some_and(|(owned, live)| holds(&owned, wanted, &live))
            };
            wanted.len() == parts && wanted.entries().iter().all(field_holds)
        }
        Value::List(wanted) if wanted.len() == parts => {
            // The owned items, in the order that they have now. Applying would restore the manifest's.
            let owned: Vec<_> = owned
                .entries()
                .iter()
                .filter_map(|(key, owned)| Some((Key::parse(key)?, owned.clone())))
                .collect();
            let ownership = |item: &Value| {
                Some((&owned.iter().find(|(key, _)| key.finds(item))?.1, item.clone()))
            };
            let ours: Vec<_> = live.one_or_many().iter().filter_map(ownership).collect();
            ours.len() == parts
                && ours
                    .iter()
                    .zip(&wanted.items())
                    .all(|((owned, live), wanted)| holds(owned, wanted, live))
        }
        _ => false,
    }
}

/// The key by which `managedFields` names an item of a list.
pub enum Key {
    Fields(Map),
    Whole(Value),
}

impl Key {
    pub fn parse(key: &Value) -> Option<Self> {
        let (sort, text) = key.as_str()?.split_once(':')?;
        match (sort, json::load_str(text).ok()?) {
            ("k", Value::Map(fields)) => Some(Self::Fields(fields)),
            ("v", value) => Some(Self::Whole(value)),
            _ => None,
        }
    }

    pub fn finds(&self, item: &Value) -> bool {
        match self {
            Self::Fields(fields) => fields
                .entries()
                .iter()
                .all(|(key, it)| item.get(&key.to_str()).is_some_and(|own| same(it, &own))),
            Self::Whole(value) => same(value, item),
        }
    }
}

#[cfg(test)]
mod tests {
    use salar_data::yaml::load_str;

    const LIVE: &str = r#"
apiVersion: x/v1
metadata:
  name: a
  managedFields:
  - manager: salt
    operation: Apply
    apiVersion: x/v1
    fieldsV1:
      f:spec:
        f:size: {}
        f:args: {}
        f:ports:
          'k:{"port":80,"protocol":"TCP"}': {.: {}, f:port: {}}
          'k:{"port":81,"protocol":"TCP"}': {.: {}, f:port: {}}
spec:
  size: 1
  theirs: 2
  args: [a, b]
  ports: [{port: 80, protocol: TCP}, {port: 9, protocol: TCP}, {port: 81, protocol: TCP}]
"#;
    const MANIFEST: &str = "{apiVersion: x/v1, metadata: {name: a}, spec: {size: 1, args: [a, b], ports: [{port: 80}, {port: 81}]}}";

    fn is_settled(manifest: &str, manager: &str) -> bool {
        super::is_settled(&load_str(LIVE).unwrap(), &load_str(manifest).unwrap(), manager)
    }

    #[test]
    fn only_the_same_fields_with_the_same_values_are_settled() {
        assert!(is_settled(MANIFEST, "salt"));
        assert!(!is_settled(MANIFEST, "other"));
        for (old, new) in [
            ("size: 1", "size: 2"),
            ("size: 1", "size: true"),
            ("size: 1, ", ""),
            ("size: 1", "theirs: 2"),
            ("[a, b]", "[a]"),
            ("{port: 80}, {port: 81}", "{port: 81}, {port: 80}"),
            (", {port: 81}", ""),
            ("{port: 81}", "{port: 9}"),
            ("{port: 81}", "{port: 81, protocol: TCP}"),
            ("name: a", "name: a, labels: {b: c}"),
            ("x/v1", "x/v2"),
        ] {
            assert!(!is_settled(&MANIFEST.replace(old, new), "salt"), "{old} to {new}");
        }
    }
}
