//! The functions that compile pillar afresh.

use salar_data::{Arguments, FromValue, Map, Result, Str, Value, merge};
use salar_engine::{Call, Caller, Function, PillarRequest, Scope};

use super::live::Item;
use super::mask;

/// Which pillar to read, and whether to show it.
#[derive(Arguments)]
pub struct View {
    /// Compile pillar from this environment.
    pillarenv: Option<String>,
    /// Stands for `pillarenv` when `pillarenv_from_saltenv` is set.
    saltenv: Option<String>,
    /// With `True`, a listing shows the values that were decrypted too. With `False`, every value is masked.
    pub unmask: Option<bool>,
}

impl View {
    /// Returns the run's own pillar, unless an environment is named.
    pub fn pillar(&self, cx: &Call) -> Result<Map> {
        if self.pillarenv.is_some() || self.saltenv.is_some() {
            self.compile(cx, Map::new())
        } else {
            cx.pillar()
        }
    }

    fn compile(&self, cx: &Call, overrides: Map) -> Result<Map> {
        let settings = &cx.settings().top;
        let configured = |name: &Option<Str>| name.as_deref().map(String::from);
        let pillarenv = self.pillarenv.clone().or_else(|| {
            if settings.pillarenv_from_saltenv {
                self.saltenv.clone().or_else(|| configured(&settings.saltenv))
            } else {
                let of_the_run = cx.machine().pillar_request().pillarenv.clone();
                of_the_run.or_else(|| configured(&settings.pillarenv))
            }
        });
        let of_the_run = &cx.machine().pillar_request().overrides;
        let overrides = merge::merge(of_the_run, &overrides, merge::Strategy::Recurse, false)?;
        cx.compile_pillar(&PillarRequest { pillarenv, overrides })
    }
}

/// Compile pillar afresh and return all of it.
#[derive(Arguments)]
pub struct Items {
    /// Return only these keys, as `pillar.item` does.
    #[arg(rest)]
    keys: Vec<Str>,
    /// Data to merge over it.
    #[arg(default)]
    pillar: Map,
    /// `gpg`, if that data is to be decrypted.
    pillar_enc: Option<Str>,
    #[arg(flatten)]
    view: View,
}

impl Function for Items {
    fn call(self, cx: &Call) -> Result<Value> {
        let Self { keys, pillar, pillar_enc, view } = self;
        let pillar = decrypted(cx, pillar, pillar_enc.as_ref())?;
        if !keys.is_empty() {
            return Item { keys, default: None, delimiter: ":".into(), view }.call(cx);
        }
        let is_shown = matches!(cx.caller, Caller::Job | Caller::ModuleRun);
        let reveal = view.unmask.unwrap_or(!(is_shown && cx.settings().pillar.pillar_mask_output));
        mask::masked(view.compile(cx, pillar)?.into(), reveal)
    }
}

/// Returns data that came with a job, decrypted if `pillar_enc` says so.
pub fn decrypted(scope: &Scope, data: Map, renderer: Option<&Str>) -> Result<Map> {
    let Some(renderer) = renderer else { return Ok(data) };
    Map::from_value(salar_sources::decrypt_with(scope, renderer, &data.into())?)
}

/// Return the top-level keys of pillar.
#[derive(Arguments)]
pub struct Ls {
    #[arg(flatten)]
    items: Items,
}

impl Function for Ls {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(self.items.call(cx)?.as_map().map(Map::keys).into())
    }
}

/// Return pillar with each value replaced by its type. A masked value is `<str>`.
#[derive(Arguments)]
pub struct Obfuscate {
    #[arg(flatten)]
    items: Items,
}

impl Function for Obfuscate {
    fn call(self, cx: &Call) -> Result<Value> {
        mask::with_leaves(&self.items.call(cx)?, |leaf| format!("<{}>", leaf.type_name()).into())
    }
}
