use std::path::PathBuf;

use salar_data::{Map, Result};
use salar_host::{Attributes, HostMut, Replace};
use salar_net::Proxy;

use crate::pkg::{Packages, Repositories};
use crate::support::Program;

/// A change to the repositories, worked out beforehand.
#[derive(Default)]
pub struct Edit {
    /// The new content of each file, or `None` to remove it.
    pub files: Vec<(PathBuf, Option<Vec<u8>>)>,
    /// A program that adds the repository.
    pub command: Vec<String>,
    pub changes: Map,
}

impl Edit {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.command.is_empty() && self.changes.is_empty()
    }

    pub fn write(&self, packages: &Packages, host: &HostMut) -> Result<()> {
        packages.invalidate_index();
        if !self.command.is_empty() {
            let mut program = Program::new(self.command.iter().map(String::as_str));
            if let Some(proxy) = Proxy::address_in(&packages.scope.settings().downloads) {
                program = program.env("http_proxy", &proxy).env("https_proxy", proxy);
            }
            program.run(host)?;
        }
        for (path, content) in &self.files {
            match content {
                Some(content) if host.exists(path) => host.write(path, content)?,
                Some(content) => create(host, path, content)?,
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

/// Refreshes the package index after a change, unless the manager does that by itself.
pub fn refresh(packages: &Packages) -> Result<()> {
    packages
        .refresh(Some(packages.manager.repositories().needs_refresh()), &Repositories::default())
}
