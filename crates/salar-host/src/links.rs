//! Keeps root from being led astray by a link that another user made.
//!
//! A user's link is followed only to something that is that user's. A path is walked one open
//! folder at a time, and is then changed through that folder, so nothing can be swapped once it has
//! been judged.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustix::fs::{
    AtFlags, CWD, Mode, OFlags, PROC_SUPER_MAGIC, ResolveFlags, fstatfs, openat, readlinkat, statat,
};
use rustix::io::Errno;
use salar_data::Result;

use crate::failure::{folder_of, optional};
use crate::footprint::looked_at;
use crate::{Host, failure};

/// How many links the kernel follows in one path.
const MOST_LINKS: usize = 40;
const HANDLE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// The place where a walk along a path ended.
pub(crate) struct End {
    /// The last folder on the way that exists.
    pub folder: File,
    /// The names that follow that folder. There are none if the path is the folder itself.
    pub rest: VecDeque<OsString>,
    /// What the first of those names is, if it exists.
    pub found: Option<File>,
}

/// A step that a walk along a path has yet to take.
enum Ahead {
    Name(OsString),
    /// The target of a user's link ends here: the link's name, and its owner.
    EndOfLink(OsString, u32),
}

fn steps(path: &Path) -> impl DoubleEndedIterator<Item = Ahead> {
    path.components().map(|step| Ahead::Name(step.as_os_str().into()))
}

/// Follows `path` as far as it exists. `own` is the user whose links are trusted, beside root's.
pub(crate) fn walk(path: &Path, own: u32) -> io::Result<End> {
    let mut folder = File::from(openat(CWD, ".", HANDLE, Mode::empty())?);
    let mut ahead: VecDeque<_> = steps(path).collect();
    let (mut found, mut links) = (None, 0);
    while let Some(step) = ahead.pop_front() {
        let name = match step {
            Ahead::Name(name) => name,
            Ahead::EndOfLink(link, owner) => {
                judge(&link, owner, &folder)?;
                continue;
            }
        };
        let mut next = match openat(&folder, &name, HANDLE | OFlags::NOFOLLOW, Mode::empty()) {
            Err(Errno::NOENT) => {
                ahead.push_front(Ahead::Name(name));
                break;
            }
            next => File::from(next?),
        };
        if next.metadata()?.is_symlink() && fstatfs(&folder)?.f_type == PROC_SUPER_MAGIC {
            // Only the kernel can follow such a link as /proc/1/root.
            next = openat(&folder, &name, HANDLE, Mode::empty())?.into();
        }
        let entry = next.metadata()?;
        if entry.is_dir() {
            folder = next;
        } else if entry.is_symlink() {
            links += 1;
            if links > MOST_LINKS {
                return Err(Errno::LOOP.into());
            }
            // In a folder that only root can change, root has put the link, whoever owns it.
            let place = folder.metadata()?;
            let is_roots_folder = place.uid() == 0 && place.mode() & 0o022 == 0;
            if entry.uid() != 0 && entry.uid() != own && !is_roots_folder {
                ahead.push_front(Ahead::EndOfLink(name, entry.uid()));
            }
            let target = readlinkat(&next, "", Vec::new())?;
            for step in steps(Path::new(OsStr::from_bytes(target.as_bytes()))).rev() {
                ahead.push_front(step);
            }
        } else {
            found = Some(next);
            ahead.push_front(Ahead::Name(name));
            break;
        }
    }
    let mut rest = VecDeque::new();
    for step in ahead {
        match step {
            Ahead::Name(name) => rest.push_back(name),
            Ahead::EndOfLink(link, owner) => {
                judge(&link, owner, found.as_ref().unwrap_or(&folder))?
            }
        }
    }
    Ok(End { folder, rest, found })
}

fn judge(link: &OsStr, owner: u32, reached: &File) -> io::Result<()> {
    if reached.metadata()?.uid() == owner {
        return Ok(());
    }
    Err(io::Error::other(format!(
        "the link `{}` belongs to the user with id {owner}, and leads to something that is not theirs",
        link.display()
    )))
}

/// A path that has been judged, spelt so that it goes on meaning what was judged.
pub(crate) struct Pinned {
    pub path: PathBuf,
    handle: Option<File>,
    /// The path ends in a name, and `handle` is the folder that holds it.
    is_entry: bool,
}

impl Pinned {
    fn loose(path: &Path) -> Self {
        Self { path: path.into(), handle: None, is_entry: false }
    }

