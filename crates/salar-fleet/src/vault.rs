//! The secrets in minions' pillars. A master keeps them in memory only: its store gets a masked
//! copy of each pillar.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use salar_data::secrets::{MASK, Secrets, found_in};
use salar_data::{Map, Result, Str, Value, error};
use salar_engine::{Cancel, Job, JobOptions, OtherMachine, Scope};

use crate::keys::KeyState;
use crate::store::Bank;
use crate::{MasterData, note};

/// How many of a minion's earlier secrets are still hidden. A diff may show one that was replaced.
const EARLIER: usize = 200;
/// How long a pillar may take that is compiled only to learn its secrets.
const TIMEOUT: Duration = Duration::from_secs(10);

/// What a master knows of one minion's pillar beyond the copy in its store.
#[derive(Clone, Default)]
struct Entry {
    secrets: Vec<Str>,
    /// Those of the secrets that were decrypted or fetched.
    decrypted: Vec<Str>,
    /// The parts of the pillar that the stored copy masks, if they are known.
    hidden: Option<Map>,
}

/// The entries of the minions whose pillars this process has seen.
#[derive(Default)]
pub(crate) struct Vault(Mutex<HashMap<String, Arc<Entry>>>);

impl Vault {
    fn get(&self, id: &str) -> Option<Arc<Entry>> {
        self.0.lock().get(id).cloned()
    }

    fn put(&self, id: &str, Entry { mut secrets, mut decrypted, hidden }: Entry) {
        let mut all = self.0.lock();
        let before = all.get(id).cloned().unwrap_or_default();
        secrets.sort();
        secrets.dedup();
        let earlier = before.secrets.iter().filter(|it| secrets.binary_search(it).is_err());
        let earlier: Vec<_> = earlier.take(EARLIER).cloned().collect();
        secrets.extend(earlier);
        if hidden.is_none() {
            decrypted.clone_from(&before.decrypted);
        }
        all.insert(
            id.into(),
            Arc::new(Entry { secrets, decrypted, hidden: hidden.or(before.hidden.clone()) }),
        );
    }

    /// Returns the secrets of these minions that a text may hold.
    pub(crate) fn likely_in(&self, ids: &[String], text: &str) -> Vec<Str> {
        let all = self.0.lock();
        let secrets = ids.iter().filter_map(|id| all.get(id)).flat_map(|entry| &entry.secrets);
        secrets.filter(|secret| text.contains(secret.as_str())).cloned().collect()
    }
}

/// Returns the entries of `whole` that differ in `masked`.
fn difference(whole: &Map, masked: &Map) -> Map {
    let differing = |(key, value): (&Value, &Value)| match (value, masked.lookup(key)) {
        (_, Some(shown)) if shown == *value => None,
        (Value::Map(inner), Some(Value::Map(shown))) => {
            Some((key.clone(), difference(inner, &shown).into()))
        }
        _ => Some((key.clone(), value.clone())),
    };
    whole.entries().iter().filter_map(differing).collect()
}

impl MasterData {
    /// Notes the secrets of a pillar that `job` has compiled, and returns its masked copy.
    /// `is_stored` says that this copy is the one that targets will see.
    pub(crate) fn keep_secrets(&self, job: &Job, pillar: &Map, is_stored: bool) -> Map {
        let whole = Value::from(pillar.clone());
        let secrets: Vec<_> =
            found_in(&whole).into_iter().chain(job.machine().decrypted().list()).collect();
        let masked = Secrets::apart(secrets.clone()).redact_data(&whole);
        let masked = masked.as_map().cloned().unwrap_or_default();
        let hidden = is_stored.then(|| difference(pillar, &masked));
        self.vault
            .put(&job.id(), Entry { secrets, decrypted: job.machine().decrypted().list(), hidden });
        masked
    }

