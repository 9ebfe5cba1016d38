use salar_data::{Args, Map, Result, Value, bail, map};
use salar_engine::{Arguments, Call, Function, Module, function};

use super::order;
use crate::MasterData;
use crate::client::Options;
use crate::job::{Target, Work};

pub const MODULE: Module = Module {
    name: "resource",
    summary: "The registry of resources.",
    examples: "",
    functions: &[
        function::<List>("list_grains"),
        function::<Refresh>("refresh"),
        function::<Show>("show_grains"),
    ],
    states: &[],
};

/// Return the names of each resource's grains, under `type:id`.
#[derive(Arguments)]
struct List {}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        let resources = MasterData::of(cx.session)?.store()?.resources(true)?;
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
        let found = MasterData::of(cx.session)?
            .store()?
            .resource(&self.id)?
            .filter(|one| one.kind == self.kind);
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
        let opts = &MasterData::of(cx.session)?.opts;
        let order = order(
            cx.session,
            Target::list([&self.minion]),
            Work::one("saltutil.refresh_pillar", Args::new()),
        );
        match MasterData::of(cx.session)?
            .connect()?
            .collect(&order, &Options::new(opts, None)?)?
            .iter()
            .find(|one| one.retcode != 0)
        {
            Some(failed) => bail!("`{}`: {}", failed.id, failed.value),
            None => Ok(true.into()),
        }
    }
}
