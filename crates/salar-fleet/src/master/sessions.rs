//! Who a sealed request is from, and whether it is fresh.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use salar_config::Config;
use salar_data::{Result, bail, error};

use super::freshness::History;
use super::seen::Seen;
use crate::daemon::host;
use crate::keys::{KeyFolder, KeyState};
use crate::wire::{PublicKey, SecretKey, TOKEN};

/// The facts about a file that change when it is replaced or written to.
pub(super) type Stamp = (u64, u64, i64, i64);

/// Returns the inode, size and change time by which a replaced file is noticed.
pub(super) fn stamp(file: &salar_host::Metadata) -> Stamp {
    (file.ino(), file.size(), file.ctime(), file.ctime_nsec())
}

/// The keys that the master shares with one minion.
pub(super) struct Session {
    /// The session key. It is derived from the id and the key on file, so a key that is replaced
    /// loses its session.
    pub key: SecretKey,
    pem: String,
    stamp: Stamp,
    /// The token that was found to be good. It never changes.
    token: OnceLock<Vec<u8>>,
    history: Arc<Mutex<History>>,
}

impl Session {
    pub(super) fn public_key(&self) -> Result<PublicKey> {
        PublicKey::parse(&self.pem)
    }

    /// Tells whether `key` is the key on file.
    pub(super) fn holds(&self, key: &PublicKey) -> bool {
        key.is_in(&self.pem)
    }

    pub(super) fn check_token(&self, token: Vec<u8>) -> Result<()> {
        if self.token.get() != Some(&token) {
            if !self.public_key()?.verifies_raw(TOKEN, &token) {
                bail!("its token was not made with its key");
            }
            self.token.get_or_init(|| token);
        }
        Ok(())
    }
}

/// What a master knows of the sessions that are derived from one secret.
struct Known {
    secret: SecretKey,
    sessions: HashMap<String, Arc<Session>>,
    /// For each id, how often its session has been ended, and the history of the present one. That
    /// outlasts a [`Session`], which is made again whenever the key's file is touched.
    histories: HashMap<String, (u64, Arc<Mutex<History>>)>,
}

impl Known {
    fn new() -> Result<Self> {
        Ok(Self {
            secret: SecretKey::generate()?,
            sessions: HashMap::new(),
            histories: HashMap::new(),
        })
    }
}

/// The sessions of all minions, and the nonces that they have used.
pub(super) struct Sessions {
    known: Mutex<Known>,
    /// How long a nonce is remembered.
    memory: Duration,
    nonces: Mutex<Seen>,
}

impl Sessions {
    pub(super) fn new(config: &Config) -> Result<Self> {
        let ttl = Some(config.master.request_server_ttl).filter(|ttl| !ttl.is_zero());
        let memory = ttl.unwrap_or(Duration::from_secs(300)).saturating_mul(2);
        Ok(Self { known: Mutex::new(Known::new()?), memory, nonces: Mutex::default() })
    }

    /// Ends every session.
    pub(super) fn renew(&self) -> Result<()> {
        *self.known.lock() = Known::new()?;
        Ok(())
    }

    /// Returns a minion's session. The key's file is checked every time, so a key that is deleted
    /// stops working at once.
    pub(super) fn of(&self, keys: &KeyFolder, id: &str) -> Result<Arc<Session>> {
        let (path, gone) =
            (keys.path(KeyState::Accepted, id)?, || error!("its key is not accepted"));
        let stamp = stamp(&host().stat(&path)?.ok_or_else(gone)?);
        if let Some(session) = self.known.lock().sessions.get(id).filter(|it| it.stamp == stamp) {
            return Ok(session.clone());
        }
        let pem = keys.read(KeyState::Accepted, id)?.ok_or_else(gone)?;
        let mut known = self.known.lock();
        let (round, history) = known.histories.entry(id.into()).or_default().clone();
        let key = known.secret.derive(format!("{id}\0{round}\0{pem}").as_bytes())?;
        let session = Arc::new(Session { key, pem, stamp, token: OnceLock::new(), history });
        known.sessions.insert(id.into(), session.clone());
        Ok(session)
    }

    /// Refuses a request that was sent before, or may have been. In the second case the session ends,
    /// so that a minion whose clock was set back signs in again and starts a new history.
    pub(super) fn check_freshness(
        &self,
        id: &str,
        session: &Session,
        sent: f64,
        nonce: &str,
    ) -> Result<()> {
        let mut nonces = self.nonces.lock();
        if nonces.has((id, nonce)) {
            bail!("it was sent before");
        }
        if session.history.lock().admit(sent, Instant::now(), self.memory) {
            nonces.add((id, nonce), self.memory);
            return Ok(());
        }
        let Known { sessions, histories, .. } = &mut *self.known.lock();
        if let Some((round, history)) =
            histories.get_mut(id).filter(|(_, it)| Arc::ptr_eq(it, &session.history))
        {
            *round += 1;
            *history = Arc::default();
            sessions.remove(id);
        }
        bail!("it bears the time of an old request, so the minion must sign in again")
    }
}
