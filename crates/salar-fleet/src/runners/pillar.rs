use std::sync::Arc;

use salar_config::{Overrides, TopSettings};
use salar_data::{Arguments, Map, Result, Value};
use salar_engine::{
    Call, Function, Job, Module, OtherMachine, PillarCompiler, PillarRequest, Run, RunOptions,
    function,
};
use salar_sources::Roots;

use crate::MasterData;
use crate::store::Bank;

pub const MODULE: Module = Module::new("pillar", "Pillar, as a minion would get it.")
    .functions(&[function::<Show>("show_pillar").reads(), function::<Top>("show_top").reads()]);

/// Starts a job with the minion's cached grains, or for no minion with the master's own.
fn as_minion(cx: &Call, minion: Option<&str>, further: &Map) -> Result<Job> {
    let grains = match minion {
        Some(id) => MasterData::of(cx)?.store()?.cached(Bank::Grains, id)?.unwrap_or_default(),
        None => cx.grains()?.deep_copy()?,
    };
    grains.update(further);
    Job::for_other(
        cx,
        OtherMachine { id: minion.unwrap_or("*"), grains, ..OtherMachine::default() },
    )
}

/// Compile a minion's pillar.
#[derive(Arguments)]
struct Show {
    /// Its id. Without one, only what `*` gives.
    minion: Option<String>,
    /// The environment of the file roots.
    saltenv: Option<String>,
    /// The one environment of the pillar roots to use.
    pillarenv: Option<String>,
    /// Show the values that were decrypted.
    #[arg(default, name = "unmask")]
    _unmask: bool,
    /// Grains to lay over the cached ones.
    #[arg(extra)]
    grains: Map,
}

#[expect(
    clippy::disallowed_methods,
    reason = "a minion's pillar is that of a run with its settings"
)]
impl Function for Show {
    fn call(self, cx: &Call) -> Result<Value> {
        let settings = Overrides::new()
            .set_some(TopSettings::SALTENV, self.saltenv)
            .set_some(TopSettings::PILLARENV, self.pillarenv);
        let job = as_minion(cx, self.minion.as_deref(), &self.grains)?;
        Run::new(&job, RunOptions { settings, pillar: None })?.pillar().map(Value::from)
    }
}

/// List the pillar files that the top file gives a minion, by environment.
#[derive(Arguments)]
struct Top {
    /// Its id.
    minion: Option<String>,
    /// The one environment of the pillar roots to use.
    #[arg(alias = "saltenv")]
    pillarenv: Option<String>,
}

impl Function for Top {
    fn call(self, cx: &Call) -> Result<Value> {
        let request = PillarRequest { pillarenv: self.pillarenv, ..PillarRequest::default() };
        let job = as_minion(cx, self.minion.as_deref(), &Map::new())?;
        let roots = Roots::of_pillar(cx.host, &cx.settings().sources);
        Ok(PillarCompiler::new(&job, &request, Map::new())?.top(Arc::new(roots))?.to_value())
    }
}
