//! What the states of all [`Object`]s share.

use crate::client::items;
use salar_data::yaml::Spelling;
use salar_data::{Arguments, Context, FromValue, Map, Result, Str, Value, bail, map};
use salar_engine::{Action, Outcome, Plan, Step, Synopsis};
use salar_host::{HostMut, Note};

use crate::client::text;
use crate::needs::Needs;
use crate::object::{Kind, Object};
use crate::place::Place;
use crate::settings::{Config, Settings, change};

#[derive(Arguments)]
pub struct Identity {
    /// Its name.
    pub name: Str,
    #[arg(flatten)]
    place: Place,
}

impl Identity {
    pub fn object(&self, cx: &Step, kind: Kind) -> Result<Object> {
        Ok(Object { client: self.place.client(cx)?, kind, name: self.name.to_string() })
    }
}

#[derive(Arguments)]
pub struct Declaration {
    #[arg(flatten)]
    pub identity: Identity,
    /// Configuration keys. Null removes one, and those not declared are left alone.
    config: Config,
    /// Its description.
    description: Option<Str>,
}

impl Declaration {
    pub fn settings(&self) -> Settings {
        Settings {
            config: self.config.clone(),
            description: self.description.clone(),
            ..Settings::default()
        }
    }
}

/// The keys of single members of a cluster, by the members' names.
#[derive(Default)]
pub struct Members(pub Vec<(Str, Config)>);

impl FromValue for Members {
    const KIND: &'static str = "map";
    const SPELLING: Spelling = Spelling::Numbers;

    fn from_value(value: Value) -> Result<Self> {
        let entry = |(name, keys): (&Value, &Value)| {
            Ok((name.to_str(), Config::from_value(keys.clone()).context(|| format!("`{name}`"))?))
        };
        Map::from_value(value)?.entries().iter().map(entry).collect::<Result<_>>().map(Self)
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}

/// The planned change of an [`Object`].
pub struct Work {
    object: Object,
    request: Request,
    outcome: Outcome,
}

/// The request that a [`Work`] makes of the server.
enum Request {
    /// The map is the part that can be given only at creation.
    Create(Settings, Map),
    Update(Settings),
    /// The text names what still uses the object.
    Delete(String),
}

fn saying(object: &Object, predicate: &str) -> String {
    format!("The {} `{}` {predicate}", object.kind.title(), object.name)
}

fn plan(object: Object, request: Request, changes: Map) -> Result<Plan<Work>> {
    let mut outcome = Outcome::success("").changes(changes);
    let participle = match &request {
        Request::Create(settings, fixed) => {
            outcome = outcome.synopsis(settings.creation(fixed.shallow_copy(), |_| true)?);
            "created"
        }
        Request::Update(_) => "updated",
        Request::Delete(_) => "deleted",
    };
    let pending = Outcome::pending(saying(&object, &format!("would be {participle}")));
    let mut preview =
        Outcome { changes: outcome.changes.clone(), synopsis: outcome.synopsis.clone(), ..pending };
    if let Request::Delete(users) = &request
        && !users.is_empty()
    {
        preview = preview
            .synopsis(Synopsis::new(Action::Delete, format!("fails while these use it: {users}")));
    }
    outcome.comment = saying(&object, &format!("was {participle}"));
    Ok(Plan::change(Work { object, request, outcome }, preview))
}

/// Plans to create or update an object. `fixed` holds the fields that cannot change later.
pub fn present(object: Object, settings: Settings, fixed: Map) -> Result<Plan<Work>> {
    let mut needs = Needs::default();
    let has_holder = needs.note(object.require_holder())?.is_some();
    let found = if has_holder { needs.note(object.find())?.flatten() } else { None };
    let changes = match &found {
        Some(record) => {
            require_sort(&object, record, &fixed)?;
            object.changes(record, &settings)?
        }
        None if object.kind == Kind::StoragePool && !fixed.is_on("driver") => {
            bail!("the storage pool `{}` does not exist, and `driver` is not set", object.name)
        }
        None => {
            // This finds a member that is misspelt.
            needs.note(object.changes(&Map::new().into(), &settings))?;
            map! { &object.name => change((), "present") }
        }
    };
    if changes.is_empty() {
        return Ok(Plan::unchanged(saying(&object, "is as declared")));
    }
    settings.devices.require_backing(&object.client, &mut needs)?;
    let existence = object.existence();
    let request =
        if found.is_some() { Request::Update(settings) } else { Request::Create(settings, fixed) };
    Ok(needs.of(plan(object, request, changes)?.creates(existence)))
}

/// Plans to delete an object, if it exists.
pub fn absent(object: Object) -> Result<Plan<Work>> {
    let Some(record) = object.known()? else {
        return Ok(Plan::unchanged(saying(&object, "does not exist")));
    };
    let changes = map! { &object.name => change("present", "absent") };
    // A project is said to be used by its own default profile.
    let users = items(&record, "used_by").into_iter().map(|it| it.to_string());
    let users =
        users.filter(|it| object.kind != Kind::Project || !it.contains("/profiles/default"));
    let users = users
        .map(|it| it.trim_start_matches("/1.0/").split('?').next().unwrap_or_default().to_owned());
    let users = users.collect::<Vec<_>>().join(", ");
    plan(object, Request::Delete(users), changes)
}

/// Fails unless an object was fully created, and is of the declared sort.
fn require_sort(object: &Object, record: &Value, fixed: &Map) -> Result<()> {
    object.require_finished(record)?;
    let (kind, name) = (object.kind.title(), &object.name);
    for key in ["driver", "type", "content_type"] {
        let sort = text(record, key);
        if fixed.get(key).is_some_and(|declared| !declared.is_none() && declared != sort.as_str()) {
            bail!("the {kind} `{name}` has the {key} `{sort}`, which cannot be changed");
        }
    }
    Ok(())
}

impl Work {
    /// Makes the planned change, and returns the state's outcome.
    pub fn perform(self, host: &HostMut) -> Result<Outcome> {
        self.object.announce(host)?;
        if self.outcome.changes.contains("members") {
            host.note(Note::Irreversible("the history does not have the keys of single members"));
        }
        match &self.request {
            Request::Create(settings, fixed) => self.object.create(settings, fixed),
            Request::Update(settings) => self.object.update(settings),
            Request::Delete(_) => self.object.delete(),
        }
        .map(|()| self.outcome)
    }
}

/// Implements `State` for a struct with a method `plan` that gives this module's [`Work`].
macro_rules! states {
    ($($state:ident),*) => {$(
        impl salar_engine::State for $state {
            type Work = Work;

            fn check(&self, cx: &Step) -> Result<Plan<Work>> {
                self.plan(cx)
            }

            fn apply(&self, work: Work, _: &Step, host: &salar_host::HostMut) -> Result<salar_engine::Outcome> {
                work.perform(host)
            }
        }
    )*};
}

/// Declares the state `Absent` of a [`Kind`] that nothing holds, with its manual.
macro_rules! absent_state {
    ($(#[doc = $manual:tt])* $kind:ident) => {
        $(#[doc = $manual])*
        #[derive(Arguments)]
        pub struct Absent {
            #[arg(flatten)]
            identity: super::object::Identity,
        }

        impl Absent {
            fn plan(&self, cx: &Step) -> Result<Plan<Work>> {
                super::object::absent(self.identity.object(cx, Kind::$kind)?)
            }
        }

        states!(Absent);
    };
}

pub(super) use {absent_state, states};
