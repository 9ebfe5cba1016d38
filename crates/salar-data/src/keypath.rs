//! Paths into nested data, such as `users:0:name`.

use crate::{List, Map, Value, cli};

/// Returns the value at `path`, shared with `root`.
///
/// A step into a list is an index, or a key of the first map in the list that has it. A step that
/// a map lacks is tried again as YAML, so `80` finds the number and `true` the boolean.
pub fn get(root: &Value, path: &str, delimiter: &str) -> Option<Value> {
    let mut steps = split(path, delimiter);
    let first = child(root, steps.next()?)?;
    steps.try_fold(first, |value, step| child(&value, step))
}

/// Works like [`get`], for a path as a template may give it: text, one number or a list of steps.
pub fn get_by(root: &Value, path: &Value, delimiter: &str) -> Option<Value> {
    let steps = match path {
        Value::Str(path) => return get(root, path, delimiter),
        Value::None => return None,
        steps => steps.one_or_many(),
    };
    steps.iter().try_fold(root.clone(), |value, step| match (&value, step) {
        (_, Value::Str(step)) => child(&value, step),
        (Value::Map(map), _) => map.lookup(step),
        (Value::List(list), _) => member(list, step),
        (Value::Tuple(list), _) => item(list, step.as_int()?),
        _ => None,
    })
}

/// Sets the value at `path`. Whatever is on the way and is not a map is replaced by one.
pub fn set(root: &Map, path: &str, value: impl Into<Value>, delimiter: &str) {
    let (map, key) = parent(root, path, delimiter);
    map.insert(key, value);
}

/// Puts `new` in the place of what [`get`] finds, if it finds anything.
pub fn replace(root: &Value, path: &str, new: Value, delimiter: &str) -> Option<Value> {
    let mut steps: Vec<_> = split(path, delimiter).collect();
    let last = steps.pop()?;
    match steps.into_iter().try_fold(root.clone(), |value, step| child(&value, step))? {
        Value::Map(map) if map.contains(last) => map.insert(last, new),
        Value::Map(map) => map.insert(retyped(last).filter(|key| map.lookup(key).is_some())?, new),
        Value::List(list) => {
            let (key, items) = (list_key(last), list.items());
            match items.iter().filter_map(Value::as_map).find(|map| map.lookup(&key).is_some()) {
                Some(embedded) => embedded.insert(key, new),
                None => {
                    let index = position(&list, key.as_int()?)?;
                    list.edit(|items| {
                        Some(std::mem::replace(items.make_mut().get_mut(index)?, new))
                    })
                }
            }
        }
        _ => None,
    }
}

/// Returns the map that holds the last step of `path`, made as [`set`] makes it, and that step.
pub fn parent<'a>(root: &Map, path: &'a str, delimiter: &str) -> (Map, &'a str) {
    let mut steps = split(path, delimiter);
    let (mut map, mut last) = (root.clone(), steps.next().unwrap_or(path));
    for step in steps {
        map = match map.get(last) {
            Some(Value::Map(inner)) => inner,
            _ => {
                let inner = Map::new();
                map.insert(last, inner.clone());
                inner
            }
        };
        last = step;
    }
    (map, last)
}

/// Splits a path into its steps. An empty delimiter splits nothing.
fn split<'a>(path: &'a str, delimiter: &str) -> impl Iterator<Item = &'a str> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let path = rest?;
        let halves = match delimiter.as_bytes() {
            [] => None,
            [byte] => path.split_once(char::from(*byte)),
            _ => path.split_once(delimiter),
        };
        rest = halves.map(|(_, rest)| rest);
        Some(halves.map_or(path, |(step, _)| step))
    })
}

fn child(value: &Value, step: &str) -> Option<Value> {
    match value {
        Value::Map(map) => map.get(step).or_else(|| map.lookup(&retyped(step)?)),
        Value::List(list) => member(list, &list_key(step)),
        _ => None,
    }
}

fn list_key(step: &str) -> Value {
    step.trim().parse().map_or_else(|_| step.into(), Value::Int)
}

/// Returns what a step means as YAML. Misses are common, so plain words are told without a parser.
fn retyped(step: &str) -> Option<Value> {
    let word = step.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '/')
        && !step.ends_with(' ');
    let keywords = ["true", "false", "yes", "no", "on", "off", "null", "none"];
    if word && !keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(step)) {
        return None;
    }
    Some(cli::parse_value(step)).filter(Value::is_hashable)
}

fn member(list: &List, key: &Value) -> Option<Value> {
    let embedded = list.items().iter().find_map(|item| item.as_map()?.lookup(key));
    embedded.or_else(|| item(list, key.as_int()?))
}

fn item(list: &List, index: i128) -> Option<Value> {
    list.get(position(list, index)?)
}

fn position(list: &List, index: i128) -> Option<usize> {
    usize::try_from(if index < 0 { index + list.len() as i128 } else { index }).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map, yaml};

    #[test]
    fn steps_go_into_maps_and_lists() {
        let root = yaml::load_str("{a: [x, {k: 1}, {0: zero}], 80: {on: web}, s: text}").unwrap();
        let found =
            ["a:k", "a:0", "a:-3", "80:true", "a:9", "s:0", "b"].map(|path| get(&root, path, ":"));
        assert_eq!(
            Value::from(found.to_vec()).to_string(),
            "[1, 'zero', 'x', 'web', None, None, None]"
        );
        assert_eq!(get_by(&root, &list![80, true].into(), ":").unwrap(), "web");
    }

    #[test]
    fn replace_changes_what_get_finds_and_nothing_else() {
        let root = yaml::load_str("{a: [x, {k: 1}, y], 80: p, s: q}").unwrap();
        for path in ["a:k", "a:-1", "80", "s", "a:9", "81", "s:t"] {
            replace(&root, path, 0.into(), ":");
        }
        assert_eq!(root.to_string(), "{'a': ['x', {'k': 0}, 0], 80: 0, 's': 0}");
    }

    #[test]
    fn set_makes_the_maps_on_the_way() {
        let root = map! { "a" => 1 };
        set(&root, "a::b::c", 2, "::");
        assert_eq!(format!("{root:?}"), "{'a': {'b': {'c': 2}}}");
    }
}
