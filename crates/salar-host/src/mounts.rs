//! Finds the file systems that are mounted within a folder.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use salar_data::{Result, bail};

use crate::Host;

/// The bytes that the kernel's table writes in octal. The backslash must come last.
const ESCAPED: [(&str, &str); 4] =
    [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", "\\")];

impl Host {
    /// Returns the mount points that are the folder or lie below it, with no link in their paths.
    pub fn mounts_within(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let folder = self.real_path(folder);
        let table = std::fs::read("/proc/self/mountinfo").unwrap_or_default();
        let point = |line: &[u8]| {
            let spelt = line.split_str(" ").nth(4)?.to_vec();
            let plain = ESCAPED.iter().fold(spelt, |text, (octal, byte)| text.replace(octal, byte));
            Some(PathBuf::from(OsString::from_vec(plain))).filter(|it| it.starts_with(&folder))
        };
        table.lines().filter_map(point).collect()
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
