//! The methods of `Host` that read files, folders and links.

use std::fs::{self, File, FileType, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, OFlags};
use salar_data::{Result, Source, bail, limits};

use crate::Host;
use crate::failure::{failure, folder_of, optional};
use crate::footprint::{self, looked_at};

/// How many links in a row the kernel follows.
const LONGEST_CHAIN: usize = 40;

/// The kind of thing that a path is, without following a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Directory,
    Symlink,
    /// A device, a socket or a named pipe.
    Special,
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        if kind.is_file() {
            Self::File
        } else if kind.is_dir() {
            Self::Directory
        } else if kind.is_symlink() {
            Self::Symlink
        } else {
            Self::Special
        }
    }
}

/// Something in a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The folder's path, joined with the name.
    pub path: PathBuf,
    pub kind: Kind,
}

impl Entry {
    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }
}

/// Opens a path to read. A named pipe is refused, because it would wait for a writer for ever.
pub(crate) fn open_file(path: &Path) -> io::Result<(File, Metadata)> {
    /// The file system of the pipes that have no name, such as a shell's `<(...)`.
    const PIPEFS: rustix::fs::FsWord = 0x5049_5045;
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let found = file.metadata()?;
    if found.file_type().is_fifo() && rustix::fs::fstatfs(&file)?.f_type != PIPEFS {
        return Err(io::Error::other("it is a named pipe, not a regular file"));
    }
    if !found.is_file() {
        rustix::fs::fcntl_setfl(&file, OFlags::empty())?;
    }
    Ok((file, found))
}

impl Host {
    /// Follows links. `None` when there is nothing there, or a link to nothing.
    pub fn stat(&self, path: impl AsRef<Path>) -> Result<Option<Metadata>> {
        let path = path.as_ref();
        looked_at(path);
        match optional(fs::metadata(path)) {
            Err(cause) if cause.raw_os_error() == Some(libc::ELOOP) => Ok(None),
            result => result.map_err(|cause| failure("inspect", path, cause)),
        }
    }

    /// Describes a link itself.
    pub fn lstat(&self, path: impl AsRef<Path>) -> Result<Option<Metadata>> {
        let path = path.as_ref();
        looked_at(path);
        optional(fs::symlink_metadata(path)).map_err(|cause| failure("inspect", path, cause))
    }

