//! The bridge runs the modules of an installed Salt or Salt extension, for what salar lacks.
//!
//! Salt's loader is not used, because it imports every module when a name is missing. Files are
//! found by their text, as a tree's are, and see salar's `__salt__`.

mod installed;
mod origins;
mod plugins;
mod providers;

use std::sync::Arc;

pub(crate) use installed::Installed;
use origins::is_internal;
pub use origins::{Offering, Origin, origin};
use salar_data::{Error, ErrorKind, Prerequisite, Result, Value, error};
use salar_engine::Scope;
use salar_engine::source::{FunctionRef, Kind, ModuleSource, StateRef};

use crate::callee::Callee;
use crate::state::CustomState;
use crate::{Custom, File};

/// The source of Salt's own modules, which is asked after the built-in ones.
pub(crate) struct Bridge;

impl ModuleSource for Bridge {
    fn function(&self, scope: &Scope, name: &str) -> Result<Option<FunctionRef>> {
        let Some((module, name)) = name.split_once('.') else { return Ok(None) };
        let callee = Custom::of(scope).bridged(Offering::Function, module, name)?;
        Ok(callee.map(|callee| FunctionRef::Found(Box::new(callee))))
    }

    fn state(&self, scope: &Scope, module: &str, name: &str) -> Result<Option<StateRef>> {
        let callee = Custom::of(scope).bridged(Offering::State, module, name)?;
        let state = callee.map(|it| CustomState { callee: Some(it), built_in: None });
        Ok(state.map(|state| StateRef::Found(Box::new(state))))
    }

    fn reacts(&self, scope: &Scope, module: &str) -> bool {
        let custom = Custom::of(scope);
        let is_own = scope.modules().built_in().has_states(module) || custom.has_states(module);
        let reacts = |file: &Arc<File>| custom.has_mod_watch(file);
        !is_own && custom.candidates(Offering::State, module).unwrap_or_default().iter().any(reacts)
    }

    /// Returns nothing, since a list would import every module.
    fn list(&self, _: &Scope, _: Kind) -> Vec<(String, Option<String>)> {
        Vec::new()
    }

    fn explain(&self, scope: &Scope, kind: Kind, name: &str, lack: Error) -> Error {
        if scope.modules().is_confined() {
            return lack;
        }
        let lack = with_advice(lack, kind.into(), name);
        // The machine that is compiled for may have what this one lacks.
        let may_be_there = kind == Kind::State
            && !scope.machine().is_here()
            && is_in_a_package(Offering::State, name);
        if may_be_there { lack.missing(Prerequisite::other("module", name)) } else { lack }
    }
}

/// Tells whether a package that could be installed has this name.
pub(crate) fn is_in_a_package(offering: Offering, name: &str) -> bool {
    matches!(origin(offering, name), Some(Origin::Package(_)))
}

/// Adds to the error for something that salar lacks what would supply it.
pub(crate) fn with_advice(lack: Error, offering: Offering, name: &str) -> Error {
    match origin(offering, name) {
        Some(Origin::Package(package)) => {
            lack.hint(format!("install {package}, and salar runs its module"))
        }
        Some(Origin::OtherSystem) => lack.hint("it is not for Linux"),
        None => lack,
    }
}

impl Custom<'_> {
    /// Finds a member of an installed module. It fails if a file that could have it does not load.
    pub(crate) fn bridged(
        &self,
        offering: Offering,
        module: &str,
        name: &str,
    ) -> Result<Option<Callee>> {
        if is_internal(offering, &format!("{module}.{name}")) {
            return Ok(None);
        }
        let mut fault = None;
        let is_named_so = |file: &File| file.module().is_some_and(|(_, stem)| stem == module);
        let mut files = self.candidates(offering, module)?;
        // A file of the module's own name may make its functions while it loads.
        files.retain(|file| is_named_so(file) || file.may_have(name));
        for file in files {
            match self.member(&file, name) {
                Ok(Some((callee, names))) if names.contains(&Value::from(module)) => {
                    return Ok(Some(callee));
                }
                Err(error) if file.may_have(name) => _ = fault.get_or_insert(error),
                _ => {}
            }
        }
        let Some(fault) = fault else { return Ok(None) };
        let fault = error!("`{module}.{name}` is not available: {fault}");
        Err(match offering {
            // An earlier state may install the program or the library that it needs.
            Offering::State => fault.missing(Prerequisite::other("module", module)),
            _ => fault.with_kind(ErrorKind::Unsupported),
        })
    }

    /// Returns the installed package that has a module, and whether it has a member, as far as its files' text tells.
    pub fn installed_package(
        &self,
        offering: Offering,
        module: &str,
        name: &str,
    ) -> Result<Option<(String, bool)>> {
        let files = self.candidates(offering, module)?;
        let found = files.iter().find(|file| {
            file.may_have(name) && !is_internal(offering, &format!("{module}.{name}"))
        });
        Ok(found
            .or(files.first())
            .and_then(|file| file.package.as_ref())
            .map(|it| (it.to_string(), found.is_some())))
    }
}
