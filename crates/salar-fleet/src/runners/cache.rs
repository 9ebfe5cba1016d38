use salar_data::{Arguments, Map, Result, Value};
use salar_engine::{Call, Function, Module, function};

use super::banks;
use crate::MasterData;
use crate::job::Target;
use crate::selection::Unknown;
use crate::store::Bank;

const GRAINS: u8 = 1;
const PILLAR: u8 = 2;
const MINE: u8 = 4;

pub const MODULE: Module =
    Module::new("cache", "What the master remembers of each minion, and for operators.").functions(
        &[
            function::<Clear<{ GRAINS | PILLAR | MINE }>>("clear_all"),
            function::<super::fileserver::ClearGitLock>("clear_git_lock"),
            function::<Clear<GRAINS>>("clear_grains"),
            function::<Clear<MINE>>("clear_mine"),
            function::<ClearEntry>("clear_mine_func"),
            function::<Clear<PILLAR>>("clear_pillar"),
            function::<banks::Fetch>("fetch").reads(),
            function::<banks::Flush>("flush"),
            function::<Show<GRAINS>>("grains").reads(),
            function::<banks::List>("list").reads(),
            function::<super::migrate::Migrate>("migrate"),
            function::<Show<MINE>>("mine").reads(),
            function::<Show<PILLAR>>("pillar").reads(),
            function::<banks::Put>("store"),
        ],
    );

#[derive(Arguments)]
struct Whose {
    /// The target expression.
    tgt: Value,
    /// How it is read.
    #[arg(default = "glob")]
    tgt_type: String,
}

impl Whose {
    fn ids(&self, master_data: &MasterData) -> Result<Vec<String>> {
        master_data.minions(
            &master_data.matcher(&Target::new(&self.tgt, &self.tgt_type)?)?,
            Unknown::Excluded,
        )
    }
}

/// Return the cached data of minions, by id.
#[derive(Arguments)]
struct Show<const KIND: u8> {
    #[arg(flatten)]
    whose: Whose,
    /// Show the values that were decrypted too.
    #[arg(default, name = "unmask")]
    _unmask: bool,
}

impl<const KIND: u8> Function for Show<KIND> {
    fn call(self, cx: &Call) -> Result<Value> {
        let master_data = MasterData::of(cx)?;
        let one = |id: String| {
            let data = match KIND {
                MINE => master_data.store()?.mine_of(&id)?,
                GRAINS => master_data.store()?.cached(Bank::Grains, &id)?.unwrap_or_default(),
                _ => master_data.pillar_for(cx, &id)?,
            };
            Ok((id, data))
        };
        let all = Value::from(
            self.whose.ids(&master_data)?.into_iter().map(one).collect::<Result<Map>>()?,
        );
        if KIND == MINE {
            cx.hide(master_data.secrets_in_mine(&all));
        }
        Ok(all)
    }
}

/// Forget cached data of minions.
#[derive(Arguments)]
struct Clear<const KINDS: u8> {
    #[arg(flatten)]
    whose: Whose,
}

impl<const KINDS: u8> Function for Clear<KINDS> {
    fn call(self, cx: &Call) -> Result<Value> {
        let master_data = MasterData::of(cx)?;
        for id in self.whose.ids(&master_data)? {
            for (_, bank) in [(GRAINS, Bank::Grains), (PILLAR, Bank::Pillar)]
                .into_iter()
                .filter(|(kind, _)| KINDS & kind != 0)
            {
                master_data.store()?.uncache(bank, &id)?;
            }
            (KINDS & MINE != 0)
                .then(|| master_data.store()?.update_mine(&id, &Map::new(), true))
                .transpose()?;
        }
        Ok(true.into())
    }
}

/// Forget one mine entry of minions.
#[derive(Arguments)]
struct ClearEntry {
    #[arg(flatten)]
    whose: Whose,
    /// The entry.
    clear_mine_func_flag: String,
}

impl Function for ClearEntry {
    fn call(self, cx: &Call) -> Result<Value> {
        let master_data = MasterData::of(cx)?;
        self.whose.ids(&master_data)?.iter().try_for_each(|id| {
            master_data.store()?.delete_from_mine(id, &self.clear_mine_func_flag)
        })?;
        Ok(true.into())
    }
}
