//! Choosing from a map of cases by a grain or a pillar value, as every `map.jinja` does.

use salar_data::{Arguments, Map, Result, Value, bail, glob, keypath, merge};

/// The arguments that `grains.filter_by` and `pillar.filter_by` share.
#[derive(Arguments)]
pub struct Layers {
    /// A map to lay over the chosen case. The case itself is changed, unless there is a `base`.
    merge: Option<Value>,
    /// The key of the case to choose when no other matches.
    #[arg(default = "default")]
    default: Value,
    /// The key of a case to lay the chosen one over.
    base: Option<Value>,
}

impl Layers {
    /// Returns the case whose key, as a glob, matches the value at `path` in `data`.
    pub fn choose(&self, cases: &Map, data: Map, path: &Value) -> Result<Value> {
        let values = match keypath::get_by(&data.into(), path, ":") {
            Some(Value::List(list)) => list.to_vec(),
            other => Vec::from_iter(other),
        };
        let entries = cases.entries();
        let case_of = |value: &Value| {
            let text = value.to_str();
            let (_, case) = entries.iter().find(|(key, _)| glob::matches(&key.to_str(), &text))?;
            Some(case.clone()).filter(|case| !case.is_none())
        };
        let chosen = values.iter().find_map(case_of).or_else(|| cases.lookup(&self.default));
        let base =
            self.base.as_ref().filter(|key| key.is_truthy()).and_then(|key| cases.lookup(key));
        let chosen = match (chosen.unwrap_or_default(), base) {
            (Value::None, Some(base)) => base,
            (Value::Map(case), Some(Value::Map(base))) => {
                merge::merge(&base, &case, merge::Strategy::Recurse, false)?.into()
            }
            (case, Some(Value::Map(_))) => {
                bail!("the base is a map, but the chosen case is {}", case.kind())
            }
            (case, _) => case,
        };
        lay_over(chosen, self.merge.as_ref(), false)
    }
}

/// Merges a copy of `overrides` into `case`, in place.
pub fn lay_over(case: Value, overrides: Option<&Value>, merge_lists: bool) -> Result<Value> {
    let Some(overrides) = overrides.filter(|overrides| overrides.is_truthy()) else {
        return Ok(case);
    };
    match (&case, overrides) {
        (Value::None, Value::Map(_)) => return Ok(overrides.clone()),
        (Value::Map(case), Value::Map(overrides)) => {
            merge::update(case, &merge::replica(overrides)?, merge_lists)?
        }
        (_, Value::Map(_)) => bail!("cannot merge into the chosen case, which is {}", case.kind()),
        _ => bail!("`merge` must be a map, not {}", overrides.kind()),
    }
    Ok(case)
}
