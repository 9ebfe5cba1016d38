//! Doing the next pieces of a run's work side by side, before their turn has come.
//!
//! Nothing else of the run goes on meanwhile, and the pieces may leave no trace (see
//! [`salar_data::ahead`]). So their results hold until a piece that is done in its turn has an effect.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use salar_config::WorkAhead;
use salar_data::ahead;
use salar_host::Host;

use super::parallel_map;
use crate::Scope;

/// More threads than this cost more memory than they save time.
const MOST_THREADS: usize = 4;
/// The most pieces that are done ahead at once, so that a run still shows its progress.
const BATCH: usize = 1024;

/// Decides when working ahead is worth starting threads for, and does it.
pub(crate) struct Ahead {
    host: Host,
    mode: WorkAhead,
    /// The fewest pieces that pay for a thread.
    least: usize,
    /// How many turns pass before the next try.
    rest: usize,
    /// The rest after the last try, which doubles while tries are in vain.
    last_rest: usize,
}

impl Ahead {
    /// Prepares to work ahead where there are at least `least` pieces.
    pub(crate) fn new(scope: &Scope, least: usize) -> Self {
        // The first piece sets up what the others share.
        let mode = scope.settings().run.state_work_ahead;
        Self { host: scope.host().clone(), mode, least, rest: 1, last_rest: 0 }
    }

    /// Does the first of the upcoming pieces, up to one that must wait for its turn or for which `work`
    /// gives `None`. Call it once for each turn that has no result waiting.
    pub(crate) fn work<T: Sync, R: Send>(
        &mut self,
        upcoming: impl Iterator<Item = T>,
        work: impl Fn(&T) -> Option<R> + Sync,
    ) -> Vec<(T, R)> {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
        let is_auto = self.mode == WorkAhead::Auto;
        if self.mode == WorkAhead::Never || (is_auto && self.rest > 0) {
            self.rest = self.rest.saturating_sub(1);
            return Vec::new();
        }
        let pieces: Vec<_> = upcoming.take(BATCH).collect();
        if is_auto && (pieces.len() < self.least || *CORES < 2) {
            self.rest = pieces.len().saturating_sub(1);
            return Vec::new();
        }
        let has_stopped = AtomicBool::new(false);
        let attempt = |piece: &T| {
            if has_stopped.load(Ordering::Relaxed) {
                return None;
            }
            let result = ahead::attempt(|| work(piece)).flatten();
            if result.is_none() {
                has_stopped.store(true, Ordering::Relaxed);
            }
            result
        };
        // After a try in vain, the first piece must succeed before a thread is started.
        let (first, others) = pieces.split_at(pieces.len().min(usize::from(self.last_rest > 0)));
        let mut results: Vec<_> = first.iter().map(attempt).collect();
        if !has_stopped.load(Ordering::Relaxed) {
            results.extend(parallel_map(others, CORES.clamp(2, MOST_THREADS), attempt));
        }
        // The pieces may have read the accounts before a command that changes them.
        self.host.forget_accounts();
        let done: Vec<_> = pieces.into_iter().zip(results.into_iter().map_while(|it| it)).collect();
        self.last_rest =
            if done.len() < self.least { (2 * self.last_rest + 1).min(BATCH) } else { 0 };
        self.rest = self.last_rest / 2;
        if !done.is_empty() {
            log::debug!("worked ahead by {}", done.len());
        }
        done
    }
}
