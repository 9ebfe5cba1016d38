//! Finds the paths that other states of the run make, so that `clean` can keep them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use salar_compile::Chunk;
use salar_data::{Context, Result};

use super::guards::in_cwd;
use super::task::saltenv_of;
use crate::Step;

/// The paths that one required state makes.
pub struct Made<'a> {
    pub chunk: &'a Chunk,
    /// Whether the cleaning state itself requires it, and not through another.
    pub is_direct: bool,
    pub paths: Vec<PathBuf>,
}

/// Returns what the states that `cleaner` requires, directly or not, make in `folder`.
pub(crate) fn made_by_required<'a>(cleaner: &Step<'a>, folder: &Path) -> Result<Vec<Made<'a>>> {
    let graph = cleaner.graph;
    let mut pending: VecDeque<_> = graph.required(cleaner.index).map(|it| (it, true)).collect();
    let mut seen = foldhash::HashSet::default();
    pending.retain(|(index, _)| seen.insert(*index));
    let mut all = Vec::new();
    while let Some((index, is_direct)) = pending.pop_front() {
        pending.extend(graph.required(index).filter(|it| seen.insert(*it)).map(|it| (it, false)));
        let chunk = &graph.chunks[index];
        let step = Step {
            chunk,
            index,
            saltenv: saltenv_of(cleaner.scope, chunk),
            triggers: None,
            warnings: Default::default(),
            ..*cleaner
        };
        let paths = made_by(&step, folder);
        let paths = paths.context(|| format!("cannot tell what the state `{}` makes", chunk.id))?;
        all.push(Made { chunk, is_direct, paths });
    }
    Ok(all)
}

fn made_by(step: &Step, folder: &Path) -> Result<Vec<PathBuf>> {
    let chunk = step.chunk;
    let created = chunk.low.get("creates").unwrap_or_default().one_or_many();
    let mut paths: Vec<_> = created.iter().map(|path| in_cwd(chunk, &path.to_str())).collect();
    if chunk.hindrance().is_none() {
        paths.extend(step.modules().state(&chunk.state, &chunk.function)?.makes(step, folder)?);
    }
    paths.retain(|path| path.is_absolute());
    Ok(paths)
}
