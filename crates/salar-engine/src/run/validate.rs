//! Finds what is wrong with the arguments of states, for `salar check`.

use salar_compile::{Hindrance, Problems};
use salar_data::Result;

use super::task::Task;
use super::{Execution, guards, keywords, slots};
use crate::Step;
use crate::source::{Depth, Invocation, Unreadable};

/// Reads the arguments of every state, and runs none.
pub(super) fn validate(run: &Execution, problems: &mut Problems) {
    let graph = run.graph;
    for (index, chunk) in graph.chunks.iter().enumerate() {
        let (result, warnings) = Task::new(run, index).with_step(|step| {
            problems.errors.extend(guards::faults(step));
            lint_state(step)
        });
        problems.take(result.map_err(|error| error.at(chunk.location())));
        problems.warnings.extend(warnings);
    }
    problems.errors.extend(graph.unheard.iter().map(|unheard| unheard.error.clone()));
}

fn lint_state(step: &Step) -> Result<()> {
    let entry = match keywords::admit(step) {
        // An earlier state may install what the module needs.
        Err(error) if error.prerequisite().is_some() => {
            step.warn(error);
            return Ok(());
        }
        entry => entry?,
    };
    match step.chunk.hindrance() {
        Some(Hindrance::Misread(error)) => return Err(error.clone()),
        Some(Hindrance::NoNames) => return Ok(()),
        None => {}
    }
    let (args, keywords) = keywords::arguments(step.chunk)?;
    // What a slot gives is known only in a run, so its text may be of the wrong type.
    let has_slots = args.named.iter().any(|(_, value)| slots::contains(value));
    let (depth, strict) = (Depth::Validate, entry.is_strict());
    match entry.invoke(Invocation { step, args, keywords, depth, react: false, strict }) {
        Err(Unreadable::Unknown(error)) => Err(error),
        _ if has_slots => Ok(()),
        linted => linted?.map(drop),
    }
}