    /// Follows links, and is false when the path cannot be inspected.
    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        looked_at(path.as_ref());
        path.as_ref().exists()
    }

    pub fn is_file(&self, path: impl AsRef<Path>) -> bool {
        looked_at(path.as_ref());
        path.as_ref().is_file()
    }

    pub fn is_dir(&self, path: impl AsRef<Path>) -> bool {
        looked_at(path.as_ref());
        path.as_ref().is_dir()
    }

    pub fn is_symlink(&self, path: impl AsRef<Path>) -> bool {
        looked_at(path.as_ref());
        path.as_ref().is_symlink()
    }

    /// Tells whether this process may read (4), write (2) and execute (1) as `bits` asks.
    pub fn can_access(&self, path: impl AsRef<Path>, bits: u32) -> bool {
        rustix::fs::access(path.as_ref(), Access::from_bits_truncate(bits)).is_ok()
    }

    /// Reads a whole file, or returns `None` when it is absent. Use [`Host::open`] for one that may
    /// be large.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
        let path = path.as_ref();
        looked_at(path);
        let fail = |cause| failure("read", path, cause);
        let Some((file, found)) = optional(open_file(path)).map_err(fail)? else { return Ok(None) };
        let limit = limits::TEXT as u64;
        let size = found.len();
        if size <= limit {
            // The spare room lets the end of the file show without growing the buffer.
            let mut bytes = Vec::with_capacity(size as usize + 64);
            let mut rest = file.take(limit + 1);
            if found.is_file() && size > 0 {
                bytes.resize(size as usize + 1, 0);
                let count = rest.read(&mut bytes).map_err(fail)?;
                bytes.truncate(count);
                // A read that stops short at the file's size has met its end.
                if count as u64 == size {
                    return Ok(Some(bytes));
                }
            }
            rest.read_to_end(&mut bytes).map_err(fail)?;
            if bytes.len() <= limits::TEXT {
                return Ok(Some(bytes));
            }
        }
        bail!("cannot read {}: it is larger than the limit of {} MiB", path.display(), limit >> 20)
    }

    /// Reads a regular file that was just seen to have `size` bytes, with as few calls as can be.
    /// Returns `None` if it turns out to have another size.
    pub fn read_sized(&self, path: &Path, size: usize) -> Result<Option<Vec<u8>>> {
        looked_at(path);
        let mut bytes = vec![0; size + 1];
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path);
        let count = file.and_then(|mut file| file.read(&mut bytes));
        bytes.truncate(count.map_err(|cause| failure("read", path, cause))?);
        Ok(Some(bytes).filter(|bytes| bytes.len() == size))
    }

    /// Reads a whole file as UTF-8. The error for any other byte names the file and the line, and
    /// does not quote it.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<Option<String>> {
        let path = path.as_ref();
        let Some(bytes) = self.read(path)? else { return Ok(None) };
        Ok(Some(Source::decode(path.to_string_lossy(), bytes, true)?.text.clone()))
    }

    /// Reads a whole file that is only shown or searched, and replaces what is not UTF-8. The
    /// result must not go into a file or a command.
    pub fn read_lossy(&self, path: impl AsRef<Path>) -> Result<Option<String>> {
        Ok(self.read(path)?.map(bstr::ByteVec::into_string_lossy))
    }

    /// Opens a file to stream from.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<File> {
        let path = path.as_ref();
        looked_at(path);
        open_file(path).map(|(file, _)| file).map_err(|cause| failure("read", path, cause))
    }

    /// Returns the bits that `lsattr` shows as letters.
    pub fn flags(&self, path: impl AsRef<Path>) -> Result<u32> {
        let flags = rustix::fs::ioctl_getflags(self.open(&path)?);
        Ok(flags.map_err(|cause| failure("read the attributes of", path.as_ref(), cause))?.bits())
    }

    /// Returns what a folder holds, sorted by name.
    pub fn read_dir(&self, path: impl AsRef<Path>) -> Result<Vec<Entry>> {
        let path = path.as_ref();
        footprint::note(|footprint| footprint.folders.push(path.into()));
        let fail = |cause| failure("list", path, cause);
        let mut entries = Vec::new();
        for entry in fs::read_dir(path).map_err(fail)? {
            let entry = entry.map_err(fail)?;
            if let Some(kind) = optional(entry.file_type()).map_err(fail)? {
                entries.push(Entry { path: entry.path(), kind: kind.into() });
            }
        }
        entries.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Ok(entries)
    }

    /// Returns where a link points, as it is written, or `None` when the path is not a link.
    pub fn read_link(&self, path: impl AsRef<Path>) -> Result<Option<PathBuf>> {
        let path = path.as_ref();
        looked_at(path);
        match optional(fs::read_link(path)) {
            Err(cause) if cause.raw_os_error() == Some(libc::EINVAL) => Ok(None),
            result => result.map_err(|cause| failure("read the link", path, cause)),
        }
    }

    /// Returns the path at the end of a chain of links, which need not exist.
    pub fn follow_links(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let mut end = path.as_ref().to_path_buf();
        for _ in 0..=LONGEST_CHAIN {
            match self.read_link(&end)? {
                Some(target) => end = folder_of(&end).join(target),
                None => return Ok(end),
            }
        }
        Err(failure("follow", path.as_ref(), rustix::io::Errno::LOOP))
    }

    /// Returns the absolute path with no links in it. As in Python, what does not exist is kept as
    /// written.
    pub fn real_path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        if let Ok(real) = fs::canonicalize(path) {
            return real;
        }
        let mut real = PathBuf::new();
        if path.is_relative() {
            real = std::env::current_dir().unwrap_or_default();
        }
        self.resolve_onto(&mut real, path, &mut 0);
        real
    }

    fn resolve_onto(&self, real: &mut PathBuf, path: &Path, followed: &mut usize) {
        for part in path.components() {
            match part {
                std::path::Component::CurDir => {}
                std::path::Component::ParentDir => drop(real.pop()),
                part => {
                    real.push(part);
                    if *followed < LONGEST_CHAIN
                        && let Ok(target) = fs::read_link(&real)
                    {
                        *followed += 1;
                        real.pop();
                        self.resolve_onto(real, &target, followed);
                    }
                }
            }
        }
    }
}
