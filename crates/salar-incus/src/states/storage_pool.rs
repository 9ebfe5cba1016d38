use salar_data::{Arguments, Result, Str, bail, map};
use salar_engine::{Plan, Step};

use super::resource::{Declaration, Kind, Work, absent, require_sort, states};
use crate::client::{section, text};
use crate::place::Server;

const KIND: Kind = ("storage pool", "/storage-pools");

/// Create a storage pool, or bring its keys into line.
#[derive(Arguments)]
pub struct Present<S: Server> {
    #[arg(flatten)]
    declared: Declaration<S>,
    /// Such as `dir`, `btrfs` or `zfs`. Needed to create it.
    driver: Option<Str>,
}

impl<S: Server> Present<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let resource = self.declared.identity.resource(cx, KIND)?;
        let found = resource.find()?;
        let mut settings = self.declared.settings();
        if let Some(record) = &found {
            require_sort(&resource, record, "driver", self.driver.as_deref())?;
            // A server may replace the source with its own name for it.
            let given = text(&section(record, "config").into(), "volatile.initial_source");
            settings.config.0.retain(|(key, value)| {
                key.as_str() != "source" || value.as_deref() != Some(&given)
            });
        } else if self.driver.is_none() {
            bail!("the storage pool `{}` does not exist, and `driver` is not set", resource.name);
        }
        resource.present(found, settings, map! { "driver" => self.driver.clone() })
    }
}

states!(Present);

absent! {
    /// Delete a storage pool that nothing uses.
    KIND
}
