//! Many requests at once, on threads.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Cause, Cluster, Fault, WORKERS};

/// Enough to walk data that nests as deeply as it may.
const STACK: usize = 16 << 20;

impl Cluster {
    /// The results are in the order of the items. After an outage the rest fail with it, untried.
    pub fn each<Item: Sync, T: Send + Sync>(
        &self,
        items: &[Item],
        work: impl Fn(&Item) -> Result<T, Fault> + Sync,
    ) -> Vec<Result<T, Fault>> {
        let results: Vec<_> = items.iter().map(|_| OnceLock::new()).collect();
        let (next, outage) = (AtomicUsize::new(0), OnceLock::<Fault>::new());
        let drain = || {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { break };
                let result = results[index]
                    .get_or_init(|| outage.get().cloned().map_or_else(|| work(item), Err));
                if let Err(fault @ Fault { cause: Cause::Outage, .. }) = result {
                    outage.get_or_init(|| fault.clone());
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..WORKERS.min(items.len()) {
                // If no thread can be had, this one does it all.
                let _ = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, drain);
            }
            drain();
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}
