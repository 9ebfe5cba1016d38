//! Adding to the end of a file in place, so that a program that has it open goes on writing to it.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;
use salar_data::{Result, bail};

use crate::failure::failure;
use crate::{Change, HostMut};

impl HostMut {
    /// Adds `bytes` after whatever an existing file holds by now: all of them, or none.
    pub fn append(&self, path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let path = path.as_ref();
        self.record(Change::Write(path))?;
        let fail = |cause| failure("append to", path, cause);
        let end = self.pin_end(path).map_err(fail)?;
        let flags = libc::O_NONBLOCK | libc::O_NOFOLLOW;
        let mut file = File::options().append(true).custom_flags(flags).open(&end).map_err(fail)?;
        let found = file.metadata().map_err(fail)?;
        if !found.is_file() {
            bail!("cannot append to {}: it is not a regular file", path.display());
        }
        if self.keeps_history()
            && let Ok(old) = File::open(&end)
        {
            self.announce(path, io::Read::chain(old, bytes));
        }
        let written = add_whole(&mut file, found.len(), bytes);
        if end.path.ends_with("passwd") || end.path.ends_with("group") {
            self.forget_accounts();
        }
        written.map_err(fail)
    }
}

fn add_whole(file: &mut File, length: u64, bytes: &[u8]) -> io::Result<()> {
    // Room is claimed first, so that a full disk is met before anything is written.
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) =
        fallocate(&*file, FallocateFlags::KEEP_SIZE, length, bytes.len() as u64)
    {
        return Err(full.into());
    }
    // The kernel keeps one write in one piece among those of other programs.
    let count = file.write(bytes)?;
    if count < bytes.len() {
        // The part is taken back, unless that would take another program's text with it.
        let end = file.stream_position()?;
        if file.metadata()?.len() == end {
            file.set_len(end.saturating_sub(count as u64))?;
        }
        return Err(Errno::NOSPC.into());
    }
    match file.sync_data() {
        // The file system has nothing to sync.
        Err(cause) if cause.raw_os_error() == Some(libc::EINVAL) => Ok(()),
        result => result,
    }
}
