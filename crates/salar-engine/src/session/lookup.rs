//! Finds functions and states: the tree's own first, and then the built-in ones.

use salar_data::{Result, Str};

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

    /// Whether the states of a module answer `watch`.
    pub(crate) fn reacts(&self, module: &str) -> bool {
        self.registry().reacts(module) || self.custom().reacts(module)
    }
}
