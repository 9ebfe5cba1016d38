//! A state run: the schedule of a graph's nodes, and what happens around each.

mod admission;
mod broadcast;
mod dry_run;
mod file_locks;
mod guards;
mod lanes;
mod listeners;
mod lock;
mod made;
mod quiet;
mod record;
mod requisites;
mod retry;
mod schedule;
mod slots;
mod task;
mod validate;
mod wire;

use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) use admission::{arguments, filled_arguments};
use dry_run::DryRun;
pub(crate) use file_locks::FileLocks;
pub(crate) use guards::is_guard_option;
pub use lock::Waiting;
pub use made::Made;
pub(crate) use made::made_by_required;
use parking_lot::Mutex;
pub use quiet::may_log;
pub use record::Record;
use salar_compile::{Chunk, Graph};
pub use validate::validate;

use crate::memory::Memory;
use crate::{Event, Session};

/// What the states of one run share.
struct Run<'a> {
    session: &'a Session,
    graph: &'a Graph,
    dry: bool,
    memory: Memory,
    file_locks: Option<FileLocks>,
    dry_run: Mutex<DryRun>,
    numbers: AtomicUsize,
}

impl<'a> Run<'a> {
    fn new(session: &'a Session, graph: &'a Graph) -> Self {
        let is_parallel = graph.chunks.iter().any(|chunk| chunk.flag("parallel"));
        Self {
            session,
            graph,
            dry: session.flag("test"),
            memory: Memory::default(),
            file_locks: is_parallel.then(FileLocks::default),
            dry_run: Mutex::default(),
            numbers: AtomicUsize::default(),
        }
    }

    /// As in Salt, every attempt and every reaction takes a number, so the reported ones have gaps.
    fn next_number(&self) -> usize {
        self.numbers.fetch_add(1, Ordering::Relaxed)
    }

    /// Whether `failhard` ends the run with this result.
    fn halts(&self, chunk: &Chunk, record: &Record) -> bool {
        let own = || chunk.low.get("failhard").map(|flag| flag.is_truthy());
        record.failed() && !self.dry && own().unwrap_or_else(|| self.session.flag("failhard"))
    }
}

/// Runs a graph, dry if the session's `test` is on. The records are in the order of their numbers.
pub fn run(session: &Session, graph: &Graph) -> Vec<Record> {
    session.notify(Event::Planned(
        graph.order.iter().filter(|node| !graph.nodes[**node].trial).count(),
    ));
    session.files().anticipate(&mut graph.chunks.iter().filter_map(|chunk| {
        let source = chunk.low.get("source")?;
        Some((chunk.saltenv.to_string(), source.as_str()?.strip_prefix("salt://")?.to_owned()))
    }));
    let mut records = schedule::run(&Run::new(session, graph));
    records.sort_by_key(|record| record.number);
    records
}
