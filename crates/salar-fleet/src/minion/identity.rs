//! Who a minion is, and which master it believes.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use salar_config::Config;
use salar_data::hash::Algorithm;
use salar_data::{Context, Map, Result, bail, base64, error};
use salar_engine::JobOptions;

use super::upstream;
use crate::Platform;
use crate::daemon::write_own;
use crate::fields::some_of;
use crate::keys::{check_id, own_key, read_public};
use crate::note::note;
use crate::wire::{Digest, PrivateKey, PublicKey, fingerprint};

pub(super) fn pinned_key(config: &Config) -> PathBuf {
    config.process.pki_dir.join("minion_master.pub")
}

/// A minion's id and keys, and the master's key that it trusts.
pub struct Identity {
    pub(super) id: String,
    pub(super) config: Config,
    pub(super) encryption: Digest,
    pub(super) signing: Digest,
    /// The grains by which the master may accept a new key.
    pub(super) autosign_grains: Option<Map>,
    /// The file of the master's key that the minion trusts.
    pub(super) pinned_file: PathBuf,
    /// The private key as it was last read. Most jobs never need it.
    key: Mutex<Option<Arc<PrivateKey>>>,
}

impl Identity {
    /// Reads the minion's key pair, and makes it if there is none.
    pub fn load(platform: &Platform, config: &Config) -> Result<Arc<Self>> {
        Self::load_pinning(platform, config, pinned_key(config))
    }

    /// Works like [`Identity::load`], with the master's key in another file.
    pub(super) fn load_pinning(
        platform: &Platform,
        config: &Config,
        pinned_file: PathBuf,
    ) -> Result<Arc<Self>> {
        let mut identity = Self { pinned_file, ..Self::new(config)? };
        identity.key()?;
        let names = &config.minion.autosign_grains;
        if !names.is_empty() {
            let job = upstream::job(platform, config.clone(), None, JobOptions::default())?;
            identity.autosign_grains = Some(some_of(&job.grains()?, &names.clone().into()));
        }
        Ok(Arc::new(identity))
    }

    pub(super) fn new(config: &Config) -> Result<Self> {
        let id = config.machine.id.to_string();
        check_id(&id).context(|| format!("`{id}` cannot be a minion's id"))?;
        Ok(Self {
            id,
            config: config.clone(),
            encryption: Digest::parse(
                Digest::ENCRYPTION,
                config.minion.encryption_algorithm.clone(),
            )?,
            signing: Digest::parse(Digest::SIGNING, config.minion.signing_algorithm.clone())?,
            autosign_grains: None,
            pinned_file: pinned_key(config),
            key: Mutex::default(),
        })
    }

    pub(super) fn key(&self) -> Result<Arc<PrivateKey>> {
        let known = self.key.lock().clone();
        known.map_or_else(|| self.read_key(), Ok)
    }

    /// Reads the key from its file again, and makes a new one if `saltutil.regen_keys` has deleted that.
    pub(super) fn read_key(&self) -> Result<Arc<PrivateKey>> {
        let key = own_key(&self.config.process.pki_dir, "minion", self.config.fleet.keysize)?;
        Ok(self.key.lock().insert(Arc::new(key)).clone())
    }

    pub(super) fn pinned(&self) -> Result<Option<PublicKey>> {
        read_public(&self.pinned_file)
    }

    /// Refuses a master's key unless it is the pinned one, the first one, or vouched for.
    pub(super) fn check_master(
        &self,
        offered: &PublicKey,
        pinned: Option<&PublicKey>,
        signature: Option<&str>,
    ) -> Result<()> {
        let config = &self.config;
        if let Some(wanted) = &config.minion.master_finger {
            let found = fingerprint(offered.pem(), Algorithm::parse(&config.modules.hash_type)?);
            if !found.eq_ignore_ascii_case(wanted.trim()) {
                bail!("the master's key has the fingerprint {found}, which is not `master_finger`");
            }
        }
        let known = pinned == Some(offered);
        if config.minion.verify_master_pubkey_sign {
            return if known && !config.minion.always_verify_signature {
                Ok(())
            } else {
                self.check_key_signature(offered, signature)
            };
        }
        if pinned.is_some() && !known {
            return Err(self.changed_key());
        }
        Ok(())
    }

    /// Returns the error for a master whose key is not the pinned one.
    pub(super) fn changed_key(&self) -> salar_data::Error {
        let path = &self.pinned_file;
        error!("the master's key is not the one in {}", path.display()).hint(
            "if the master was replaced, remove that file; if not, someone poses as the master",
        )
    }

    fn check_key_signature(&self, offered: &PublicKey, signature: Option<&str>) -> Result<()> {
        let name = &self.config.fleet.master_sign_key_name;
        let path = self.config.process.pki_dir.join(format!("{name}.pub"));
        let signer = read_public(&path)?
            .ok_or_else(|| error!("`verify_master_pubkey_sign` needs {}", path.display()))?;
        let signature = base64::decode(signature.unwrap_or_default()).unwrap_or_default();
        let texts = [offered.pem().into(), format!("{}\n", offered.pem())];
        if !texts.iter().any(|text| signer.verifies(self.signing, text.as_bytes(), &signature)) {
            bail!("the master's key is not signed by {}", path.display());
        }
        Ok(())
    }

    /// Stores `key` as the master's pinned key.
    pub(super) fn pin(&self, key: &PublicKey) -> Result<()> {
        note!(
            Info,
            "the master's key is pinned",
            fingerprint = fingerprint(key.pem(), Algorithm::Sha256)
        );
        write_own(&self.pinned_file, key.pem())
    }
}
