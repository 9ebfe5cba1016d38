//! Fields that a state sets when it creates an object, and afterwards leaves to others.

use salar_data::{FromValue, Map, Result, Str, Value, bail};

use crate::fields::Fields;

/// The path of a field: `spec.replicas` or `/spec/replicas`.
pub struct FieldPath(pub Vec<String>);

impl FromValue for FieldPath {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let text = Str::from_value(value)?;
        let steps: Vec<String> = match text.strip_prefix('/') {
            Some(pointer) => {
                pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~")).collect()
            }
            None => text
                .replace('[', ".")
                .replace([']', '\'', '"'], "")
                .trim_start_matches('.')
                .split('.')
                .map(String::from)
                .collect(),
        };
        if steps.iter().any(String::is_empty) {
            bail!("`{text}` is not the path of a field");
        }
        Ok(Self(steps))
    }
}

impl FieldPath {
    /// Gives the field in `body` the value that it has in `live`. Leaving it out would not do: the server
    /// removes a field that its only owner no longer sends.
    pub fn keep(&self, body: &Value, live: &Value) {
        keep(&self.0, body, live);
    }
}

/// A step into a list is an index, the name of an item, or `*`.
fn keep(steps: &[String], body: &Value, live: &Value) {
    // A key may have dots of its own.
    let is_key =
        |count: &usize| [body, live].iter().any(|it| it.get(&steps[..*count].join(".")).is_some());
    let Some((step, rest)) =
        steps.split_at_checked((2..=steps.len()).rev().find(is_key).unwrap_or(1))
    else {
        return;
    };
    let step = &step.join(".");
    match body {
        Value::Map(map) => match (map.get(step), live.get(step)) {
            (_, Some(value)) if rest.is_empty() => drop(map.insert(step, value)),
            (_, None) if rest.is_empty() => drop(map.remove(step.as_str())),
            (Some(inner), value) => keep(rest, &inner, &value.unwrap_or_default()),
            (None, Some(value @ Value::Map(_))) => {
                let inner = Map::new();
                keep(rest, &inner.clone().into(), &value);
                if !inner.is_empty() {
                    map.insert(step, inner);
                }
            }
            (None, _) => {}
        },
        Value::List(list) => {
            let others = live.one_or_many();
            for (index, item) in list.to_vec().iter().enumerate() {
                let name = item.given("name");
                let is_meant =
                    step == "*" || *step == index.to_string() || name.as_ref() == Some(step);
                let twin = if name.is_some() {
                    others.iter().find(|it| it.given("name") == name)
                } else {
                    others.get(index)
                };
                match twin.filter(|_| is_meant) {
                    Some(twin) if rest.is_empty() => {
                        list.edit(|all| all.make_mut()[index] = twin.clone())
                    }
                    Some(twin) => keep(rest, item, twin),
                    None => {}
                }
            }
        }
        _ => {}
    }
}
