//! Copies a folder of the file roots to this machine, for a program that reads folders.

use std::path::Path;

use salar_data::{Result, bail, error};
use salar_engine::Scope;
use salar_host::{Attributes, OwnFiles, ScratchDir};

/// A private folder that is removed when this is dropped.
pub struct Workspace {
    files: OwnFiles,
    _folder: ScratchDir,
}

impl Workspace {
    #[expect(
        clippy::disallowed_methods,
        reason = "a scratch folder is salar's own, and a dry run needs it too"
    )]
    pub fn new(scope: &Scope) -> Result<Self> {
        let folder = scope.host().scratch_dir()?;
        Ok(Self { files: OwnFiles::new(scope.host(), folder.path()), _folder: folder })
    }

    pub fn path(&self) -> &Path {
        self.files.root()
    }

    /// Writes a file, and makes the folders above it.
    pub fn write(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = self.path().join(name);
        self.files.make_folder(path.parent().unwrap_or(&path), Attributes::mode(0o700))?;
        self.files.write_transient(path, content)
    }
}

/// Returns the path and the content of a file of the roots, or of each file below a folder.
pub fn read(scope: &Scope, saltenv: &str, path: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let content = |path: &str| {
        scope
            .files()
            .fetch(saltenv, path)?
            .map(|it| scope.host().read(it))
            .transpose()
            .map(Option::flatten)
    };
    if let Some(bytes) = content(path)? {
        return Ok(vec![(path.into(), bytes)]);
    }
    let listing = scope.files().list(saltenv, path)?;
    if let Some(link) = listing.broken_links().next() {
        bail!("salt://{link} is a link that leads nowhere");
    }
    let file = |path: &String| {
        Ok((path.clone(), content(path)?.ok_or_else(|| error!("salt://{path} has vanished"))?))
    };
    listing.files.iter().map(file).collect()
}
