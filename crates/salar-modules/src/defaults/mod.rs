use salar_data::{Arguments, Map, Result, Str, Value, bail, error, json, keypath, merge, yaml};
use salar_engine::{Call, Function, Module, function};

pub const MODULE: Module =
    Module::new("defaults", "A formula's default values, and merging over them.").functions(&[
        function::<Deepcopy>("deepcopy").pure(),
        function::<Get>("get").pure(),
        function::<Merge>("merge").pure(),
        function::<Update>("update").pure(),
    ]);

/// Return a value from a formula's `defaults.yaml` or `defaults.json`.
#[derive(Arguments)]
struct Get {
    /// The formula's folder and then a path, as in `nginx:server:port`.
    key: Str,
    /// What to return when there is no such value.
    #[arg(default = "")]
    default: Value,
}

impl Function for Get {
    fn call(self, cx: &Call) -> Result<Value> {
        let (formula, path) = self.key.split_once(':').unwrap_or((&self.key, ""));
        let file = |extension| cx.source("base", &format!("{formula}/defaults.{extension}"));
        let loaded = match file("yaml")? {
            Some(source) => Some(yaml::load(&source)?),
            None => file("json")?.map(|source| json::load(&source)).transpose()?,
        };
        let data = loaded.map(|data| if data.is_truthy() { data } else { Map::new().into() });
        Ok(match path {
            "" => data.into(),
            _ => data.and_then(|data| keypath::get(&data, path, ":")).unwrap_or(self.default),
        })
    }
}

/// Return a copy that shares nothing with the original.
#[derive(Arguments)]
struct Deepcopy {
    /// Any value.
    source: Value,
}

impl Function for Deepcopy {
    fn call(self, _: &Call) -> Result<Value> {
        self.source.replica()
    }
}

#[derive(Arguments)]
struct MergeOptions {
    /// Change `dest` itself, instead of a copy.
    #[arg(default = true)]
    in_place: bool,
    /// Take null for an empty map.
    #[arg(default = true)]
    convert_none: bool,
}

impl MergeOptions {
    fn map(&self, value: &Value, name: &str) -> Result<Map> {
        match value {
            Value::Map(map) => Ok(map.clone()),
            Value::None if self.convert_none => Ok(Map::new()),
            other => Err(error!("`{name}` must be a map, not {}", other.kind())),
        }
    }

    /// Returns the map to change and return.
    fn target(&self, dest: &Value) -> Result<Map> {
        match dest {
            Value::None if self.in_place => {
                bail!("`dest` is null, so it cannot be changed in place")
            }
            _ if self.in_place => self.map(dest, "dest"),
            _ => self.map(&dest.replica()?, "dest"),
        }
    }
}

/// Lay one map over another, going into the maps that both have.
#[derive(Arguments)]
struct Merge {
    /// The map below.
    dest: Value,
    /// The map on top.
    src: Value,
    /// Add to lists instead of replacing them.
    #[arg(default)]
    merge_lists: bool,
    #[arg(flatten)]
    options: MergeOptions,
}

impl Function for Merge {
    fn call(self, _: &Call) -> Result<Value> {
        let target = self.options.target(&self.dest)?;
        merge::update(&target, &self.options.map(&self.src, "src")?, self.merge_lists)?;
        Ok(target.into())
    }
}

/// Put the same defaults under each value of a map.
#[derive(Arguments)]
struct Update {
    /// A map of maps.
    dest: Value,
    /// The defaults.
    defaults: Value,
    /// Add to lists instead of replacing them.
    #[arg(default = true)]
    merge_lists: bool,
    #[arg(flatten)]
    options: MergeOptions,
}

impl Function for Update {
    fn call(self, _: &Call) -> Result<Value> {
        let target = self.options.target(&self.dest)?;
        let defaults = self.options.map(&self.defaults, "defaults")?;
        for (name, own) in target.entries().iter() {
            let own = self.options.map(own, &name.to_str())?;
            target.insert(
                name,
                merge::merge(&defaults, &own, merge::Strategy::Recurse, self.merge_lists)?,
            );
        }
        Ok(target.into())
    }
}
