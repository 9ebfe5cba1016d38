use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use salar_data::limits;

/// Does `work` for each, on up to `at_once` threads. The results are in the order of `all`.
pub fn in_turns<T: Sync, R: Send>(
    all: &[T],
    at_once: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let take_turns = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(one) = all.get(index) else { return };
            let result = work(one);
            results.lock().push((index, result));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..at_once.min(all.len()) {
            // With fewer threads it only takes longer.
            let thread = std::thread::Builder::new().stack_size(limits::STACK);
            let _ = thread.spawn_scoped(scope, take_turns);
        }
        take_turns();
    });
    let mut results = results.into_inner();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
