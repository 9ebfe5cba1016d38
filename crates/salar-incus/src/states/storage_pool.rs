use salar_data::{Result, Str, bail, map};
use salar_engine::{Arguments, Plan, Step};

use super::resource::{Resource, Work, require_sort, states};
use crate::client::{section, text};
use crate::place::{Place, Server};
use crate::settings::{Config, Settings};

/// Create a storage pool, or bring its keys into line.
#[derive(Arguments)]
pub struct Present<S: Server> {
    /// The storage pool.
    name: Str,
    /// Such as `dir`, `btrfs` or `zfs`. Needed to create it.
    driver: Option<Str>,
    /// Configuration keys. Null removes one, and those not declared are left alone.
    config: Config,
    /// Its description.
    description: Option<Str>,
    #[arg(flatten)]
    place: Place<S>,
}

/// Delete a storage pool that nothing uses.
#[derive(Arguments)]
pub struct Absent<S: Server> {
    /// The storage pool.
    name: Str,
    #[arg(flatten)]
    place: Place<S>,
}

states!(Present, Absent);

fn resource<S: Server>(cx: &Step, place: &Place<S>, name: &Str) -> Result<Resource> {
    let (client, name) = (place.client(cx.session)?, name.clone());
    Ok(Resource { client, kind: "storage pool", collection: "/storage-pools".into(), name })
}

impl<S: Server> Present<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let resource = resource(cx, &self.place, &self.name)?;
        let (found, description) = (resource.find()?, self.description.clone());
        let mut config = self.config.clone();
        if let Some(record) = &found {
            require_sort(&resource, record, "driver", self.driver.as_deref())?;
            // A server may replace the source with its own name for it.
            let given = text(&section(record, "config").into(), "volatile.initial_source");
            config.0.retain(|(key, value)| {
                key.as_str() != "source" || value.as_deref() != Some(&given)
            });
        } else if self.driver.is_none() {
            bail!("the storage pool `{}` does not exist, and `driver` is not set", self.name);
        }
        let settings = Settings { config, description, ..Settings::default() };
        resource.present(found, settings, map! { "driver" => self.driver.clone() })
    }
}

impl<S: Server> Absent<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        resource(cx, &self.place, &self.name)?.absent()
    }
}
