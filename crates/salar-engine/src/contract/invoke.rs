//! One pass through a state: read its arguments, check, and perhaps apply.

use std::path::{Path, PathBuf};

use salar_data::{Args, Error, Parameter, Reader, Result, Role, Str, Value, ahead};
use salar_host::{HostMut, footprint};

use super::plan::Effect;
use super::private_files;
use super::source::AnyState;
use crate::run::{arguments, is_guard_option};
use crate::{Action, Outcome, Plan, Scope, State, Step, Target, Verdict};

/// The depth is how far one pass through a state goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// Only read the arguments.
    Read,
    /// Read the arguments, and find what is wrong with them without looking at the machine.
    Validate,
    /// Check the machine, and change nothing.
    Check,
    /// Check the machine, and apply the plan.
    Apply,
}

/// An invocation asks for one pass through a state.
pub struct Invocation<'a> {
    pub step: &'a Step<'a>,
    /// The state's own arguments.
    pub args: Args,
    /// The engine's keywords, which a state may read too.
    pub keywords: Args,
    pub depth: Depth,
    /// Answer a change in a watched state, in place of the usual check.
    pub react: bool,
    /// Refuse every argument that the state does not have.
    pub strict: bool,
}

/// The result of one pass through a state.
pub struct Invoked {
    pub outcome: Outcome,
    /// What the work would do, when it was left undone.
    pub effects: Vec<Effect>,
}

/// The reason why a state's arguments cannot be read.
pub enum Unreadable {
    /// A required argument is left out.
    Missing(Error),
    /// An argument has a wrong value.
    Wrong(Error),
    /// The state has no such argument.
    Unknown(Error),
}

impl From<Unreadable> for Error {
    fn from(unreadable: Unreadable) -> Self {
        let (Unreadable::Missing(error) | Unreadable::Wrong(error) | Unreadable::Unknown(error)) =
            unreadable;
        error
    }
}

/// Makes one pass through a built-in state. The inner error is the state's own failure.
pub(crate) fn invoke<S: State>(
    Invocation { step, args, keywords, depth, react, strict }: Invocation,
) -> Result<Result<Invoked>, Unreadable> {
    let mut reader = Reader::for_state(step.chunk, args, keywords);
    let state = match S::read(&mut reader) {
        Ok(state) => state,
        Err(error) => return Err(explain(S::parameters(), step, &reader, error, strict)),
    };
    if !reader.untaken().is_empty() || !reader.taken_as_extra().is_empty() {
        let extras = Extras { uses: &|it| state.uses(it), expects: &|it| state.expects(it, step) };
        screen(&S::parameters(), extras, step, &reader, strict).map_err(Unreadable::Unknown)?;
    }
    Ok(perform(&state, step, depth, react))
}

/// Returns what the state of `step` makes in `folder`: see [`State::makes`].
pub(crate) fn makes<S: State>(step: &Step, folder: &Path) -> Result<Vec<PathBuf>> {
    let (args, keywords) = crate::run::filled_arguments(step)?;
    S::read(&mut Reader::for_state(step.chunk, args, keywords))?.makes(step, folder)
}

