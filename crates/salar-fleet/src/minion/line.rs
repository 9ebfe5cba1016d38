//! The way from a function to the master of its job.

use std::sync::{Arc, OnceLock};

use salar_data::{Result, error};
use salar_engine::Scope;

use super::{Channel, masters};

/// The slot in which a minion's job keeps its channel.
#[derive(Default)]
struct Line(OnceLock<Arc<Channel>>);

/// Lets the functions of a job use its channel.
pub(super) fn attach(scope: &Scope, channel: Arc<Channel>) {
    scope.cache::<Line>().0.get_or_init(|| channel);
}

/// Returns the channel to the job's master, or to the minion's master of that name.
pub(crate) fn channel(scope: &Scope, master: Option<&str>) -> Result<Arc<Channel>> {
    let channel = scope.cache::<Line>().0.get().cloned();
    let channel = channel.ok_or_else(|| error!("this needs a master, and the job has none"))?;
    let Some(name) = master.filter(|name| *name != channel.address.host) else {
        return Ok(channel);
    };
    let mut all = masters(&channel.identity.config)?.into_iter();
    let address = all.find(|address| address.host == name || address.to_string() == name);
    let address = address.ok_or_else(|| error!("`{name}` is not one of this minion's masters"))?;
    Ok(Arc::new(Channel::new(channel.identity.clone(), address)))
}
