//! Replacing a file's content so that a reader, a kill or a full disk meets the old or the new.

use std::fs::{self, File, FileTimes, Metadata, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{AtFlags, CWD, FallocateFlags, Mode, OFlags, fallocate, linkat};
use rustix::io::Errno;
use salar_data::hash::Algorithm;
use salar_data::{Result, bail};
use tempfile::TempPath;

use crate::failure::{creation_failure, folder_of};
use crate::links::Pinned;
use crate::scratch::named_file;
use crate::unsynced::{can_wait, sync};
use crate::{HostMut, Journal, xattr};

pub(crate) const PREFIX: &str = ".salar-";
/// How much content waits in memory when it cannot wait beside its target.
const SPOOL: usize = 1 << 20;
/// Content that is shorter than this is written in one piece. The kernel copies the rest of a longer file.
const SHORT: usize = 64 << 10;

/// An owner, a group and a mode. What is `None` is kept, or for a new path, left to the system.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<u32>,
}

impl Attributes {
    pub fn mode(mode: u32) -> Self {
        Self { mode: Some(mode), ..Self::default() }
    }

    pub fn of(file: &Metadata) -> Self {
        Self { uid: Some(file.uid()), gid: Some(file.gid()), mode: Some(file.mode() & 0o7777) }
    }

    /// Returns these attributes, with the gaps filled from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            uid: self.uid.or(other.uid),
            gid: self.gid.or(other.gid),
            mode: self.mode.or(other.mode),
        }
    }
}

/// The options for replacing a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Replace {
    pub attributes: Attributes,
    /// Replaces a symbolic link itself, rather than the file that it points to.
    pub replace_link: bool,
    /// Writes in place to a file with several names, so that all of them see the change.
    pub keep_hard_links: bool,
    /// Lets a new file be synced later, with the job's other changes. A power cut may then leave it
    /// empty, so this is only for a file that the next run would mend.
    pub syncs_later: bool,
    /// Leaves out the sync, for a file that nobody reads after a power cut.
    pub is_transient: bool,
    /// The time of the last access and change, if that is not now.
    pub time: Option<SystemTime>,
}

impl From<Attributes> for Replace {
    fn from(attributes: Attributes) -> Self {
        Self { attributes, ..Self::default() }
    }
}

impl HostMut {
    /// Creates or atomically replaces a file, following links and keeping its owner and mode.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        self.write_from(path, content.as_ref(), Replace::default())
    }

    /// Works like [`HostMut::write`], from bytes or a stream. When the stream fails, nothing
    /// changes.
    pub fn write_from(
        &self,
        path: impl AsRef<Path>,
        mut content: impl Read,
        how: impl Into<Replace>,
    ) -> Result<()> {
        self.stage(path.as_ref(), how.into(), |file| {
            let mut start = Vec::with_capacity(SHORT);
            content.by_ref().take(SHORT as u64).read_to_end(&mut start)?;
            file.write_all(&start)?;
            if start.len() < SHORT {
                return Ok(Some(start));
            }
            io::copy(&mut content, file).map(|_| None)
        })
    }

    /// Works like [`HostMut::write_from`], with content that `fill` writes.
    pub fn write_with(
        &self,
        path: impl AsRef<Path>,
        how: impl Into<Replace>,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        self.stage(path.as_ref(), how.into(), |file| fill(file).map(|()| None))
    }

    /// Writes a file. If `fill` returns the content, that is not read back for the journal.
    fn stage(
        &self,
        path: &Path,
        how: Replace,
        fill: impl FnOnce(&mut File) -> io::Result<Option<Vec<u8>>>,
    ) -> Result<()> {
        self.record_staged(path)?;
        let fill = |file: &mut File| {
            match fill(file)? {
                Some(content) => self.announce(path, &content[..]),
                None if self.keeps_history() => {
                    file.rewind()?;
                    self.announce(path, file);
                }
                None => {}
            }
            Ok(())
        };
        let fail = |cause| creation_failure("write", path, cause);
        let mut place = self.pin_entry(path).map_err(fail)?;
        let mut old = place.lstat().map_err(fail)?;
        // A link that is replaced has something to lose too.
        let how = Replace { syncs_later: how.syncs_later && old.is_none(), ..how };
        if old.take_if(|old| old.is_symlink()).is_some() && !how.replace_link {
            place = self.pin_end(path).map_err(fail)?;
            old = place.lstat().map_err(fail)?;
        }
        let written = match &old {
            None => {
                let mode = how.attributes.mode.unwrap_or_else(|| 0o666 & !self.umask());
                let attributes = Attributes { mode: Some(mode), ..how.attributes };
                let syncs_later = how.syncs_later && self.journal().is_some_and(Journal::syncs);
                create(&place, Replace { attributes, syncs_later, ..how }, fill)
            }
            Some(old) if old.is_file() || old.file_type().is_char_device() => {
                replace(&place, old, how, fill)
            }
            Some(old) if old.is_dir() => bail!("cannot write {}: it is a folder", path.display()),
            Some(_) => bail!("cannot write {}: it is not a regular file", path.display()),
        };
        if place.path.ends_with("passwd") || place.path.ends_with("group") {
            self.forget_accounts();
        }
        written.map_err(fail)
    }
}

