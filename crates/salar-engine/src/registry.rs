//! The tables of modules. They are constants, so they cost nothing at start-up.

use salar_data::{Args, Error, Result, Str, Value, error};

use crate::invoke::{self, Invocation, Invoked, Unreadable};
use crate::{Arguments, Call, Chunk, Function, Parameter, Reader, State};

/// The functions and states under one name, such as `file`.
pub struct Module {
    pub name: &'static str,
    /// One sentence, for the reference.
    pub summary: &'static str,
    pub functions: &'static [FunctionEntry],
    pub states: &'static [StateEntry],
}

/// What the reference says of a function or state.
#[derive(Clone, Copy)]
pub struct Signature {
    /// Without the module's name.
    pub name: &'static str,
    pub doc: &'static str,
    pub parameters: fn() -> Vec<Parameter>,
}

impl Signature {
    const fn of<A: Arguments>(name: &'static str) -> Self {
        Self { name, doc: A::DOC, parameters: A::parameters }
    }
}

pub struct FunctionEntry {
    pub signature: Signature,
    call: fn(&Call, Args) -> Result<Value>,
}

impl FunctionEntry {
    pub(crate) fn call(&self, cx: &Call, args: Args) -> Result<Value> {
        (self.call)(cx, args)
    }
}

pub struct StateEntry {
    pub signature: Signature,
    pub(crate) reacts: bool,
    pub(crate) keeps: &'static [&'static str],
    pub(crate) lane: fn(&Chunk) -> Option<Str>,
    pub(crate) invoke: fn(Invocation) -> Result<Result<Invoked>, Unreadable>,
}

impl StateEntry {
    /// The state touches only the one thing, such as an instance, that `lane` names. With
    /// `state_jobs`, states in different lanes run at the same time.
    pub const fn in_lane(self, lane: fn(&Chunk) -> Option<Str>) -> Self {
        Self { lane, ..self }
    }
}

pub const fn function<F: Function>(name: &'static str) -> FunctionEntry {
    FunctionEntry {
        signature: Signature::of::<F>(name),
        call: |cx, args| Reader::parse::<F>(args)?.call(cx),
    }
}

pub const fn state<S: State>(name: &'static str) -> StateEntry {
    StateEntry {
        signature: Signature::of::<S>(name),
        reacts: S::REACTS,
        keeps: S::KEEPS,
        lane: |_| None,
        invoke: invoke::invoke::<S>,
    }
}

#[derive(Clone)]
pub struct Registry {
    modules: Vec<&'static Module>,
    programs: &'static [(&'static str, &'static str)],
}

impl Registry {
    pub fn new(modules: impl IntoIterator<Item = &'static Module>) -> Self {
        Self { modules: modules.into_iter().collect(), programs: &[] }
    }

    /// For some modules, the program without which templates do not see their functions.
    pub fn with_programs(self, programs: &'static [(&'static str, &'static str)]) -> Self {
        Self { programs, ..self }
    }

    pub(crate) fn program(&self, function: &str) -> Option<&'static str> {
        let (module, _) = function.split_once('.')?;
        self.programs.iter().find(|(name, _)| *name == module).map(|(_, program)| *program)
    }

    pub fn modules(&self) -> &[&'static Module] {
        &self.modules
    }

    fn module(&self, name: &str) -> Option<&'static Module> {
        self.modules.iter().copied().find(|module| module.name == name)
    }

    pub fn find_function(&self, name: &str) -> Option<&'static FunctionEntry> {
        let (module, name) = name.split_once('.')?;
        self.module(module)?.functions.iter().find(|entry| entry.signature.name == name)
    }

    pub fn function(&self, name: &str) -> Result<&'static FunctionEntry> {
        self.find_function(name).ok_or_else(|| lacking("function", name, self.functions()))
    }

    pub(crate) fn find_state(&self, module: &str, name: &str) -> Option<&'static StateEntry> {
        self.module(module)?.states.iter().find(|entry| entry.signature.name == name)
    }

    pub fn state(&self, module: &str, name: &str) -> Result<&'static StateEntry> {
        self.find_state(module, name)
            .ok_or_else(|| lacking("state", &format!("{module}.{name}"), self.states()))
    }

    /// Whether the states of a module answer `watch`.
    pub(crate) fn reacts(&self, module: &str) -> bool {
        self.module(module).is_some_and(|module| module.states.iter().any(|state| state.reacts))
    }

    /// Every function under its full name, sorted.
    pub fn functions(&self) -> Vec<(String, Signature)> {
        self.list(|module| module.functions.iter().map(|entry| entry.signature).collect())
    }

    /// Every state under its full name, sorted.
    pub fn states(&self) -> Vec<(String, Signature)> {
        self.list(|module| module.states.iter().map(|entry| entry.signature).collect())
    }

    fn list(&self, signatures: fn(&Module) -> Vec<Signature>) -> Vec<(String, Signature)> {
        let named = |module: &&'static Module| {
            let prefix = module.name;
            signatures(module)
                .into_iter()
                .map(move |signature| (format!("{prefix}.{}", signature.name), signature))
        };
        let mut all: Vec<_> = self.modules.iter().flat_map(named).collect();
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all
    }
}

fn lacking(what: &str, name: &str, known: Vec<(String, Signature)>) -> Error {
    error!("salar has no {what} `{name}`")
        .suggest(name, known.iter().map(|(name, _)| name.as_str()))
}
