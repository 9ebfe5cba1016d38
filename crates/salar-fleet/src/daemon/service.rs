//! The long-lived tasks of a master or a minion.

use std::time::{Duration, Instant};

use salar_data::Result;

use super::catch_panic;
use crate::note::note;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// A task that has a thread of its own for as long as its daemon runs.
///
/// A service reads its settings and binds its ports when it is made, so that a mistake in the
/// configuration stops the daemon at its start.
pub trait Service: Send {
    /// Returns the name of the service, for its thread and for the log.
    fn name(&self) -> &'static str;

    /// Does the service's work. After an error or a panic, the daemon calls this again.
    fn run(&mut self) -> Result<()>;
}

/// Runs a service until it ends without an error. The pause before a restart doubles with each
/// failure, and is short again after a long run.
pub(super) fn supervise(service: &mut dyn Service, mut sleep: impl FnMut(Duration)) {
    let mut pause = FIRST_PAUSE;
    loop {
        let started = Instant::now();
        let Err(error) = catch_panic(|| service.run()) else { return };
        if started.elapsed() > LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        note!(Error, "a service failed, and will restart", service = service.name(), cause = error);
        sleep(pause);
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

#[cfg(test)]
mod tests {
    use salar_data::bail;

    use super::*;

    struct Flaky {
        runs: usize,
    }

    impl Service for Flaky {
        fn name(&self) -> &'static str {
            "flaky"
        }

        fn run(&mut self) -> Result<()> {
            self.runs += 1;
            match self.runs {
                1 => panic!("a bug"),
                2..=12 => bail!("an outage"),
                _ => Ok(()),
            }
        }
    }

    #[test]
    fn a_service_restarts_after_a_growing_pause() {
        let mut pauses = Vec::new();
        supervise(&mut Flaky { runs: 0 }, |pause| pauses.push(pause.as_millis()));
        let expected = [100, 200, 400, 800, 1600, 3200, 6400, 12800, 25600, 51200, 60000, 60000];
        assert_eq!(pauses, expected);
    }
}
