//! `presence_events`: which minions are connected.
//!
//! The connections to the publish port tell when that may have changed, and a question to the minions in
//! doubt tells how. An address would not do, since many minions may share one.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use salar_data::{Result, map};

use super::Master;
use crate::access::Principal;
use crate::client::{Client, Options};
use crate::daemon::{Daemon, Service, host};
use crate::keys::KeyState;

/// The master forgets a question that is not stored after twice this time.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The service that sends the events of presence every `loop_interval`.
struct Presence {
    master: Arc<Master>,
    connections: BTreeSet<String>,
    present: BTreeSet<String>,
}

/// Starts the service, if the configuration asks for it.
pub(super) fn start(daemon: &Daemon, master: &Arc<Master>) -> Result<()> {
    if !master.config().master.presence_events {
        return Ok(());
    }
    daemon.spawn(Box::new(Presence {
        master: master.clone(),
        connections: BTreeSet::new(),
        present: BTreeSet::new(),
    }))
}

/// Returns the far end of each connection to a port.
fn connections_to(port: u16) -> Result<BTreeSet<String>> {
    const ESTABLISHED: &str = "01";
    let (ending, mut all) = (format!(":{port:04X}"), BTreeSet::new());
    for table in ["/proc/net/tcp", "/proc/net/tcp6"] {
        for line in host().read_lossy(table)?.unwrap_or_default().lines() {
            if let [_, near, far, ESTABLISHED] =
                line.split_whitespace().take(4).collect::<Vec<_>>()[..]
                && near.ends_with(&ending)
            {
                all.insert(far.into());
            }
        }
    }
    Ok(all)
}

impl Presence {
    fn look(&mut self) -> Result<()> {
        let (master, connections) = (&self.master, connections_to(self.master.publisher.port)?);
        let has_lost = !self.connections.is_subset(&connections);
        let has_unknown =
            connections.len() > self.present.len() || !connections.is_subset(&self.connections);
        let accepted = if connections.is_empty() {
            Vec::new()
        } else {
            master.data.keys.list(KeyState::Accepted)?
        };
        let (doubtful, settled): (Vec<_>, Vec<_>) = accepted
            .iter()
            .partition(|id| if self.present.contains(*id) { has_lost } else { has_unknown });

        let mut present: BTreeSet<_> =
            settled.into_iter().filter(|id| self.present.contains(*id)).cloned().collect();
        if !doubtful.is_empty() {
            let options = Options::new(
                master.config(),
                Some(master.config().master.gather_job_timeout.min(LONGEST_WAIT)),
            );
            present.extend(
                Client::in_process(master, Principal::Operator)?.roll_call(&doubtful, &options)?,
            );
        }

        let (new, lost): (Vec<_>, Vec<_>) = (
            present.difference(&self.present).collect(),
            self.present.difference(&present).collect(),
        );
        if !new.is_empty() || !lost.is_empty() {
            master.fire("salt/presence/change", map! { "new" => new, "lost" => lost });
        }
        master.fire("salt/presence/present", map! { "present" => Vec::from_iter(&present) });
        (self.connections, self.present) = (connections, present);
        Ok(())
    }
}

impl Service for Presence {
    fn name(&self) -> &'static str {
        "presence"
    }

    fn run(&mut self) -> Result<()> {
        let interval = self.master.config().fleet.loop_interval.max(Duration::from_millis(100));
        let mut last = Instant::now();
        loop {
            std::thread::sleep(interval.saturating_sub(last.elapsed()));
            last = Instant::now();
            self.look()?;
        }
    }
}
