//! Finds the places where file systems are mounted.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use salar_data::{Result, bail};

use crate::{Host, failure};

const TABLE: &str = "/proc/self/mountinfo";

/// Reads the escapes, such as `\040` for a space, of the mount tables and of `getfacl`.
pub fn unescape(mut rest: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((before, after)) = rest.split_once_str("\\") {
        let byte = after.get(..3).and_then(|it| u8::from_str_radix(it.to_str().ok()?, 8).ok());
        bytes.extend(before.iter().chain([&byte.unwrap_or(b'\\')]));
        rest =
            if byte.is_some() { &after[3..] } else { after.strip_prefix(b"\\").unwrap_or(after) };
    }
    bytes.extend(rest);
    bytes
}

impl Host {
    /// Returns all the mount points, in the order of mounting.
    pub fn mount_points(&self) -> Result<Vec<PathBuf>> {
        let table = std::fs::read(TABLE).map_err(|cause| failure("read", TABLE.as_ref(), cause))?;
        let points = table.lines().filter_map(|line| line.split_str(" ").nth(4));
        Ok(points.map(|point| OsString::from_vec(unescape(point)).into()).collect())
    }

    /// Returns the mount points that are the folder or lie below it, with no link in their paths.
    pub fn mounts_within(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let (folder, all) = (self.real_path(folder), self.mount_points().unwrap_or_default());
        all.into_iter().filter(|point| point.starts_with(&folder)).collect()
    }

    /// Returns the mount points that lie below a folder, but not the folder itself.
    pub fn mounts_below(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let folder = self.real_path(folder);
        self.mounts_within(&folder).into_iter().filter(|point| *point != folder).collect()
    }

    /// Refuses to remove a folder that is or holds a mount point. The removal would fail there, but
    /// only after it had emptied that file system.
    pub(crate) fn check_unmounted(&self, path: &Path) -> Result<()> {
        if let Some(point) = self.mounts_within(path).pop() {
            let (path, point) = (path.display(), point.display());
            bail!("refusing to remove {path}: a file system is mounted on {point}");
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_escape_is_read_once() {
        assert_eq!(super::unescape(br"a\040b\011\012\134040\\\377\x"), b"a b\t\n\\040\\\xff\\x");
    }
}
