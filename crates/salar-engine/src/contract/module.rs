//! The tables of built-in modules. They are constants, so they cost nothing at start-up.

use std::path::{Path, PathBuf};

use salar_data::yaml::Spelling;
use salar_data::{Args, Arguments, Parameter, Reader, Result, Role, Str, Value};

use super::invoke::{self, Invocation, Invoked, Unreadable};
use super::source::{AnyFunction, AnyState};
use crate::history::Keeper;
use crate::{Call, Chunk, Function, InDryRun, Output, RunFunction, State, Step};

/// A module holds the functions and states under one name, such as `file`.
pub struct Module {
    pub name: &'static str,
    /// One sentence for the reference.
    pub summary: &'static str,
    /// SLS text with an example of each state, each below a line such as `## file.managed`.
    pub examples: &'static str,
    /// The program without which templates do not see the module's functions.
    pub program: Option<&'static str>,
    pub functions: &'static [FunctionEntry],
    pub states: &'static [StateEntry],
    /// What the module has for a daemon to run, each with its kind, such as `beacon`. The reference
    /// lists them.
    pub plugins: &'static [(&'static str, Signature)],
    /// These bring back what the module's states have changed.
    pub keepers: &'static [&'static dyn Keeper],
}

impl Module {
    /// Makes a module that has no functions and no states yet.
    pub const fn new(name: &'static str, summary: &'static str) -> Self {
        Self {
            name,
            summary,
            examples: "",
            program: None,
            functions: &[],
            states: &[],
            plugins: &[],
            keepers: &[],
        }
    }

    /// Names the program that the module drives. Templates ask `'git.version' in salt` to learn
    /// whether it is installed yet.
    pub const fn needs_program(self, program: &'static str) -> Self {
        Self { program: Some(program), ..self }
    }

    /// Sets the module's functions.
    pub const fn functions(self, functions: &'static [FunctionEntry]) -> Self {
        Self { functions, ..self }
    }

    /// Sets the module's states.
    pub const fn states(self, states: &'static [StateEntry]) -> Self {
        Self { states, ..self }
    }

    /// Sets the module's beacons or returners.
    pub const fn plugins(self, plugins: &'static [(&'static str, Signature)]) -> Self {
        Self { plugins, ..self }
    }

    /// Sets the module's keepers.
    pub const fn keepers(self, keepers: &'static [&'static dyn Keeper]) -> Self {
        Self { keepers, ..self }
    }

    /// Sets the examples of the module's states.
    pub const fn examples(self, examples: &'static str) -> Self {
        Self { examples, ..self }
    }
}

/// The access of a function is how far it reaches beyond its job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The function uses only its arguments and the job's data, such as pillar and the file roots.
    /// It makes no difference where it runs.
    Pure,
    /// The function looks at the machine or at a server, and changes neither.
    Reads,
    /// The function may change something. Only such a function gets a `HostMut`.
    Changes,
}

/// A signature is what the reference says of a function or state.
#[derive(Clone, Copy)]
pub struct Signature {
    /// The name does not include the module's.
    pub name: &'static str,
    pub doc: &'static str,
    pub parameters: fn() -> Vec<Parameter>,
}

impl Signature {
    /// Describes what takes these arguments, under this name.
    pub const fn of<A: Arguments>(name: &'static str) -> Self {
        Self { name, doc: A::DOC, parameters: A::parameters }
    }

    /// Tells how an argument is spelt for the parameter that takes it, by name or else by position.
    pub fn spelling(&self, name: Option<&str>, position: usize) -> Spelling {
        let takes = |(index, parameter): &(usize, Parameter)| match name {
            Some(name) => parameter.name == name || parameter.aliases.contains(&name),
            None => *index == position || parameter.role == Role::Rest,
        };
        let parameters = (self.parameters)();
        let extra = parameters.iter().find(|it| name.is_some() && it.role == Role::Extra).cloned();
        let own = parameters.into_iter().enumerate().find(takes).map(|(_, parameter)| parameter);
        own.or(extra).map_or(Spelling::Yaml, |parameter| parameter.spelling)
    }

    /// Returns `args` with each argument that is taken as text replaced by its twin in `typed`,
    /// which holds the same arguments with their numbers and booleans as they were typed.
    pub fn with_typed_text(&self, mut args: Args, typed: &Args) -> Args {
        let choose = |value: &mut Value, typed: Option<&Value>, name, position| {
            let Some(typed) = typed.filter(|typed| *typed != value) else { return };
            let is_wanted = match self.spelling(name, position) {
                Spelling::Yaml => false,
                Spelling::Numbers => matches!(value, Value::Int(_) | Value::Float(_)),
                Spelling::Text | Spelling::Exact => true,
            };
            if is_wanted {
                *value = typed.clone();
            }
        };
        for (position, value) in args.positional.iter_mut().enumerate() {
            choose(value, typed.positional.get(position), None, position);
        }
        for (name, value) in &mut args.named {
            choose(value, typed.get(name), Some(name), 0);
        }
        args
    }
}

