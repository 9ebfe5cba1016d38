//! What the states of one run share while they run.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use salar_compile::{Chunk, Graph};

use super::dry_run::DryRun;
use super::{Aggregation, FileLocks, Ledger, Pass, Record};
use crate::Scope;
use crate::job::Memory;

/// An execution is one pass of a run over its graph.
pub(super) struct Execution<'a> {
    pub scope: &'a Scope,
    pub graph: &'a Graph,
    pub dry: bool,
    pub pass: &'a Pass,
    pub memory: Memory,
    pub ledger: Ledger<'a>,
    pub aggregation: Aggregation,
    pub file_locks: Option<FileLocks>,
    pub dry_run: Mutex<DryRun>,
    numbers: AtomicUsize,
}

impl<'a> Execution<'a> {
    pub(super) fn new(scope: &'a Scope, graph: &'a Graph, pass: &'a Pass) -> Self {
        let is_parallel = graph.chunks.iter().any(|chunk| chunk.asks_for("parallel"));
        Self {
            scope,
            graph,
            dry: scope.settings().run.test,
            pass,
            memory: Memory::default(),
            ledger: Ledger::open(scope, graph),
            aggregation: Aggregation::new(scope, graph),
            file_locks: is_parallel.then(FileLocks::default),
            dry_run: Mutex::default(),
            numbers: AtomicUsize::default(),
        }
    }

    /// Returns the next `__run_num__`. As in Salt, every attempt and every reaction takes one, so
    /// the reported numbers have gaps.
    pub(super) fn next_number(&self) -> usize {
        self.numbers.fetch_add(1, Ordering::Relaxed)
    }

    /// Tells whether `failhard` ends the run with this result.
    pub(super) fn halts(&self, chunk: &Chunk, record: &Record) -> bool {
        let own = || chunk.option("failhard").map(|flag| flag.is_truthy());
        record.failed() && !self.dry && own().unwrap_or(self.scope.settings().run.failhard)
    }
}
