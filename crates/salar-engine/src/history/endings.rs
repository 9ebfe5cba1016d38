//! Describing the steps that have ended. No undo depends on this, so it is done in batches, beside the run.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use salar_compile::Chunk;
use salar_data::{Map, Str, codec};

use super::entry::{Ending, Entry};
use super::log::Log;
use super::traces::{Made, Traces};
use super::{History, Purpose, StepInfo};

/// The changes of a state are kept for `salar history` up to this many bytes.
const LARGEST_CHANGES: usize = 64 << 10;
/// This many steps are worth a thread.
const BATCH: usize = 128;
/// A step that has waited this long is described with the next one that ends.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// A step that has ended.
pub(super) struct Ended {
    pub step: usize,
    pub chunk: Option<Chunk>,
    pub info: StepInfo,
    pub made: Made,
    /// The step ran in answer to the changes of another state.
    pub is_reaction: bool,
    /// The result of the step, whose comment and changes are not masked yet.
    pub ending: Ending,
}

/// What the description of a step needs to know of the earlier ones.
#[derive(Default)]
struct Clerk {
    traces: Option<Traces>,
    has_intentional_change: bool,
}

/// The steps of a run that are yet to be described in its log.
#[derive(Default)]
pub(super) struct Endings {
    waiting: Vec<Ended>,
    since: Option<Instant>,
    clerk: Clerk,
    /// This thread has the clerk, and the batch before `waiting`.
    busy: Option<JoinHandle<(Clerk, Vec<Entry>)>>,
}

impl Clerk {
    /// Describes steps of the run that has this number. A log that is given up has none, and saves no traces.
    fn describe(
        &mut self,
        history: &History,
        purpose: Purpose,
        run: u64,
        batch: Vec<Ended>,
    ) -> Vec<Entry> {
        let (scope, mut entries) = (&history.scope, Vec::new());
        for Ended { step, chunk, info, made, is_reaction, mut ending } in batch {
            ending.is_corrective = match chunk.filter(|_| ending.has_changed) {
                _ if purpose == Purpose::Repair => true,
                Some(chunk) if purpose == Purpose::Apply => {
                    let traces = self.traces.get_or_insert_with(|| Traces::read(history));
                    let is_repeated = traces.update(scope, run, &chunk, &info, made);
                    if is_reaction {
                        !self.has_intentional_change
                    } else {
                        is_repeated && !crate::run::always_runs(&chunk)
                    }
                }
                _ => false,
            };
            self.has_intentional_change |= ending.has_changed && !ending.is_corrective;
            // The history shows no more than the report did.
            let (secrets, mut bytes) = (scope.secrets(), Vec::new());
            ending.comment = Str::from(
                secrets.redact(&ending.comment).chars().take(LARGEST_CHANGES).collect::<String>(),
            );
            let fits = codec::encode(&ending.changes.clone().into(), &mut bytes).is_ok()
                && bytes.len() <= LARGEST_CHANGES;
            ending.changes = if fits { secrets.redact_map(&ending.changes) } else { Map::new() };
            entries.push(Entry::Done(step, ending));
        }
        entries
    }
}

impl Endings {
    pub(super) fn add(&mut self, history: &History, purpose: Purpose, log: &mut Log, ended: Ended) {
        self.waiting.push(ended);
        if self.since.get_or_insert_with(Instant::now).elapsed() > LONGEST_WAIT {
            self.settle(history, purpose, log);
        } else if self.waiting.len() >= BATCH {
            self.await_thread(log);
            // The work is handed over only once the thread is there, so none is lost if it cannot start.
            let ((sender, receiver), history) =
                (std::sync::mpsc::channel::<(Clerk, _)>(), history.clone());
            let run = log.number().unwrap_or_default();
            let work = move || {
                let (mut clerk, batch) = receiver.recv().unwrap_or_default();
                let entries = clerk.describe(&history, purpose, run, batch);
                (clerk, entries)
            };
            if let Ok(thread) =
                std::thread::Builder::new().stack_size(salar_data::limits::STACK).spawn(work)
            {
                let _ = sender
                    .send((std::mem::take(&mut self.clerk), std::mem::take(&mut self.waiting)));
                (self.busy, self.since) = (Some(thread), None);
            }
        }
    }

    fn await_thread(&mut self, log: &mut Log) {
        if let Some(Ok((clerk, entries))) = self.busy.take().map(JoinHandle::join) {
            self.clerk = clerk;
            entries.iter().for_each(|entry| log.add(entry));
        }
    }

    /// Describes all the steps that have ended.
    pub(super) fn settle(&mut self, history: &History, purpose: Purpose, log: &mut Log) {
        self.await_thread(log);
        self.clerk
            .describe(
                history,
                purpose,
                log.number().unwrap_or_default(),
                std::mem::take(&mut self.waiting),
            )
            .iter()
            .for_each(|entry| log.add(entry));
        self.since = None;
    }

    /// Returns the traces of the machine, if the steps that are settled have added to them.
    pub(super) fn into_traces(self) -> Option<Traces> {
        self.clerk.traces
    }
}
