//! What the kernel has mounted.

use std::path::{Path, PathBuf};

use salar_data::{Result, error};
use salar_host::Host;

use crate::support::text::unescape;

const TABLE: &str = "/proc/self/mountinfo";

/// A `Mount` is one file system that the kernel has mounted.
pub struct Mount {
    pub id: String,
    pub parent: String,
    /// `MAJOR:MINOR`.
    pub number: String,
    pub root: String,
    pub point: PathBuf,
    pub options: Vec<String>,
    pub fstype: String,
    pub device: String,
    /// The options of the file system, which all its mounts share.
    pub super_options: Vec<String>,
}

impl Mount {
    fn parse(line: &str) -> Option<Self> {
        let (own, shared) = line.split_once(" - ")?;
        let mut fields = own.split(' ').take(6).chain(shared.split(' '));
        let mut field = || fields.next().map(unescape);
        let list = |text: String| text.split(',').map(Into::into).collect();
        Some(Self {
            id: field()?,
            parent: field()?,
            number: field()?,
            root: field()?,
            point: field()?.into(),
            options: list(field()?),
            fstype: field()?,
            device: field()?,
            super_options: list(field()?),
        })
    }

    /// Returns the options of the mount and those of its file system.
    pub fn all_options(&self) -> impl Iterator<Item = &str> {
        // A read-only mount of a writable file system is read-only, and so is the reverse.
        let is_read_only = self.options.iter().chain(&self.super_options).any(|it| it == "ro");
        let all = self.options.iter().chain(&self.super_options).map(String::as_str);
        all.filter(move |option| !is_read_only || *option != "rw")
    }

    /// Returns the file behind a loop device, or else the device.
    pub fn origin(&self, host: &Host) -> String {
        let file = host.read_lossy(format!("/sys/dev/block/{}/loop/backing_file", self.number));
        file.ok().flatten().map_or_else(|| self.device.clone(), |file| file.trim_end().into())
    }
}

/// Returns the mounts in the order of mounting, so a later one hides an earlier one at the same
/// place.
pub fn all(host: &Host) -> Result<Vec<Mount>> {
    let text = host.read_lossy(TABLE)?.ok_or_else(|| error!("{TABLE} does not exist"))?;
    Ok(text.lines().filter_map(Mount::parse).collect())
}

/// Returns the topmost mount at a mount point.
pub fn at(host: &Host, point: impl AsRef<Path>) -> Result<Option<Mount>> {
    let point = host.real_path(point);
    Ok(all(host)?.into_iter().rfind(|mount| mount.point == point))
}

/// Returns the mount that a path is on.
pub fn holding(host: &Host, path: impl AsRef<Path>) -> Result<Option<Mount>> {
    Ok(innermost(all(host)?, &host.real_path(path)))
}

/// Returns the mount that a bind mount's `source` is on. A folder may be bound to itself.
pub fn source_of(host: &Host, bound: &Mount, source: &str) -> Result<Option<Mount>> {
    let mut others = all(host)?;
    others.retain(|mount| mount.id != bound.id);
    Ok(innermost(others, &host.real_path(source)))
}

fn innermost(mounts: Vec<Mount>, path: &Path) -> Option<Mount> {
    let above = mounts.into_iter().filter(|mount| path.starts_with(&mount.point));
    above.max_by_key(|mount| mount.point.as_os_str().len())
}
