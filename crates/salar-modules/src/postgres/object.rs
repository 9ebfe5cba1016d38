//! Makes a state and functions out of the description of one kind of object.

use salar_data::{Arguments, Map, Parameter, Prerequisite, Reader, Result, Value, bail, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::psql::{Connection, Psql, Server};
use crate::support::arguments::Line;

/// The arguments of a state, less its name and its connection.
pub trait Object: Arguments {
    /// What it is, for messages.
    const NOUN: &'static str;
    /// Why the server may accept a change and yet not make it. Such a change is checked.
    const MAY_LAPSE: Option<&'static str> = None;

    /// Returns the change that the object needs, or `None` when all is as it should be.
    fn change(&self, name: &str, psql: &Psql) -> Result<Option<Change>>;
}

/// A `Change` is the SQL that makes an object as it should be, and how to report that.
pub struct Change {
    /// Scripts, each with its connection.
    pub scripts: Vec<(Psql, String)>,
    /// What `changes` says of the object. A dry run reports only a map.
    pub summary: Value,
    pub creates: Option<Prerequisite>,
}

impl Change {
    pub fn new(psql: &Psql, sql: String, summary: impl Into<Value>) -> Self {
        Self { scripts: vec![(psql.clone(), sql)], summary: summary.into(), creates: None }
    }

    /// Notes that the change creates `thing`, which later states may need.
    pub fn creating(self, thing: Prerequisite) -> Self {
        Self { creates: Some(thing), ..self }
    }

    fn run(&self, host: &HostMut) -> Result<()> {
        self.scripts.iter().try_for_each(|(psql, sql)| psql.run(host, sql))
    }
}

#[derive(Arguments)]
struct Named {
    /// Its name. For privileges, that of the role, or `public`.
    #[arg(alias = "username", alias = "groupname")]
    name: Line,
}

pub struct Managed<T> {
    named: Named,
    object: T,
    server: Server,
}

impl<T: Object> Arguments for Managed<T> {
    const DOC: &'static str = T::DOC;

    fn describe(out: &mut Vec<Parameter>) {
        out.extend([Named::parameters(), T::parameters(), Server::parameters()].concat());
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        Ok(Self {
            named: Named::read(reader)?,
            object: T::read(reader)?,
            server: Server::read(reader)?,
        })
    }
}

impl<T: Object> State for Managed<T> {
    type Work = Change;

    fn check(&self, cx: &Step) -> Result<Plan<Change>> {
        let (name, psql) = (&*self.named.name, self.server.connect(cx, cx.host)?);
        let Some(change) = self.object.change(name, &psql)? else {
            return Ok(Plan::unchanged(format!("No change to the {} {name}", T::NOUN)));
        };
        let changes: Map =
            change.summary.as_map().map(|it| (name, it.clone())).into_iter().collect();
        let preview =
            Outcome::pending(format!("Would change the {} {name}: {}", T::NOUN, change.summary));
        let creates = change.creates.clone();
        Ok(creates.into_iter().fold(Plan::change(change, preview.changes(changes)), Plan::creates))
    }

    fn apply(&self, change: Change, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let name = &*self.named.name;
        change.run(host)?;
        if let Some(reason) = T::MAY_LAPSE
            && self.object.change(name, &self.server.connect(cx, host)?)?.is_some()
        {
            bail!("the server did not change the {} {name}: {reason}", T::NOUN);
        }
        Ok(Outcome::success(format!("Changed the {} {name}", T::NOUN))
            .changes(map! { name => change.summary }))
    }
}

/// Acts only if the object is missing, and tells whether it was.
pub const CREATE: u8 = 0;
/// Acts only if the object is there, and tells whether it was.
pub const UPDATE: u8 = 1;
/// Tells whether there was anything to do.
pub const CHANGE: u8 = 2;
/// Returns true.
pub const ENSURE: u8 = 3;
/// Only tells whether all is as it should be.
pub const HOLDS: u8 = 4;
/// Only tells whether there is anything to do.
pub const VIOLATED: u8 = 5;

/// Makes a change if `mode` allows it, and returns the function's answer.
pub fn settle(mode: u8, change: Option<Change>, cx: &Call) -> Result<Value> {
    let is_new = change.as_ref().is_some_and(|change| change.creates.is_some());
    let answer = match mode {
        CREATE => is_new,
        UPDATE => !is_new,
        ENSURE => true,
        HOLDS => change.is_none(),
        _ => change.is_some(),
    };
    if let Some(change) = change.filter(|_| answer && mode != VIOLATED) {
        change.run(&cx.host_mut()?)?;
    }
    Ok(answer.into())
}

pub struct Once<T, const MODE: u8> {
    named: Named,
    connection: Connection,
    object: T,
}

impl<T: Object, const MODE: u8> Once<T, MODE> {
    /// Tells whether Salt's function takes the connection before the object's own arguments.
    fn connects_first() -> bool {
        matches!(T::NOUN, "role" | "database")
    }
}

impl<T: Object, const MODE: u8> Arguments for Once<T, MODE> {
    const DOC: &'static str = match MODE {
        HOLDS => "Tell whether a role has privileges on an object.",
        _ => T::DOC,
    };

    fn describe(out: &mut Vec<Parameter>) {
        let mut parts = [T::parameters(), Connection::parameters()];
        // Here `password` is the connection's.
        for own in parts[0].iter_mut().filter(|own| own.name == "password") {
            (own.name, own.aliases) = ("rolepassword", &[]);
        }
        parts.rotate_left(Self::connects_first().into());
        out.extend(Named::parameters().into_iter().chain(parts.concat()));
    }

    fn read(reader: &mut Reader) -> Result<Self> {
        let named = Named::read(reader)?;
        Ok(if Self::connects_first() {
            Self { named, connection: Connection::read(reader)?, object: T::read(reader)? }
        } else {
            Self { named, object: T::read(reader)?, connection: Connection::read(reader)? }
        })
    }
}

impl<T: Object, const MODE: u8> Function for Once<T, MODE> {
    fn call(self, cx: &Call) -> Result<Value> {
        let psql = self.connection.connect(cx, cx.host)?;
        settle(MODE, self.object.change(&self.named.name, &psql)?, cx)
    }
}
