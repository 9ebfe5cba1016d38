//! Tells the observer of each state, and with `fire_event` or `state_events` the master of its end.

use salar_compile::Chunk;
use salar_data::{Value, map};

use super::{Record, Run};
use crate::Event;

pub(super) fn started(run: &Run, chunk: &Chunk) {
    let function = &[&*chunk.state, &*chunk.function].join(".");
    run.session.notify(Event::Started { id: &chunk.id, function });
}

pub(super) fn finished(Run { session, graph, .. }: &Run, chunk: &Chunk, record: &Record) {
    session.notify(Event::Finished(record));
    let asked = chunk.low.get("fire_event").filter(Value::is_truthy);
    if asked.is_none() && !session.flag("state_events") {
        return;
    }
    let (jid, id) = (session.setting("jid").unwrap_or_else(|| "req".into()), session.id());
    let data = map! { "ret" => record.to_value() };
    let tag = match asked {
        Some(Value::Str(label)) => format!("salt/state_result/{jid}/{id}/{label}"),
        Some(_) => format!("salt/state_result/{jid}/{id}/{}", record.name),
        None => {
            data.insert("len", graph.chunks.len());
            format!("salt/job/{jid}/prog/{id}/{}", record.number)
        }
    };
    if let Err(error) = session.upstream().fire(&tag, data.into()) {
        log::warn!("the event of `{}` was not sent: {error}", record.id);
    }
}
