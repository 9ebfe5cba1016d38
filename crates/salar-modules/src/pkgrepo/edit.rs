use std::path::PathBuf;

use salar_data::{Map, Result};
use salar_host::{Attributes, HostMut, Replace};

use crate::machine;
use crate::pkg::{Family, Packages, Repositories};
use crate::program::{stdout, untranslated};

/// A change to the repositories, worked out beforehand.
#[derive(Default)]
pub struct Edit {
    /// The new text of each file, or `None` to remove it.
    pub files: Vec<(PathBuf, Option<String>)>,
    /// A program that adds the repository.
    pub command: Vec<String>,
    pub changes: Map,
}

impl Edit {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.command.is_empty() && self.changes.is_empty()
    }

    pub fn write(&self, packages: &Packages, host: &HostMut) -> Result<()> {
        // The files were parsed leniently, so one that is not UTF-8 would lose bytes.
        for (path, _) in self.files.iter().filter(|(_, text)| text.is_some()) {
            machine::read(host, path)?;
        }
        packages.distrust_index();
        if let Some(program) = self.command.first() {
            stdout(program, host.run(&untranslated(self.command.iter().map(String::as_str)))?)?;
        }
        for (path, text) in &self.files {
            match text {
                Some(text) if host.exists(path) => host.write(path, text)?,
                Some(text) => create(host, path, text.as_bytes())?,
                None => _ = host.remove(path)?,
            }
        }
        Ok(())
    }
}

/// Writes a file that apt's unprivileged helpers can read, whatever the umask.
pub fn create(host: &HostMut, path: &std::path::Path, content: &[u8]) -> Result<()> {
    if let Some(folder) = path.parent() {
        host.mkdirs(folder, Attributes::mode(0o755))?;
    }
    host.write_from(path, content, Replace::from(Attributes::mode(0o644))).map(drop)
}

/// dnf fetches the index of a new repository by itself.
pub fn refresh(packages: &Packages) -> Result<()> {
    packages.refresh(Some(packages.family == Family::Apt), &Repositories::default())
}
