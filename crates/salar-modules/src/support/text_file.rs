//! Reading, editing and writing back a configuration file.

use std::path::{Path, PathBuf};

use salar_data::Result;
use salar_host::{Attributes, Host, HostMut};

use super::lines::Lines;

/// A configuration file that is edited line by line. Nothing is decoded, so the lines that an edit
/// does not concern keep every byte.
#[derive(Clone)]
pub struct TextFile {
    pub path: PathBuf,
    /// The content, which is edited in memory until the file is written.
    pub lines: Lines,
    /// Whether the file existed when it was read.
    pub existed: bool,
}

impl TextFile {
    /// Reads a file. A missing file has no lines.
    pub fn read(host: &Host, path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let bytes = host.read(&path)?;
        let existed = bytes.is_some();
        Ok(Self { path, lines: bytes.unwrap_or_default().into(), existed })
    }

    /// Writes the lines to the file, whose folder must exist.
    pub fn write(&self, host: &HostMut) -> Result<()> {
        host.write(&self.path, self.lines.as_bytes())
    }

    /// Writes the lines to the file, and first makes the folders above it if they are missing.
    pub fn write_with_folders(&self, host: &HostMut) -> Result<()> {
        Self::replace(host, &self.path, self.lines.as_bytes())
    }

    /// Writes a whole file without reading it, and first makes the folders above it if they are missing.
    pub fn replace(host: &HostMut, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
        if let Some(folder) = path.parent().filter(|folder| !host.is_dir(folder)) {
            host.mkdirs(folder, Attributes::default())?;
        }
        host.write(path, content)
    }

    /// Undoes later writes, given the file as it was read: writes it back, or removes it if it did
    /// not exist.
    pub fn restore(&self, host: &HostMut) -> Result<()> {
        if self.existed { self.write(host) } else { host.remove(&self.path).map(drop) }
    }
}
