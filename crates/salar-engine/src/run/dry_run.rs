//! What a dry run remembers, so that a state need not fail for want of an earlier one's work.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use salar_data::{Map, Prerequisite, ahead};
use salar_host::{Host, credentials};

use super::slots;
use crate::source::Effect;
use crate::{Action, Chunk, Synopsis};

/// The arguments that tell what a state is for, and hold no content.
const TELLING: [&str; 16] = [
    "source",
    "target",
    "image",
    "mods",
    "chart",
    "pkgs",
    "version",
    "rev",
    "user",
    "group",
    "mode",
    "cwd",
    "enable",
    "namespace",
    "instance",
    "prune",
];

/// Says what a state that cannot be checked yet would do, from its declaration alone.
pub(super) fn as_declared(host: &Host, chunk: &Chunk) -> Synopsis {
    let name = chunk.name.to_str();
    let is_new = chunk.state == "file"
        && matches!(
            chunk.function.as_str(),
            "managed" | "directory" | "recurse" | "symlink" | "copy" | "serialize"
        )
        && matches!(host.lstat(name.as_str()), Ok(None));
    let action =
        if is_new { Action::Create } else { Action::of_function(&format!(".{}", chunk.function)) };
    let shown = |key: &str| {
        let values = chunk.low.get(key)?.one_or_many();
        let words: Vec<_> = values.iter().map(|it| credentials::redact(&it.to_str())).collect();
        Some((key.to_owned(), words.join(", ")))
    };
    let details: Map = TELLING.into_iter().filter_map(shown).collect();
    for (key, value) in chunk.low.entries().iter().filter(|(_, value)| slots::contains(value)) {
        details.insert(key, value);
    }
    Synopsis { details, ..Synopsis::new(action, "") }
}

/// A record of what the plans that a dry run left undone would have created.
#[derive(Default)]
pub(super) struct DryRun {
    things: HashSet<Prerequisite>,
    /// Sorted, so that what is below a folder follows it.
    paths: BTreeSet<PathBuf>,
    filled: HashSet<PathBuf>,
    unpredictable: bool,
}

impl DryRun {
    /// Remembers the effects of a plan that was not applied.
    pub(super) fn note(&mut self, effects: Vec<Effect>) {
        ahead::needs_turn();
        for effect in effects {
            match effect {
                Effect::Creates(Prerequisite::Path(path)) => _ = self.paths.insert(path),
                Effect::Creates(thing) => _ = self.things.insert(thing),
                Effect::Fills(folder) => {
                    self.paths.insert(folder.clone());
                    self.filled.insert(folder);
                }
                Effect::Unpredictable => self.unpredictable = true,
                Effect::Needs(_) => {}
            }
        }
    }

    /// Tells whether a unit, its template or an init script of this name would be written, in any
    /// of the folders that hold them.
    fn defines_service(&self, name: &str) -> bool {
        let stem =
            |name: &str| name.trim_end_matches(".service").split('@').next().map(String::from);
        self.paths.iter().any(|path| {
            path.iter().any(|part| part == "systemd" || part == "init.d")
                && (self.filled.contains(path)
                    || path
                        .file_name()
                        .is_some_and(|file| stem(&file.to_string_lossy()) == stem(name)))
        })
    }

    /// Tells whether the path, something below it, or a whole folder above it would be made.
    fn makes_path(&self, path: &Path) -> bool {
        let next = self.paths.range(path.to_owned()..).next();
        next.is_some_and(|next| next.starts_with(path))
            || path.ancestors().any(|folder| self.filled.contains(folder))
    }

    /// Says why a missing thing may be there in a real run, if it may.
    pub(super) fn would_provide(&self, thing: &Prerequisite) -> Option<&'static str> {
        let foreseen = match thing {
            Prerequisite::Path(path) => self.makes_path(path),
            Prerequisite::Service(name) if self.defines_service(name) => true,
            _ => self.things.contains(thing),
        };
        if foreseen {
            return Some("an earlier state would provide");
        }
        self.unpredictable.then_some("an earlier command or package may provide")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn covers_folders_above_a_file_and_files_below_a_tree() {
        let mut dry_run = DryRun::default();
        dry_run.note(vec![
            Effect::Creates(Prerequisite::path("/a/b/c")),
            Effect::Fills("/tree".into()),
        ]);
        let is_provided = |path| dry_run.would_provide(&Prerequisite::path(path)).is_some();
        assert_eq!(["/a/b/c", "/a/b", "/tree/x/y"].map(is_provided), [true; 3]);
        assert_eq!(["/a/b/c/d", "/a/bc", "/trees"].map(is_provided), [false; 3]);
    }
}
