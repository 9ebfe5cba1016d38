//! The user of a request, and what that user's rights show.

use std::collections::HashSet;
use std::sync::Arc;

use salar_data::{Args, Map, Result, Value, error, map};

use super::Master;
use crate::access::{Principal, Scope, User};
use crate::client::{Client, Order};
use crate::job::{Target, Work};
use crate::runners::Family;
use crate::store::Store;

/// A user who asks for a view or an action.
pub(super) struct Viewer<'a> {
    pub master: &'a Arc<Master>,
    /// The connection to read from.
    pub store: &'a Store,
    pub who: &'a Principal,
    pub user: &'a User,
}

/// The machines that some right covers.
pub(super) enum Sight {
    All,
    Only(HashSet<String>),
}

impl Sight {
    pub(super) fn has(&self, id: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(ids) => ids.contains(id),
        }
    }

    /// Returns the machines that either covers.
    pub(super) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Only(mut ids), Self::Only(more)) => {
                ids.extend(more);
                Self::Only(ids)
            }
            _ => Self::All,
        }
    }
}

impl<'a> Viewer<'a> {
    pub(super) fn new(
        master: &'a Arc<Master>,
        store: &'a Store,
        who: &'a Principal,
    ) -> Result<Self> {
        match who {
            Principal::ApiUser(user) => Ok(Self { master, store, who, user }),
            _ => Err(super::denied("use the console")),
        }
    }

    fn has_client(&self, client: &str) -> bool {
        self.master.config().api.netapi_enable_clients.iter().any(|it| it == client)
    }

    /// Fails unless the API offers a client, as its other routes do.
    pub(super) fn need_client(&self, client: &str) -> Result<()> {
        if self.has_client(client) {
            return Ok(());
        }
        Err(error!("this needs `{client}` in `netapi_enable_clients` on the master"))
    }

    /// Tells whether the user may call a runner or a wheel function with any arguments.
    pub(super) fn may_run(&self, family: Family, function: &str) -> bool {
        self.has_client(family.name()) && self.user.rights.on_master(family, function, &Args::new())
    }

    /// Tells whether the user may read the whole job store.
    pub(super) fn reads_jobs(&self) -> bool {
        self.may_run(Family::Runner, "jobs.list_jobs")
            && self.may_run(Family::Runner, "jobs.list_job")
    }

    /// Returns the machines on which the user may call a function with these arguments.
    pub(super) fn may_call(&self, function: &str, args: &Args) -> Result<Sight> {
        let mut ids = HashSet::new();
        match self.user.rights.on_minions(function, args) {
            _ if !self.has_client("local") => {}
            Scope::Everywhere => return Ok(Sight::All),
            Scope::Within(targets) => {
                for target in &targets {
                    ids.extend(self.master.data.known(&Target::new(target, "compound")?)?);
                }
            }
        }
        Ok(Sight::Only(ids))
    }

    /// Returns the machines whose state runs the user may see: all with `@jobs`, and else those on which the
    /// user may run any states, if only as a dry run.
    pub(super) fn sight(&self) -> Result<Sight> {
        if self.reads_jobs() {
            return Ok(Sight::All);
        }
        let dry = Args::new().with("test", true);
        Ok(self.may_call("state.apply", &dry)?.and(self.may_call("state.converge", &dry)?))
    }

    /// Fails unless the user may send this work to these machines.
    pub(super) fn authorize(&self, ids: &[String], work: Work) -> Result<Order> {
        self.need_client("local")?;
        Ok(self.master.authorize(self.who, Order::new(Target::list(ids), work))?)
    }

    /// Returns a client that sends jobs in the user's name, and with the user's rights.
    pub(super) fn client(&self) -> Result<Client> {
        self.need_client("local")?;
        Client::in_process(self.master, self.who.clone())
    }
}

/// Tells the page who is logged in, and what it should offer.
pub(super) fn describe(viewer: &Viewer, _: &Map) -> Result<Value> {
    let config = viewer.master.config();
    let lacking = ["local", "runner", "wheel"].into_iter().filter(|it| !viewer.has_client(it));
    Ok(map! {
        "user" => &viewer.user.name,
        "master" => &config.machine.id,
        "keys" => viewer.may_run(Family::Wheel, "key.finger"),
        "second_person" => config.api.console_second_person,
        "job_cache" => config.master.job_cache,
        "lacking_clients" => lacking.collect::<Value>(),
    }
    .into())
}
