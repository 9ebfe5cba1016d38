//! Many requests at once, on threads.

use std::sync::OnceLock;

use salar_engine::parallel_map;

use super::{Cause, Cluster, Fault};

/// This many requests are in flight at once.
const WORKERS: usize = 8;

impl Cluster {
    /// Calls `work` for several items at once, and returns the results in the order of the items.
    /// After an outage, the remaining items fail with it and are not tried.
    pub fn each<Item: Sync, T: Send>(
        &self,
        items: &[Item],
        work: impl Fn(&Item) -> Result<T, Fault> + Sync,
    ) -> Vec<Result<T, Fault>> {
        let outage = OnceLock::<Fault>::new();
        parallel_map(items, WORKERS, |item| {
            if let Some(fault) = outage.get() {
                return Err(fault.clone());
            }
            work(item).inspect_err(|fault| {
                if fault.cause == Cause::Outage {
                    outage.get_or_init(|| fault.clone());
                }
            })
        })
    }
}
