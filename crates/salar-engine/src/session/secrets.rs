use salar_data::secrets::{KNOWN, Secrets};
use salar_data::{Map, Result, Str, Value, bail, error, keypath};

use super::Session;
use crate::Keyring;
use crate::gpg::is_encrypted;

impl Session {
    /// What was decrypted for this job. Only these may be named to the machine that it is for.
    pub fn secrets(&self) -> &Secrets {
        &self.0.job.secrets
    }

    /// Notes values that were decrypted elsewhere.
    pub fn conceal(&self, values: Vec<Str>) {
        KNOWN.add(values.clone());
        self.secrets().add(values);
    }

    pub fn keyring(&self) -> Result<Keyring<'_>> {
        Keyring::of_job(self.host(), self.opts(), self.shared(), self.secrets())
    }

    /// Decrypts data with the renderer that a setting or an argument names.
    pub fn decrypt(&self, renderer: &str, data: &Value) -> Result<Value> {
        let allowed = self.opts().get("decrypt_pillar_renderers").map(|list| list.one_or_many());
        if allowed.is_some_and(|allowed| !allowed.iter().any(|name| *name == renderer)) {
            bail!("`decrypt_pillar_renderers` does not list `{renderer}`");
        }
        if renderer != "gpg" {
            bail!("salar decrypts with `gpg`, and has no `{renderer}`");
        }
        self.keyring()?.decrypt(data)
    }

    /// Decrypts the keys that `decrypt_pillar` names.
    pub(crate) fn decrypt_pillar(&self, pillar: &Map, overrides: &Map) -> Result<()> {
        let delimiter = self.setting("decrypt_pillar_delimiter").unwrap_or_else(|| ":".into());
        let usual = self.setting("decrypt_pillar_default").unwrap_or_else(|| "gpg".into());
        let entries = self.opts().get("decrypt_pillar").filter(Value::is_truthy);
        let keys = entries.unwrap_or_default().one_or_many().into_iter().flat_map(|entry| {
            let named = entry.as_map().cloned().unwrap_or_else(|| salar_data::map! { entry => () });
            Vec::from_iter(named.entries().iter().map(|(key, how)| (key.to_str(), how.clone())))
        });
        for (key, renderer) in keys {
            let find = |data: &Map| keypath::get(&data.clone().into(), &key, &delimiter);
            let Some(value) = find(pillar) else { continue };
            // It could have any other machine's secrets decrypted for it.
            if self.0.job.foreign && find(overrides).as_ref().is_some_and(is_encrypted) {
                return Err(error!(
                    "pillar `{key}`: a message that came with the job is not decrypted"
                )
                .hint("put it in a pillar file, or decrypt on the minion with `pillar_enc=gpg`"));
            }
            let renderer = if renderer.is_truthy() { renderer.to_str() } else { usual.clone() };
            let plain = self.decrypt(&renderer, &value);
            let plain = plain.map_err(|error| error.context(format_args!("pillar `{key}`")))?;
            keypath::replace(&pillar.clone().into(), &key, plain, &delimiter);
        }
        Ok(())
    }
}
