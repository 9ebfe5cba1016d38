//! The wheel's functions that show the master's settings and who is connected.

use salar_data::secrets::{Secrets, found_in};
use salar_data::{Arguments, Result, Value};
use salar_engine::{Call, Function, Module, function};

use crate::MasterData;
use crate::client::Options;

pub const CONFIG: Module = Module::new("config", "The master's configuration.")
    .functions(&[function::<Values>("values").reads()]);

pub const MINIONS: Module = Module::new("minions", "The master's minions.")
    .functions(&[function::<Connected>("connected").reads()]);

/// Return the master's configuration, with its secrets masked.
#[derive(Arguments)]
struct Values {}

impl Function for Values {
    #[expect(clippy::disallowed_methods, reason = "the caller may look for any key")]
    fn call(self, cx: &Call) -> Result<Value> {
        let config = &MasterData::of(cx)?.config;
        let all = Value::from(config.opts().clone());
        Ok(Secrets::apart(found_in(&all).into_iter().chain(config.secrets().list()))
            .redact_data(&all))
    }
}

/// List the minions that answer now. No job is recorded.
#[derive(Arguments)]
struct Connected {}

impl Function for Connected {
    fn call(self, cx: &Call) -> Result<Value> {
        let master_data = MasterData::of(cx)?;
        let mut ids = master_data.connect()?.answering(&Options::new(&master_data.config, None))?;
        ids.sort();
        Ok(ids.into())
    }
}
