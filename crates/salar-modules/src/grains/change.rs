use salar_data::{Arguments, Map, Result, Str, Value, map};
use salar_engine::{Call, Function};

use super::edit::{self, Edit, SetOptions};
use super::store;

/// Set several grains, and keep them in the `grains` file.
#[derive(Arguments)]
pub struct Setvals {
    /// The grains and their values.
    grains: Map,
    /// Remove a grain whose value is null.
    #[arg(default)]
    destructive: bool,
    /// Compile pillar again, unless the run is local.
    #[arg(default = true)]
    refresh_pillar: bool,
}

impl Function for Setvals {
    fn call(self, cx: &Call) -> Result<Value> {
        store::save(cx, &cx.host_mut()?, &self.grains, self.destructive)?;
        let sources = &cx.settings().sources;
        let local = sources.local || sources.file_client == "local";
        if self.refresh_pillar && !local {
            cx.refresh_pillar();
        }
        Ok(self.grains.into())
    }
}

/// Set a whole grain, and keep it in the `grains` file.
#[derive(Arguments)]
pub struct Setval {
    /// The grain. A `:` in it is not a path.
    key: Str,
    /// Its value.
    val: Value,
    /// Remove the grain if the value is null.
    #[arg(default)]
    destructive: bool,
    /// Compile pillar again, unless the run is local.
    #[arg(default = true)]
    refresh_pillar: bool,
}

impl Function for Setval {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { key, val, destructive, refresh_pillar } = self;
        Setvals { grains: map! { key => val }, destructive, refresh_pillar }.call(cx)
    }
}

/// Set a grain or a key inside one. Returns `result`, `changes` and `comment`.
#[derive(Arguments)]
pub struct Set {
    /// The grain, or a path into one.
    key: Str,
    /// The value.
    #[arg(default = "")]
    val: Value,
    /// Let a list or map replace a value, or be replaced.
    #[arg(default)]
    force: bool,
    /// Remove the key if the value is null.
    #[arg(default)]
    destructive: bool,
    /// What separates the steps of the path.
    #[arg(default = ":")]
    delimiter: Str,
}

impl Function for Set {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { key, val, force, destructive, delimiter } = self;
        let edit = Edit::new(cx, &key, &delimiter)?;
        let (result, changes, comment) = match edit.set(val, SetOptions { force, destructive }) {
            Ok(true) => (true, edit.save(&cx.host_mut()?, destructive)?, String::new()),
            Ok(false) => (true, Map::new(), "Grain is already set".to_owned()),
            Err(refusal) => (false, Map::new(), refusal.to_string()),
        };
        Ok(map! { "comment" => comment, "changes" => changes, "result" => result }.into())
    }
}

/// Set a grain to null.
#[derive(Arguments)]
pub struct Delval {
    /// The grain, or a path into one.
    key: Str,
    /// Remove the key as well.
    #[arg(default)]
    destructive: bool,
    /// Even if it is a list or a map.
    #[arg(default)]
    force: bool,
}

impl Function for Delval {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { key, destructive, force } = self;
        Set { key, val: Value::None, force, destructive, delimiter: ":".into() }.call(cx)
    }
}

/// Remove a grain.
#[derive(Arguments)]
pub struct Delkey {
    /// The grain, or a path into one.
    key: Str,
    /// Even if it is a list or a map.
    #[arg(default)]
    force: bool,
}

impl Function for Delkey {
    fn call(self, cx: &Call) -> Result<Value> {
        Delval { key: self.key, destructive: true, force: self.force }.call(cx)
    }
}

/// Add to a list in the grains. Returns the grain, or a sentence that says why nothing was added.
#[derive(Arguments)]
pub struct Append {
    /// The grain, or a path into one. It is made if need be.
    key: Str,
    /// A value, or a list of them.
    val: Value,
    /// Turn a grain that is not a list into one.
    #[arg(default)]
    convert: bool,
    /// What separates the steps of the path.
    #[arg(default = ":")]
    delimiter: Str,
}

impl Function for Append {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { key, val, convert, delimiter } = self;
        let edit = Edit::new(cx, &key, &delimiter)?;
        Ok(match edit.list(convert)? {
            None => not_a_list(&key),
            Some(list) if list.contains(&val) => {
                format!("The val {val} was already in the list {key}").into()
            }
            Some(list) => {
                edit::extend(&list, &val);
                edit.save(&cx.host_mut()?, false)?.into()
            }
        })
    }
}

/// Take a value out of a list in the grains. Returns the grain, or a sentence that says why not.
#[derive(Arguments)]
pub struct Remove {
    /// The grain, or a path into one.
    key: Str,
    /// The value.
    val: Value,
    /// What separates the steps of the path.
    #[arg(default = ":")]
    delimiter: Str,
}

impl Function for Remove {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { key, val, delimiter } = self;
        let edit = Edit::new(cx, &key, &delimiter)?;
        Ok(match edit.current() {
            Some(Value::List(list)) if edit::remove(&list, &val) => {
                edit.save(&cx.host_mut()?, false)?.into()
            }
            Some(Value::List(_)) | None => {
                format!("The val {val} was not in the list {key}").into()
            }
            Some(_) => not_a_list(&key),
        })
    }
}

/// Returns the answer for a grain that is not a list. Callers compare such sentences, so they are
/// the same as Salt's.
fn not_a_list(key: &str) -> Value {
    format!("The key {key} is not a valid list").into()
}
