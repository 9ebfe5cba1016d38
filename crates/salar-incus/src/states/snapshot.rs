use salar_data::{Arguments, Result, Str, map};
use salar_engine::{Plan, Step};

use super::object::{Work, absent, present, states};
use crate::client::Instance;
use crate::object::{Kind, Object};
use crate::place::Place;
use crate::settings::Settings;

/// Take a snapshot of an instance, unless it has one of that name.
#[derive(Arguments)]
pub struct Present {
    /// The snapshot.
    name: Str,
    /// The instance, which must exist.
    instance: Str,
    /// Save what is in its memory too.
    #[arg(default)]
    stateful: bool,
    #[arg(flatten)]
    place: Place,
}

/// Delete a snapshot of an instance.
#[derive(Arguments)]
pub struct Absent {
    /// The snapshot.
    name: Str,
    /// The instance.
    instance: Str,
    #[arg(flatten)]
    place: Place,
}

states!(Present, Absent);

fn object(instance: Instance, name: &str) -> Object {
    Object {
        client: instance.client,
        kind: Kind::Snapshot { instance: instance.name },
        name: name.into(),
    }
}

impl Present {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        let object = object(self.place.instance(cx, &self.instance)?, &self.name);
        present(object, Settings::default(), map! { "stateful" => self.stateful })
    }
}

impl Absent {
    fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
        absent(object(self.place.instance(cx, &self.instance)?, &self.name))
    }
}
