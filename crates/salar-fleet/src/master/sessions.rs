//! Who a sealed request is from, and whether it is fresh.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use salar_config::Config;
use salar_data::{Result, bail, error};

use super::seen::Seen;
use crate::daemon::host;
use crate::job;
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

/// The sessions of all minions, and the nonces that they have used.
pub(super) struct Sessions {
    known: Mutex<(SecretKey, HashMap<String, Arc<Session>>)>,
    /// How far a request's time may be from ours. Zero is any distance.
    tolerance: Duration,
    nonces: Mutex<Seen>,
}

impl Sessions {
    pub(super) fn new(config: &Config) -> Result<Self> {
        Ok(Self {
            known: Mutex::new((SecretKey::generate()?, HashMap::new())),
            tolerance: config.master.request_server_ttl,
            nonces: Mutex::default(),
        })
    }

    /// Ends every session.
    pub(super) fn renew(&self) -> Result<()> {
        *self.known.lock() = (SecretKey::generate()?, HashMap::new());
        Ok(())
    }

    /// Returns a minion's session. The key's file is checked every time, so a key that is deleted
    /// stops working at once.
    pub(super) fn of(&self, keys: &KeyFolder, id: &str) -> Result<Arc<Session>> {
        let (path, gone) =
            (keys.path(KeyState::Accepted, id)?, || error!("its key is not accepted"));
        let stamp = stamp(&host().stat(&path)?.ok_or_else(gone)?);
        if let Some(session) = self.known.lock().1.get(id).filter(|session| session.stamp == stamp)
        {
            return Ok(session.clone());
        }
        let pem = keys.read(KeyState::Accepted, id)?.ok_or_else(gone)?;
        let (secret, sessions) = &mut *self.known.lock();
        let key = secret.derive(format!("{id}\0{pem}").as_bytes())?;
        let session = Arc::new(Session { key, pem, stamp, token: OnceLock::new() });
        sessions.insert(id.into(), session.clone());
        Ok(session)
    }

    /// Refuses a request that is too old, or was sent before.
    pub(super) fn check_freshness(&self, id: &str, sent: f64, nonce: &str) -> Result<()> {
        let distance = (job::now() - sent).abs();
        if !self.tolerance.is_zero()
            && (distance.is_nan() || distance > self.tolerance.as_secs_f64())
        {
            let error = error!("its time is {distance:.0} s from the master's");
            return Err(error.hint("set the clocks, or raise `request_server_ttl`"));
        }
        let mut nonces = self.nonces.lock();
        if nonces.has((id, nonce)) {
            bail!("it was sent before");
        }
        // That is longer than a request is good for.
        nonces.add((id, nonce), 2 * self.tolerance.max(Duration::from_secs(300)));
        Ok(())
    }
}
