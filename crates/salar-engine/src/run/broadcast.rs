//! Tells the observer of each state, and with `fire_event` or `state_events` the master of its end.

use salar_compile::Chunk;
use salar_data::{Value, map};

use super::{Execution, Record};
use crate::Event;

pub(super) fn started(run: &Execution, chunk: &Chunk) {
    let function = &[&*chunk.state, &*chunk.function].join(".");
    run.scope.events().notify(Event::Started { id: &chunk.id, function });
}

pub(super) fn finished(Execution { scope, graph, .. }: &Execution, chunk: &Chunk, record: &Record) {
    scope.events().notify(Event::Finished(record));
    let asked = chunk.option("fire_event").filter(Value::is_truthy);
    if asked.is_none() && !scope.settings().run.state_events {
        return;
    }
    let (jid, id) = (scope.jid().map_or("req", |jid| jid), scope.id());
    let record = &record.redacted(scope.secrets());
    let data = map! { "ret" => record.to_salt() };
    let tag = match asked {
        Some(Value::Str(label)) => format!("salt/state_result/{jid}/{id}/{label}"),
        Some(_) => format!("salt/state_result/{jid}/{id}/{}", record.name),
        None => {
            data.insert("len", graph.chunks.len());
            format!("salt/job/{jid}/prog/{id}/{}", record.number)
        }
    };
    if let Err(error) = scope.events().fire(&tag, &data.into()) {
        log::warn!("the event of `{}` was not sent: {error}", record.id);
    }
}
