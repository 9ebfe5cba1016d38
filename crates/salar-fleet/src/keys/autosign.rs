//! Which new keys are accepted or rejected with nobody asked.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use salar_config::Config;
use salar_data::{Map, Result, glob};

use crate::daemon::{host, remove_own};
use crate::note::note;
use crate::patterns::matches_whole;

/// Tells whether `autoreject_file` names a minion.
pub(crate) fn rejects(config: &Config, id: &str) -> Result<bool> {
    // A list that others can write to may still say no.
    let file = config.keys.autoreject_file.as_ref();
    file.map_or(Ok(false), |file| Ok(names(&lines(file)?, id)))
}

/// Tells whether a minion's key is to be accepted without an operator.
pub(crate) fn accepts(config: &Config, id: &str, grains: &Map) -> Result<bool> {
    let listed = |file: &Path| Ok::<_, salar_data::Error>(names(&trusted_lines(config, file)?, id));
    Ok(config.keys.auto_accept
        || config.keys.autosign_file.as_deref().map_or(Ok(false), listed)?
        || takes_ticket(config, id)?
        || has_grain(config, grains)?)
}

/// Tells whether one of the lines matches an id. Each line is an id, a glob or a regular
/// expression.
fn names(lines: &[String], id: &str) -> bool {
    lines.iter().any(|line| glob::matches(line, id) || matches_whole(line, id))
}

fn lines(file: &Path) -> Result<Vec<String>> {
    let text = host().read_lossy(file)?.unwrap_or_default();
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    Ok(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect())
}

fn trusted_lines(config: &Config, file: &Path) -> Result<Vec<String>> {
    let forbidden = if config.keys.permissive_pki_access { 0o002 } else { 0o022 };
    if host().stat(file)?.is_some_and(|found| found.mode() & forbidden != 0) {
        note!(Warn, "a file that others may write to accepts no keys", file = file.display());
        return Ok(Vec::new());
    }
    lines(file)
}

/// Tells whether an empty file in `minions_autosign` admits the id. It does so once, within
/// `autosign_timeout` minutes.
fn takes_ticket(config: &Config, id: &str) -> Result<bool> {
    let ticket = config.process.pki_dir.join("minions_autosign").join(id);
    let Some(found) = host().stat(&ticket)? else { return Ok(false) };
    let limit = Duration::from_secs(60 * u64::from(config.keys.autosign_timeout));
    let age = found.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
    Ok(remove_own(ticket)? && (limit.is_zero() || age <= limit))
}

fn has_grain(config: &Config, grains: &Map) -> Result<bool> {
    let folder = config.keys.autosign_grains_dir.as_ref().filter(|folder| host().is_dir(folder));
    for file in folder.map(|folder| host().read_dir(folder)).transpose()?.unwrap_or_default() {
        if let Some(value) = grains.get(&file.name())
            && trusted_lines(config, &file.path)?.contains(&value.to_string())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