/// Runs a built-in state for a custom one, which Salt offers as `__states__`. As in Salt, it has no
/// guards and no requisites. It is a dry run if the `test` of `scope` is on.
pub fn call_built_in_state(
    outer: &Step,
    scope: &Scope,
    full_name: &str,
    mut args: Args,
) -> Result<Outcome> {
    let (module, function) = full_name.split_once('.').unwrap_or((full_name, ""));
    let react = function == "mod_watch";
    let function =
        if react { args.take("sfun").unwrap_or_default().to_str() } else { function.into() };
    let entry = scope.modules().built_in().state(module, &function)?;
    let name = args.positional.first().or(args.get("name")).cloned().unwrap_or_default();
    let low = args.named.into_iter().collect();
    let chunk = outer.chunk.calling(module.into(), function, name, low);
    let saltenv = chunk.low.get("saltenv").filter(Value::is_truthy);
    let step = Step {
        scope,
        chunk: &chunk,
        saltenv: saltenv.map_or_else(|| outer.saltenv.clone(), |name| name.to_str()),
        warnings: Default::default(),
        ..*outer
    };
    let (own, keywords) = arguments(&chunk)?;
    let args = Args { positional: args.positional, ..own };
    let depth = if scope.settings().run.test { Depth::Check } else { Depth::Apply };
    let strict = entry.is_strict();
    let mut outcome =
        match entry.invoke(Invocation { step: &step, args, keywords, depth, react, strict }) {
            Ok(Ok(invoked)) => invoked.outcome,
            Ok(Err(error)) | Err(Unreadable::Wrong(error) | Unreadable::Unknown(error)) => {
                Outcome::failure(error.to_string())
            }
            Err(Unreadable::Missing(error)) => return Err(error),
        };
    outer.warnings.lock().extend(step.warnings.into_inner());
    outcome.name.get_or_insert_with(|| chunk.name.clone());
    Ok(outcome)
}

/// Returns every name under which the state takes an argument that matters.
fn names(parameters: &[Parameter]) -> Vec<&'static str> {
    let named =
        parameters.iter().filter(|it| !matches!(it.role, Role::Rest | Role::Extra | Role::Inert));
    named.flat_map(|it| it.aliases.iter().copied().chain([it.name])).collect()
}

fn title(step: &Step) -> String {
    format!("{}.{}", step.chunk.state, step.chunk.function)
}

/// Says why reading stopped early. An argument that is missing may be there, misspelt.
fn explain(
    parameters: Vec<Parameter>,
    step: &Step,
    reader: &Reader,
    error: Error,
    strict: bool,
) -> Unreadable {
    let known = names(&parameters);
    let is_refused = |(name, value): &&(Str, Value)| {
        let is_known = known.contains(&name.as_str())
            || parameters.iter().any(|parameter| parameter.name == name.as_str())
            || is_guard_option(step.chunk, name);
        // Only a state that has been read can tell its own extra arguments from slips.
        let is_slip =
            || reader.culprit().is_none() && step.misspelling_of(name, value, &known).is_some();
        !is_known && (strict || is_slip())
    };
    match (reader.untaken().iter().find(is_refused), reader.culprit()) {
        (Some((name, _)), _) => {
            Unreadable::Unknown(step.unknown_argument(&title(step), name, &known))
        }
        (None, Some(argument)) => Unreadable::Wrong(step.blame(argument, error)),
        (None, None) => Unreadable::Missing(error),
    }
}

/// A state's [`State::uses`] and [`State::expects`].
struct Extras<'a> {
    uses: &'a dyn Fn(&str) -> bool,
    expects: &'a dyn Fn(&str) -> bool,
}

/// Refuses, or warns of, the arguments that have no effect.
fn screen(
    parameters: &[Parameter],
    Extras { uses, expects }: Extras,
    step: &Step,
    reader: &Reader,
    strict: bool,
) -> Result<()> {
    let known = names(parameters);
    let is_unused = |(name, value): &&(Str, Value)| {
        strict
            || !uses(name)
            || (step.misspelling_of(name, value, &known).is_some() && !expects(name))
    };
    let unused = reader.untaken().iter().chain(reader.taken_as_extra().iter().filter(is_unused));
    for (name, value) in unused.filter(|(name, _)| !is_guard_option(step.chunk, name)) {
        if strict {
            return Err(step.unknown_argument(&title(step), name, &known));
        }
        step.reject_or_warn(&title(step), name, value, &known)?;
    }
    Ok(())
}

fn done(outcome: Outcome) -> Invoked {
    Invoked { outcome, effects: Vec::new() }
}

