//! The end of a run: each state that listens answers the changes, once.

use super::needs::Needs;
use super::owed::Moment;
use super::record::Course;
use super::requisites;
use super::task::Task;
use super::{Execution, Record, broadcast};
use crate::{Event, Outcome};

/// Runs the listeners whose sources changed without failing, and returns their records.
pub(super) fn tell(run: &Execution, needs: &Needs, records: &[Option<Record>]) -> Vec<Record> {
    let changed = |chunk: &usize| {
        records[*chunk].as_ref().is_some_and(|record| record.changed() && !record.failed())
    };
    let (mut answers, mut told) = (Vec::new(), foldhash::HashSet::default());
    for listener in &run.graph.listeners {
        let reactor = (listener.chunk, Moment::End);
        let owed = run.ledger.inherited(reactor, records);
        if owed.is_empty() && !needs.telling(&listener.sources, records, false).iter().any(changed)
        {
            continue;
        }
        if run.scope.cancel().is_cancelled() {
            break;
        }
        if !told.insert(listener.chunk) {
            continue;
        }
        let chunk = &run.graph.chunks[listener.chunk];
        broadcast::started(run, chunk);
        let id = format!("listener_{}", chunk.id);
        let tag = format!("{}_|-{id}_|-{}_|-mod_watch", chunk.state, chunk.name);
        let answer = match obstacle(needs, records, listener.chunk) {
            Some(comment) => Record {
                number: run.next_number(),
                ..Record::new(chunk, Outcome::failure(comment), Course::Blocked)
            },
            None => {
                Task { owed: run.ledger.reason(&owed, records), ..Task::new(run, listener.chunk) }
                    .react()
            }
        };
        let mut record = Record { tag, id: id.into(), chunk: Some(listener.chunk), ..answer };
        if chunk.asks_for("no_log") {
            record.hide_name(chunk);
        }
        // What a listener changes at the end of a run sets nothing off.
        run.ledger.after_change(
            listener.chunk,
            &Record { changes: Default::default(), was_cut_off: false, ..record.clone() },
        );
        run.ledger.settle(reactor, &record, records);
        broadcast::finished(run, chunk, &record);
        let halted = run.halts(chunk, &record);
        answers.push(record);
        if halted {
            break;
        }
    }
    for unheard in
        run.graph.unheard.iter().filter(|unheard| !unheard.inward || changed(&unheard.chunk))
    {
        let (module, name) = (&unheard.module, &unheard.name);
        let record = Record {
            tag: format!("Listen_Error_|-listen_{name}_|-listen_{module}_|-Listen_Error"),
            name: format!("listen_{module}:{name}").into(),
            number: run.next_number(),
            ..Record::rejection(&run.graph.chunks[unheard.chunk], unheard.error.clone())
        };
        run.scope.events().notify(Event::Finished(&record));
        answers.push(record);
    }
    answers
}

/// Returns the reason why a listener must not react, if there is one: it would restart onto what a
/// requisite has found to be broken.
fn obstacle(needs: &Needs, records: &[Option<Record>], chunk: usize) -> Option<String> {
    if records[chunk].is_none() {
        return Some("Not run: `failhard` ended the run before this state".into());
    }
    let failed = requisites::failures(&needs.of(chunk, records, &[]), records);
    (!failed.is_empty()).then(|| format!("Not run: a requisite failed: {}", failed.join(", ")))
}
