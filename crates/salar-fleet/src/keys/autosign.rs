//! Which new keys are accepted or rejected with nobody asked.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use salar_data::{Map, Result, glob};

use crate::daemon::host;
use crate::fields::Fields;
use crate::note::note;
use crate::patterns::matches_whole;

pub(crate) fn rejects(opts: &Map, id: &str) -> Result<bool> {
    // A list that others can write to may still say no.
    opts.text("autoreject_file").map_or(Ok(false), |file| Ok(names(&lines(file.as_ref())?, id)))
}

pub(crate) fn accepts(opts: &Map, id: &str, grains: &Map) -> Result<bool> {
    let listed =
        |file: String| Ok::<_, salar_data::Error>(names(&trusted_lines(opts, file.as_ref())?, id));
    Ok(opts.flag("auto_accept")
        || opts.text("autosign_file").map_or(Ok(false), listed)?
        || takes_ticket(opts, id)?
        || has_grain(opts, grains)?)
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

fn trusted_lines(opts: &Map, file: &Path) -> Result<Vec<String>> {
    let forbidden = if opts.flag("permissive_pki_access") { 0o002 } else { 0o022 };
    if host().stat(file)?.is_some_and(|found| found.mode() & forbidden != 0) {
        note!(Warn, "a file that others may write to accepts no keys", file = file.display());
        return Ok(Vec::new());
    }
    lines(file)
}

/// Tells whether an empty file in `minions_autosign` admits the id. It does so once, within
/// `autosign_timeout` minutes.
fn takes_ticket(opts: &Map, id: &str) -> Result<bool> {
    let ticket = opts.field::<PathBuf>("pki_dir")?.join("minions_autosign").join(id);
    let Some(found) = host().stat(&ticket)? else { return Ok(false) };
    let daemon = Duration::from_secs(60 * u64::from(opts.field_or("autosign_timeout", 120_u32)?));
    let age = found.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
    Ok(host().remove(ticket)? && (daemon.is_zero() || age <= daemon))
}

fn has_grain(opts: &Map, grains: &Map) -> Result<bool> {
    let folder = opts.text("autosign_grains_dir").filter(|folder| host().is_dir(folder));
    for file in folder.map(|folder| host().read_dir(folder)).transpose()?.unwrap_or_default() {
        if let Some(value) = grains.get(&file.name())
            && trusted_lines(opts, &file.path)?.contains(&value.to_string())
        {
            return Ok(true);
        }
    }
    Ok(false)
}
