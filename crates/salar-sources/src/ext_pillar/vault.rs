//! `vault`: pillar from secrets in Vault.

use salar_data::merge::{self, Strategy};
use salar_data::{Arguments, Map, Result, Str, Value, bail, error, map};
use salar_engine::Scope;

use crate::Keyring;
use crate::vault::Vault;

#[derive(Arguments)]
pub(super) struct Source {
    /// The secret, perhaps after `path=`. `{minion}` stands for the id, and `{pillar[a][b]}` for a value or each of a list.
    #[arg(alias = "conf")]
    path: String,
    /// Put the values under this key.
    nesting_key: Option<Str>,
    /// How several secrets are merged.
    merge_strategy: Option<Str>,
    /// Whether their lists are joined.
    merge_lists: Option<bool>,
}

/// Returns what the text between two braces stands for.
fn parts(scope: &Scope, field: &str) -> Result<Vec<Str>> {
    let all = match field.strip_prefix("pillar[").and_then(|it| it.strip_suffix(']')) {
        Some(keys) => match keys.split("][").try_fold(scope.pillar()?.into(), |it: Value, key| it.get(key)) {
            None | Some(Value::None) => Vec::new(),
            Some(Value::Map(map)) => map.keys().iter().map(Value::to_str).collect(),
            Some(found) => found.one_or_many().iter().map(Value::to_str).collect(),
        },
        None if field == "minion" && !scope.id().contains('/') => vec![scope.id()],
        None => bail!("`{{{field}}}` cannot be filled in"),
    };
    if all.iter().any(|it| it.is_empty()) {
        bail!("`{{{field}}}` is empty, so the path would name another secret");
    }
    Ok(all)
}

fn expanded(scope: &Scope, pattern: &str) -> Result<Vec<String>> {
    let Some((before, rest)) = pattern.split_once('{') else { return Ok(vec![pattern.into()]) };
    let (field, after) = rest.split_once('}').ok_or_else(|| error!("the path lacks a `}}`"))?;
    let (ends, mut paths) = (expanded(scope, after)?, Vec::new());
    for part in parts(scope, field)? {
        paths.extend(ends.iter().map(|end| format!("{before}{part}{end}")));
    }
    Ok(paths)
}

impl Source {
    pub(super) fn read(&self, scope: &Scope) -> Result<Map> {
        let (vault, usual) = (Vault::of_job(scope)?, &scope.settings().pillar);
        let strategy = self.merge_strategy.as_deref().unwrap_or(&usual.pillar_source_merging_strategy);
        let (strategy, lists) =
            (Strategy::parse(strategy)?, self.merge_lists.unwrap_or(usual.pillar_merge_lists));
        let named = self.path.split_whitespace().find_map(|word| word.strip_prefix("path="));
        let mut pillar = Map::new();
        for path in expanded(scope, named.unwrap_or(&self.path))? {
            if let Some(secret) = vault.read(&path, None)? {
                Keyring::of_job(scope).conceal_fetched(&secret.values.clone().into());
                pillar = merge::merge(&pillar, &secret.values, strategy, lists)?;
            }
        }
        Ok(self.nesting_key.iter().fold(pillar, |pillar, key| map! { key => pillar }))
    }
}
