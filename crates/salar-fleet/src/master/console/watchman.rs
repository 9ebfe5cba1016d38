//! The service that finds the silent machines, counts the fleet for the chart, and removes old records.

use std::sync::Arc;
use std::time::Duration;

use salar_config::Config;
use salar_data::Result;

use super::{Master, fleet, micros};
use crate::access::Principal;
use crate::client::{Client, Options};
use crate::daemon::Service;
use crate::fields::Fields;
use crate::keys::KeyState;
use crate::store::Store;

const DAY: i64 = 86_400_000_000;

pub(super) struct Watchman(Arc<Master>);

/// Returns the time between two rounds.
pub(super) fn period(config: &Config) -> Duration {
    (config.api.console_silence / 3).min(Duration::from_secs(60))
}

impl Watchman {
    pub(super) fn new(master: &Arc<Master>) -> Self {
        Self(master.clone())
    }

    /// Asks after the machines that have been quiet for half the time that makes one silent.
    fn call_roll(&self, reader: &Store, accepted: &[String]) -> Result<()> {
        let (master, config) = (&self.0, self.0.config());
        let (records, silence) =
            (reader.machines(None)?, config.api.console_silence.as_micros() as i64);
        let lately = i128::from(micros() - silence / 2);
        let is_quiet = |id: &&String| records.map(id).raw("seen").as_int().unwrap_or(0) < lately;
        let mut quiet: Vec<_> = accepted.iter().filter(is_quiet).collect();
        if quiet.is_empty() {
            return Ok(());
        }
        let options = Options::new(config, Some(period(config).min(Duration::from_secs(30))));
        let mut present =
            Client::in_process(master, Principal::Operator)?.roll_call(&quiet, &options)?;
        present.sort();
        quiet.retain(|id| present.binary_search(id).is_err() && !records.map(id).flag("silent"));
        master.store()?.mark_silent(&quiet, micros() - silence)
    }

    fn make_round(&self, reader: &Store) -> Result<()> {
        let (store, settings) = (self.0.store()?, &self.0.config().api);
        let accepted = self.0.data.keys.list(KeyState::Accepted)?;
        self.call_roll(reader, &accepted)?;
        if !accepted.is_empty() {
            store.add_census(micros(), &fleet::count(&accepted, &reader.machines(None)?))?;
        }
        let before = |days: u32| micros().saturating_sub(DAY.saturating_mul(days.into()));
        if settings.console_days > 0 {
            store.expire_runs(before(settings.console_days))?;
        }
        if settings.console_audit_days > 0 {
            store.expire_audit(before(settings.console_audit_days))?;
        }
        Ok(())
    }
}

impl Service for Watchman {
    fn name(&self) -> &'static str {
        "watchman"
    }

    fn run(&mut self) -> Result<()> {
        let mut reader = None;
        loop {
            std::thread::sleep(period(self.0.config()));
            let store = match reader.take() {
                Some(store) => store,
                None => Store::open(self.0.config())?,
            };
            self.make_round(reader.insert(store))?;
        }
    }
}
