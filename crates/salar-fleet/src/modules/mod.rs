//! The functions and states that work through a master or a minion process.

mod event;
mod mine;
mod salt;
mod saltutil;
pub(crate) mod schedule;

use salar_engine::Module;

pub const MODULES: &[&Module] =
    &[&event::MODULE, &mine::MODULE, &salt::MODULE, &saltutil::MODULE, &schedule::MODULE];