    /// Pins `handle` under its name in /proc. Where /proc is not mounted, `path` has to do.
    fn to(handle: File, path: &Path) -> Self {
        static HAS_PROC: OnceLock<bool> = OnceLock::new();
        if !HAS_PROC.get_or_init(|| Path::new("/proc/self/fd").is_dir()) {
            return Self::loose(path);
        }
        let path = format!("/proc/self/fd/{}", handle.as_raw_fd()).into();
        Self { path, handle: Some(handle), is_entry: false }
    }

    fn join(mut self, name: &OsStr) -> Self {
        self.path.push(name);
        self.is_entry = name != ".";
        self
    }

    /// Returns the place as calls such as `openat` take it. That is quicker than its name in /proc.
    pub(crate) fn at(&self) -> (BorrowedFd<'_>, &Path) {
        match (&self.handle, self.path.file_name()) {
            (Some(folder), Some(name)) if self.is_entry => (folder.as_fd(), name.as_ref()),
            _ => (CWD, &self.path),
        }
    }

    /// Describes what is at the place, without following a link.
    pub(crate) fn lstat(&self) -> io::Result<Option<Metadata>> {
        let (folder, name) = self.at();
        match statat(folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            _ => optional(fs::symlink_metadata(self)),
        }
    }
}

impl AsRef<Path> for Pinned {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// Opens a path that has no link in it with one call. `None` if it must be walked.
pub(crate) fn open_plain(path: &Path) -> Option<io::Result<File>> {
    match rustix::fs::openat2(CWD, path, HANDLE, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(handle) => Some(Ok(handle.into())),
        Err(absent @ (Errno::NOENT | Errno::NOTDIR)) => Some(Err(absent.into())),
        // It has a link, or the kernel lacks the call.
        Err(_) => None,
    }
}

fn pin_as_root(path: &Path) -> io::Result<Pinned> {
    if let Some(opened) = open_plain(path) {
        return Ok(Pinned::to(opened?, path));
    }
    let End { folder, rest, found } = walk(path, 0)?;
    match (rest.len(), found) {
        (0, _) => Ok(Pinned::to(folder, path)),
        (1, Some(found)) => Ok(Pinned::to(found, path)),
        (_, Some(_)) => Err(Errno::NOTDIR.into()),
        (_, None) => Err(Errno::NOENT.into()),
    }
}

impl Host {
    /// Fails if this is root, and a user's link in `path` leads to something that is not theirs.
    pub fn check_links(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        if self.uid() != 0 || open_plain(path).is_some() {
            return Ok(());
        }
        match walk(path, 0) {
            Err(cause) if cause.raw_os_error().is_none() => {
                Err(failure("follow", path, cause)
                    .hint("name the real path, or give the link to root"))
            }
            // The system's own errors are for whoever uses the path to meet.
            _ => Ok(()),
        }
    }

    /// Tells, with one call, that nothing is at a path and that no link is on the way there.
    pub fn is_plainly_absent(&self, path: &Path) -> bool {
        looked_at(path);
        matches!(open_plain(path), Some(Err(_)))
    }

    /// Works like [`Host::check_links`], for a path whose last part is not followed.
    pub fn check_links_above(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check_links(folder_of(path.as_ref()))
    }

    /// Pins what `path` leads to, which must exist.
    pub(crate) fn pin(&self, path: &Path) -> io::Result<Pinned> {
        if self.uid() == 0 { pin_as_root(path) } else { Ok(Pinned::loose(path)) }
    }

    /// Pins the place of `path` in its folder. A link in that place is not followed.
    pub(crate) fn pin_entry(&self, path: &Path) -> io::Result<Pinned> {
        match path.file_name() {
            _ if self.uid() != 0 => Ok(Pinned::loose(path)),
            Some(name) => Ok(pin_as_root(folder_of(path))?.join(name)),
            None => pin_as_root(path),
        }
    }

    /// Pins the place at the end of the links that start at `path`. Nothing need be there.
    pub(crate) fn pin_end(&self, path: &Path) -> io::Result<Pinned> {
        let end = self.follow_links(path).map_err(|_| Errno::LOOP)?;
        if self.uid() != 0 {
            return Ok(Pinned::loose(&end));
        }
        let End { folder, rest, .. } = walk(path, 0)?;
        match Vec::from(rest).as_slice() {
            [] => Ok(Pinned::to(folder, &end).join(".".as_ref())),
            [name] => Ok(Pinned::to(folder, folder_of(&end)).join(name)),
            _ => Err(Errno::NOENT.into()),
        }
    }
}
