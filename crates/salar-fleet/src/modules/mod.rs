//! The functions and states that work through a master or a minion process.

mod cp;
mod beacons;
mod event;
mod mine;
mod publish;
mod salt;
pub(crate) mod saltutil;
pub(crate) mod schedule;

use salar_engine::Module;

pub const MODULES: &[&Module] = &[
    &beacons::MODULE,
    &beacons::STATES,
    &crate::returners::MODULE,
    &cp::MODULE,
    &event::MODULE,
    &mine::MODULE,
    &publish::MODULE,
    &salt::MODULE,
    &saltutil::MODULE,
    &schedule::MODULE,
];
