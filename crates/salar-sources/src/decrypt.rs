//! The places where a job decrypts: the `gpg` renderer, `pillar_enc` and `decrypt_pillar`.

use salar_data::{Map, Result, Value, bail, error, keypath, map};
use salar_engine::{PillarCompiler, Scope};

use crate::Keyring;
use crate::gpg::is_encrypted;

/// Replaces the PGP messages in data, or in a document that is yet to be parsed.
pub fn gpg_renderer(scope: &Scope, data: &Value, is_document: bool) -> Result<Value> {
    match data.as_str().filter(|_| is_document) {
        Some(text) => Keyring::of_job(scope).decrypt_document(text),
        None => Keyring::of_job(scope).decrypt(data),
    }
}

/// Decrypts data with the renderer that a setting or an argument names.
pub fn decrypt_with(scope: &Scope, renderer: &str, data: &Value) -> Result<Value> {
    if renderer != "gpg" {
        bail!("salar decrypts with `gpg`, and has no `{renderer}`");
    }
    if !scope.settings().gpg.decrypt_pillar_renderers.iter().any(|name| name == renderer) {
        bail!("`decrypt_pillar_renderers` does not list `{renderer}`");
    }
    Keyring::of_job(scope).decrypt(data)
}

/// Decrypts the keys of a compiled pillar that `decrypt_pillar` names.
pub(crate) fn decrypt_pillar(compiler: &PillarCompiler, pillar: &Map) -> Result<()> {
    let settings = &compiler.settings().gpg;
    let delimiter = &settings.decrypt_pillar_delimiter;
    let keys = settings.decrypt_pillar.iter().flat_map(|entry| {
        let named = entry.as_map().cloned().unwrap_or_else(|| map! { entry => () });
        Vec::from_iter(named.entries().iter().map(|(key, how)| (key.to_str(), how.clone())))
    });
    for (key, renderer) in keys {
        let find = |data: &Map| keypath::get(&data.clone().into(), &key, delimiter);
        let Some(value) = find(pillar) else { continue };
        // Another machine could have any other's secrets decrypted for it.
        let came_with_job = find(&compiler.request().overrides).as_ref().is_some_and(is_encrypted);
        if came_with_job && !compiler.machine().is_here() {
            return Err(error!(
                "pillar `{key}`: a message that came with the job is not decrypted"
            )
            .hint("put it in a pillar file, or decrypt on the minion with `pillar_enc=gpg`"));
        }
        let usual = &settings.decrypt_pillar_default;
        let renderer = if renderer.is_truthy() { &renderer.to_str() } else { usual };
        let plain = decrypt_with(compiler, renderer, &value);
        let plain = plain.map_err(|error| error.context(format_args!("pillar `{key}`")))?;
        keypath::replace(&pillar.clone().into(), &key, plain, delimiter);
    }
    Ok(())
}
