//! One pass through a state: read its arguments, check, and perhaps apply.

use salar_data::{Args, Error, Result, error};
use salar_host::HostMut;

use crate::outcome::Effect;
use crate::{Outcome, Reader, State, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Only read the arguments.
    Validate,
    Check,
    Apply,
}

pub(crate) struct Invocation<'a> {
    pub step: &'a Step<'a>,
    pub args: Args,
    pub depth: Depth,
    /// Answer a change in a watched state, in place of the usual check.
    pub react: bool,
}

pub(crate) struct Invoked {
    pub outcome: Outcome,
    /// What the work would do, when it was left undone.
    pub effects: Vec<Effect>,
}

pub(crate) fn invoke<S: State>(
    Invocation { step, args, depth, react }: Invocation,
) -> Result<Invoked> {
    let mut reader = Reader::new(args);
    let state = S::read(&mut reader).map_err(|error| match reader.culprit() {
        Some(argument) => step.blame(argument, error),
        None => error,
    })?;
    for name in reader.unknown(|name| state.uses(name)) {
        step.warn(unknown_argument::<S>(step, &name));
    }
    let done = |outcome| Invoked { outcome, effects: Vec::new() };
    if depth == Depth::Validate {
        return Ok(done(Outcome::success("")));
    }
    let plan = if react { state.react(step)? } else { state.check(step)? };
    match plan.work {
        Some(work) if depth == Depth::Apply => {
            state.apply(work, step, &HostMut::new(step.host.clone())).map(done)
        }
        _ => Ok(Invoked { outcome: plan.preview, effects: plan.effects }),
    }
}

fn unknown_argument<S: State>(step: &Step, name: &str) -> Error {
    let chunk = step.chunk;
    let warning = error!("`{}.{}` has no argument `{name}`", chunk.state, chunk.function);
    step.blame(
        name,
        warning.suggest(name, S::near(name).into_iter().chain(salar_compile::keywords())),
    )
}
