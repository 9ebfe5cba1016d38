use salar_data::{Str, Value, error, map};
use salar_engine::{Module, function};
use salar_sources::Keyring;
use salar_sources::vault::{Secret, Vault, absent};

use crate::support::functions;

pub const MODULE: Module = Module::new("vault", "Secrets from Vault.")
    .functions(&[function::<ReadSecret>("read_secret").reads()]);

functions! {
    /// Return a secret from the server in the setting [`vault`](../secrets.md#vault). Its values are hidden in output.
    ReadSecret(cx) {
        /// The secret, such as `secret/shop`.
        path: Str,
        /// Return only the value of this key.
        key: Option<Str>,
        /// From a store of version 2, return the values under `data`, beside `metadata`.
        #[arg(default)]
        metadata: bool,
        /// What to return if there is no such secret or key. A server that fails or refuses is still an error.
        default: Option<Value>,
        /// An earlier version of the secret.
        version: Option<u32>,
    } => {
        let secret = Vault::of_job(cx)?.read(&path, version)?;
        secret.iter().for_each(|it| Keyring::of_job(cx).conceal_fetched(&it.values.clone().into()));
        match (secret, key) {
            (None, _) => default.ok_or_else(|| absent(&path))?,
            (Some(it), Some(key)) => it.values.get(&key).or(default).ok_or_else(|| error!("the secret {path} has no key `{key}`"))?,
            (Some(Secret { values, metadata: Some(facts) }), None) if metadata => map! { "data" => values, "metadata" => facts }.into(),
            (Some(it), None) => it.values.into(),
        }
    };
}