fn perform<S: State>(state: &S, step: &Step, depth: Depth, react: bool) -> Result<Invoked> {
    match depth {
        Depth::Read => return Ok(done(Outcome::success(""))),
        Depth::Validate => return state.lint(step).map(|()| done(Outcome::success(""))),
        Depth::Check | Depth::Apply => {}
    }
    let target = state.target();
    let _held = step.file_locks.map(|locks| locks.hold(step.host, target.path(), S::EDITS));
    let plan = if react { state.react(step)? } else { state.check(step)? };
    let plan = plan.map(|work| -> Work {
        Box::new(|host| match host {
            Some(host) => state.apply(work, step, host),
            None => state.rehearse(work, step),
        })
    });
    carry_out(plan, step, depth, target, S::QUOTES_FILE)
}

/// The work of any state. It is applied if it is given a host, and otherwise rehearsed. With this
/// type, the binary holds what follows once and not for each state.
type Work<'a> = Box<dyn FnOnce(Option<&HostMut>) -> Result<Outcome> + 'a>;

fn carry_out(
    plan: Plan<Work>,
    step: &Step,
    depth: Depth,
    target: Target,
    quotes_file: bool,
) -> Result<Invoked> {
    footprint::note(|footprint| footprint.target = target.path().map(PathBuf::from));
    let mut is_absent = false;
    if plan.work.is_some() {
        ahead::effect();
        step.pass.admit(step.index, &plan.preview, depth)?;
        match target {
            Target::Followed(path) | Target::Itself(path) if step.host.is_plainly_absent(path) => {
                is_absent = true
            }
            Target::Followed(path) => step.host.check_links(path)?,
            Target::Itself(path) => step.host.check_links_above(path)?,
            Target::None => {}
        }
    }
    let is_quiet = plan.work.is_none() && plan.preview.changes.is_empty();
    let file = target.path().filter(|_| !is_quiet);
    is_absent = is_absent || file.is_some_and(|path| matches!(step.host.lstat(path), Ok(None)));
    let was_private =
        !is_absent && file.is_some_and(|path| private_files::is_private(step.host, path));
    let is_new = is_absent && plan.work.is_some();
    let mut invoked = match plan.work {
        Some(work) if depth == Depth::Apply => {
            if let Some(error) = plan.effects.iter().find_map(Effect::need) {
                return Err(error.clone());
            }
            #[expect(clippy::disallowed_methods, reason = "this is the one call of `apply`")]
            let host = HostMut::new(step.host.clone());
            step.begin_work(target.path(), false);
            let outcome = work(Some(&host));
            step.recorder.inspect(|recorder| recorder.disarm());
            step.invalidate_sources();
            done(outcome?)
        }
        Some(work) if plan.delegated => Invoked { outcome: work(None)?, effects: plan.effects },
        None => Invoked { outcome: plan.preview, effects: plan.effects },
        Some(_) => {
            let deletes = Action::of_function(&title(step)) == Action::Delete;
            let destroys = !is_new && (deletes || plan.preview.changes.contains("diff"));
            if file.is_some() && !is_new {
                crate::history::warn_of_large_files(
                    step,
                    file.filter(|_| destroys),
                    &plan.preview.changes,
                );
            }
            Invoked { outcome: plan.preview, effects: plan.effects }
        }
    };
    if step.settings().output.state_digests && invoked.outcome.result == Verdict::Pending {
        let is_private = was_private || private_files::wants_private(step) == Some(true);
        super::digest::complete(step, &mut invoked.outcome.changes, is_new, is_private);
    }
    if is_new && invoked.outcome.synopsis.is_none() && invoked.outcome.result != Verdict::Failure {
        invoked.outcome =
            invoked.outcome.creating(Action::of_function(&title(step)) != Action::Delete);
    }
    if let Some(path) = file {
        private_files::hide(step, path, &mut invoked.outcome.changes, was_private, quotes_file);
    }
    Ok(invoked)
}
