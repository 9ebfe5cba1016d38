//! `salar minion`: signs in, listens for jobs, and starts a process for each.

mod beacons;
mod blackout;
mod cache;
mod once;
mod repair;

mod channel;
mod files;
mod identity;
mod job_input;
mod launch;
pub(crate) mod line;
mod link;
pub(crate) mod local;
mod maintenance;
mod one_off;
mod outbox;
mod own_jobs;
pub(crate) mod running;
mod scheduler;
mod state_runs;
mod steps;
pub mod syndic;
mod upstream;
mod waiting;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use channel::{Channel, SignInResult};
pub use identity::Identity;
pub use job_input::JobInput;
use link::{Link, LinkService};
use maintenance::Maintenance;
pub use one_off::OneOffJob;
pub use repair::repair;
use salar_config::Config;
use salar_data::{Result, Value, bail, error};
use scheduler::ScheduleService;

use crate::Platform;
use crate::daemon::control::ControlSocket;
use crate::daemon::{Daemon, host, remove_own};
use crate::modules::schedule::Scheduler;
use crate::note::note;
use crate::wire::Address;

/// A running minion: what its services share.
struct Minion {
    platform: Platform,
    config: Config,
    /// There is a link for each master, or one for all masters in failover, or one with no master.
    links: Vec<Arc<Link>>,
    scheduler: Scheduler,
    beacons: beacons::Beacons,
    waiting: Arc<waiting::Waiting>,
    /// Whether `startup_states` have been started.
    started: AtomicBool,
    /// The processes of the jobs that this process has started and still waits for.
    children: Arc<parking_lot::Mutex<std::collections::HashSet<u32>>>,
}

/// Tells whether the configuration asks for a master at all.
pub fn has_master(config: &Config) -> bool {
    config.minion.master_type != "disable"
        && (config.sources.file_client != "local" || config.minion.use_master_when_local)
}

fn masters(config: &Config) -> Result<Vec<Address>> {
    // Whoever answers to the name `salt` first would own the machine.
    if !config.names_master() && !host().exists(identity::pinned_key(config)) {
        return Err(error!("no master is configured")
            .hint("set `master`, or work without one: pass --local, or set `file_client: local`"));
    }
    let settings = &config.minion;
    let mut all = settings
        .master
        .iter()
        .map(|name| Address::parse(name, settings.master_port))
        .collect::<Result<Vec<_>>>()?;
    if all.is_empty() {
        bail!("`master` names no master");
    }
    if settings.random_master || settings.master_shuffle || settings.master_type == "distributed" {
        fastrand::shuffle(&mut all);
    }
    Ok(all)
}

/// Runs a minion until SIGTERM or SIGINT. Jobs that run are left to finish.
pub fn run(platform: Platform, config: Config, ready: impl FnOnce()) -> Result<()> {
    let groups = match (has_master(&config), config.minion.master_type.as_str()) {
        (false, _) => vec![Vec::new()],
        (true, "str") => masters(&config)?.into_iter().map(|address| vec![address]).collect(),
        (true, "failover" | "distributed") => vec![masters(&config)?],
        (true, other) => bail!("salar has no `master_type: {other}`: use str, failover or disable"),
    };
    let mut daemon = Daemon::begin(&config)?;
    let identity = has_master(&config).then(|| Identity::load(&platform, &config)).transpose()?;
    let (links, inboxes): (Vec<_>, Vec<_>) = groups.into_iter().map(Link::new).unzip();
    let minion = Arc::new(Minion {
        platform,
        scheduler: Scheduler::new(&config),
        beacons: beacons::Beacons::new(&config),
        waiting: Arc::default(),
        config,
        links,
        started: AtomicBool::new(false),
        children: Arc::default(),
    });

    let socket = local::socket(&minion.config);
    daemon.spawn(Box::new(ControlSocket::bind(&socket, minion.clone(), local::serve_client)?))?;
    for (link, events) in minion.links.iter().zip(inboxes) {
        let maintenance = Maintenance::new(&minion, link, events)?;
        match &identity {
            Some(identity) => daemon.spawn(Box::new(LinkService::new(&minion, link, identity)))?,
            None => {
                link.begin(&minion);
                crate::daemon::report_at_work();
            }
        }
        daemon.spawn(Box::new(maintenance))?;
    }
    daemon.spawn(Box::new(ScheduleService(minion.clone())))?;
    if minion.config.minion.process_count_max > 0 {
        daemon.spawn(Box::new(waiting::Usher(minion.clone())))?;
    }
    if let Some(service) = repair::RepairService::new(&minion)? {
        daemon.spawn(Box::new(service))?;
    }
    minion.beacons.start(&minion);
    let owner = minion.clone();
    crate::engines::start(&daemon, &minion.config, move || owner.own_job())?;

    note!(Info, "the minion has started", id = minion.config.machine.id);
    ready();
    daemon.wait();
    remove_own(socket).map(drop)
}

impl Minion {
    /// Returns the link that a job of the minion's own goes through.
    fn usual_link(&self) -> Option<&Arc<Link>> {
        self.links.iter().find(|link| link.is_up()).or(self.links.first())
    }

    /// Gathers grains and fetches pillar again, from every master that is there.
    fn refresh(&self) -> Result<Value> {
        let links = self.links.iter().filter(|link| link.is_up());
        links
            .map(|link| link.refresh_cache(self, true))
            .fold(Ok(()), Result::and)
            .map(|()| true.into())
    }
}
