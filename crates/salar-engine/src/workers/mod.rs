//! The worker pool, for blocking work on many targets or objects at once.

mod ahead;

use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use ahead::Ahead;
use parking_lot::Mutex;
use salar_data::limits;

/// Calls `work` for each item, on up to `workers` threads of which the caller's is one. The
/// results are in the order of the items.
pub fn parallel_map<T: Sync, R: Send>(
    items: &[T],
    workers: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let results: Vec<_> = items.iter().map(|_| Mutex::new(None)).collect();
    let worker = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return };
            let result = work(item);
            *results[index].lock() = Some(result);
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..workers.min(items.len()) {
            // If a thread cannot be started, the others do its share.
            let thread = std::thread::Builder::new().stack_size(limits::STACK);
            let _ = thread.spawn_scoped(scope, worker);
        }
        worker();
    });
    results.into_iter().filter_map(Mutex::into_inner).collect()
}
