use salar_data::{Arguments, Map, Result, Value};
use salar_engine::{Call, Function, Module, function};

use crate::modules::saltutil::SyncOptions;

/// The kinds of code that a master runs, or sends on.
const KINDS: [&str; 12] = [
    "engines",
    "grains",
    "modules",
    "pillar",
    "renderers",
    "resources",
    "returners",
    "runners",
    "sdb",
    "states",
    "tops",
    "utils",
];

/// The kinds that Salt's master has too. A file of one of them is warned of.
const OTHERS: [&str; 12] = [
    "cache",
    "clouds",
    "executors",
    "fileserver",
    "output",
    "proxymodules",
    "queues",
    "roster",
    "serializers",
    "thorium",
    "wheel",
    "wrapper",
];

pub const MODULE: Module = Module::new("saltutil", "The tree's own Python on the master.")
    .functions(&[
        function::<SyncAll>("sync_all"),
        function::<Sync>("sync_engines"),
        function::<Sync>("sync_grains"),
        function::<Sync>("sync_modules"),
        function::<Sync>("sync_pillar"),
        function::<Sync>("sync_renderers"),
        function::<Sync>("sync_resources"),
        function::<Sync>("sync_returners"),
        function::<Sync>("sync_runners"),
        function::<Sync>("sync_sdb"),
        function::<Sync>("sync_states"),
        function::<Sync>("sync_tops"),
        function::<Sync>("sync_utils"),
    ]);

/// Report the new and changed modules of one kind. A master reads them afresh, so nothing is copied.
#[derive(Arguments)]
struct Sync {
    #[arg(flatten)]
    options: SyncOptions,
}

impl Function for Sync {
    fn call(self, cx: &Call) -> Result<Value> {
        self.options.modules(cx, cx.function.trim_start_matches("saltutil.sync_"))
    }
}

/// Report the new and changed modules of every kind.
#[derive(Arguments)]
struct SyncAll {
    #[arg(flatten)]
    options: SyncOptions,
}

impl Function for SyncAll {
    fn call(self, cx: &Call) -> Result<Value> {
        let one = |kind: &&str| Ok((kind.to_string(), self.options.modules(cx, kind)?));
        KINDS.iter().chain(&OTHERS).map(one).collect::<Result<Map>>().map(Value::from)
    }
}
