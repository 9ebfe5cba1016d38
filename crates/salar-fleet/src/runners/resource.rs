use salar_data::{Args, Arguments, Map, Result, Value, bail, map};
use salar_engine::{Call, Function, Module, function};

use super::order;
use crate::MasterData;
use crate::client::Options;
use crate::job::{Target, Work};

pub const MODULE: Module = Module::new("resource", "The registry of resources.").functions(&[
    function::<List>("list_grains").reads(),
    function::<Refresh>("refresh"),
    function::<Show>("show_grains").reads(),
]);

/// Return the names of each resource's grains, under `type:id`.
#[derive(Arguments)]
struct List {}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        let resources = MasterData::of(cx)?.store()?.resources(true)?;
        let entries = resources.iter().map(|one| {
            let mut names: Vec<_> = one.grains.keys().iter().map(Value::to_str).collect();
            names.sort();
            (
                format!("{}:{}", one.kind, one.id),
                map! { "grain_count" => names.len(), "grain_keys" => names },
            )
        });
        Ok(entries.collect::<Map>().into())
    }
}

/// Return a resource's grains, or an empty map.
#[derive(Arguments)]
struct Show {
    /// Its type.
    #[arg(name = "type")]
    kind: String,
    /// Its id.
    id: String,
}

impl Function for Show {
    fn call(self, cx: &Call) -> Result<Value> {
        let found =
            MasterData::of(cx)?.store()?.resource(&self.id)?.filter(|one| one.kind == self.kind);
        Ok(found.map(|one| one.grains).unwrap_or_default().into())
    }
}

/// Have a minion fetch its pillar and register its resources again.
#[derive(Arguments)]
struct Refresh {
    /// Its id.
    minion: String,
}

impl Function for Refresh {
    fn call(self, cx: &Call) -> Result<Value> {
        let config = &MasterData::of(cx)?.config;
        let order = order(
            cx,
            Target::list([&self.minion]),
            Work::one("saltutil.refresh_pillar", Args::new()),
        );
        match MasterData::of(cx)?
            .connect()?
            .collect(&order, &Options::new(config, None))?
            .iter()
            .find(|one| one.retcode != 0)
        {
            Some(failed) => bail!("`{}`: {}", failed.id, failed.value),
            None => Ok(true.into()),
        }
    }
}
