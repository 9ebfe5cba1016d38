//! The `grains` file, which keeps the grains that states and functions set.

use salar_data::{Map, Result, Value, bail};
use salar_engine::Scope;
use salar_host::HostMut;

use super::document;
use super::layout::Layout;
use crate::support::TextFile;
use crate::support::lines::split_comment;

/// Sets whole grains, in the file and then for the rest of the run. With `destructive`, a grain
/// that is set to null is removed.
pub fn save(scope: &Scope, host: &HostMut, grains: &Map, destructive: bool) -> Result<()> {
    let path = scope.settings().grains_file();
    let is_plain = !scope.settings().run.test && grains.entries().values().all(|it| !it.is_none());
    if is_plain && let Some(text) = scope.cache::<Layout>().revise(host, &path, grains)? {
        TextFile::replace(host, &path, text)?;
        scope.grains()?.update(grains);
        return Ok(());
    }
    let saved = match scope.saved_grains()? {
        Value::None => Map::new(),
        Value::Map(saved) => saved,
        other => bail!("{} holds {}, not a map of grains", path.display(), other.kind()),
    };
    let change = |target: &Map| {
        for (key, value) in grains.entries().iter() {
            match value {
                Value::None if destructive => target.remove(key),
                _ => target.insert(key, value),
            };
        }
    };
    let wanted = saved.shallow_copy();
    change(&wanted);
    let (old, new) = (document::dump(saved.clone())?, document::dump(wanted.clone())?);
    if new != old {
        let mut file = TextFile::read(host, path)?;
        // A file that has no comment to lose gets Salt's layout, with its grains sorted.
        let has_comments = file.lines.iter().any(|line| !split_comment(line).1.is_empty());
        let revised =
            if has_comments { document::revise(&file.lines, &saved, &wanted)? } else { None };
        if revised.is_none() {
            scope.cache::<Layout>().remember(&wanted, &new)?;
        }
        file.lines = revised.unwrap_or_else(|| new.into());
        // The rest of a dry run sees the grains, although it may not write the file.
        if scope.settings().run.test {
            change(&scope.grains()?);
        }
        file.write_with_folders(host)?;
    }
    change(&scope.grains()?);
    Ok(())
}