    /// Compiles a minion's pillar from its cached grains, to learn the secrets in it.
    fn compile_again(&self, id: &str) -> Result<Map> {
        let (data, platform) = self.handles().ok_or_else(|| error!("no job has started"))?;
        let options = JobOptions { cancel: Cancel::after(TIMEOUT), ..JobOptions::default() };
        let grains = self.store()?.cached(Bank::Grains, id)?.unwrap_or_default();
        let machine = OtherMachine { id, grains, ..OtherMachine::default() };
        let job = Job::for_other(&*data.job(platform, options)?, machine)?;
        let pillar = job.pillar()?;
        self.keep_secrets(&job, &pillar, true);
        Ok(pillar)
    }

    /// Returns a minion's cached pillar, with true values under the top-level keys that are
    /// `wanted`, or `None` if the master lacks them.
    pub(crate) fn pillar_of(&self, id: &str, wanted: impl Fn(&str) -> bool) -> Result<Option<Map>> {
        let Some(cached) = self.store()?.cached(Bank::Pillar, id)? else { return Ok(None) };
        let is_masked = |(key, value): (&Value, &Value)| {
            key.to_str().contains(MASK) || (wanted(&key.to_str()) && value.to_str().contains(MASK))
        };
        if !cached.entries().iter().any(is_masked) {
            return Ok(Some(cached));
        }
        if let Some(hidden) = self.vault.get(id).and_then(|entry| entry.hidden.clone()) {
            salar_data::merge::update(&cached, &hidden.deep_copy()?, false)?;
            return Ok(Some(cached));
        }
        let fault = |error: salar_data::Error| {
            note!(Warn, "a minion's masked pillar is unknown", id = id, cause = error)
        };
        Ok(self.compile_again(id).map_err(fault).ok())
    }

    /// Returns a minion's true cached pillar, and notes its secrets as those of `scope`.
    pub(crate) fn pillar_for(&self, scope: &Scope, id: &str) -> Result<Map> {
        let Some(pillar) = self.pillar_of(id, |_| true)? else {
            return match self.store()?.cached(Bank::Pillar, id)? {
                Some(_) => Err(error!(
                    "the pillar of `{id}` is cached without its secrets, and does not compile"
                )),
                None => Ok(Map::new()),
            };
        };
        scope.hide(self.secrets_of(id));
        scope.conceal(self.vault.get(id).map(|entry| entry.decrypted.clone()).unwrap_or_default());
        Ok(pillar)
    }

    /// Returns the secrets of their owners that entries of the mine hold.
    pub(crate) fn secrets_in_mine(&self, found: &Value) -> Vec<Str> {
        let entries = found.as_map().map(Map::entries).unwrap_or_default();
        // The ids are the keys, or with several names, the keys below those.
        let below = entries.values().filter_map(Value::as_map).flat_map(Map::keys);
        let ids = entries.keys().cloned().chain(below).map(|id| id.to_string());
        let ids: std::collections::HashSet<_> = ids.collect();
        let owners = ids
            .iter()
            .filter(|id| self.vault.get(id).is_some() || self.keys.has(KeyState::Accepted, id));
        let text = found.to_str();
        // Its longest word stands there as it is, however the rest is quoted.
        let is_likely = |secret: &Str| {
            let longest =
                secret.split(|c: char| !c.is_ascii_alphanumeric()).max_by_key(|word| word.len());
            text.contains(longest.unwrap_or_default())
        };
        Secrets::apart(owners.flat_map(|id| self.secrets_of(id)).filter(is_likely)).within(found)
    }

    /// Has the master hide further values in what a minion sends, because it was given them.
    pub(crate) fn add_secrets(&self, id: &str, more: Vec<Str>) {
        if !more.is_empty() {
            self.vault.put(
                id,
                Entry { secrets: [self.secrets_of(id), more].concat(), ..Entry::default() },
            );
        }
    }

    /// Returns the secrets in a minion's pillar. A master that has restarted learns them again.
    pub(crate) fn secrets_of(&self, id: &str) -> Vec<Str> {
        if self.vault.get(id).is_none() {
            let pillar = self.pillar_of(id, |_| true).ok().flatten().unwrap_or_default();
            let secrets = found_in(&pillar.into()).into_iter().collect();
            self.vault.put(id, Entry { secrets, ..Entry::default() });
        }
        self.vault.get(id).map(|entry| entry.secrets.clone()).unwrap_or_default()
    }
}
