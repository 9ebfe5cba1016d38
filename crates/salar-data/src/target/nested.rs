//! Matching `key:key:value` against grains or pillar.

use crate::limits::Budget;
use crate::regex::{Flags, Pattern};
use crate::{Map, Result, Value, glob, keypath};

/// The way in which a value is compared. Case never counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Glob,
    Regex,
    Exact,
}

/// Tells whether some way of cutting `expression` into a path and a pattern fits `data`.
///
/// A list fits if a member does, and a map if a key does. A key of `*` stands for any key.
pub fn matches_nested(
    data: &Map,
    expression: &str,
    delimiter: &str,
    comparison: Comparison,
) -> Result<bool> {
    comparison.path(data, expression, delimiter, &mut Budget::default())
}

fn any<T>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().map(test).find(|outcome| !matches!(outcome, Ok(false))).unwrap_or(Ok(false))
}

impl Comparison {
    fn path(
        self,
        data: &Map,
        expression: &str,
        delimiter: &str,
        budget: &mut Budget,
    ) -> Result<bool> {
        let root = Value::from(data.clone());
        any(expression.match_indices(delimiter), |(at, _)| {
            let (found, pattern) = match &expression[..at] {
                "*" => (Some(root.clone()), expression),
                path => (keypath::get(&root, path, delimiter), &expression[at + delimiter.len()..]),
            };
            match &found {
                None => Ok(false),
                Some(Value::Map(map)) => Ok(!map.is_empty() && self.map(map, pattern, budget)?),
                Some(Value::List(list) | Value::Tuple(list)) => any(list.items(), |member| {
                    let inside = member.as_map().map(|map| self.map(map, pattern, budget));
                    Ok(inside.transpose()? == Some(true) || self.single(&member, pattern))
                }),
                Some(other) => Ok(self.single(other, pattern)),
            }
        })
    }

    fn map(self, map: &Map, pattern: &str, budget: &mut Budget) -> Result<bool> {
        let below_any_key = pattern.strip_prefix("*:");
        let pattern = below_any_key.unwrap_or(pattern);
        let entries = map.entries();
        if pattern == "*"
            || map.contains(pattern)
            || entries.keys().any(|key| self.single(key, pattern))
        {
            return Ok(true);
        }
        budget.within(entries.len(), |budget| {
            if self.path(map, pattern, ":", budget)? {
                return Ok(true);
            }
            any(entries.values().filter(|_| below_any_key.is_some()), |value| match value {
                Value::Map(inner) => self.map(inner, pattern, budget),
                Value::List(list) => Ok(list.items().iter().any(|item| self.single(item, pattern))),
                other => Ok(self.single(other, pattern)),
            })
        })
    }

    fn single(self, value: &Value, pattern: &str) -> bool {
        let (text, pattern) = (value.to_str().to_lowercase(), pattern.to_lowercase());
        match self {
            Self::Glob => glob::matches(&pattern, &text),
            Self::Exact => text == pattern,
            Self::Regex => Pattern::new(&pattern, Flags::NONE)
                .and_then(|regex| Ok(regex.match_start(&text)?.is_some()))
                .inspect_err(|error| log::warn!("`{pattern}` matches nothing: {error}"))
                .unwrap_or(false),
        }
    }
}
