//! Changes at a path inside a grain. Lists and maps are changed in place, as in Salt, where the
//! `changes` of an earlier state show what later ones add. The whole grain is then saved.

use salar_data::{List, Map, Result, Value, bail, error, keypath, map};
use salar_engine::Scope;
use salar_host::HostMut;

use super::store;

/// An `Edit` is a change to the grain at one path, made on a draft.
pub struct Edit<'a> {
    scope: &'a Scope,
    path: &'a str,
    delimiter: &'a str,
    /// The grain, under its name. Empty if there is no such grain.
    draft: Map,
}

/// `SetOptions` say what setting a grain may replace or remove.
#[derive(Clone, Copy, Default)]
pub struct SetOptions {
    /// Lists and maps may replace and be replaced.
    pub force: bool,
    /// Null removes the key.
    pub destructive: bool,
}

impl<'a> Edit<'a> {
    pub fn new(scope: &'a Scope, path: &'a str, delimiter: &'a str) -> Result<Self> {
        if delimiter.is_empty() {
            bail!("the delimiter is empty");
        }
        let name = path.split(delimiter).next().unwrap_or(path);
        let grain = scope.grains()?.get(name);
        Ok(Self {
            scope,
            path,
            delimiter,
            draft: grain.map(|grain| (name, grain)).into_iter().collect(),
        })
    }

    /// Returns the value that the draft has at the path.
    pub fn current(&self) -> Option<Value> {
        self.at(self.path)
    }

    fn at(&self, path: &str) -> Option<Value> {
        keypath::get(&self.draft.clone().into(), path, self.delimiter)
    }

    /// Sets the value at the path, and returns whether anything changed.
    pub fn set(&self, value: Value, options: SetOptions) -> Result<bool> {
        let nested = |value: &Value| matches!(value, Value::List(_) | Value::Map(_));
        match self.current() {
            Some(old) if old == value && !(value.is_none() && options.destructive) => {
                return Ok(false);
            }
            Some(old) if !old.is_none() && !options.force && (nested(&old) || nested(&value)) => {
                let (path, old, new) = (self.path, old.kind(), value.kind());
                return Err(
                    error!("the grain `{path}` is {old}, and would become {new}").hint(FORCE)
                );
            }
            _ => self.put(self.path, value, options)?,
        }
        Ok(true)
    }

    fn put(&self, mut path: &str, mut value: Value, options: SetOptions) -> Result<()> {
        while let Some((above, key)) = path.rsplit_once(self.delimiter) {
            let holder = self.at(above).unwrap_or_else(|| Map::new().into());
            value = match &holder {
                Value::Map(map) => {
                    match value {
                        Value::None if options.destructive => map.remove(key),
                        _ => map.insert(key, value),
                    };
                    holder
                }
                Value::List(list) => {
                    put_in_list(list, key, &value);
                    holder
                }
                _ if holder == key || options.force => map! { key => value }.into(),
                _ => {
                    return Err(
                        error!("the grain `{above}` is {}, not a map", holder.kind()).hint(FORCE)
                    );
                }
            };
            path = above;
        }
        self.draft.insert(path, value);
        Ok(())
    }

    /// Returns the list at the path, to be changed in place; an empty one is made if there is none.
    /// With `convert`, any other value becomes the first member. Otherwise there is no list.
    pub fn list(&self, convert: bool) -> Result<Option<List>> {
        let list: List = match self.current() {
            Some(Value::List(list)) => return Ok(Some(list)),
            Some(_) if !convert => return Ok(None),
            other => other.into_iter().filter(|value| !value.is_none()).collect(),
        };
        self.put(self.path, list.clone().into(), SetOptions::default())?;
        Ok(Some(list))
    }

    /// Returns the whole grain, under its name.
    pub fn save(self, host: &HostMut, destructive: bool) -> Result<Map> {
        // What could not be saved must not stay in force.
        store::save(self.scope, host, &self.draft, destructive)
            .inspect_err(|_| self.scope.refresh_grains())?;
        Ok(self.draft)
    }
}

const FORCE: &str = "set `force: True` to replace it";

/// Sets a key in a list. A list stands for a map when its members are keys, or maps of their own.
fn put_in_list(list: &List, key: &str, value: &Value) {
    // An index that led to this very value: it has been changed in place.
    let same = |member: &Value| match (member, value) {
        (Value::Map(a), Value::Map(b)) => a.is(b),
        (Value::List(a), Value::List(b)) => a.is(b),
        _ => false,
    };
    list.edit(|members| {
        let mut placed = false;
        for member in members.make_mut() {
            match member {
                _ if same(member) => {}
                Value::Map(map) if map.contains(key) => _ = map.insert(key, value),
                _ if *member == key => *member = map! { key => value }.into(),
                _ => continue,
            }
            placed = true;
        }
        if !placed {
            members.push(map! { key => value }.into());
        }
    });
}

/// Appends a value, or each member of a list.
pub fn extend(list: &List, value: &Value) {
    members(value).into_iter().for_each(|member| list.push(member));
}

/// Removes the first member that equals `value`.
pub fn remove(list: &List, value: &Value) -> bool {
    let position = list.items().iter().position(|member| member == value);
    position.map(|position| list.edit(|members| members.remove(position))).is_some()
}

/// Removes each member that equals `value`, and returns whether there was any.
pub fn remove_all(list: &List, value: &Value) -> bool {
    let found = list.contains(value);
    while remove(list, value) {}
    found
}

/// Returns the members of a list, or any other value alone.
pub fn members(value: &Value) -> Vec<Value> {
    value.as_list().map_or_else(|| vec![value.clone()], List::to_vec)
}
