pub mod absent;
pub mod network;
pub mod power;
pub mod present;
pub mod profile;
pub mod project;
mod resource;
pub mod snapshot;
pub mod storage_pool;
