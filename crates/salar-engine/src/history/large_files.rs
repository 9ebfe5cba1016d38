//! The files that are too large to keep for an undo.

use std::path::{Path, PathBuf};

use salar_data::{Map, Value, error};

use crate::Step;

/// The most files that a warning names.
const MOST_NAMED: usize = 3;

/// Returns the size up to which a file's content is kept.
pub(super) fn largest_kept(scope: &crate::Scope) -> u64 {
    u64::from(scope.settings().run.state_history_file_size) << 20
}

/// Returns the warning that an undo cannot bring these files back.
pub(super) fn too_large(paths: &[PathBuf]) -> Option<salar_data::Error> {
    let names: Vec<_> = paths.iter().take(MOST_NAMED).map(|it| it.to_string_lossy()).collect();
    let more =
        paths.len().checked_sub(MOST_NAMED + 1).map(|more| format!(" and {} more", more + 1));
    let error =
        error!("too large to keep for an undo: {}{}", names.join(", "), more.unwrap_or_default());
    (!paths.is_empty())
        .then(|| error.hint("`state_history_file_size` and `state_history_size` set the limits"))
}

/// Adds the paths that a state's changes list as removed.
fn add_removed(changes: &Value, paths: &mut Vec<PathBuf>) {
    for (key, value) in changes.as_map().map(|it| it.entries()).unwrap_or_default().iter() {
        if *key == "removed" {
            paths.extend(value.one_or_many().iter().filter_map(Value::as_str).map(PathBuf::from));
        } else if value.get("removed").is_some()
            || *value == "removed"
            || value.get("diff").is_some()
        {
            paths.push(key.to_string().into());
        }
    }
}

/// Warns, in a dry run, of the files that a state would destroy, and that are too large to keep. They are at or
/// below `path`, or are named in its `changes`.
pub(crate) fn warn_of_large_files(step: &Step, path: Option<&Path>, changes: &Map) {
    let (host, limit) = (
        step.host,
        largest_kept(step).min(u64::from(step.settings().run.state_history_size) << 19),
    );
    let mut paths = Vec::from_iter(path.map(PathBuf::from));
    add_removed(&changes.clone().into(), &mut paths);
    paths.retain(|it| it.is_absolute());
    let below = paths
        .iter()
        .filter(|it| !host.is_symlink(it))
        .flat_map(|it| host.walk(it).unwrap_or_default());
    paths.extend(below.map(|it| it.path).collect::<Vec<_>>());
    paths.retain(
        |path| matches!(host.lstat(path), Ok(Some(it)) if it.is_file() && it.len() > limit),
    );
    paths.sort_unstable();
    paths.dedup();
    if let Some(warning) = too_large(&paths).filter(|_| step.settings().run.state_history) {
        step.warn(warning);
    }
}
