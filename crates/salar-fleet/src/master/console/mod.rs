//! What the web console records, shows and does. `docs/console.md` is the manual.
//!
//! `salar-api` has the page and its routes. Nothing here runs in a master that has no API.

mod audit;
mod fleet;
mod groups;
mod jobs;
mod keys;
mod machine;
mod outcome;
mod plans;
mod problems;
mod recorder;
mod rollouts;
mod viewer;
mod watchman;

use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use salar_data::{Error, ErrorKind, Map, Result, Value, bail, error};

use super::Master;
use crate::access::Principal;
use crate::daemon::Daemon;
use crate::job;
use crate::store::Store;
use viewer::Viewer;

/// How many connections to the job store the views share. None is the one that takes returns.
const READERS: usize = 4;

/// A function that gives the data of a view, or carries out an action.
type Handler = fn(&Viewer, &Map) -> Result<Value>;

/// What a request may ask for.
struct Request {
    name: &'static str,
    /// The arguments that it takes.
    takes: &'static [&'static str],
    handler: Handler,
    /// The request changes something or sends a job, and so goes in the audit log.
    is_action: bool,
}

const fn view(name: &'static str, takes: &'static [&'static str], handler: Handler) -> Request {
    Request { name, takes, handler, is_action: false }
}

const fn action(name: &'static str, takes: &'static [&'static str], handler: Handler) -> Request {
    Request { name, takes, handler, is_action: true }
}

const REQUESTS: &[Request] = &[
    view("session", &[], viewer::describe),
    view("fleet", &["hours"], fleet::show),
    view("machine", &["id"], machine::show),
    view("grains", &["id"], machine::grains),
    view("state", &["id", "key"], machine::state),
    view("jobs", &["before", "search"], jobs::list),
    view("job", &["jid", "id"], jobs::show),
    view("plans", &[], plans::list),
    view("plan", &["jid"], plans::show),
    view("rollouts", &[], rollouts::list),
    view("rollout", &["rollout"], rollouts::show),
    view("keys", &[], keys::list),
    view("audit", &["before"], audit::list),
    action("read-history", &["id", "run"], machine::history),
    action("preview-undo", &["id", "run"], |viewer, asked| machine::undo(viewer, asked, true)),
    action("undo", &["id", "run"], |viewer, asked| machine::undo(viewer, asked, false)),
    action(
        "make-plan",
        &["target", "mods", "verify", "canary", "batch", "undo_on_failure", "note"],
        plans::make,
    ),
    action("approve-plan", &["jid", "answered"], plans::approve),
    action("reject-plan", &["jid"], plans::reject),
    action("apply-plan", &["jid"], plans::apply),
    action("pause-rollout", &["rollout"], |viewer, asked| rollouts::steer(viewer, asked, "pause")),
    action("resume-rollout", &["rollout"], |viewer, asked| {
        rollouts::steer(viewer, asked, "resume")
    }),
    action("cancel-rollout", &["rollout"], |viewer, asked| {
        rollouts::steer(viewer, asked, "cancel")
    }),
    action("accept-key", &["id", "fingerprint"], |viewer, asked| {
        keys::decide(viewer, asked, "key.accept")
    }),
    action("reject-key", &["id", "fingerprint"], |viewer, asked| {
        keys::decide(viewer, asked, "key.reject")
    }),
];

/// Answers the requests of the console's page.
pub struct Console {
    master: Arc<Master>,
    readers: [OnceLock<Store>; READERS],
    next_reader: AtomicUsize,
}

/// Returns the present in microseconds since 1970, which is the form of every time here.
fn micros() -> i64 {
    (job::now() * 1e6) as i64
}

/// Makes the error of a request that the user's rights do not allow.
fn denied(what: &str) -> Error {
    error!("your rights do not let you {what}").with_kind(ErrorKind::Denied)
}

fn is_wanted(master: &Master) -> bool {
    let settings = &master.config().api;
    settings.console && settings.rest_cherrypy.is_some()
}

/// Starts the services that record what the console shows, if the master serves it.
pub(super) fn start(daemon: &Daemon, master: &Arc<Master>) -> Result<()> {
    if !is_wanted(master) {
        return Ok(());
    }
    if !(3..=31_536_000).contains(&master.config().api.console_silence.as_secs()) {
        bail!("`console_silence` must be between 3 seconds and a year");
    }
    daemon.spawn(Box::new(recorder::Recorder::new(master)?))?;
    daemon.spawn(Box::new(watchman::Watchman::new(master)))
}

impl Console {
    /// Returns the console of a master, or `None` if that is turned off.
    pub fn of(master: &Arc<Master>) -> Option<Self> {
        is_wanted(master).then(|| Self {
            master: master.clone(),
            readers: Default::default(),
            next_reader: AtomicUsize::new(0),
        })
    }

    /// Returns a connection to read from, which is opened on first use.
    fn reader(&self) -> Result<&Store> {
        let slot = &self.readers[self.next_reader.fetch_add(1, Ordering::Relaxed) % READERS];
        match slot.get() {
            Some(store) => Ok(store),
            None => Store::open(self.master.config()).map(|new| slot.get_or_init(|| new)),
        }
    }

    /// Gives a view or carries out an action for a user. Returns `None` if there is none of this name.
    pub fn answer(
        &self,
        who: &Principal,
        peer: IpAddr,
        name: &str,
        asked: &Map,
    ) -> Option<Result<Value>> {
        let request = REQUESTS.iter().find(|it| it.name == name)?;
        let is_taken = |key: &&Value| request.takes.iter().any(|it| *key == it);
        if let Some(other) = asked.keys().iter().find(|key| !is_taken(key)) {
            return Some(Err(error!("`{name}` takes no `{other}`")));
        }
        let work = || (request.handler)(&Viewer::new(&self.master, self.reader()?, who)?, asked);
        Some(if request.is_action { self.audited(who, peer, name, asked, &work) } else { work() })
    }
}
