//! What the states for profiles, networks, pools, projects and snapshots share.

use std::sync::Arc;

use salar_data::{Arguments, Map, Result, Str, Value, bail, map};
use salar_engine::{Outcome, Plan, Step};

use crate::client::{Client, member, text};
use crate::place::{Place, Server};
use crate::settings::{Config, Settings, change};

/// A profile, a network, a pool, a project or a snapshot on a server, which need not exist.
pub struct Resource {
    pub client: Arc<Client>,
    /// As in messages and prerequisites.
    pub kind: &'static str,
    pub collection: String,
    pub name: Str,
}

#[derive(Arguments)]
pub struct Identity<S: Server> {
    /// Its name.
    pub name: Str,
    #[arg(flatten)]
    place: Place<S>,
}

/// A kind's name, and the path of its collection.
pub type Kind = (&'static str, &'static str);

impl<S: Server> Identity<S> {
    pub fn resource(&self, cx: &Step, (kind, collection): Kind) -> Result<Resource> {
        let client = self.place.client(cx)?;
        let name = self.name.clone();
        Ok(Resource { client, kind, collection: collection.into(), name })
    }
}

#[derive(Arguments)]
pub struct Declaration<S: Server> {
    #[arg(flatten)]
    pub identity: Identity<S>,
    /// Configuration keys. Null removes one, and those not declared are left alone.
    config: Config,
    /// Its description.
    description: Option<Str>,
}

impl<S: Server> Declaration<S> {
    pub fn settings(&self) -> Settings {
        let config = self.config.clone();
        let description = self.description.clone();
        Settings { config, description, ..Settings::default() }
    }
}

/// The planned change of a [`Resource`].
pub struct Work {
    resource: Resource,
    action: Action,
    changes: Map,
}

/// The request that a [`Work`] makes of the server.
enum Action {
    Create(Map),
    Update(Settings),
    Delete,
}

impl Action {
    /// Returns the action as a verb and as its participle.
    fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::Create(_) => ("create", "created"),
            Self::Update(_) => ("update", "updated"),
            Self::Delete => ("delete", "deleted"),
        }
    }
}

impl Resource {
    fn path(&self) -> Result<String> {
        member(&self.collection, &self.name)
    }

    /// Returns the server's record, or `None` if the resource does not exist.
    pub fn find(&self) -> Result<Option<Value>> {
        self.client.find(&self.path()?)
    }

    fn saying(&self, predicate: &str) -> String {
        format!("The {} `{}` {predicate}", self.kind, self.name)
    }

    fn plan(self, action: Action, changes: Map) -> Plan<Work> {
        let preview = Outcome::pending(self.saying(&format!("would be {}", action.words().1)));
        Plan::change(
            Work { resource: self, action, changes: changes.clone() },
            preview.changes(changes),
        )
    }

    /// Plans to create or update the resource. `fixed` is the part of the request that can be given
    /// only at creation.
    pub fn present(
        self,
        found: Option<Value>,
        settings: Settings,
        fixed: Map,
    ) -> Result<Plan<Work>> {
        let existence = self.client.prerequisite(self.kind, &self.name);
        let changes = match &found {
            Some(record) => settings.changes(record),
            None => map! { &self.name => change((), "present") },
        };
        if changes.is_empty() {
            return Ok(Plan::unchanged(self.saying("is as declared")));
        }
        let backed = settings.devices.require_backing(&self.client);
        backed.inspect_err(|error| self.client.note_blocked(existence.clone(), error))?;
        if found.is_some() {
            return Ok(self.plan(Action::Update(settings), changes));
        }
        fixed.insert("name", &self.name);
        settings.apply(&fixed.clone().into())?;
        Ok(self.plan(Action::Create(fixed), changes).creates(existence))
    }

    /// Plans to delete the resource, if it exists.
    pub fn absent(self) -> Result<Plan<Work>> {
        if self.find()?.is_none() {
            return Ok(Plan::unchanged(self.saying("does not exist")));
        }
        let changes = map! { &self.name => change("present", "absent") };
        Ok(self.plan(Action::Delete, changes))
    }
}

impl Work {
    /// Makes the planned change, and returns the state's outcome.
    pub fn perform(self) -> Result<Outcome> {
        let Self { resource, action, changes } = self;
        let (client, path, (verb, participle)) =
            (&resource.client, resource.path()?, action.words());
        let done = match action {
            Action::Create(body) => {
                client.change("POST", &resource.collection, Some(body)).map(drop)
            }
            Action::Update(settings) => client.update(&path, |record| settings.apply(record)),
            Action::Delete => client.change("DELETE", &path, None).map(drop),
        };
        let kind = resource.kind;
        let name = &resource.name;
        done.map_err(|error| error.context(format_args!("cannot {verb} the {kind} `{name}`")))?;
        Ok(Outcome::success(resource.saying(&format!("was {participle}"))).changes(changes))
    }
}

/// Implements `State` for a struct with a method `plan` that gives this module's [`Work`].
macro_rules! states {
    ($($state:ident),*) => {$(
        impl<S: Server> salar_engine::State for $state<S> {
            type Work = Work;

            fn check(&self, cx: &Step) -> Result<Plan<Work>> {
                self.plan(cx)
            }

            fn apply(
                &self,
                work: Work,
                _: &Step,
                _: &salar_host::HostMut,
            ) -> Result<salar_engine::Outcome> {
                work.perform()
            }
        }
    )*};
}

/// Declares the state `Absent` of a [`Kind`], with its manual.
macro_rules! absent {
    ($(#[doc = $manual:tt])* $kind:ident) => {
        $(#[doc = $manual])*
        #[derive(Arguments)]
        pub struct Absent<S: Server> {
            #[arg(flatten)]
            identity: super::resource::Identity<S>,
        }

        impl<S: Server> Absent<S> {
            fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
                self.identity.resource(cx, $kind)?.absent()
            }
        }

        states!(Absent);
    };
}

pub(super) use {absent, states};

/// Fails unless a network or a pool was fully created, and its `key` has the declared value.
pub fn require_sort(
    resource: &Resource,
    record: &Value,
    key: &str,
    declared: Option<&str>,
) -> Result<()> {
    let kind = resource.kind;
    let name = &resource.name;
    let status = text(record, "status");
    let sort = text(record, key);
    if matches!(status.as_str(), "Pending" | "Errored") {
        bail!("the {kind} `{name}` was never finished: its status is {status}");
    }
    if declared.is_some_and(|declared| declared != sort) {
        bail!("the {kind} `{name}` has the {key} `{sort}`, which cannot be changed");
    }
    Ok(())
}
