//! `incus` and `lxd` have the same functions and states.

use std::marker::PhantomData;

use salar_engine::{FunctionEntry, Module, StateEntry, function, state};

use crate::agent::{self, lane};
use crate::functions::{configure, inside, inspect, life};
use crate::place::{Incus, Lxd, Server};
use crate::states::{absent, network, power, present, profile, project, snapshot, storage_pool};

pub const MODULES: &[&Module] = &[
    &Module::new(
        "incus",
        "Incus instances, and the profiles, networks, pools and projects that they need.",
    )
    .functions(Tables::<Incus>::FUNCTIONS)
    .states(Tables::<Incus>::STATES)
    .examples(include_str!("incus.sls")),
    &Module::new("lxd", "The same as `incus`, for LXD.")
        .functions(Tables::<Lxd>::FUNCTIONS)
        .states(Tables::<Lxd>::STATES)
        .examples(include_str!("lxd.sls")),
];

/// The tables of functions and states, for either kind of server.
struct Tables<S>(PhantomData<S>);

impl<S: Server> Tables<S> {
    const FUNCTIONS: &[FunctionEntry] = &[
        function::<inspect::Addresses<S>>("addresses").reads(),
        function::<agent::CallInside<S>>("call"),
        function::<configure::ConfigSet<S>>("config_set"),
        function::<configure::ConfigUnset<S>>("config_unset"),
        function::<life::Create<S>>("create"),
        function::<life::Delete<S>>("delete"),
        function::<configure::DeviceAdd<S>>("device_add"),
        function::<configure::DeviceRemove<S>>("device_remove"),
        function::<inside::Exec<S>>("exec").asks(),
        function::<inspect::Exists<S>>("exists").reads(),
        function::<inside::FilePull<S>>("file_pull"),
        function::<inside::FilePush<S>>("file_push"),
        function::<inspect::Info<S>>("info").reads(),
        function::<inspect::List<S>>("list").reads(),
        function::<life::Restart<S>>("restart"),
        function::<agent::Sls<S>>("sls"),
        function::<agent::SlsBuild<S>>("sls_build"),
        function::<life::Start<S>>("start"),
        function::<life::Stop<S>>("stop"),
    ];

    const STATES: &[StateEntry] = &[
        state::<absent::Absent<S>>("absent").strict().in_lane(lane),
        state::<network::Absent<S>>("network_absent").strict(),
        state::<network::Present<S>>("network_present").strict(),
        state::<present::Present<S>>("present").strict().in_lane(lane),
        state::<profile::Absent<S>>("profile_absent").strict(),
        state::<profile::Present<S>>("profile_present").strict(),
        state::<project::Absent<S>>("project_absent").strict(),
        state::<project::Present<S>>("project_present").strict(),
        state::<power::Running<S>>("running").strict().in_lane(lane),
        state::<agent::SlsApplied<S>>("sls_applied").strict().in_lane(lane),
        state::<snapshot::Absent<S>>("snapshot_absent").strict(),
        state::<snapshot::Present<S>>("snapshot_present").strict(),
        state::<power::Stopped<S>>("stopped").strict().in_lane(lane),
        state::<storage_pool::Absent<S>>("storage_pool_absent").strict(),
        state::<storage_pool::Present<S>>("storage_pool_present").strict(),
    ];
}
