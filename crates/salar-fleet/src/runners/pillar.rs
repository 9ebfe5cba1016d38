use salar_data::{Map, Result, Value, map};
use salar_engine::{Arguments, Call, Function, Module, PillarRequest, Session, function};

use crate::MasterData;
use crate::store::Bank;

pub const MODULE: Module = Module {
    name: "pillar",
    summary: "Pillar, as a minion would get it.",
    examples: "",
    functions: &[function::<Show>("show_pillar"), function::<Top>("show_top")],
    states: &[],
};

/// A session with the minion's cached grains, or for no minion with the master's own.
fn as_minion(cx: &Call, minion: Option<&str>, further: &Map) -> Result<Session> {
    let grains = match minion {
        Some(id) => {
            MasterData::of(cx.session)?.store()?.cached(Bank::Grains, id)?.unwrap_or_default()
        }
        None => cx.session.grains()?.deep_copy()?,
    };
    grains.update(further);
    Ok(cx.session.on_behalf_of(minion.unwrap_or("*"), grains, None))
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

impl Function for Show {
    fn call(self, cx: &Call) -> Result<Value> {
        let settings = map! { "saltenv" => self.saltenv, "pillarenv" => self.pillarenv };
        settings.edit(|settings| settings.retain(|_, value| !value.is_none()));
        as_minion(cx, self.minion.as_deref(), &self.grains)?
            .for_run(&settings, None)?
            .pillar()
            .map(Value::from)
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
        as_minion(cx, self.minion.as_deref(), &Map::new())?
            .pillar_top(&request)
            .map(|matches| matches.to_value())
    }
}
