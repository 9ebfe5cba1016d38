//! The files that `file_ignore_glob` and `file_ignore_regex` hide from the file roots.

use std::path::Path;

use salar_config::SourceSettings;
use salar_data::regex::{Flags, Pattern};
use salar_data::{Context, Result, Str, glob};

/// The patterns of the files that are neither listed nor served.
#[derive(Default)]
pub(crate) struct Ignored {
    globs: Vec<Str>,
    patterns: Vec<Pattern>,
}

impl Ignored {
    pub(crate) fn new(settings: &SourceSettings) -> Result<Self> {
        let patterns = settings.file_ignore_regex.iter().map(|it| Pattern::new(it, Flags::NONE));
        let patterns = patterns.collect::<Result<_>>().context(|| "`file_ignore_regex`")?;
        Ok(Self { globs: settings.file_ignore_glob.clone(), patterns })
    }

    /// Tells whether a pattern matches a file's path, either below its root or in full.
    pub(crate) fn covers(&self, root: &Path, file: &Path) -> bool {
        if self.globs.is_empty() && self.patterns.is_empty() {
            return false;
        }
        [file.strip_prefix(root).unwrap_or(file), file].iter().map(|it| it.to_string_lossy()).any(
            |path| {
                // A search that gives up must not show what it was to hide.
                self.globs.iter().any(|pattern| glob::matches(pattern, &path))
                    || self.patterns.iter().any(|pattern| pattern.is_found(&path).unwrap_or(true))
            },
        )
    }
}
