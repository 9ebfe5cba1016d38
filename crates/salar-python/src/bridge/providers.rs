//! A provider takes the place of a built-in module, as pacman's does of `pkg`.

use std::sync::Arc;

use salar_data::{ErrorKind, Result, Str, error};
use salar_engine::source::{Kind, is_file_of_built_in};

use super::Offering;
use crate::callee::Callee;
use crate::{Custom, File};

/// What supplies a module in place of salar.
enum Provider {
    /// The setting `providers` names this file.
    Named(Str),
    /// The setting says `salt`.
    Salt,
    /// Salt chooses, since salar has nothing for this system.
    Any,
}

impl Custom<'_> {
    fn provider(&self, module: &str) -> Option<Provider> {
        if let Some(stem) = self.scope.settings().modules.providers.get(module) {
            let stem = stem.to_str();
            if stem == "salt" {
                return Some(Provider::Salt);
            }
            return (!is_file_of_built_in(&stem, module)).then_some(Provider::Named(stem));
        }
        let is_foreign = || {
            let family = self.scope.grains().ok().and_then(|grains| grains.get("os_family"));
            family.is_some_and(|it| it != "Debian" && it != "RedHat" && it != "Suse")
        };
        (module == "pkg" && self.scope.machine().is_here() && is_foreign()).then_some(Provider::Any)
    }

    /// Tells whether the setting `providers` names a file, whose `__virtual__` is then not asked.
    pub(crate) fn is_named_as_provider(&self, file: &File) -> bool {
        let named = self.scope.settings().modules.providers.entries();
        file.module().is_some_and(|(folder, stem)| {
            folder == "_modules" && named.values().any(|it| *it == stem)
        })
    }

    /// Finds a function or a state of a module that has a provider. What the provider lacks is an
    /// error, because salar's own function would be for another system.
    pub(crate) fn provided(&self, kind: Kind, module: &str, name: &str) -> Result<Option<Callee>> {
        let Some(provider) = self.provider(module) else { return Ok(None) };
        let found = match provider {
            Provider::Named(stem) if kind == Kind::Function => {
                self.member(&self.provider_file(&stem)?, name)?.map(|it| it.0)
            }
            Provider::Salt if self.candidates(kind.into(), module)?.is_empty() => {
                let error = error!("`providers` gives `{module}` to Salt, which does not have it");
                return Err(error.hint("install Salt or the extension, or remove the setting"));
            }
            // The built-in module then says what it lacks.
            _ if self.candidates(kind.into(), module)?.is_empty() => return Ok(None),
            _ => self.bridged(kind.into(), module, name)?,
        };
        let lack = || {
            error!("the provider of `{module}` has no `{name}`").with_kind(ErrorKind::Unsupported)
        };
        found.map(Some).ok_or_else(lack)
    }

    fn provider_file(&self, stem: &str) -> Result<Arc<File>> {
        let is_it = |file: &&Arc<File>| file.module() == Some(("_modules", stem));
        if let Some(own) = self.visible().iter().find(is_it) {
            return Ok(own.clone());
        }
        let installed = self.candidates(Offering::Function, stem)?;
        installed.iter().find(is_it).cloned().ok_or_else(|| {
            error!("`providers` names `{stem}`, which is not in `_modules` or in an installed Salt")
        })
    }
}
