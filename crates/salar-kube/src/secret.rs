//! Keeps the values of Secrets out of all that is shown.

use salar_data::secrets::MASK;
use salar_data::{Map, Result, Value, bail, base64, error, json};

/// kubectl keeps a copy of the whole manifest in this annotation.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Moves `stringData` into `data`. The server records ownership of the one and stores the other,
/// so it would never remove a key that is dropped from `stringData`.
pub fn fold_string_data(secret: &Map) -> Result<()> {
    let data = Map::new();
    for field in ["data", "stringData"] {
        let entries = match secret.remove(field).unwrap_or_default() {
            Value::None => continue,
            Value::Map(map) => map.entries(),
            other => bail!("`{field}` is {}, not a map", other.kind()),
        };
        for (key, value) in entries.iter() {
            let text = match (value, field) {
                (Value::Bytes(bytes), _) => base64::encode(bytes),
                (Value::Str(text), "stringData") => base64::encode(text.as_bytes()),
                (Value::Str(text), _) => text.to_string(),
                (other, _) => {
                    return Err(error!("`{field}.{key}` is {}, not text", other.kind())
                        .hint("put it in quotes"));
                }
            };
            data.insert(key, text);
        }
    }
    if !data.is_empty() {
        secret.insert("data", data);
    }
    Ok(())
}

/// Masks the values in place, if this is a Secret.
pub fn masked(object: Value) -> Value {
    if object.get("kind").is_some_and(|it| it == "Secret")
        && object.get("apiVersion").is_some_and(|it| it == "v1")
    {
        if let Some(Value::Map(data)) = object.get("data") {
            data.edit(|entries| entries.values_mut().for_each(|value| *value = MASK.into()));
        }
        if let Some(Value::Map(annotations)) =
            object.get("metadata").and_then(|it| it.get("annotations"))
        {
            annotations.remove(LAST_APPLIED);
        }
    }
    object
}

fn gather(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Map(map) => map.entries().values().for_each(|it| gather(it, found)),
        Value::List(list) => list.items().iter().for_each(|it| gather(it, found)),
        scalar => {
            let text = scalar.to_string();
            let decoded =
                base64::decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            found.push(base64::encode(text.as_bytes()));
            for text in decoded.into_iter().chain([text]) {
                let quoted =
                    json::dump(&text.as_str().into(), &json::Style::default()).unwrap_or_default();
                found.push(quoted.trim_matches('"').into());
                found.extend(text.lines().map(|line| line.trim().to_owned()));
            }
        }
    }
}

/// Masks the values that were `sent`, as a Secret or a patch of one, in what the server `said`.
pub fn conceal(said: &str, sent: Option<&Value>) -> String {
    let mut values = Vec::new();
    for part in sent.iter().flat_map(|sent| sent.one_or_many()) {
        ["data", "stringData", "value"]
            .iter()
            .filter_map(|it| part.get(it))
            .for_each(|it| gather(&it, &mut values));
    }
    values.retain(|value| !value.is_empty());
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values.iter().fold(said.into(), |said, value| {
        // A short value is masked only as a whole word, or no message could be read.
        let is_within_word = |at: usize| {
            said[..at].ends_with(char::is_alphanumeric)
                || said[at + value.len()..].starts_with(char::is_alphanumeric)
        };
        let mut masked = String::new();
        let mut done = 0;
        for (at, _) in
            said.match_indices(value).filter(|(at, _)| value.len() > 3 || !is_within_word(*at))
        {
            masked.extend([&said[done..at], MASK]);
            done = at + value.len();
        }
        masked + &said[done..]
    })
}

#[cfg(test)]
mod tests {
    use salar_data::yaml::load_str;

    use super::*;

    #[test]
    fn a_value_is_masked_in_each_of_its_spellings() {
        let sent = load_str(r#"{data: {a: aHVudGVyMg==}, stringData: {b: "x\"y\nsecond", c: e}}"#)
            .unwrap();
        let said = conceal(r#"denied: hunter2 aHVudGVyMg== "x\"y\nsecond" e"#, Some(&sent));
        assert_eq!(said.replace(MASK, "*"), r#"denied: * * "*" *"#);
    }
}
