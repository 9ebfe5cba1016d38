use salar_compile::{Graph, Problems};
use salar_data::{Result, Value};

use super::task::Task;
use super::{Run, admission, slots};
use crate::invoke::{Depth, Invocation, Unreadable};
use crate::{Session, Step};

/// Reads the arguments of every state, and runs none.
pub fn validate(session: &Session, graph: &Graph, problems: &mut Problems) {
    let run = Run::new(session, graph);
    for (index, chunk) in graph.chunks.iter().enumerate() {
        let (result, warnings) = Task::new(&run, index).with_step(|step| {
            lint_guards(step, problems);
            lint_state(step)
        });
        problems.take(result.map_err(|error| error.at(chunk.location())));
        problems.warnings.extend(warnings);
    }
    problems.errors.extend(graph.unheard.iter().map(|unheard| unheard.error.clone()));
}

fn lint_state(step: &Step) -> Result<()> {
    let entry = admission::admit(step)?;
    let (args, keywords) = admission::arguments(step.chunk)?;
    // What a slot gives is known only in a run, so its text may be of the wrong type.
    let has_slots = args.named.iter().any(|(_, value)| slots::contains(value));
    let result =
        (entry.invoke)(Invocation { step, args, keywords, depth: Depth::Validate, react: false });
    match result {
        _ if has_slots => Ok(()),
        Ok(linted) => linted.map(drop),
        Err(Unreadable::Missing(error) | Unreadable::Wrong(error)) => Err(error),
    }
}

fn lint_guards(step: &Step, problems: &mut Problems) {
    for key in ["onlyif", "unless"] {
        let tests = step.chunk.low.get(key).unwrap_or_default().one_or_many();
        for function in
            tests.iter().filter_map(|test| test.get("fun")).map(|name| Value::to_str(&name))
        {
            problems
                .take(step.session.parameters(&function).map_err(|error| step.blame(key, error)));
        }
    }
}
