//! The tree's Python as a source of modules.

use salar_data::{Args, Map, Result, Source, Str, Value};
use salar_engine::Scope;
use salar_engine::source::{CustomCode, FunctionRef, Kind, ModuleSource, StateRef};

use crate::Custom;
use crate::bridge::{Bridge, Offering, is_in_a_package};
use crate::state::CustomState;

/// The source of a tree's own modules. What it learns of one job is in that job's cache.
pub struct TreePython;

impl ModuleSource for TreePython {
    fn function(&self, scope: &Scope, name: &str) -> Result<Option<FunctionRef>> {
        let Some((module, name)) = name.split_once('.') else { return Ok(None) };
        let callee = Custom::of(scope).find(Kind::Function, module, name)?;
        Ok(callee.map(|callee| FunctionRef::Found(Box::new(callee))))
    }

    fn state(&self, scope: &Scope, module: &str, name: &str) -> Result<Option<StateRef>> {
        let custom = Custom::of(scope);
        let callee = custom.find(Kind::State, module, name)?;
        // A tree may add only a `mod_watch` to a built-in module.
        let built_in = || scope.modules().built_in().find_state(module, name);
        let built_in = if callee.is_none() && custom.reacts(module) { built_in() } else { None };
        let is_custom = callee.is_some() || built_in.is_some();
        Ok(is_custom.then(|| StateRef::Found(Box::new(CustomState { callee, built_in }))))
    }

    fn reacts(&self, scope: &Scope, module: &str) -> bool {
        Custom::of(scope).reacts(module)
    }

    fn list(&self, scope: &Scope, kind: Kind) -> Vec<(String, Option<String>)> {
        Custom::of(scope).documented(kind)
    }
}

impl CustomCode for TreePython {
    fn bridge(&self) -> &dyn ModuleSource {
        &Bridge
    }

    fn check_renderer(&self, scope: &Scope, name: &str) -> Result<()> {
        Custom::of(scope).renderer(name).map(drop)
    }

    fn render_with(&self, scope: &Scope, name: &str, input: Value, options: Map) -> Result<Value> {
        Custom::of(scope).render_with(name, input, options)
    }

    fn has_sdb(&self, scope: &Scope, driver: &str) -> Result<bool> {
        Custom::of(scope).has_own(Offering::Sdb, driver)
    }

    fn sdb(&self, scope: &Scope, driver: &str, function: &str, args: Args) -> Result<Value> {
        Custom::of(scope).sdb(driver, function, args)
    }

    fn may_have(&self, scope: &Scope, function: &str) -> bool {
        let module = function.split('.').next().unwrap_or_default();
        Custom::of(scope).visible().iter().any(|file| file.may_be("_modules", module))
            || is_in_a_package(Offering::Function, function)
    }

    fn enter(&self, scope: &Scope, environments: Vec<Str>) {
        Custom::of(scope).enter(environments);
    }

    fn enter_top(&self, scope: &Scope) {
        Custom::of(scope).enter_top();
    }

    fn check(&self, scope: &Scope) -> Result<()> {
        Custom::of(scope).files().map(drop)
    }

    fn grains(&self, scope: &Scope, core: &dyn Fn() -> Map) -> Vec<Map> {
        Custom::of(scope).grains(core)
    }

    fn render(
        &self,
        scope: &Scope,
        source: &Source,
        path: Option<&str>,
        variables: Map,
    ) -> Result<Value> {
        Custom::of(scope).render(source, path, variables)
    }

    fn ext_pillar(&self, scope: &Scope, name: &str, args: Args) -> Result<Value> {
        Custom::of(scope).ext_pillar(name, args)
    }

    fn top(&self, scope: &Scope, name: &str, args: Args) -> Result<Value> {
        Custom::of(scope).require_hosted(Offering::Top, name, "top")?.call(scope, args)
    }

    fn forget_grains(&self, scope: &Scope) {
        Custom::of(scope).shared.survey.lock().grains = None;
    }

    fn forget_failures(&self, scope: &Scope) {
        let works = |offer: &Value| offer.get("declined").is_none_or(|why| why.is_none());
        let shared = Custom::of(scope).shared;
        shared.installed.lock().is_stale = true;
        shared.loaded.lock().retain(|_, offer| offer.as_ref().is_ok_and(works));
    }
}
