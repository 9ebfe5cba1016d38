//! The functions that read the run's own pillar. What they return is shared with it, not copied.

use std::path::Path;

use salar_data::{
    Arguments, Error, FromValue, Map, Result, Str, Value, bail, error, keypath, merge,
};
use salar_engine::{Call, Function};

use super::compiled::View;
use super::mask;
use crate::support::filter_by::Layers;

fn no_such_key(key: &Value) -> Error {
    error!("pillar has no key `{key}`")
}

/// A fallback is a default, where null is not the same as none.
pub struct Fallback(Option<Value>);

impl FromValue for Fallback {
    const KIND: &'static str = Value::KIND;

    fn from_value(value: Value) -> Result<Self> {
        Ok(Self(Some(value)))
    }

    fn absent() -> Option<Self> {
        Some(Self(None))
    }
}

/// Return one value.
#[derive(Arguments)]
pub struct Get {
    /// The key, or a path such as `app:port`.
    key: Value,
    /// What to return when there is no such key. Without it, that is empty text, or an error if
    /// `pillar_raise_on_missing` is set.
    default: Fallback,
    /// Lay the value over a copy of the default, when both are maps or both are lists.
    #[arg(default)]
    merge: bool,
    /// When merging maps, add to their lists. By default, as `pillar_merge_lists` says.
    merge_nested_lists: Option<bool>,
    /// What separates the steps of the path.
    #[arg(default = ":")]
    delimiter: Str,
    #[arg(flatten)]
    view: View,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        let found = keypath::get_by(&self.view.pillar(cx)?.into(), &self.key, &self.delimiter);
        let value = match (found, self.default.0) {
            (found, Some(default)) if self.merge => {
                let lists =
                    self.merge_nested_lists.unwrap_or(cx.settings().pillar.pillar_merge_lists);
                merged(default, found, lists, &self.key)?
            }
            (Some(value), _) | (None, Some(value)) => value,
            (None, None) if cx.settings().pillar.pillar_raise_on_missing => {
                return Err(no_such_key(&self.key));
            }
            (None, None) => "".into(),
        };
        mask::masked(value, self.view.unmask != Some(false))
    }
}

fn merged(default: Value, found: Option<Value>, merge_lists: bool, key: &Value) -> Result<Value> {
    let copy = default.replica()?;
    match (&copy, found) {
        (_, None) => {}
        (Value::Map(copy), Some(Value::Map(found))) => merge::update(copy, &found, merge_lists)?,
        (Value::List(copy), Some(Value::List(found))) => {
            let before = copy.shallow_copy();
            found
                .items()
                .into_iter()
                .filter(|item| !before.contains(item))
                .for_each(|item| copy.push(item));
        }
        (_, Some(found)) => {
            log::warn!(
                "pillar `{key}` is {} and its default is {}: they are not merged",
                found.kind(),
                copy.kind()
            );
            return Ok(found);
        }
    }
    Ok(copy)
}

/// Return some values, as a map.
#[derive(Arguments)]
pub struct Item {
    /// The keys or paths.
    #[arg(rest)]
    pub(super) keys: Vec<Str>,
    /// The value of a key that does not exist; empty text by default.
    pub(super) default: Option<Value>,
    /// What separates the steps of a path.
    #[arg(default = ":")]
    pub(super) delimiter: Str,
    #[arg(flatten)]
    pub(super) view: View,
}

impl Function for Item {
    fn call(self, cx: &Call) -> Result<Value> {
        let (pillar, default) =
            (self.view.pillar(cx)?.into(), self.default.unwrap_or_else(|| "".into()));
        let value =
            |key| keypath::get(&pillar, key, &self.delimiter).unwrap_or_else(|| default.clone());
        let values: Map = self.keys.iter().map(|key| (key, value(key))).collect();
        mask::masked(values.into(), self.view.unmask != Some(false))
    }
}

/// Return the run's pillar as it is.
#[derive(Arguments)]
pub struct Raw {
    /// Only this top-level key.
    key: Option<Value>,
    /// With `True`, show the values that were decrypted too. With `False`, mask every value.
    unmask: Option<bool>,
}

impl Function for Raw {
    fn call(self, cx: &Call) -> Result<Value> {
        let pillar = cx.pillar()?;
        let value = match self.key.filter(Value::is_truthy) {
            Some(key) => pillar.lookup(&key).unwrap_or_else(|| Map::new().into()),
            None => pillar.entries().iter().collect::<Map>().into(),
        };
        mask::masked(value, self.unmask != Some(false))
    }
}

/// Return the keys of a map in pillar.
#[derive(Arguments)]
#[arg(inert(unmask = "keys are never masked"))]
pub struct Keys {
    /// The key or path of the map.
    key: Value,
    /// What separates the steps of the path.
    #[arg(default = ":")]
    delimiter: Str,
}

impl Function for Keys {
    fn call(self, cx: &Call) -> Result<Value> {
        match keypath::get_by(&cx.pillar()?.into(), &self.key, &self.delimiter) {
            Some(Value::Map(map)) => Ok(map.keys().into()),
            Some(other) => bail!("pillar `{}` is {}, not a map", self.key, other.kind()),
            None => Err(no_such_key(&self.key)),
        }
    }
}

/// Choose one of several cases by a pillar value.
#[derive(Arguments)]
pub struct FilterBy {
    /// The cases. A key may be a glob.
    lookup_dict: Map,
    /// The key or path. Of a list, the first member that matches counts.
    pillar: Value,
    #[arg(flatten)]
    layers: Layers,
}

impl Function for FilterBy {
    fn call(self, cx: &Call) -> Result<Value> {
        self.layers.choose(&self.lookup_dict, cx.pillar()?, &self.pillar)
    }
}

/// Tell whether the pillar roots of this machine hold a file.
#[derive(Arguments)]
pub struct FileExists {
    /// The path below a root.
    path: Str,
    /// Look in this environment only.
    saltenv: Option<Str>,
}

impl Function for FileExists {
    fn call(self, cx: &Call) -> Result<Value> {
        let roots = &cx.settings().sources.pillar_roots;
        let roots = roots.entries();
        let chosen = roots
            .iter()
            .filter(|(name, _)| self.saltenv.as_ref().is_none_or(|only| name.to_str() == *only));
        let mut folders = chosen.flat_map(|(_, folders)| folders.one_or_many());
        Ok(folders
            .any(|folder| cx.host.is_file(Path::new(&*folder.to_str()).join(&*self.path)))
            .into())
    }
}
