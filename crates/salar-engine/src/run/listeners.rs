//! The end of a run: each state that listens answers the changes, once.

use super::task::Task;
use super::{Record, Run, broadcast};
use crate::Event;

pub(super) fn tell(run: &Run, records: &[Option<Record>]) -> Vec<Record> {
    let changed = |chunk: &usize| records[*chunk].as_ref().is_some_and(Record::changed);
    let (mut answers, mut told) = (Vec::new(), foldhash::HashSet::default());
    for listener in
        run.graph.listeners.iter().filter(|listener| listener.sources.iter().any(changed))
    {
        if !told.insert(listener.chunk) {
            continue;
        }
        let chunk = &run.graph.chunks[listener.chunk];
        broadcast::started(run, chunk);
        let id = format!("listener_{}", chunk.id);
        let tag = format!("{}_|-{id}_|-{}_|-mod_watch", chunk.state, chunk.name);
        let record = Record { tag, id: id.into(), ..Task::new(run, listener.chunk).react() };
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
        run.session.notify(Event::Finished(&record));
        answers.push(record);
    }
    answers
}
