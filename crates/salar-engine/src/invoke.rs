//! One pass through a state: read its arguments, check, and perhaps apply.

use salar_data::{Args, Error, Result, error};
use salar_host::HostMut;

use crate::outcome::Effect;
use crate::run::is_guard_option;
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
    pub keywords: Args,
    pub depth: Depth,
    /// Answer a change in a watched state, in place of the usual check.
    pub react: bool,
}

pub(crate) struct Invoked {
    pub outcome: Outcome,
    /// What the work would do, when it was left undone.
    pub effects: Vec<Effect>,
}

/// Why a state's arguments cannot be read.
pub(crate) enum Unreadable {
    Missing(Error),
    Wrong(Error),
}

/// The inner error is the state's own failure.
pub(crate) fn invoke<S: State>(
    Invocation { step, args, keywords, depth, react }: Invocation,
) -> Result<Result<Invoked>, Unreadable> {
    let mut reader = Reader::new(args).with_keywords(keywords);
    let state = S::read(&mut reader).map_err(|error| match reader.culprit() {
        Some(argument) => Unreadable::Wrong(step.blame(argument, error)),
        None => Unreadable::Missing(error),
    });
    let unknown = match &state {
        Ok(state) => reader.unknown(|name| state.uses(name)),
        // Reading stopped early, and the missing argument may be a misspelt one.
        Err(_) => reader
            .unknown(|_| true)
            .into_iter()
            .filter(|name| S::near(name).is_some() && !knows::<S>(name))
            .collect(),
    };
    for name in unknown.iter().filter(|name| !is_guard_option(step.chunk, name)) {
        step.warn(unknown_argument::<S>(step, name));
    }
    Ok(perform(&state?, step, depth, react))
}

fn perform<S: State>(state: &S, step: &Step, depth: Depth, react: bool) -> Result<Invoked> {
    let done = |outcome| Invoked { outcome, effects: Vec::new() };
    if depth == Depth::Validate {
        return state.lint(step).map(|()| done(Outcome::success("")));
    }
    let plan = if react { state.react(step)? } else { state.check(step)? };
    match plan.work {
        Some(work) if depth == Depth::Apply => {
            if let Some(error) = plan.effects.iter().find_map(Effect::need) {
                return Err(error.clone());
            }
            let outcome = state.apply(work, step, &HostMut::new(step.host.clone()));
            step.session.doubt_sources();
            outcome.map(done)
        }
        Some(work) if plan.delegated => {
            Ok(Invoked { outcome: state.rehearse(work, step)?, effects: plan.effects })
        }
        _ => Ok(Invoked { outcome: plan.preview, effects: plan.effects }),
    }
}

fn knows<S: State>(name: &str) -> bool {
    S::parameters()
        .iter()
        .any(|parameter| parameter.name == name || parameter.aliases.contains(&name))
}

fn unknown_argument<S: State>(step: &Step, name: &str) -> Error {
    let chunk = step.chunk;
    let warning = error!("`{}.{}` has no argument `{name}`", chunk.state, chunk.function);
    let near = S::near(name).or_else(|| salar_data::closest(name, salar_compile::keywords()));
    step.blame(name, warning.suggest(name, near))
}
