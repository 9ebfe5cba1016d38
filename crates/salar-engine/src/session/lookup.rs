//! Finds functions and states: the tree's own first, and then the built-in ones.

use salar_data::yaml::Spelling;
use salar_data::{Args, Result, Str};

use super::Session;
use crate::python::{Custom, Python};
use crate::{Role, StateEntry};

impl Session {
    pub fn custom(&self) -> Custom<'_> {
        Custom(self)
    }

    pub(crate) fn python(&self) -> &Python {
        &self.0.job.python
    }

    pub(crate) fn is_foreign(&self) -> bool {
        self.0.job.foreign
    }

    /// A resource that runs here may call only what its type offers: Python would touch its manager.
    pub(crate) fn is_confined(&self) -> bool {
        !std::ptr::eq(self.registry(), &self.0.job.registry)
    }

    /// A function's parameters in their order, and then their other names. An error if there is
    /// no such function.
    pub fn parameters(&self, function: &str) -> Result<Vec<(Str, Role)>> {
        if let Some(custom) = self.custom().function(function)? {
            return Ok(custom.parameters());
        }
        let all = (self.registry().function(function)?.signature.parameters)();
        let aliases = all.iter().flat_map(|one| one.aliases.iter().map(|alias| (*alias, one.role)));
        let names = all.iter().map(|one| (one.name, one.role)).chain(aliases);
        Ok(names.map(|(name, role)| (name.into(), role)).collect())
    }

    /// Which scalars a built-in function wants as they were typed, in the argument of this name.
    pub fn spelling(&self, function: &str, argument: &str) -> Spelling {
        let entry = self.registry().find_function(function);
        entry.map_or(Spelling::Yaml, |entry| entry.signature.spelling(Some(argument), 0))
    }

    /// `args`, with each argument that `function` takes as text replaced by its twin in `typed`.
    pub fn with_typed_text(&self, function: &str, args: Args, typed: &Args) -> Args {
        match self.registry().find_function(function) {
            Some(entry) => entry.signature.with_typed_text(args, typed),
            None => args,
        }
    }

    /// Whether a job can be a call of this function. It may be new, or in any environment that the
    /// top file gives this machine.
    pub fn offers(&self, function: &str) -> Result<()> {
        if self.registry().find_function(function).is_some() {
            return Ok(());
        }
        self.parameters(function).map(drop).or_else(|_| {
            self.custom().enter_top();
            self.parameters(function).map(drop)
        })
    }

    pub fn state(&self, module: &str, name: &str) -> Result<&'static StateEntry> {
        self.custom().state(module, name)?.map_or_else(|| self.registry().state(module, name), Ok)
    }

    /// Whether a state has an argument of this name.
    pub fn state_takes(&self, module: &str, function: &str, argument: &str) -> bool {
        if let Some(parameters) = self.custom().state_parameters(module, function) {
            return parameters.iter().any(|(name, _)| name == argument);
        }
        let entry = self.registry().find_state(module, function);
        entry.is_some_and(|entry| {
            (entry.signature.parameters)().iter().any(|it| it.name == argument)
        })
    }

    /// Whether the states of a module answer `watch`.
    pub(crate) fn reacts(&self, module: &str) -> bool {
        self.registry().reacts(module) || self.custom().reacts(module)
    }
}
