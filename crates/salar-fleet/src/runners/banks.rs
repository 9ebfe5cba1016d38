//! The runners of `cache` that keep an operator's own data.

use salar_data::{Arguments, FromValue, Map, Result, Value, error};
use salar_engine::{Call, Function};

use crate::MasterData;

/// Salt keeps minions' data in these banks.
const SALTS: [&str; 5] = ["grains", "keys", "mine", "minions", "pillar"];

/// The name of a bank, such as `deploys/web`.
pub(super) struct Bank(pub String);

impl FromValue for Bank {
    const KIND: &'static str = "text";

    fn from_value(value: Value) -> Result<Self> {
        let name = String::from_value(value)?.trim_matches('/').to_owned();
        match name.split('/').next() {
            None | Some("") => Err(error!("a bank needs a name")),
            Some(top) if SALTS.contains(&top) => {
                Err(error!("the bank `{top}` is the master's own")
                    .hint("use `cache.grains`, `cache.pillar`, `cache.mine` and `cache.clear_all`"))
            }
            _ => Ok(Self(name)),
        }
    }
}

/// List the keys of a bank, and the banks right below it.
#[derive(Arguments)]
#[arg(refuse(cachedir = "banks are kept in the job store"))]
pub(super) struct List {
    /// The bank, such as `deploys/web`.
    bank: Bank,
}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        MasterData::of(cx)?.store()?.list_bank(&self.bank.0).map(Value::from)
    }
}

/// Return what was stored under a key, or an empty map.
#[derive(Arguments)]
pub(super) struct Fetch {
    #[arg(flatten)]
    place: List,
    /// The key.
    key: String,
}

impl Function for Fetch {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(MasterData::of(cx)?
            .store()?
            .get_from_bank(&self.place.bank.0, &self.key)?
            .unwrap_or_else(|| Map::new().into()))
    }
}

/// Keep any data in the job store, until it is flushed.
#[derive(Arguments)]
pub(super) struct Put {
    #[arg(flatten)]
    entry: Fetch,
    /// The data.
    data: Value,
}

impl Function for Put {
    fn call(self, cx: &Call) -> Result<Value> {
        let Fetch { place, key } = &self.entry;
        MasterData::of(cx)?.store()?.put_in_bank(&place.bank.0, key, &self.data).map(Value::from)
    }
}

/// Remove a key or a whole bank, and return whether it was there.
#[derive(Arguments)]
pub(super) struct Flush {
    #[arg(flatten)]
    place: List,
    /// The key. Without one, the bank and all below it go.
    key: Option<String>,
}

impl Function for Flush {
    fn call(self, cx: &Call) -> Result<Value> {
        MasterData::of(cx)?
            .store()?
            .flush_bank(&self.place.bank.0, self.key.as_deref())
            .map(Value::from)
    }
}
