use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use salar_data::Prerequisite;

use crate::outcome::Effect;

/// What the plans that a dry run left undone would have created.
#[derive(Default)]
pub(super) struct Foresight {
    things: HashSet<Prerequisite>,
    /// Sorted, so that what is below a folder follows it.
    paths: BTreeSet<PathBuf>,
    filled: HashSet<PathBuf>,
    unpredictable: bool,
}

impl Foresight {
    pub(super) fn note(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Creates(thing) if thing.kind == "path" => {
                    _ = self.paths.insert(thing.name.into())
                }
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

    /// Whether a unit, its template or an init script of this name would be written, in any of
    /// the folders that hold them.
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

    /// Why the thing may be there in a real run, if it may.
    pub(super) fn excuse(&self, thing: &Prerequisite) -> Option<&'static str> {
        let path = Path::new(&thing.name);
        let foreseen = self.things.contains(thing)
            || (thing.kind == "service" && self.defines_service(&thing.name))
            || (thing.kind == "path"
                && (self
                    .paths
                    .range(path.to_owned()..)
                    .next()
                    .is_some_and(|next| next.starts_with(path))
                    || path.ancestors().any(|folder| self.filled.contains(folder))));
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
        let mut foresight = Foresight::default();
        foresight.note(vec![
            Effect::Creates(Prerequisite::path("/a/b/c")),
            Effect::Fills("/tree".into()),
        ]);
        let excused = |path| foresight.excuse(&Prerequisite::path(path)).is_some();
        assert_eq!(["/a/b/c", "/a/b", "/tree/x/y"].map(excused), [true; 3]);
        assert_eq!(["/a/b/c/d", "/a/bc", "/trees"].map(excused), [false; 3]);
    }
}
