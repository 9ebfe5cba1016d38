use salar_data::{Arguments, Map, Result, Str, bail, error, keypath, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::keyring::{Key, Keyring, extract};
use crate::fetch::{Download, Fetcher};
use crate::support::arguments::{Operand, Word};
use crate::support::{Steps, states};

/// Each level of trust, with its number and its letter in gpg.
const LEVELS: [(&str, u8, &str); 5] = [
    ("unknown", 2, "-q"),
    ("not_trusted", 3, "n"),
    ("marginally", 4, "m"),
    ("fully", 5, "f"),
    ("ultimately", 6, "u"),
];

/// Keep public keys in a keyring. One that has expired is fetched again. Only the keys that are named are imported.
#[derive(Arguments)]
pub struct Present {
    /// The key's id or fingerprint.
    name: Operand,
    /// Several, in place of `name`.
    keys: Vec<Operand>,
    #[arg(flatten)]
    ring: Keyring,
    /// The server to ask.
    #[arg(default = "keys.openpgp.org")]
    keyserver: Word,
    /// How far its owner is trusted: `unknown`, `not_trusted`, `marginally`, `fully` or `ultimately`.
    trust: Option<Str>,
    /// Files that may have it, as paths or `salt://` or web addresses. They are tried after the server.
    source: Vec<Str>,
    /// Do not ask the server.
    #[arg(default)]
    skip_keyserver: bool,
    /// The key itself, in place of both.
    text: Option<Str>,
    /// Also fetch a key again whose subkey has expired within so many days.
    #[arg(default = 100)]
    subkey_maxage: u32,
}

impl Present {
    fn level(&self) -> Result<Option<&'static (&'static str, u8, &'static str)>> {
        let find = |name: &Str| {
            LEVELS.iter().find(|it| *name == it.0).ok_or_else(|| {
                error!("there is no trust `{name}`").suggest(name, LEVELS.map(|it| it.0))
            })
        };
        self.trust.as_ref().map(find).transpose()
    }

    fn fetch(&self, cx: &Step, host: &HostMut, id: &str) -> Result<()> {
        let import = |bytes: Vec<u8>| {
            self.ring.program(host, &["--no-autostart", "--import"])?.stdin(bytes).run(host)
        };
        if let Some(text) = &self.text {
            return import(
                extract(host, text.as_bytes(), id)?
                    .ok_or_else(|| error!("`text` does not have the key {id}"))?,
            );
        }
        let mut failure = error!("none of the sources has the key {id}");
        if !self.skip_keyserver {
            match self
                .ring
                .program(host, &["--keyserver", &self.keyserver, "--recv-keys", id])?
                .run(host)
            {
                Ok(()) => return Ok(()),
                Err(error) => failure = error,
            }
        }
        let fetcher = Fetcher::for_state(cx);
        for source in &self.source {
            match fetcher
                .origin(source)
                .and_then(|it| fetcher.read(&it, &Download::default()))
                .and_then(|it| extract(host, &it, id))
            {
                Ok(Some(key)) => return import(key),
                Ok(None) => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    /// Tells whether a key has to be fetched. The `text` that is there has nothing new.
    fn is_due(&self, found: Option<&Key>) -> bool {
        found.is_none_or(|it| it.is_stale(if self.text.is_some() { 0 } else { self.subkey_maxage }))
    }
}

impl State for Present {
    type Work = Vec<(Operand, Option<Key>)>;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        if self.skip_keyserver && self.source.is_empty() && self.text.is_none() {
            bail!("`skip_keyserver` needs a `source`");
        }
        let (changes, mut work) = (Map::new(), Vec::new());
        for id in if self.keys.is_empty() { std::slice::from_ref(&self.name) } else { &self.keys } {
            let found = self.ring.find(cx.host, id)?;
            if self.is_due(found.as_ref()) {
                changes.insert(
                    &**id,
                    map! { if found.is_some() { "refresh" } else { "added" } => true },
                );
            }
            if let Some(level) = self
                .level()?
                .filter(|it| !it.2.contains(found.as_ref().map_or("-", Key::owner_trust)))
            {
                keypath::set(&changes, &format!("{id}:trust"), level.0, ":");
            }
            work.extend(changes.contains(id).then(|| (id.clone(), found)));
        }
        Ok(if work.is_empty() {
            Plan::unchanged("The keys are in the keyring")
        } else {
            Plan::change(work, Outcome::pending("The keyring would be changed").changes(changes))
                .creates(salar_engine::fetch::Signers::key())
        })
    }

    fn apply(&self, work: Self::Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let changes = Map::new();
        self.ring.prepare(host)?;
        let settle = |(id, old): (Operand, Option<Key>)| {
            if self.is_due(old.as_ref()) {
                self.fetch(cx, host, &id)?;
            }
            let new = self
                .ring
                .find(host, &id)?
                .ok_or_else(|| error!("gpg did not import the key {id}"))?;
            if old.as_ref().map(Key::ends) != Some(new.ends()) {
                changes
                    .insert(&*id, map! { if old.is_some() { "refresh" } else { "added" } => true });
            }
            if let Some((name, number, _)) = self
                .level()?
                .filter(|it| !it.2.contains(new.owner_trust()) || new.owner_trust().is_empty())
            {
                self.ring
                    .program(host, &["--import-ownertrust"])?
                    .stdin(format!("{}:{number}:\n", new.fingerprint))
                    .run(host)?;
                keypath::set(&changes, &format!("{id}:trust"), *name, ":");
            }
            if new.is_expired() { Err(error!("the key {id} has expired")) } else { Ok(()) }
        };
        let outcome = work.into_iter().try_for_each(settle).map_or_else(
            |it| Outcome::failure(it.to_string()),
            |()| Outcome::success("The keys are in the keyring"),
        );
        Ok(outcome.changes(changes))
    }
}

states! {
    /// Remove public keys from a keyring. One whose secret key is there is refused.
    Absent(cx) {
        /// The key's id or fingerprint.
        name: Operand,
        /// Several, in place of `name`.
        keys: Vec<Operand>,
        #[arg(flatten)]
        ring: Keyring,
        /// Remove the file `keyring` once it has no key.
        #[arg(default)]
        keyring_absent_if_empty: bool,
    } => {
        let (all, mut steps, mut gone) = (ring.keys(cx.host)?, Steps::new(format!("The key {name}"), "removed"), Vec::new());
        for id in if keys.is_empty() { std::slice::from_ref(name) } else { keys } {
            for key in all.iter().filter(|it| it.is(id)) {
                steps = steps.run(ring.program(cx.host, &["--delete-keys", &key.fingerprint])?);
                gone.push(&**id);
            }
        }
        let changes: Map = (!gone.is_empty()).then(|| ("deleted", gone.clone())).into_iter().collect();
        if let Some(file) = ring.keyring.clone().filter(|it| *keyring_absent_if_empty && gone.len() == all.len() && cx.host.exists(it)) {
            changes.insert("removed", file.text());
            steps = steps.then(move |host| host.remove(file).map(drop));
        }
        steps.foreseen(changes).plan()
    };
}
