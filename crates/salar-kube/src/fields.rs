//! Reading the fields of an object, where what is absent is empty.

use salar_data::Value;

/// Accessors for the nested fields of an object. A `path` is keys joined by dots.
pub trait Fields {
    fn at(&self, path: &str) -> Value;

    /// Returns the text at `path`, or `None` if it is absent or empty.
    fn given(&self, path: &str) -> Option<String> {
        Some(self.at(path)).filter(|it| !it.is_none() && *it != "").map(|it| it.to_string())
    }

    fn text(&self, path: &str) -> String {
        self.given(path).unwrap_or_default()
    }

    fn count(&self, path: &str) -> i128 {
        self.at(path).as_int().unwrap_or(0)
    }

    fn items(&self, path: &str) -> Vec<Value> {
        self.at(path).one_or_many()
    }

    fn is_terminating(&self) -> bool {
        self.given("metadata.deletionTimestamp").is_some()
    }

    /// Returns the entry of `status.conditions` whose type is `name`.
    fn condition(&self, name: &str) -> Option<Value> {
        self.items("status.conditions")
            .into_iter()
            .find(|it| it.text("type").eq_ignore_ascii_case(name))
    }
}

impl Fields for Value {
    fn at(&self, path: &str) -> Value {
        path.split('.').try_fold(self.clone(), |value, key| value.get(key)).unwrap_or_default()
    }
}

/// Tells whether two values are equal as JSON, where `true` is not `1`.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Map(a), Value::Map(b)) => {
            let is_in_b = |(key, value)| b.lookup(key).is_some_and(|other| same(value, &other));
            a.len() == b.len() && a.entries().iter().all(is_in_b)
        }
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.items().iter().zip(&b.items()).all(|(a, b)| same(a, b))
        }
        _ => a.as_bool() == b.as_bool() && a == b,
    }
}

/// Tells whether `live` has all that `wanted` has, and perhaps more in its maps.
pub fn covers(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (_, Value::Map(wanted)) => wanted
            .entries()
            .iter()
            .all(|(key, it)| covers(&live.get(&key.to_str()).unwrap_or_default(), it)),
        (Value::List(live), Value::List(wanted)) => {
            live.len() == wanted.len()
                && live.items().iter().zip(wanted.items().iter()).all(|(a, b)| covers(a, b))
        }
        _ => wanted.is_none() || same(live, wanted),
    }
}