fn create(
    place: &Pinned,
    how: Replace,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let mut staged = Staged::beside(place)?;
    fill(&mut staged.file)?;
    staged.publish(place, how, false)
}

fn replace(
    place: &Pinned,
    old: &Metadata,
    how: Replace,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let mut staged = match Staged::beside(place) {
        Err(cause) if forbids_renaming(&cause) => {
            let mut spool = spool()?;
            fill(&mut spool)?;
            return overwrite(&place.path, old, how, &mut spool);
        }
        staged => staged?,
    };
    fill(&mut staged.file)?;
    if old.is_file() && !(how.keep_hard_links && old.nlink() > 1) {
        match staged.publish(
            place,
            Replace { attributes: how.attributes.or(Attributes::of(old)), ..how },
            true,
        ) {
            Err(cause) if forbids_renaming(&cause) => {}
            result => return result,
        }
    }
    overwrite(&place.path, old, how, &mut staged.file)
}

/// Tells whether an error means that the file cannot be replaced by renaming. True for a bind
/// mount, `/proc`, a folder that we may not write to and an owner that we may not give. Never true
/// for a full disk, where writing in place could lose both versions.
fn forbids_renaming(cause: &io::Error) -> bool {
    use libc::{EACCES, EBUSY, ENOENT, EOPNOTSUPP, EPERM, EROFS, EXDEV};
    matches!(
        cause.raw_os_error(),
        Some(EACCES | EBUSY | ENOENT | EOPNOTSUPP | EPERM | EROFS | EXDEV)
    )
}

fn spool() -> io::Result<File> {
    tempfile::tempfile()
        .or_else(|_| Ok(rustix::fs::memfd_create("spool", rustix::fs::MemfdFlags::CLOEXEC)?.into()))
}

/// Writes `content` into the existing file.
fn overwrite(
    path: &Path,
    old: &Metadata,
    Replace { attributes: wanted, time, .. }: Replace,
    content: &mut File,
) -> io::Result<()> {
    let mut file = File::options().write(true).custom_flags(libc::O_NOFOLLOW).open(path)?;
    let length = content.metadata()?.len();
    // Room is claimed first, so that a full disk is met while the old content is whole.
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) =
        fallocate(&file, FallocateFlags::KEEP_SIZE, 0, length)
    {
        return Err(full.into());
    }
    let old_mode = old.mode() & 0o7777;
    let mode = wanted.mode.unwrap_or(old_mode);
    if mode & old_mode != old_mode {
        file.set_permissions(Permissions::from_mode(mode & old_mode))?;
    }
    give(&file, wanted)?;
    content.rewind()?;
    // Files in /proc and /sys take plain writes only, and a value in one piece.
    let mut piece = Vec::new();
    while content.take(SPOOL as u64).read_to_end(&mut piece)? > 0 {
        file.write_all(&piece)?;
        piece.clear();
    }
    let written = file.metadata()?;
    if written.len() > length {
        file.set_len(length)?;
    }
    if written.mode() & 0o7777 != mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    date(&file, time)?;
    sync(&file)
}

fn give(file: &File, wanted: Attributes) -> io::Result<()> {
    if wanted.uid.is_none() && wanted.gid.is_none() {
        return Ok(());
    }
    let now = file.metadata()?;
    let uid = wanted.uid.filter(|uid| *uid != now.uid());
    let gid = wanted.gid.filter(|gid| *gid != now.gid());
    if uid.is_some() || gid.is_some() { fchown(file, uid, gid) } else { Ok(()) }
}

