use salar_data::{Arguments, Map, Result, Value, bail, map};
use salar_engine::{Call, Function, Module, function};

use crate::MasterData;
use crate::keys::{KeyAction, KeySelection, KeyState, check_id};
use crate::wire::PrivateKey;

const ACCEPT: u8 = 0;
const REJECT: u8 = 1;
const DELETE: u8 = 2;

pub const MODULE: Module = Module::new("key", "Minions' keys.").functions(&[
    function::<Decide<ACCEPT>>("accept"),
    function::<Decide<ACCEPT>>("accept_dict"),
    function::<Decide<DELETE>>("delete"),
    function::<Decide<DELETE>>("delete_dict"),
    function::<Finger>("finger").reads(),
    function::<Generate<false>>("gen"),
    function::<Generate<true>>("gen_accept"),
    function::<Show<false>>("glob_match").reads(),
    function::<Show<true>>("key_str").reads(),
    function::<List>("list").reads(),
    function::<List>("list_all").reads(),
    function::<Show<false>>("name_match").reads(),
    function::<Show<true>>("print").reads(),
    function::<Decide<REJECT>>("reject"),
    function::<Decide<REJECT>>("reject_dict"),
]);

/// List the ids, by the name of their folder.
#[derive(Arguments)]
struct List {
    /// `accepted`, `unaccepted`, `rejected`, `denied` or `all`.
    #[arg(name = "match", default = "all")]
    which: String,
}

impl Function for List {
    fn call(self, cx: &Call) -> Result<Value> {
        let (master_data, standings) = (MasterData::of(cx)?, KeyState::named(&self.which)?);
        let all = master_data.list_keys(standings)?;
        (standings.len() > 1)
            .then(|| master_data.local_keys().map(|names| all.insert("local", names)))
            .transpose()?;
        Ok(all.into())
    }
}

/// Return the ids that match, or with `print` their keys.
#[derive(Arguments)]
struct Show<const TEXT: bool> {
    /// A glob of ids.
    #[arg(name = "match")]
    pattern: String,
}

impl<const TEXT: bool> Function for Show<TEXT> {
    fn call(self, cx: &Call) -> Result<Value> {
        let master_data = MasterData::of(cx)?;
        Ok(if TEXT {
            master_data.key_texts(&self.pattern)?
        } else {
            master_data.choose_keys(&self.pattern, &KeyState::ALL)?.to_map()
        }
        .into())
    }
}

/// Return the fingerprints of the keys that match.
#[derive(Arguments)]
struct Finger {
    /// A glob of ids.
    #[arg(name = "match")]
    pattern: String,
    /// By default, the `hash_type` setting.
    hash_type: Option<String>,
}

impl Function for Finger {
    fn call(self, cx: &Call) -> Result<Value> {
        MasterData::of(cx)?.fingerprints(&self.pattern, self.hash_type.as_deref()).map(Value::from)
    }
}

/// Accept or reject keys that wait, or delete any. Returns the ids under their new folder.
#[derive(Arguments)]
struct Decide<const VERDICT: u8> {
    /// A glob of ids, or lists of ids by folder.
    #[arg(name = "match")]
    pattern: Value,
    /// Also keys that are accepted.
    #[arg(default)]
    include_accepted: bool,
    /// Also keys that are rejected.
    #[arg(default)]
    include_rejected: bool,
    /// Also keys that are denied.
    #[arg(default)]
    include_denied: bool,
}

impl<const VERDICT: u8> Function for Decide<VERDICT> {
    fn call(self, cx: &Call) -> Result<Value> {
        let master_data = MasterData::of(cx)?;
        let action =
            [KeyAction::Accept, KeyAction::Reject, KeyAction::Delete][usize::from(VERDICT)];
        let among = action.applicable_states(
            self.include_accepted,
            self.include_rejected,
            self.include_denied,
        );
        let chosen = match &self.pattern {
            Value::Map(lists) => {
                let mut chosen = master_data.choose_keys("*", &among)?;
                let listed = |key_state: KeyState, id: &str| {
                    lists
                        .get(key_state.folder())
                        .is_some_and(|ids| ids.one_or_many().contains(&id.into()))
                };
                chosen
                    .0
                    .iter_mut()
                    .for_each(|(key_state, ids)| ids.retain(|id| listed(*key_state, id)));
                chosen
            }
            patterns => master_data.choose_keys(
                &patterns.one_or_many().iter().map(Value::to_str).collect::<Vec<_>>().join(","),
                &among,
            )?,
        };
        master_data.change_keys(action, &chosen)?;
        let ids: Vec<_> = chosen.0.into_values().flatten().collect();
        let now = [KeyState::Accepted, KeyState::Rejected]
            .get(usize::from(VERDICT))
            .filter(|_| !ids.is_empty());
        Ok(now.map(|key_state| map! { key_state.folder() => ids }).unwrap_or_default().into())
    }
}

/// Make a key pair, and return it as `pub` and `priv`. `gen_accept` accepts it too, or returns an empty map if the id has a key.
#[derive(Arguments)]
struct Generate<const ACCEPTS: bool> {
    /// The minion's id.
    #[arg(name = "id_")]
    id: Option<String>,
    /// In bits.
    #[arg(default = 2048)]
    keysize: usize,
    /// Replace the id's accepted key.
    #[arg(default)]
    force: bool,
}

impl<const ACCEPTS: bool> Function for Generate<ACCEPTS> {
    fn call(self, cx: &Call) -> Result<Value> {
        let (master_data, key) = (MasterData::of(cx)?, PrivateKey::generate(self.keysize)?);
        let public = format!("{}\n", key.public()?.pem());
        if ACCEPTS {
            let Some(id) = &self.id else { bail!("argument `id_` is required") };
            check_id(id)?;
            if master_data.keys.has(KeyState::Accepted, id) && !self.force {
                return Ok(Map::new().into());
            }
            master_data.keys.write(KeyState::Pending, id, &public)?;
            master_data.change_keys(
                KeyAction::Accept,
                &KeySelection([(KeyState::Pending, vec![id.clone()])].into()),
            )?;
        }
        Ok(map! { "pub" => public, "priv" => key.pem()? }.into())
    }
}
