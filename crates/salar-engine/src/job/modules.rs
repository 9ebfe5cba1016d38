//! Finds functions and states in a job's sources of modules.

use std::collections::BTreeMap;
use std::sync::Arc;

use salar_data::yaml::Spelling;
use salar_data::{Args, ErrorKind, Result, Role, Str, error};

use super::Scope;
use crate::Registry;
use crate::source::{CustomCode, Decrypt, FunctionRef, Kind, ModuleSource, StateRef};

/// The files of Salt's whose modules go by another name.
const FILES_IN_SALT: [(&str, &str); 17] = [
    ("dockermod", "docker"),
    ("linux_lvm", "lvm"),
    ("cmdmod", "cmd"),
    ("debconfmod", "debconf"),
    ("groupadd", "group"),
    ("ini_manage", "ini"),
    ("linux_acl", "acl"),
    ("linux_shadow", "shadow"),
    ("linux_sysctl", "sysctl"),
    ("localemod", "locale"),
    ("logmod", "log"),
    ("mod_random", "random"),
    ("sysmod", "sys"),
    ("systemd_service", "service"),
    ("useradd", "user"),
    ("virtualenv_mod", "virtualenv"),
    ("x509_v2", "x509"),
];

/// Tells whether a file of Salt's, such as `aptpkg`, is one whose work the built-in `module` does.
pub fn is_file_of_built_in(stem: &str, module: &str) -> bool {
    let others: &[&str] = match module {
        "pkg" => &["aptpkg", "yumpkg", "zypperpkg"],
        "service" => &["debian_service", "linux_service", "rh_service", "systemd"],
        _ => &[],
    };
    stem == module || others.contains(&stem) || FILES_IN_SALT.contains(&(stem, module))
}

/// The code that a job can run.
#[derive(Clone)]
pub struct Modules {
    /// The sources, in the order in which they are asked.
    sources: Vec<Arc<dyn ModuleSource>>,
    built_in: Arc<Registry>,
    custom: Arc<dyn CustomCode>,
    pub(super) decrypt: Decrypt,
    is_confined: bool,
}

impl Modules {
    /// Puts the tree's own code before the built-in modules. `decrypt` is the `gpg` renderer.
    pub fn new(custom: Arc<dyn CustomCode>, built_in: Registry, decrypt: Decrypt) -> Self {
        let built_in = Arc::new(built_in);
        let sources: Vec<Arc<dyn ModuleSource>> = vec![custom.clone(), built_in.clone()];
        Self { sources, built_in, custom, decrypt, is_confined: false }
    }

    /// Returns the built-in modules.
    pub fn built_in(&self) -> &Registry {
        &self.built_in
    }

    /// Returns modules that have `registry`, and of the tree's code only what a resource type brings.
    pub(super) fn confined_to(&self, registry: Registry) -> Self {
        let built_in = Arc::new(registry);
        let sources: Vec<Arc<dyn ModuleSource>> = vec![self.custom.clone(), built_in.clone()];
        Self { sources, built_in, is_confined: true, ..self.clone() }
    }
}

/// A catalog answers questions about the functions and states that one scope can use.
#[derive(Clone, Copy)]
pub struct Catalog<'a> {
    scope: &'a Scope,
    modules: &'a Modules,
}

impl Scope {
    /// Returns the catalog of functions and states.
    pub fn modules(&self) -> Catalog<'_> {
        Catalog { scope: self, modules: &self.0.modules }
    }
}

