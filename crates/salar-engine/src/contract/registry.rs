//! A set of built-in modules.

use salar_data::{Error, ErrorKind, Result, error};

use super::source::{FunctionRef, Kind, ModuleSource, StateRef};
use crate::history::Keeper;
use crate::{FunctionEntry, Module, Scope, Signature, StateEntry};

/// A registry is a set of built-in modules, in which functions and states are found by name.
#[derive(Clone)]
pub struct Registry {
    modules: Vec<&'static Module>,
    /// The modules from this place on offer only their hostless functions and states.
    whole: usize,
    /// Messages say that this owner lacks what is not found.
    owner: &'static str,
}

impl Registry {
    /// Makes a registry of these modules.
    pub fn new(owner: &'static str, modules: &[&'static Module]) -> Self {
        let mut modules = modules.to_vec();
        modules.sort_by_key(|module| module.name);
        Self { whole: modules.len(), modules, owner }
    }

    /// Returns what a resource may use if it runs in its manager's process: its `own` modules, and
    /// of this registry only what does not touch the machine.
    pub fn confined(&self, owner: &'static str, own: &[&'static Module]) -> Self {
        Self { modules: [own, &self.modules].concat(), whole: own.len(), owner }
    }

    /// Returns the modules in the order in which they are searched.
    pub fn modules(&self) -> &[&'static Module] {
        &self.modules
    }

    /// Returns the modules of one name, each with whether all of it is offered.
    fn named(&self, name: &str) -> impl Iterator<Item = (&'static Module, bool)> {
        self.all().filter(move |(module, _)| module.name == name)
    }

    fn all(&self) -> impl Iterator<Item = (&'static Module, bool)> {
        self.modules.iter().enumerate().map(|(index, module)| (*module, index < self.whole))
    }

    /// Returns the program that a function needs, if its module names one.
    pub(crate) fn program(&self, function: &str) -> Option<&'static str> {
        self.named(function.split_once('.')?.0).find_map(|(module, _)| module.program)
    }

    pub(crate) fn keepers(&self) -> impl Iterator<Item = &'static dyn Keeper> {
        self.modules.iter().flat_map(|module| module.keepers).copied()
    }

    /// Finds the keeper of a kind of thing.
    pub(crate) fn keeper(&self, kind: &str) -> Result<&'static dyn Keeper> {
        self.keepers()
            .find(|it| it.kind() == kind)
            .ok_or_else(|| error!("{} cannot bring back a {kind}", self.owner))
    }

    /// Finds a function by its full name.
    pub fn find_function(&self, name: &str) -> Option<&'static FunctionEntry> {
        let (module, name) = name.split_once('.')?;
        self.named(module).flat_map(offered_functions).find(|entry| entry.signature.name == name)
    }

    /// Finds a function, and suggests another name if there is none.
    pub fn function(&self, name: &str) -> Result<&'static FunctionEntry> {
        self.find_function(name).ok_or_else(|| self.lacking("function", name, self.functions()))
    }

    /// Finds a state.
    pub fn find_state(&self, module: &str, name: &str) -> Option<&'static StateEntry> {
        self.named(module).flat_map(offered_states).find(|entry| entry.signature.name == name)
    }

    /// Finds a state, and suggests another name if there is none.
    pub fn state(&self, module: &str, name: &str) -> Result<&'static StateEntry> {
        self.find_state(module, name)
            .ok_or_else(|| self.lacking("state", &format!("{module}.{name}"), self.states()))
    }

    /// Returns the SLS text that shows how to use a state, which is named in full.
    pub fn example(&self, state: &str) -> Option<&'static str> {
        let heading = format!("## {state}\n");
        let mut modules = self.named(state.split_once('.')?.0);
        let (_, rest) = modules.find_map(|(module, _)| module.examples.split_once(&heading))?;
        rest.split("\n## ").next().map(str::trim_end)
    }

    /// Tells whether a module has any states.
    pub fn has_states(&self, module: &str) -> bool {
        self.named(module).any(|(module, _)| !module.states.is_empty())
    }

    /// Tells whether the states of a module answer `watch`.
    pub fn has_reactions(&self, module: &str) -> bool {
        self.named(module).flat_map(|(module, _)| module.states).any(|state| state.reacts)
    }

    /// Returns every function under its full name, sorted.
    pub fn functions(&self) -> Vec<(String, Signature)> {
        self.signatures(|module| offered_functions(module).map(|entry| entry.signature).collect())
    }

    /// Returns every state under its full name, sorted.
    pub fn states(&self) -> Vec<(String, Signature)> {
        self.signatures(|module| offered_states(module).map(|entry| entry.signature).collect())
    }

    fn signatures(
        &self,
        of: fn((&'static Module, bool)) -> Vec<Signature>,
    ) -> Vec<(String, Signature)> {
        let mut all = Vec::new();
        for (module, is_whole) in self.all() {
            let named = |it: Signature| (format!("{}.{}", module.name, it.name), it);
            all.extend(of((module, is_whole)).into_iter().map(named));
        }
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

fn offered_functions(
    (module, is_whole): (&'static Module, bool),
) -> impl Iterator<Item = &'static FunctionEntry> {
    module.functions.iter().filter(move |entry| is_whole || entry.is_hostless)
}

fn offered_states(
    (module, is_whole): (&'static Module, bool),
) -> impl Iterator<Item = &'static StateEntry> {
    module.states.iter().filter(move |entry| is_whole || entry.is_hostless)
}

impl ModuleSource for Registry {
    fn function(&self, _: &Scope, name: &str) -> Result<Option<FunctionRef>> {
        Ok(self.find_function(name).map(|entry| FunctionRef::Static(entry)))
    }

    fn state(&self, _: &Scope, module: &str, name: &str) -> Result<Option<StateRef>> {
        Ok(self.find_state(module, name).map(|entry| StateRef::Static(entry)))
    }

    fn reacts(&self, _: &Scope, module: &str) -> bool {
        self.has_reactions(module)
    }

    fn list(&self, _: &Scope, kind: Kind) -> Vec<(String, Option<String>)> {
        let all = if kind == Kind::State { self.states() } else { self.functions() };
        all.into_iter().map(|(name, _)| (name, None)).collect()
    }
}
