use salar_data::{Arguments, Map, Parameter, Result, Role, Value, glob, map, yaml};
use salar_engine::source::Kind;
use salar_engine::{Call, Function};

use super::manual;

fn every(cx: &Call, states: bool) -> Vec<(String, Option<String>)> {
    cx.modules().list(if states { Kind::State } else { Kind::Function })
}

fn chosen(cx: &Call, states: bool, patterns: &[String]) -> Vec<(String, Option<String>)> {
    let mut all = every(cx, states);
    all.retain(|(name, _)| {
        patterns.is_empty() || patterns.iter().any(|pattern| manual::selects(pattern, name))
    });
    all
}

/// Return the manual of each function (`sys.doc`) or state (`sys.state_doc`).
#[derive(Arguments)]
pub struct Doc<const STATES: bool> {
    /// Modules, full names or globs. By default, all.
    #[arg(rest)]
    args: Vec<String>,
}

impl<const STATES: bool> Function for Doc<STATES> {
    fn call(self, cx: &Call) -> Result<Value> {
        let registry = cx.modules().built_in();
        let built_in = if STATES { registry.states() } else { registry.functions() };
        let pages = chosen(cx, STATES, &self.args).into_iter().map(|(name, custom)| {
            let own =
                || built_in.iter().find(|(own, _)| *own == name).map(|(_, own)| manual::page(own));
            (name.clone(), custom.or_else(own))
        });
        Ok(pages.collect::<Map>().into())
    }
}

/// Return the names of functions (`sys.list_functions`) or of states (`sys.list_state_functions`).
#[derive(Arguments)]
pub struct ListNames<const STATES: bool> {
    /// Modules, full names or globs. By default, all.
    #[arg(rest)]
    args: Vec<String>,
}

impl<const STATES: bool> Function for ListNames<STATES> {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(chosen(cx, STATES, &self.args).into_iter().map(|(name, _)| name).collect())
    }
}

/// Return the modules that have functions (`sys.list_modules`) or states (`sys.list_state_modules`).
#[derive(Arguments)]
pub struct ListModules<const STATES: bool> {
    /// Names or globs. By default, all.
    #[arg(rest)]
    args: Vec<String>,
}

impl<const STATES: bool> Function for ListModules<STATES> {
    fn call(self, cx: &Call) -> Result<Value> {
        let all = every(cx, STATES);
        let mut names: Vec<_> = all.iter().filter_map(|(name, _)| name.split('.').next()).collect();
        names.retain(|name| {
            self.args.is_empty() || self.args.iter().any(|pattern| glob::matches(pattern, name))
        });
        names.sort_unstable();
        names.dedup();
        Ok(names.into())
    }
}

/// Return the arguments of each built-in function (`sys.argspec`) or state (`sys.state_argspec`), with the defaults of the last ones.
#[derive(Arguments)]
pub struct Argspec<const STATES: bool> {
    /// A module, a full name or a glob. By default, all.
    #[arg(default)]
    module: String,
}

impl<const STATES: bool> Function for Argspec<STATES> {
    fn call(self, cx: &Call) -> Result<Value> {
        let registry = cx.modules().built_in();
        let all = if STATES { registry.states() } else { registry.functions() };
        let chosen = all
            .iter()
            .filter(|(name, _)| self.module.is_empty() || manual::selects(&self.module, name));
        Ok(chosen.map(|(name, own)| (name, argspec(&(own.parameters)()))).collect::<Map>().into())
    }
}

fn argspec(parameters: &[Parameter]) -> Map {
    let (mut names, mut defaults) = (Vec::new(), Vec::new());
    for parameter in parameters.iter().filter(|it| it.is_named()) {
        names.push(parameter.name);
        match parameter.role {
            Role::Optional { default } => {
                defaults.push(yaml::load_str(default).unwrap_or_else(|_| default.into()))
            }
            // The defaults belong to the last arguments, with no gap.
            _ if !defaults.is_empty() => defaults.push(Value::None),
            _ => {}
        }
    }
    let has = |role| parameters.iter().any(|it| it.role == role).then_some(true);
    map! {
        "args" => Some(names).filter(|it| !it.is_empty()),
        "defaults" => Some(defaults).filter(|it| !it.is_empty()),
        "varargs" => has(Role::Rest),
        "kwargs" => has(Role::Extra),
    }
}
