mod cache;
mod jobs;
mod keys;
mod master;
mod refresh;

use jobs::{FindJob, IsRunning, Running, Signal, Stop, StopAll};
use master::OnMaster;
pub(crate) use refresh::Options as SyncOptions;
use refresh::{Refresh, Sync, SyncAll};
use salar_engine::{Module, function, state};

const KILL: i32 = 9;
const TERM: i32 = 15;

pub const MODULE: Module = Module::new("saltutil", "The minion's own jobs and data.")
    .functions(&[
        function::<cache::ClearCache>("clear_cache"),
        function::<FindJob>("find_job").reads(),
        function::<IsRunning>("is_running").reads(),
        function::<StopAll<KILL>>("kill_all_jobs"),
        function::<Stop<KILL>>("kill_job"),
        function::<Refresh>("refresh_beacons").asks(),
        function::<Refresh>("refresh_grains").asks(),
        function::<Refresh>("refresh_modules").asks(),
        function::<Refresh>("refresh_pillar").asks(),
        function::<Refresh>("refresh_resources"),
        function::<keys::RegenKeys>("regen_keys"),
        function::<OnMaster<false>>("runner"),
        function::<Running>("running").reads(),
        function::<Signal>("signal_job"),
        function::<SyncAll>("sync_all"),
        function::<Sync<{ refresh::BEACONS }>>("sync_beacons"),
        function::<Sync<{ refresh::ENGINES }>>("sync_engines"),
        function::<Sync<{ refresh::GRAINS }>>("sync_grains"),
        function::<Sync<{ refresh::MODULES }>>("sync_modules"),
        function::<Sync<{ refresh::RENDERERS }>>("sync_renderers"),
        function::<Sync<{ refresh::RESOURCES }>>("sync_resources"),
        function::<Sync<{ refresh::RETURNERS }>>("sync_returners"),
        function::<Sync<{ refresh::SDB }>>("sync_sdb"),
        function::<Sync<{ refresh::STATES }>>("sync_states"),
        function::<Sync<{ refresh::UTILS }>>("sync_utils"),
        function::<StopAll<TERM>>("term_all_jobs"),
        function::<Stop<TERM>>("term_job"),
        function::<OnMaster<true>>("wheel"),
    ])
    .states(&[
        state::<refresh::Synced>("sync_all"),
        state::<refresh::Synced>("sync_beacons"),
        state::<refresh::Synced>("sync_engines"),
        state::<refresh::Synced>("sync_grains"),
        state::<refresh::Synced>("sync_modules"),
        state::<refresh::Synced>("sync_renderers"),
        state::<refresh::Synced>("sync_resources"),
        state::<refresh::Synced>("sync_returners"),
        state::<refresh::Synced>("sync_sdb"),
        state::<refresh::Synced>("sync_states"),
        state::<refresh::Synced>("sync_utils"),
    ])
    .examples(include_str!("examples.sls"));
