//! Finds the file systems that are mounted within a folder.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

use crate::Host;

/// The bytes that the kernel's table writes in octal.
const ESCAPED: [(&str, &str); 4] =
    [("\\", r"\134"), (" ", r"\040"), ("\t", r"\011"), ("\n", r"\012")];

impl Host {
    /// Returns a mount point that is the folder or lies below it, as the kernel's table spells it.
    pub fn mount_within(&self, folder: impl AsRef<Path>) -> Option<String> {
        let folder = self.real_path(folder).as_os_str().as_bytes().to_vec();
        let folder = ESCAPED.iter().fold(folder, |text, (plain, octal)| text.replace(plain, octal));
        let table = std::fs::read("/proc/self/mountinfo").ok()?;
        let is_within = |point: &&[u8]| {
            point.strip_prefix(&*folder).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
        };
        let point = table.lines().filter_map(|line| line.split_str(" ").nth(4)).find(is_within)?;
        Some(point.to_str_lossy().into_owned())
    }
}
