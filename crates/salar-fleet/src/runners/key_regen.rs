use std::collections::BTreeMap;
use std::time::Duration;

use salar_data::{Args, Arguments, Map, Result, Value, bail, error};
use salar_engine::{Call, Function};

use super::order;
use crate::MasterData;
use crate::client::{Options, Returned};
use crate::daemon::remove_own;
use crate::fields::Fields;
use crate::job::{Target, Work};
use crate::keys::KeyState;

/// Replace the keys of the master and of all its minions. Restart the master afterwards, and accept
/// the new keys. Nothing is changed if a minion would be locked out.
#[derive(Arguments)]
pub struct KeyRegen {
    /// Go on although some minions would be locked out. Those must be mended by hand.
    #[arg(default)]
    force: bool,
    /// How long to wait for the minions.
    timeout: Option<Duration>,
}

const SILENT: &str = "does not answer, or runs no job";

/// The settings, grains and pillar keys that [`obstacle`] needs.
const FACTS: [&str; 5] = [
    "minion_blackout",
    "master_finger",
    "verify_master_pubkey_sign",
    "zmqversion",
    "saltversioninfo",
];

/// Returns why a minion with these facts would not come back by itself.
fn obstacle(facts: &Map) -> Option<&'static str> {
    // Only Salt has this grain.
    let is_salt = facts.flag("zmqversion");
    let major = facts.raw("saltversioninfo").one_or_many().first().and_then(Value::as_int);
    [
        (facts.flag("minion_blackout"), "is in a blackout"),
        (facts.flag("master_finger"), "has `master_finger`"),
        (
            is_salt && facts.flag("verify_master_pubkey_sign"),
            "runs Salt, which deletes `master_sign.pub` too",
        ),
        (is_salt && major < Some(3008), "runs a Salt that must then be restarted"),
    ]
    .into_iter()
    .find_map(|(holds, reason)| holds.then_some(reason))
}

/// Refuses while something is in use that only the present key can open or is valid for.
fn check_master(master_data: &MasterData) -> Result<()> {
    let (keys, store) = (&master_data.config.keys, master_data.store()?);
    if keys.master_sign_pubkey && keys.master_use_pubkey_signature {
        bail!("the signature of `master_use_pubkey_signature` would not fit a new key");
    }
    if store.queued_unsent()?.iter().any(|place| place.expires > crate::job::now()) {
        return Err(error!("queued jobs are sealed with the master's key")
            .hint("wait for them, or see `offline.list` and `offline.cancel`"));
    }
    match store.rollouts()?.iter().find(|rollout| !rollout.is_over()) {
        Some(rollout) => Err(error!("the rollout {} is sealed with the master's key", rollout.id)
            .hint("let it finish, or abort it")),
        None => Ok(()),
    }
}

impl KeyRegen {
    fn ask(&self, cx: &Call, ids: &[String], work: Work) -> Result<Vec<Returned>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let master_data = MasterData::of(cx)?;
        // A list keeps the job from the minions below a syndic, whose keys another master holds.
        let order = order(cx, Target::list(ids.to_vec()), work);
        let options = Options::new(&master_data.config, self.timeout).brief();
        master_data.connect()?.collect(&order, &options)
    }

    /// Returns the minions that would not sign in to a master with a new key, each with the reason.
    fn locked_out(&self, cx: &Call, ids: &[String]) -> Result<BTreeMap<String, &'static str>> {
        // A minion that misses one question is not asked the next.
        let mut heard: BTreeMap<_, _> = ids.iter().map(|id| (id.clone(), Map::new())).collect();
        for name in FACTS {
            let asked: Vec<_> = heard.keys().cloned().collect();
            let answers = self.ask(cx, &asked, Work::one("config.get", Args::new().arg(name)))?;
            let good =
                answers.into_iter().filter(|one| one.no_return.is_none() && one.retcode == 0);
            let add = |one: Returned| {
                let facts = heard.remove(&one.id)?;
                facts.insert(name, one.value);
                Some((one.id, facts))
            };
            heard = good.filter_map(add).collect();
        }
        let reason = |id: &String| heard.get(id).map_or(Some(SILENT), obstacle);
        Ok(ids.iter().filter_map(|id| Some((id.clone(), reason(id)?))).collect())
    }
}

fn listed(minions: &BTreeMap<String, &str>) -> String {
    minions.iter().map(|(id, reason)| format!("\n  {id} {reason}")).collect()
}

impl Function for KeyRegen {
    fn call(self, cx: &Call) -> Result<Value> {
        cx.before_change()?;
        let master_data = MasterData::of(cx)?;
        let keys = &master_data.keys;
        check_master(&master_data)?;
        if master_data.config.delegation.order_masters && !self.force {
            return Err(error!(
                "a syndic with `syndic_finger` would be locked out, and so would its minions"
            )
            .hint("make sure that none has it, and set `force=True`"));
        }
        let mut ids = keys.list(KeyState::Accepted)?;
        let mut locked_out = self.locked_out(cx, &ids)?;
        if !locked_out.is_empty() && !self.force {
            return Err(error!("these minions would be locked out:{}", listed(&locked_out))
                .hint("mend them or delete their keys first, or set `force=True`"));
        }

        ids.retain(|id| locked_out.get(id) != Some(&SILENT));
        // A minion may have lost its session with its key, so silence is no sign of a failure.
        let answers = self.ask(cx, &ids, Work::one("saltutil.regen_keys", Args::new()))?;
        for one in answers.into_iter().filter(|one| one.no_return.is_none() && one.retcode != 0) {
            locked_out.entry(one.id).or_insert("could not delete its keys");
        }
        // The master's own key goes first, since it takes no sign-in without one.
        for name in ["master.pem", "master.pub"] {
            remove_own(keys.root().join(name))?;
        }
        for key_state in [KeyState::Accepted, KeyState::Denied] {
            keys.list(key_state)?.iter().try_for_each(|id| keys.remove(key_state, id))?;
        }

        let mut text = String::from(
            "The keys are deleted. Restart the master, and accept the minions' new keys with `salar key`.",
        );
        if !locked_out.is_empty() {
            cx.set_retcode(1);
            text += "\nOn these minions, run `salt-call --local saltutil.regen_keys`, correct `master_finger` and `master_sign.pub` if they are used, and restart the minion:";
            text += &listed(&locked_out);
        }
        Ok(text.into())
    }
}
