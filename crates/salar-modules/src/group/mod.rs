mod absent;
mod functions;
mod keeper;
mod present;

use salar_data::{Map, map};
use salar_engine::{Module, function, state};
use salar_host::Group;

pub const MODULE: Module = Module::new(
    "group",
    "Groups of users, changed with `groupadd`, `groupmod`, `groupdel` and `gpasswd`.",
)
.functions(&[
    function::<functions::Add>("add"),
    function::<functions::Adduser>("adduser"),
    function::<functions::Chgid>("chgid"),
    function::<functions::Delete>("delete"),
    function::<functions::Deluser>("deluser"),
    function::<functions::Getent>("getent").reads(),
    function::<functions::Info>("info").reads(),
    function::<functions::Members>("members"),
])
.states(&[
    state::<absent::Absent>("absent").strict(),
    state::<present::Present>("present").strict(),
])
.keepers(&[&keeper::Groups])
.examples(include_str!("examples.sls"));

fn describe(group: &Group) -> Map {
    map! { "name" => &group.name, "passwd" => &group.password, "gid" => group.gid, "members" => group.members.clone() }
}
