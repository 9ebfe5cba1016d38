use salar_data::{Arguments, Result, Str, bail, map};
use salar_engine::{Plan, Step};

use super::resource::{Declaration, Kind, Work, absent, require_sort, states};
use crate::client::{section, text};
use crate::place::Server;

const KIND: Kind = ("network", "/networks");

/// Create a managed network, or bring its keys into line.
///
/// An address of `auto` is satisfied by any subnet.
#[derive(Arguments)]
pub struct Present<S: Server> {
    #[arg(flatten)]
    declared: Declaration<S>,
    /// By default, a bridge.
    #[arg(name = "type")]
    kind: Option<Str>,
}

impl<S: Server> Present<S> {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let resource = self.declared.identity.resource(cx, KIND)?;
        let found = resource.find()?;
        let mut settings = self.declared.settings();
        if let Some(record) = &found {
            if !record.get("managed").is_some_and(|managed| managed.is_truthy()) {
                bail!(
                    "`{}` is an interface of the server's that it does not manage",
                    resource.name
                );
            }
            require_sort(&resource, record, "type", self.kind.as_deref())?;
            let current = section(record, "config").into();
            settings.config.0.retain(|(key, value)| {
                let is_auto = key.ends_with(".address") && value.as_deref() == Some("auto");
                !(is_auto && text(&current, key).contains('/'))
            });
        }
        resource.present(found, settings, map! { "type" => self.kind.clone() })
    }
}

states!(Present);

absent! {
    /// Delete a managed network that nothing uses.
    KIND
}
