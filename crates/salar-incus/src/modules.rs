//! `incus` and `lxd` have the same functions and states.

use salar_engine::{FunctionEntry, Module, StateEntry, function, state};

use crate::agent::{self, lane};
use crate::functions::{configure, inside, inspect, life, query};
use crate::states::{
    absent, image, network, network_acl, network_forward, power, present, profile, project, server,
    snapshot, storage_pool, volume,
};

pub const MODULES: &[&Module] = &[
    &Module::new(
        "incus",
        "Incus instances, and the networks, storage, images, profiles and projects that they need.",
    )
    .functions(FUNCTIONS)
    .states(STATES)
    .keepers(&[&crate::keeper::Objects])
    .examples(include_str!("incus.sls")),
    &Module::new("lxd", "The same as `incus`, for LXD.")
        .functions(FUNCTIONS)
        .states(STATES)
        .examples(include_str!("lxd.sls")),
];

const FUNCTIONS: &[FunctionEntry] = &[
    function::<inspect::Addresses>("addresses").reads(),
    function::<agent::CallInside>("call"),
    function::<configure::ConfigSet>("config_set"),
    function::<configure::ConfigUnset>("config_unset"),
    function::<life::Copy>("copy"),
    function::<life::Create>("create"),
    function::<life::Delete>("delete"),
    function::<configure::DeviceAdd>("device_add"),
    function::<configure::DeviceRemove>("device_remove"),
    function::<inside::Exec>("exec").asks(),
    function::<inspect::Exists>("exists").reads(),
    function::<inside::FilePull>("file_pull"),
    function::<inside::FilePush>("file_push"),
    function::<inspect::Info>("info").reads(),
    function::<inspect::List>("list").reads(),
    function::<query::Query>("query").may_answer(),
    function::<life::Restart>("restart"),
    function::<life::Restore>("restore"),
    function::<agent::Sls>("sls"),
    function::<agent::SlsBuild>("sls_build"),
    function::<life::Start>("start"),
    function::<life::Stop>("stop"),
];

const STATES: &[StateEntry] = &[
    state::<absent::Absent>("absent").strict().in_lane(lane),
    state::<image::Absent>("image_absent").strict(),
    state::<image::Present>("image_present").strict(),
    state::<network::Absent>("network_absent").strict(),
    state::<network_acl::Absent>("network_acl_absent").strict(),
    state::<network_acl::Present>("network_acl_present").strict(),
    state::<network_forward::Absent>("network_forward_absent").strict(),
    state::<network_forward::Present>("network_forward_present").strict(),
    state::<network::Present>("network_present").strict(),
    state::<present::Present>("present").strict().in_lane(lane),
    state::<profile::Absent>("profile_absent").strict(),
    state::<profile::Present>("profile_present").strict(),
    state::<project::Absent>("project_absent").strict(),
    state::<project::Present>("project_present").strict(),
    state::<power::Running>("running").strict().in_lane(lane),
    state::<server::Configured>("server_configured").strict(),
    state::<agent::SlsApplied>("sls_applied").strict().in_lane(lane),
    state::<snapshot::Absent>("snapshot_absent").strict(),
    state::<snapshot::Present>("snapshot_present").strict(),
    state::<power::Stopped>("stopped").strict().in_lane(lane),
    state::<storage_pool::Absent>("storage_pool_absent").strict(),
    state::<storage_pool::Present>("storage_pool_present").strict(),
    state::<volume::Absent>("volume_absent").strict(),
    state::<volume::Present>("volume_present").strict(),
];
