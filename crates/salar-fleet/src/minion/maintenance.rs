//! What a link does between jobs: the outbox, the mine, and keeping its cache fresh.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use salar_config::MinionSettings;
use salar_data::{Args, Map, Result, bail, map};

use super::cache::MinionCache;
use super::link::Link;
use super::outbox::Outbox;
use super::{Minion, files, local};
use crate::daemon::{Service, catch_panic};
use crate::fields::Fields;
use crate::job::Work;
use crate::note::note;

const TICK: Duration = Duration::from_secs(5);
/// The longest pause before pillar that failed is asked for again. The first is one tick.
const RETRY: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 3600);

/// A change of a link, to which its maintenance service responds at once.
pub(super) enum LinkEvent {
    /// The link has come up.
    Connected,
    /// The master is back, and may have forgotten this minion.
    Reconnected,
}

/// Tells whether an interval has passed since `last`, and if so restarts it. An interval of zero
/// never passes.
fn is_due(last: &mut Instant, interval: Duration) -> bool {
    let due = !interval.is_zero() && last.elapsed() >= interval;
    if due {
        *last = Instant::now();
    }
    due
}

/// The service that does a link's work between jobs.
pub(super) struct Maintenance {
    minion: Arc<Minion>,
    link: Arc<Link>,
    events: Receiver<LinkEvent>,
    mine_interval: Duration,
    refresh_interval: Duration,
    /// The job that `startup_states` asks for.
    startup: Option<Work>,
}

impl Maintenance {
    /// Reads the service's settings.
    pub(super) fn new(
        minion: &Arc<Minion>,
        link: &Arc<Link>,
        events: Receiver<LinkEvent>,
    ) -> Result<Self> {
        let settings = &minion.config.minion;
        let minutes = |count: f64| Duration::try_from_secs_f64(count * 60.0).unwrap_or_default();
        Ok(Self {
            minion: minion.clone(),
            link: link.clone(),
            events,
            mine_interval: minutes(settings.mine_interval),
            refresh_interval: minutes(settings.grains_refresh_every),
            startup: startup_states(settings)?,
        })
    }
}

impl Service for Maintenance {
    fn name(&self) -> &'static str {
        "maintenance"
    }

    fn run(&mut self) -> Result<()> {
        maintain(self)
    }
}

fn maintain(service: &Maintenance) -> ! {
    let Maintenance { minion, link, events, mine_interval, refresh_interval, startup } = service;
    let config = &minion.config;
    let [mut mined, mut refreshed, mut retried, mut pruned] = [Instant::now(); 4];
    let mut pause = TICK;
    let mut grains_file = local::grains_stamp(config);
    loop {
        let event = events.recv_timeout(TICK).ok();
        if !link.is_up() {
            continue;
        }
        let attempt = |what: &str, work: &dyn Fn() -> Result<()>| {
            catch_panic(work)
                .unwrap_or_else(|error| note!(Warn, "a chore failed", chore = what, cause = error));
        };
        if let Some(channel) = link.channel() {
            let others = minion
                .links
                .iter()
                .flat_map(|other| &other.addresses)
                .filter(|address| !link.addresses.contains(address));
            let others: Vec<_> = others.collect();
            // A job may have left its return and then died, so what waits goes first.
            attempt("outbox", &|| {
                Outbox::new(&channel)
                    .flush(&others)
                    .and_then(|()| minion.report_lost_jobs(Some(&channel), &others))
            });
        }
        if link.addresses.is_empty() {
            attempt("records", &|| minion.report_lost_jobs(None, &[]));
        }
        let known = link.cache();
        let is_behind = || {
            link.is_pillar_stale.load(Ordering::Relaxed)
                || link.unregistered.load(Ordering::Relaxed)
        };
        let stale = match event {
            Some(LinkEvent::Reconnected) => true,
            Some(LinkEvent::Connected) => {
                known.as_ref().is_some_and(|known| known.resources.iter().any(|one| one.has_agent))
            }
            None => {
                let stamp = local::grains_stamp(config);
                std::mem::replace(&mut grains_file, stamp) != stamp
                    || is_due(&mut refreshed, *refresh_interval)
                    || (is_behind() && is_due(&mut retried, pause))
            }
        };
        if let (Some(_), Some(work)) = (&event, &startup)
            && !minion.started.swap(true, Ordering::Relaxed)
        {
            attempt("startup_states", &|| minion.start_own(link, work, Map::new()));
        }
        if stale {
            attempt("refresh", &|| link.refresh_cache(minion, true));
            pause = if is_behind() { RETRY.min(pause * 2) } else { TICK };
        }
        if (event.is_some() || is_due(&mut mined, *mine_interval)) && feeds_mine(minion, link) {
            attempt("mine", &|| {
                minion.start_own(
                    link,
                    &Work::one("mine.update", Args::new()),
                    map! { "return_job" => false },
                )
            });
        }
        if is_due(&mut pruned, DAY) {
            attempt("file cache", &|| files::prune(config));
        }
        if event.is_some() || stale {
            salar_host::release_memory();
        }
        if event.is_some() {
            salar_host::release_code();
        }
    }
}

fn feeds_mine(minion: &Minion, link: &Link) -> bool {
    let names_some = |known: Arc<MinionCache>| {
        !known.config.modules.mine_functions.is_empty()
            || known
                .pillar
                .iter()
                .chain([&known.grains])
                .any(|source| source.flag("mine_functions"))
    };
    !link.addresses.is_empty()
        && minion.config.minion.mine_enabled
        && link.cache().is_some_and(names_some)
}

fn startup_states(settings: &MinionSettings) -> Result<Option<Work>> {
    Ok(match settings.startup_states.as_deref() {
        None => None,
        Some("highstate") => Some(Work::one("state.highstate", Args::new())),
        Some("sls") if !settings.sls_list.is_empty() => {
            Some(Work::one("state.sls", Args::new().arg(settings.sls_list.clone())))
        }
        Some("top") if let Some(file) = &settings.top_file => {
            Some(Work::one("state.top", Args::new().arg(file)))
        }
        Some(other) => bail!(
            "`startup_states: {other}` must be `highstate`, `sls` with `sls_list`, or `top` with `top_file`"
        ),
    })
}