fn date(file: &File, time: Option<SystemTime>) -> io::Result<()> {
    time.map_or(Ok(()), |time| {
        file.set_times(FileTimes::new().set_accessed(time).set_modified(time))
    })
}

/// Private new content in its target's folder. Where the file system allows, it has no name, so
/// that a kill leaves nothing behind.
struct Staged {
    file: File,
    name: Option<TempPath>,
}

impl Staged {
    fn beside(place: &Pinned) -> io::Result<Self> {
        let (folder, name) = place.at();
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        match rustix::fs::openat(folder, folder_of(name), flags, Mode::RUSR | Mode::WUSR) {
            Ok(file) => Ok(Self { file: file.into(), name: None }),
            Err(_) => Self::named(&place.path),
        }
    }

    fn named(path: &Path) -> io::Result<Self> {
        let (file, name) = named_file(folder_of(path), PREFIX, "")?.into_parts();
        Ok(Self { file, name: Some(name) })
    }

    fn publish(&mut self, place: &Pinned, how: Replace, has_old: bool) -> io::Result<()> {
        let (path, attributes) = (place.path.as_path(), how.attributes);
        let mode = attributes.mode.unwrap_or(0o600);
        give(&self.file, attributes)?;
        if has_old {
            xattr::copy(path, &self.file, mode)?;
        }
        // Last, because a change of owner clears the set-user-ID bit.
        self.file.set_permissions(Permissions::from_mode(mode))?;
        date(&self.file, how.time)?;
        if !(how.is_transient || (how.syncs_later && can_wait(&self.file))) {
            sync(&self.file)?;
        }
        if self.name.is_none() {
            if !has_old && self.link_at(place.at()).is_ok() {
                return Ok(());
            }
            if let Some(name) = self.link_beside(path) {
                let renamed = fs::rename(&name, path).inspect_err(|_| drop(fs::remove_file(&name)));
                // Closing is not enough while another thread's child is between fork and exec.
                let _ = self.file.unlock();
                return renamed;
            }
            let mut builder = tempfile::Builder::new();
            match builder.prefix(PREFIX).make_in(folder_of(path), |name| self.link(name)) {
                Ok(linked) => self.name = Some(linked.into_temp_path()),
                // Without /proc, only root can give a name to a file that has none.
                Err(_) => {
                    let mut named = Self::named(path)?;
                    self.file.rewind()?;
                    io::copy(&mut self.file, &mut named.file)?;
                    *self = named;
                    return self.publish(place, how, has_old);
                }
            }
        }
        if let Some(name) = &mut self.name {
            fs::rename(&name, path)?;
            name.disable_cleanup(true);
        }
        Ok(())
    }

    /// Takes the name that every write of `path` takes for its last step. A kill just then leaves
    /// the old content in place, so the next run writes again, and clears the name. A writer that
    /// is alive holds its file's lock.
    fn link_beside(&self, path: &Path) -> Option<PathBuf> {
        let digest = Algorithm::Sha256.hex(path.file_name()?.as_encoded_bytes());
        let name = folder_of(path).join(format!("{PREFIX}{}", &digest[..16]));
        self.file.try_lock().ok()?;
        let clear = || {
            let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
            let left = File::from(rustix::fs::open(&name, flags, Mode::empty()).ok()?);
            left.try_lock().ok()?;
            // Its writer may have renamed it just before it let go.
            (left.metadata().ok()?.ino() == fs::symlink_metadata(&name).ok()?.ino())
                .then_some(())?;
            fs::remove_file(&name).ok()
        };
        let linked = self.link(&name).ok().or_else(|| clear().and_then(|()| self.link(&name).ok()));
        linked.map(|()| name)
    }

    fn link(&self, name: &Path) -> io::Result<()> {
        self.link_at((CWD, name))
    }

    fn link_at(&self, (folder, name): (BorrowedFd, &Path)) -> io::Result<()> {
        Ok(linkat(&self.file, "", folder, name, AtFlags::EMPTY_PATH).or_else(|_| {
            let own = format!("/proc/self/fd/{}", self.file.as_raw_fd());
            linkat(CWD, own, folder, name, AtFlags::SYMLINK_FOLLOW)
        })?)
    }
}
