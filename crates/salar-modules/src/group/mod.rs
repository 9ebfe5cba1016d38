mod absent;
mod functions;
mod present;

use salar_data::{Map, map};
use salar_engine::{Module, function, state};
use salar_host::Group;

pub const MODULE: Module = Module {
    name: "group",
    summary: "Groups of users, changed with `groupadd`, `groupmod`, `groupdel` and `gpasswd`.",
    examples: include_str!("examples.sls"),
    functions: &[
        function::<functions::Add>("add"),
        function::<functions::Adduser>("adduser"),
        function::<functions::Chgid>("chgid"),
        function::<functions::Delete>("delete"),
        function::<functions::Deluser>("deluser"),
        function::<functions::Getent>("getent"),
        function::<functions::Info>("info"),
        function::<functions::Members>("members"),
    ],
    states: &[
        state::<absent::Absent>("absent").strict(),
        state::<present::Present>("present").strict(),
    ],
};

fn describe(group: &Group) -> Map {
    map! { "name" => &group.name, "passwd" => &group.password, "gid" => group.gid, "members" => group.members.clone() }
}
