use salar_compile::{Graph, Hindrance, Problems};
use salar_data::Result;

use super::task::Task;
use super::{Run, admission, guards, slots};
use crate::invoke::{Depth, Invocation, Unreadable};
use crate::{Session, Step};

/// Reads the arguments of every state, and runs none.
pub fn validate(session: &Session, graph: &Graph, problems: &mut Problems) {
    let run = Run::new(session, graph);
    for (index, chunk) in graph.chunks.iter().enumerate() {
        let (result, warnings) = Task::new(&run, index).with_step(|step| {
            problems.errors.extend(guards::faults(step));
            lint_state(step)
        });
        problems.take(result.map_err(|error| error.at(chunk.location())));
        problems.warnings.extend(warnings);
    }
    problems.errors.extend(graph.unheard.iter().map(|unheard| unheard.error.clone()));
}

fn lint_state(step: &Step) -> Result<()> {
    let entry = admission::admit(step)?;
    match step.chunk.hindrance() {
        Some(Hindrance::Misread(error)) => return Err(error.clone()),
        Some(Hindrance::NoNames) => return Ok(()),
        None => {}
    }
    let (args, keywords) = admission::arguments(step.chunk)?;
    // What a slot gives is known only in a run, so its text may be of the wrong type.
    let has_slots = args.named.iter().any(|(_, value)| slots::contains(value));
    let (depth, strict) = (Depth::Validate, entry.strict);
    match (entry.invoke)(Invocation { step, args, keywords, depth, react: false, strict }) {
        Err(Unreadable::Unknown(error)) => Err(error),
        _ if has_slots => Ok(()),
        linted => linted?.map(drop),
    }
}
