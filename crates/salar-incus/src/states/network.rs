use salar_data::{Result, Str, bail, map};
use salar_engine::{Arguments, Plan, Step};

use super::resource::{Resource, Work, require_sort, states};
use crate::client::{section, text};
use crate::place::{Place, Server};
use crate::settings::{Config, Settings};

/// Create a managed network, or bring its keys into line.
///
/// An address of `auto` is satisfied by any subnet.
#[derive(Arguments)]
pub struct Present<S: Server> {
    /// The network.
    name: Str,
    /// Configuration keys. Null removes one, and those not declared are left alone.
    config: Config,
    /// By default, a bridge.
    #[arg(name = "type")]
    kind: Option<Str>,
    /// Its description.
    description: Option<Str>,
    #[arg(flatten)]
    place: Place<S>,
}

/// Delete a managed network that nothing uses.
#[derive(Arguments)]
pub struct Absent<S: Server> {
    /// The network.
    name: Str,
    #[arg(flatten)]
    place: Place<S>,
}

states!(Present, Absent);

fn resource<S: Server>(cx: &Step, place: &Place<S>, name: &Str) -> Result<Resource> {
    let (client, name) = (place.client(cx.session)?, name.clone());
    Ok(Resource { client, kind: "network", collection: "/networks".into(), name })
}

impl<S: Server> Present<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let resource = resource(cx, &self.place, &self.name)?;
        let (found, description) = (resource.find()?, self.description.clone());
        let mut config = self.config.clone();
        if let Some(record) = &found {
            if !record.get("managed").is_some_and(|managed| managed.is_truthy()) {
                bail!("`{}` is an interface of the server's that it does not manage", self.name);
            }
            require_sort(&resource, record, "type", self.kind.as_deref())?;
            let current = section(record, "config").into();
            config.0.retain(|(key, value)| {
                let is_auto = key.ends_with(".address") && value.as_deref() == Some("auto");
                !(is_auto && text(&current, key).contains('/'))
            });
        }
        let settings = Settings { config, description, ..Settings::default() };
        resource.present(found, settings, map! { "type" => self.kind.clone() })
    }
}

impl<S: Server> Absent<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        resource(cx, &self.place, &self.name)?.absent()
    }
}
