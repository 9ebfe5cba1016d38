use salar_data::{Map, Result, Value, glob};
use salar_engine::{Arguments, Call, Function, Signature};

use super::manual;

fn chosen(cx: &Call, states: bool, patterns: &[String]) -> Vec<(String, Signature)> {
    let registry = cx.session.registry();
    let mut all = if states { registry.states() } else { registry.functions() };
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
        let pages = chosen(cx, STATES, &self.args)
            .into_iter()
            .map(|(name, signature)| (name, manual::page(&signature)));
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
        let modules = cx.session.registry().modules().iter();
        let offering = modules.filter(|module| {
            if STATES { !module.states.is_empty() } else { !module.functions.is_empty() }
        });
        let mut names: Vec<_> = offering.map(|module| module.name).collect();
        names.retain(|name| {
            self.args.is_empty() || self.args.iter().any(|pattern| glob::matches(pattern, name))
        });
        names.sort_unstable();
        Ok(names.into())
    }
}