impl<'a> Catalog<'a> {
    /// Returns the built-in modules.
    pub fn built_in(self) -> &'a Registry {
        &self.modules.built_in
    }

    /// Returns the runner of the tree's own code.
    pub fn custom(self) -> &'a dyn CustomCode {
        self.modules.custom.as_ref()
    }

    /// Tells whether the scope is a resource's that may use only the built-in modules of its type.
    pub fn is_confined(self) -> bool {
        self.modules.is_confined
    }

    /// Tells whether a function runs on another machine than this one.
    pub fn is_forwarded(self, function: &str) -> bool {
        self.scope.forwarder(function).is_some()
    }

    /// Tells whether the tree or an installed Salt may have this function, without running any of its code.
    pub fn may_be_custom(self, function: &str) -> bool {
        self.custom().may_have(self.scope, function)
    }

    /// Fails if `disable_modules` names the built-in module of a function, by its own name or by that
    /// of its file in Salt.
    pub(crate) fn check_enabled(self, function: &str) -> Result<()> {
        let module = function.split('.').next().unwrap_or_default();
        let is_of = |family: &str| {
            self.scope.grains().is_ok_and(|it| it.get("os_family") == Some(family.into()))
        };
        let names_it = |name: &&Str| match name.as_str() {
            "aptpkg" => module == "pkg" && is_of("Debian"),
            "yumpkg" => module == "pkg" && is_of("RedHat"),
            name => name == module || FILES_IN_SALT.contains(&(name, module)),
        };
        match self.scope.settings().modules.disable_modules.iter().find(names_it) {
            Some(name) => {
                Err(error!("`{module}` is not available: `disable_modules` has `{name}`")
                    .with_kind(ErrorKind::Unsupported))
            }
            None => Ok(()),
        }
    }

    /// Finds a function in the first source that has it.
    pub fn function(self, name: &str) -> Result<FunctionRef> {
        for source in &self.modules.sources {
            if let Some(function) = source.function(self.scope, name)? {
                if let FunctionRef::Static(_) = function {
                    self.check_enabled(name)?;
                }
                return Ok(function);
            }
        }
        if let Some(function) = self.bridged_function(name)? {
            return Ok(function);
        }
        let lacking = self.built_in().function(name).map(|entry| FunctionRef::Static(entry));
        lacking
            .map_err(|lack| self.custom().bridge().explain(self.scope, Kind::Function, name, lack))
    }

    /// Finds a function in an installed Salt.
    pub(crate) fn bridged_function(self, name: &str) -> Result<Option<FunctionRef>> {
        self.check_enabled(name)?;
        self.custom().bridge().function(self.scope, name)
    }

    /// Finds a state in the first source that has it.
    pub fn state(self, module: &str, name: &str) -> Result<StateRef> {
        if self.scope.settings().modules.disable_states.iter().any(|it| it == module) {
            return Err(error!("`{module}` states are not available: `disable_states` has them")
                .with_kind(ErrorKind::Unsupported));
        }
        for source in &self.modules.sources {
            if let Some(state) = source.state(self.scope, module, name)? {
                // Salt's states work through the functions of their module, but for these.
                if matches!(state, StateRef::Static(_)) && !matches!(module, "test" | "module") {
                    self.check_enabled(module)?;
                }
                return Ok(state);
            }
        }
        let bridge = self.custom().bridge();
        self.check_enabled(module)?;
        if let Some(state) = bridge.state(self.scope, module, name)? {
            return Ok(state);
        }
        let lacking = self.built_in().state(module, name).map(|entry| StateRef::Static(entry));
        lacking.map_err(|lack| {
            bridge.explain(self.scope, Kind::State, &format!("{module}.{name}"), lack)
        })
    }

    /// Returns every function or state by name, each with its manual unless it is built in.
    pub fn list(self, kind: Kind) -> Vec<(String, Option<String>)> {
        let sources = self.modules.sources.iter().rev();
        let all: BTreeMap<_, _> = sources.flat_map(|it| it.list(self.scope, kind)).collect();
        let is_enabled = |(name, manual): &(String, Option<String>)| {
            manual.is_some() || self.check_enabled(name).is_ok()
        };
        all.into_iter().filter(is_enabled).collect()
    }

    /// Returns a function's parameters in their order, and then their other names.
    pub fn parameters(self, function: &str) -> Result<Vec<(Str, Role)>> {
        Ok(self.function(function)?.parameters())
    }

    /// Tells which scalars a built-in function wants as they were typed, in this argument.
    pub fn spelling(self, function: &str, argument: &str) -> Spelling {
        let entry = self.built_in().find_function(function);
        entry.map_or(Spelling::Yaml, |entry| entry.signature.spelling(Some(argument), 0))
    }

    /// Returns `args` with each argument that `function` takes as text replaced by its twin in
    /// `typed`.
    pub fn with_typed_text(self, function: &str, args: Args, typed: &Args) -> Args {
        match self.built_in().find_function(function) {
            Some(entry) => entry.signature.with_typed_text(args, typed),
            None => args,
        }
    }

    /// Fails unless a job can be a call of this function. The function may be new, or in any
    /// environment that the top file gives this machine.
    pub fn offers(self, function: &str) -> Result<()> {
        let is_built_in = self.built_in().find_function(function).is_some();
        if (is_built_in && self.check_enabled(function).is_ok()) || self.function(function).is_ok()
        {
            return Ok(());
        }
        self.custom().enter_top(self.scope);
        self.function(function).map(drop)
    }

    /// Tells whether a state has an argument of this name.
    pub fn state_takes(self, module: &str, name: &str, argument: &str) -> bool {
        self.state(module, name).is_ok_and(|state| state.takes(argument))
    }

    /// Tells whether the states of a module answer `watch`.
    pub(crate) fn reacts(self, module: &str) -> bool {
        self.modules.sources.iter().rev().any(|source| source.reacts(self.scope, module))
            || self.custom().bridge().reacts(self.scope, module)
    }
}
