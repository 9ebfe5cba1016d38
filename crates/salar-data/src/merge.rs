//! Salt's ways of merging maps. Values taken from the second map are shared, never copied.

use crate::limits::Budget;
use crate::{List, Map, Result, Value, error};

/// A strategy for merging two maps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// This strategy acts as `Recurse` does: Salt tells them apart only for its `yamlex` renderer.
    #[default]
    Smart,
    Recurse,
    /// A top-level key of the second map replaces that of the first, in the first map too.
    Overwrite,
    /// A key in both maps gives a list of both values. One only in the second map is dropped.
    List,
    /// Like `Recurse`, but lists are never merged.
    None,
    /// A top-level key of the second map replaces that of the first.
    Aggregate,
}

impl Strategy {
    const NAMES: [(&str, Self); 6] = [
        ("smart", Self::Smart),
        ("recurse", Self::Recurse),
        ("overwrite", Self::Overwrite),
        ("list", Self::List),
        ("none", Self::None),
        ("aggregate", Self::Aggregate),
    ];

    pub fn parse(name: &str) -> Result<Self> {
        let found = Self::NAMES.iter().find(|(known, _)| *known == name);
        found.map(|(_, strategy)| *strategy).ok_or_else(|| {
            let names = Self::NAMES.map(|(name, _)| name).join(", ");
            error!("there is no merge strategy `{name}`").hint(format!("use one of {names}"))
        })
    }
}

/// Lays `src` over `dest` in place, going into the maps that both have.
///
/// With `merge_lists`, a list gains the items that it lacks instead of being replaced.
pub fn update(dest: &Map, src: &Map, merge_lists: bool) -> Result<()> {
    update_within(dest, src, merge_lists, &mut Budget::default())
}

fn update_within(dest: &Map, src: &Map, merge_lists: bool, budget: &mut Budget) -> Result<()> {
    let entries = src.entries();
    budget.within(entries.len(), |budget| {
        for (key, new) in entries.iter() {
            match (dest.lookup(key), new) {
                (Some(Value::Map(old)), Value::Map(new)) => {
                    update_within(&old, new, merge_lists, budget)?
                }
                (Some(old @ Value::List(_)), Value::List(new)) if merge_lists => {
                    dest.insert(key, union(old.replica()?.one_or_many(), new));
                }
                _ => _ = dest.insert(key, new),
            }
        }
        Ok(())
    })
}

/// Works like [`Value::replica`], for a map.
pub fn replica(map: &Map) -> Result<Map> {
    Ok(Value::from(map.clone()).replica()?.as_map().cloned().unwrap_or_default())
}

fn union(old: Vec<Value>, new: &List) -> List {
    let added: Vec<_> = new.items().into_iter().filter(|item| !old.contains(item)).collect();
    old.into_iter().chain(added).collect()
}

/// Returns a new map: `b` laid over `a`.
pub fn merge(a: &Map, b: &Map, strategy: Strategy, merge_lists: bool) -> Result<Map> {
    match strategy {
        Strategy::List => {
            let both = |(key, value): (&Value, &Value)| {
                let paired = b.lookup(key).map(|other| vec![value.clone(), other].into());
                (key.clone(), paired.unwrap_or_else(|| value.clone()))
            };
            return Ok(a.entries().iter().map(both).collect());
        }
        Strategy::Aggregate => {
            let merged = a.shallow_copy();
            merged.update(b);
            return Ok(merged);
        }
        Strategy::Overwrite => {
            for (key, value) in b.entries().iter().filter(|(key, _)| a.lookup(key).is_some()) {
                a.insert(key, value);
            }
        }
        Strategy::Smart | Strategy::Recurse | Strategy::None => {}
    }
    let merged = replica(a)?;
    update(&merged, b, merge_lists && strategy != Strategy::None)?;
    Ok(merged)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{list, map};

    #[test]
    fn each_strategy_merges_as_in_salt() {
        for (name, expected) in [
            ("smart", "{'m': {'x': 1, 'l': [1, 2, 2]}, 'a': 1, 'b': 2}"),
            ("none", "{'m': {'x': 1, 'l': [2, 1, 2]}, 'a': 1, 'b': 2}"),
            ("overwrite", "{'m': {'l': [2, 1, 2]}, 'a': 1, 'b': 2}"),
            ("aggregate", "{'m': {'l': [2, 1, 2]}, 'a': 1, 'b': 2}"),
            ("list", "{'m': [{'x': 1, 'l': [1]}, {'l': [2, 1, 2]}], 'a': 1}"),
        ] {
            let a = map! { "m" => map! { "x" => 1, "l" => list![1] }, "a" => 1 };
            let b = map! { "m" => map! { "l" => list![2, 1, 2] }, "b" => 2 };
            let merged = merge(&a, &b, Strategy::parse(name).unwrap(), true).unwrap();
            assert_eq!(format!("{merged:?}"), expected, "{name}");
        }
    }

    #[test]
    fn update_changes_inner_maps_in_place_and_shares_new_ones() {
        let (inner, added) = (map! { "x" => 1 }, map! {});
        let dest = map! { "m" => inner.clone() };
        update(&dest, &map! { "m" => map! { "y" => added.clone() } }, false).unwrap();
        assert!(inner.get("y").unwrap().as_map().unwrap().is(&added));
    }
}
