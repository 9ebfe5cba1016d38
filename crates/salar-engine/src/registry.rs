//! The tables of modules. They are constants, so they cost nothing at start-up.

use std::path::{Path, PathBuf};

use salar_data::yaml::Spelling;
use salar_data::{Args, Error, ErrorKind, Result, Str, Value, error};

use crate::invoke::{self, Invocation, Invoked, Unreadable};
use crate::{Arguments, Call, Chunk, Function, Parameter, Reader, Role, State, Step};

/// The functions and states under one name, such as `file`.
pub struct Module {
    pub name: &'static str,
    /// One sentence, for the reference.
    pub summary: &'static str,
    /// SLS text with an example of each state, each below a line such as `## file.managed`.
    pub examples: &'static str,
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

    /// How an argument is spelt for the parameter that takes it, by name or else by position.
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

    /// `args`, with each argument that is taken as text replaced by its twin in `typed`, which
    /// holds the same arguments with their numbers and booleans as they were typed.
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

pub struct FunctionEntry {
    pub signature: Signature,
    call: fn(&Call, Args) -> Result<Value>,
}

impl FunctionEntry {
    pub fn call(&self, cx: &Call, args: Args) -> Result<Value> {
        (self.call)(cx, args)
    }
}

pub struct StateEntry {
    pub signature: Signature,
    pub(crate) reacts: bool,
    pub(crate) keeps: &'static [&'static str],
    pub(crate) strict: bool,
    pub(crate) makes: fn(&Step, &Path) -> Result<Vec<PathBuf>>,
    pub(crate) lane: fn(&Chunk) -> Option<Str>,
    pub(crate) invoke: fn(Invocation) -> Result<Result<Invoked>, Unreadable>,
}

impl StateEntry {
    /// Salt's function takes no free keywords, so any argument that the state lacks is refused.
    pub const fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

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
        strict: false,
        makes: invoke::makes::<S>,
        lane: |_| None,
        invoke: invoke::invoke::<S>,
    }
}

#[derive(Clone)]
pub struct Registry {
    modules: Vec<&'static Module>,
    programs: &'static [(&'static str, &'static str)],
    /// Whether a module's function or state is offered.
    offers: fn(&Module, &str) -> bool,
    /// Who lacks what is not offered, for messages.
    owner: &'static str,
}

impl Registry {
    pub fn new(modules: impl IntoIterator<Item = &'static Module>) -> Self {
        let mut modules: Vec<_> = modules.into_iter().collect();
        modules.sort_by_key(|module| module.name);
        Self { modules, programs: &[], offers: |_, _| true, owner: "salar" }
    }

    /// For some modules, the program without which templates do not see their functions.
    pub fn with_programs(self, programs: &'static [(&'static str, &'static str)]) -> Self {
        Self { programs, ..self }
    }

    pub(crate) fn program(&self, function: &str) -> Option<&'static str> {
        let (module, _) = function.split_once('.')?;
        self.programs.iter().find(|(name, _)| *name == module).map(|(_, program)| *program)
    }

    /// A part of this one, behind modules that take the place of its own.
    pub fn narrowed(
        &self,
        owner: &'static str,
        first: &[&'static Module],
        offers: fn(&Module, &str) -> bool,
    ) -> Self {
        Self { modules: [first, &self.modules].concat(), offers, owner, ..*self }
    }

    pub fn modules(&self) -> &[&'static Module] {
        &self.modules
    }

    fn offering(&self, module: &str, name: &str) -> impl Iterator<Item = &'static Module> {
        self.modules
            .iter()
            .copied()
            .filter(move |one| one.name == module && (self.offers)(one, name))
    }

    pub fn find_function(&self, name: &str) -> Option<&'static FunctionEntry> {
        let (module, name) = name.split_once('.')?;
        self.offering(module, name)
            .flat_map(|one| one.functions)
            .find(|entry| entry.signature.name == name)
    }

    pub fn function(&self, name: &str) -> Result<&'static FunctionEntry> {
        self.find_function(name).ok_or_else(|| self.lacking("function", name, self.functions()))
    }

    pub(crate) fn find_state(&self, module: &str, name: &str) -> Option<&'static StateEntry> {
        self.offering(module, name)
            .flat_map(|one| one.states)
            .find(|entry| entry.signature.name == name)
    }

    pub fn state(&self, module: &str, name: &str) -> Result<&'static StateEntry> {
        self.find_state(module, name)
            .ok_or_else(|| self.lacking("state", &format!("{module}.{name}"), self.states()))
    }

    /// Returns the SLS text that shows how to use a state, which is named in full.
    pub fn example(&self, state: &str) -> Option<&'static str> {
        let (module, name) = state.split_once('.')?;
        let heading = format!("## {state}\n");
        let (_, rest) =
            self.offering(module, name).find_map(|one| one.examples.split_once(&heading))?;
        rest.split("\n## ").next().map(str::trim_end)
    }

    /// Whether the states of a module answer `watch`.
    pub(crate) fn reacts(&self, module: &str) -> bool {
        let named = self.modules.iter().filter(|one| one.name == module);
        named.flat_map(|one| one.states).any(|state| state.reacts)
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
            let (module, prefix) = (*module, module.name);
            signatures(module)
                .into_iter()
                .filter(move |signature| (self.offers)(module, signature.name))
                .map(move |signature| (format!("{prefix}.{}", signature.name), signature))
        };
        let mut all: Vec<_> = self.modules.iter().flat_map(named).collect();
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all.dedup_by(|a, b| a.0 == b.0);
        all
    }

    fn lacking(&self, what: &str, name: &str, known: Vec<(String, Signature)>) -> Error {
        error!("{} has no {what} `{name}`", self.owner)
            .with_kind(ErrorKind::Unsupported)
            .suggest(name, known.iter().map(|(name, _)| name.as_str()))
    }
}
