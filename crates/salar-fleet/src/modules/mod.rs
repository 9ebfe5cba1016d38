//! The functions and states that work through a master or a minion process.

mod cp;
mod event;
mod mine;
mod publish;
mod salt;
mod saltutil;
pub(crate) mod schedule;

use salar_engine::Module;

pub const MODULES: &[&Module] = &[
    &cp::MODULE,
    &event::MODULE,
    &mine::MODULE,
    &publish::MODULE,
    &salt::MODULE,
    &saltutil::MODULE,
    &schedule::MODULE,
];
