//! The copies that `backup: minion` keeps of replaced files.

use std::path::{Path, PathBuf};

use salar_data::{Map, Result, Value, error, map, time};
use salar_engine::{Call, Scope};
use salar_host::{Attributes, HostMut, Metadata, Replace};

use super::path::{UserPath, parent};
use crate::support::functions;

const STAMP: &str = "%a_%b_%d_%H:%M:%S_%f_%Y";
const MONTHS: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";

/// Returns the path of a file's copies, less their stamps.
fn stem(scope: &Scope, path: &Path) -> String {
    let root = scope.settings().process.cachedir.join("file_backup");
    format!("{}{}_", root.display(), scope.host().real_path(path).display())
}

/// Keeps a copy of a file, whose metadata is `old`.
pub fn keep(scope: &Scope, host: &HostMut, path: &Path, old: &Metadata) -> Result<()> {
    let copy = PathBuf::from(stem(scope, path) + &time::strftime(&time::now(), STAMP)?);
    host.check_links(path)?;
    host.mkdirs(&scope.settings().process.cachedir, Attributes::default())?;
    // The original may owe its privacy to the folder that it is in.
    host.mkdirs(parent(&copy), Attributes::mode(0o700))?;
    let mut attributes = Attributes::of(old);
    if host.uid() != 0 {
        (attributes.uid, attributes.gid) = (None, None);
    }
    host.write_from(copy, host.open(host.real_path(path))?, attributes)
}

/// Returns each copy of a file with its time in words, the newest first.
fn copies(cx: &Call, path: &UserPath) -> Result<Vec<(PathBuf, String)>> {
    let stem = stem(cx, path.absolute()?);
    let read = |copy: PathBuf| {
        let stamp = copy.to_str()?.strip_prefix(&stem)?.to_owned();
        let [weekday, month, day, clock, micros, year] = stamp.split('_').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let order = format!("{year} {:02} {day} {clock} {micros}", MONTHS.find(month)?);
        Some((order, copy, format!("{weekday} {month} {day} {year} {clock}.{micros}")))
    };
    let folder = parent(Path::new(&stem));
    let entries = if cx.host.is_dir(folder) { cx.host.read_dir(folder)? } else { Vec::new() };
    let mut all: Vec<_> = entries.into_iter().filter_map(|it| read(it.path)).collect();
    all.sort();
    Ok(all.into_iter().rev().map(|(_, copy, time)| (copy, time)).collect())
}

fn chosen(cx: &Call, path: &UserPath, number: usize) -> Result<PathBuf> {
    let found = copies(cx, path)?.into_iter().nth(number);
    Ok(found.ok_or_else(|| error!("{path} has no backup {number}"))?.0)
}

functions! {
    /// Return the backups of a file by their numbers, the newest first.
    List(cx) {
        /// The file.
        path: UserPath,
        /// Return no more than this many.
        limit: Option<usize>,
    } => {
        let one = |(number, (copy, time)): (usize, (PathBuf, String))| {
            let size = cx.host.stat(&copy)?.map(|it| it.len());
            Ok((number, Value::from(map! { "Backup Time" => time, "Size" => size, "Location" => copy })))
        };
        copies(cx, &path)?.into_iter().take(limit.unwrap_or(usize::MAX)).enumerate().map(one).collect::<Result<Map>>()?
    };

    /// Put a backup's content in its file, of which a backup is made first.
    Restore(cx) {
        /// The file.
        path: UserPath,
        /// The number that `file.list_backups` gives it.
        backup_id: usize,
    } => {
        let (host, copy) = (cx.host_mut()?, chosen(cx, &path, backup_id)?);
        let mut how = Replace::default();
        match host.stat(&path)? {
            Some(old) => keep(cx, &host, &path, &old)?,
            None => how.attributes = host.stat(&copy)?.as_ref().map(Attributes::of).unwrap_or_default(),
        }
        host.write_from(&path, host.open(&copy)?, how)?;
        map! { "result" => true, "comment" => format!("Successfully restored {} to {path}", copy.display()) }
    };

    /// Remove a backup.
    Delete(cx) {
        /// The file.
        path: UserPath,
        /// The number that `file.list_backups` gives it.
        backup_id: usize,
    } => {
        let copy = chosen(cx, &path, backup_id)?;
        cx.host_mut()?.remove(&copy)?;
        map! { "result" => true, "comment" => format!("Successfully removed {}", copy.display()) }
    };
}