/// A module's entry for one function. Unless it is marked otherwise, the function counts as
/// changing the machine.
pub struct FunctionEntry {
    pub signature: Signature,
    access: Access,
    in_dry_run: InDryRun,
    pub(crate) is_hostless: bool,
    call: fn(&Call, Args) -> Result<Output>,
}

/// Lists a function in a module, under this name.
pub const fn function<F: Function>(name: &'static str) -> FunctionEntry {
    FunctionEntry::new::<F>(name, |cx, args| Reader::parse::<F>(args)?.call(cx).map(Output::Value))
}

/// Lists a function that runs states, under this name.
pub const fn run_function<F: RunFunction>(name: &'static str) -> FunctionEntry {
    FunctionEntry::new::<F>(name, |cx, args| Reader::parse::<F>(args)?.run(cx))
}

impl FunctionEntry {
    const fn new<A: Arguments>(
        name: &'static str,
        call: fn(&Call, Args) -> Result<Output>,
    ) -> Self {
        Self {
            signature: Signature::of::<A>(name),
            access: Access::Changes,
            in_dry_run: InDryRun::Skipped,
            is_hostless: false,
            call,
        }
    }

    /// Marks the function as [`Access::Pure`], which is hostless too.
    pub const fn pure(self) -> Self {
        Self { access: Access::Pure, is_hostless: true, ..self }
    }

    /// Marks the function as [`Access::Reads`].
    pub const fn reads(self) -> Self {
        Self { access: Access::Reads, ..self }
    }

    /// Says that a dry run may call the function although it could change something, because trees ask
    /// questions with it. Its caller gets its true output.
    pub const fn asks(self) -> Self {
        Self { in_dry_run: InDryRun::Runs, ..self }
    }

    /// Says that the function may answer without a change, and makes each change through its host. A
    /// dry run then calls it, and stops it at its first change.
    pub const fn may_answer(self) -> Self {
        Self { in_dry_run: InDryRun::Stopped, ..self }
    }

    /// Says that the function touches the machine only through other functions and states. A
    /// resource that runs in its manager's process may then call it.
    pub const fn hostless(self) -> Self {
        Self { is_hostless: true, ..self }
    }
}

impl AnyFunction for FunctionEntry {
    fn parameters(&self) -> Vec<(Str, Role)> {
        let all = (self.signature.parameters)();
        let aliases = all.iter().flat_map(|one| one.aliases.iter().map(|alias| (*alias, one.role)));
        let names = all.iter().map(|one| (one.name, one.role)).chain(aliases);
        names.map(|(name, role)| (name.into(), role)).collect()
    }

    fn access(&self) -> Access {
        self.access
    }

    fn in_dry_run(&self) -> InDryRun {
        self.in_dry_run
    }

    fn call(&self, cx: &Call, args: Args) -> Result<Output> {
        (self.call)(cx, args)
    }
}

/// A module's entry for one state.
pub struct StateEntry {
    pub signature: Signature,
    pub(crate) reacts: bool,
    pub(crate) is_hostless: bool,
    pub(crate) checks_ahead: bool,
    pub(crate) lane: fn(&Chunk) -> Option<Str>,
    keeps: &'static [&'static str],
    is_strict: bool,
    makes: fn(&Step, &Path) -> Result<Vec<PathBuf>>,
    invoke: fn(Invocation) -> Result<Result<Invoked>, Unreadable>,
}

/// Lists a state in a module, under this name.
pub const fn state<S: State>(name: &'static str) -> StateEntry {
    StateEntry {
        signature: Signature::of::<S>(name),
        reacts: S::REACTS,
        is_hostless: false,
        checks_ahead: false,
        lane: |_| None,
        keeps: S::KEEPS,
        is_strict: false,
        makes: invoke::makes::<S>,
        invoke: invoke::invoke::<S>,
    }
}

impl StateEntry {
    /// Refuses any argument that the state lacks, because Salt's function takes no free keywords.
    pub const fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// Says that the state touches the machine only through functions. A resource that runs in its
    /// manager's process may then use it.
    pub const fn hostless(self) -> Self {
        Self { is_hostless: true, ..self }
    }

    /// Says that the state's `check` only reads files and renders templates, and leaves nothing in
    /// [`Step::shared`]. It may then be called ahead of its turn, on another thread.
    pub const fn checks_ahead(self) -> Self {
        Self { checks_ahead: true, ..self }
    }

    /// Says that the state touches only the one thing, such as an instance, that `lane` names. With
    /// `state_jobs`, states in different lanes run at the same time.
    pub const fn in_lane(self, lane: fn(&Chunk) -> Option<Str>) -> Self {
        Self { lane, ..self }
    }
}

impl AnyState for StateEntry {
    fn takes(&self, argument: &str) -> bool {
        (self.signature.parameters)().iter().any(|parameter| parameter.name == argument)
    }

    fn keeps(&self, keyword: &str) -> bool {
        self.keeps.contains(&keyword)
    }

    fn is_strict(&self) -> bool {
        self.is_strict
    }

    fn makes(&self, step: &Step, folder: &Path) -> Result<Vec<PathBuf>> {
        (self.makes)(step, folder)
    }

    fn invoke(&self, invocation: Invocation) -> Result<Result<Invoked>, Unreadable> {
        (self.invoke)(invocation)
    }
}
