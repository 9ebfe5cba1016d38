//! Making, moving and removing paths, and changing what describes them.

use std::fs::{self, Permissions};
use std::io;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::{self as unix, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{
    AtFlags, CWD, FileType, Timespec, Timestamps, UTIME_OMIT, linkat, mkdirat, mknodat, statat,
    symlinkat, unlinkat, utimensat,
};
use rustix::io::Errno;
use salar_data::{Result, bail};

use crate::failure::{creation_failure, failure, folder_of};
use crate::links::Pinned;
use crate::read::open_file;
use crate::{Attributes, Change, HostMut, Kind, Replace};

/// A special file. Devices have a major and a minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Pipe,
    Character(u32, u32),
    Block(u32, u32),
}

impl Node {
    /// Returns the kind of special file, or `None` for what is neither a pipe nor a device.
    pub fn of(file: &fs::Metadata) -> Option<Self> {
        let (major, minor) = (rustix::fs::major(file.rdev()), rustix::fs::minor(file.rdev()));
        match FileType::from_raw_mode(file.mode()) {
            FileType::Fifo => Some(Self::Pipe),
            FileType::CharacterDevice => Some(Self::Character(major, minor)),
            FileType::BlockDevice => Some(Self::Block(major, minor)),
            _ => None,
        }
    }
}

impl HostMut {
    /// Makes a special file, which no one else can open until it has its owner and mode.
    pub fn mknod(&self, path: impl AsRef<Path>, node: Node, attributes: Attributes) -> Result<()> {
        let path = path.as_ref();
        self.record(Change::Create(path))?;
        let (kind, major, minor) = match node {
            Node::Pipe => (FileType::Fifo, 0, 0),
            Node::Character(major, minor) => (FileType::CharacterDevice, major, minor),
            Node::Block(major, minor) => (FileType::BlockDevice, major, minor),
        };
        let device = rustix::fs::makedev(major, minor);
        self.pin_entry(path)
            .and_then(|place| Ok(mknodat(CWD, &place.path, kind, 0o600.into(), device)?))
            .map_err(|cause| creation_failure("make the special file", path, cause))?;
        self.set_attributes(path, attributes).inspect_err(|_| _ = fs::remove_file(path))
    }

    /// Makes one folder, which is never more open than its final mode.
    pub fn mkdir(&self, path: impl AsRef<Path>, attributes: Attributes) -> Result<()> {
        let path = path.as_ref();
        self.record(Change::Create(path))?;
        let by_umask = self.chosen_umask().map(|umask| 0o777 & !umask);
        let mode = attributes.mode.or(by_umask);
        let create = |place: Pinned| {
            let (folder, name) = place.at();
            mkdirat(folder, name, (mode.unwrap_or(0o777) & 0o777).into())?;
            Ok(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?)
        };
        let made = self.pin_entry(path).and_then(create);
        let made = made.map_err(|cause| creation_failure("make the folder", path, cause))?;
        // A folder inherits the set-group-ID bit, which a umask must not clear.
        let mode = attributes.mode.or(by_umask.map(|mode| made.st_mode & 0o7000 | mode));
        let uid = attributes.uid.filter(|uid| *uid != made.st_uid);
        let gid = attributes.gid.filter(|gid| *gid != made.st_gid);
        let is_finished = uid.or(gid).is_none() && mode == Some(made.st_mode & 0o7777);
        let lacking = Attributes { uid, gid, mode: mode.filter(|_| !is_finished) };
        self.set_attributes(path, lacking).inspect_err(|_| {
            // A folder with the wrong owner would pass for finished work on the next run.
            let _ = fs::remove_dir(path);
        })
    }

    /// Makes a folder and those above it. Only the new ones get `attributes`; they are returned.
    pub fn mkdirs(&self, path: impl AsRef<Path>, attributes: Attributes) -> Result<Vec<PathBuf>> {
        let absent = |path: &&Path| !path.as_os_str().is_empty() && !self.is_dir(path);
        let absent: Vec<_> = path.as_ref().ancestors().take_while(absent).collect();
        let mut made = Vec::new();
        for folder in absent.into_iter().rev() {
            if self.mkdir_unless_there(folder, attributes)? {
                made.push(folder.to_path_buf());
            }
        }
        Ok(made)
    }

    /// Works like [`HostMut::mkdir`], but returns false if a state that runs in parallel has made the folder.
    pub fn mkdir_unless_there(&self, path: &Path, attributes: Attributes) -> Result<bool> {
        match self.mkdir(path, attributes) {
            Err(_) if self.is_dir(path) => Ok(false),
            made => made.map(|()| true),
        }
    }

    /// Removes a file, a link or a whole tree, never following links. False when nothing was there.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<bool> {
        // A trailing slash would make the system look through a link.
        let path: PathBuf = path.as_ref().components().collect();
        let Some(found) = self.lstat(&path)? else { return Ok(false) };
        if path.ends_with("..") {
            bail!("refusing to remove {}: it ends in `..`", path.display());
        }
        if found.is_dir() && self.real_path(&path) == Path::new("/") {
            bail!("refusing to remove {}: it is the root folder", path.display());
        }
        if found.is_dir() {
            self.check_unmounted(&path)?;
        }
        self.record(Change::Remove(&path))?;
        let removed = self.pin_entry(&path).and_then(|place| match place.at() {
            _ if found.is_dir() => fs::remove_dir_all(&place),
            (folder, name) => Ok(unlinkat(folder, name, AtFlags::empty())?),
        });
        removed.map(|()| true).map_err(|cause| failure("remove", &path, cause))
    }

    /// Writes to one of the kernel's control files, such as those in `/proc/sys`, in one piece.
    pub fn write_control(&self, path: impl AsRef<Path>, text: &str) -> Result<()> {
        let path = path.as_ref();
        self.record(Change::Write(path))?;
        let file = fs::OpenOptions::new().write(true).open(path);
        file.and_then(|mut file| io::Write::write_all(&mut file, text.as_bytes()))
            .map_err(|cause| failure("write", path, cause))
    }

    /// Removes a folder that is empty.
    pub fn rmdir(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        self.record(Change::Remove(path))?;
        self.pin_entry(path)
            .and_then(fs::remove_dir)
            .map_err(|cause| failure("remove", path, cause))
    }

    /// Moves a path, by copying and then removing it when it must cross file systems.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
        let (from, to) = (from.as_ref(), to.as_ref());
        self.record(Change::Move { from, to })?;
        match self.move_entry(from, to) {
            Ok(()) => Ok(()),
            Err(cause) if cause.kind() == io::ErrorKind::CrossesDevices => {
                if self.lstat(from)?.is_some_and(|it| it.is_dir()) {
                    self.check_unmounted(from)?;
                }
                let staging = self.scratch_dir_in(folder_of(to))?;
                let copy = staging.path().join("copy");
                self.copy_tree(from, &copy, Attributes::default())?;
                self.move_entry(&copy, to).map_err(|cause| failure("replace", to, cause))?;
                self.remove(from).map(drop)
            }
            Err(cause) if self.lstat(from)?.is_none() => Err(failure("move", from, cause)),
            Err(cause) => Err(creation_failure(&format!("move {} to", from.display()), to, cause)),
        }
    }

    /// Moves a path within its file system.
    pub fn rename_only(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
        let (from, to) = (from.as_ref(), to.as_ref());
        self.record(Change::Move { from, to })?;
        self.move_entry(from, to)
            .map_err(|cause| failure(&format!("move {} to", from.display()), to, cause))
    }

    fn move_entry(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(self.pin_entry(from)?, self.pin_entry(to)?)
    }

    /// Copies a tree with its links, modes and times, and as root its extended attributes.
    /// Everything gets the user and group of `owner`, or where it has none and we are root, keeps
    /// its own.
    pub fn copy_tree(
        &self,
        from: impl AsRef<Path>,
        to: impl AsRef<Path>,
        owner: Attributes,
    ) -> Result<()> {
        let (from, to) = (from.as_ref(), to.as_ref());
        let found = fs::symlink_metadata(from).map_err(|cause| failure("copy", from, cause))?;
        let mut attributes = Attributes::of(&found);
        if self.uid() != 0 {
            attributes = Attributes { mode: attributes.mode, ..Attributes::default() };
        }
        let attributes = Attributes { mode: None, ..owner }.or(attributes);
        match found.file_type().into() {
            Kind::File => self.write_from(to, self.open(from)?, Replace::from(attributes))?,
            Kind::Directory => {
                self.mkdir(to, Attributes::mode(0o700))?;
                for entry in self.read_dir(from)? {
                    let name = entry.path.file_name().unwrap_or_default();
                    self.copy_tree(&entry.path, to.join(name), owner)?;
                }
                self.set_attributes(to, attributes)?;
            }
            Kind::Symlink => {
                self.symlink(self.read_link(from)?.unwrap_or_default(), to)?;
                return self.lchown(to, attributes.uid, attributes.gid);
            }
            Kind::Special => bail!("cannot copy {}: it is not a regular file", from.display()),
        }
        if self.uid() == 0 {
            fs::File::open(to)
                .and_then(|new| crate::xattr::copy(from, &new, attributes.mode.unwrap_or_default()))
                .map_err(|cause| failure("copy the attributes of", from, cause))?;
        }
        self.set_times(to, found.accessed().ok(), found.modified().ok())
    }

    /// Makes `link` point to `target`, atomically replacing a file or a link that is there.
    pub fn symlink(&self, target: impl AsRef<Path>, link: impl AsRef<Path>) -> Result<()> {
        let link = link.as_ref();
        self.record(Change::Create(link))?;
        self.pin_entry(link)
            .and_then(|place| put(&place, |folder, name| symlinkat(target.as_ref(), folder, name)))
            .map_err(|cause| creation_failure("make the link", link, cause))
    }

    /// Gives `target` the further name `link`, atomically replacing a file or a link that is there.
    pub fn hardlink(&self, target: impl AsRef<Path>, link: impl AsRef<Path>) -> Result<()> {
        let (target, link) = (target.as_ref(), link.as_ref());
        self.record(Change::Link { from: target, to: link })?;
        fs::symlink_metadata(target).map_err(|cause| failure("link to", target, cause))?;
        let file = self.pin_entry(target).map_err(|cause| failure("link to", target, cause))?;
        self.pin_entry(link)
            .and_then(|place| {
                put(&place, |folder, name| linkat(CWD, &file.path, folder, name, AtFlags::empty()))
            })
            .map_err(|cause| creation_failure("make the link", link, cause))
    }

    /// Follows links. `None` leaves that id as it is.
    pub fn chown(&self, path: impl AsRef<Path>, uid: Option<u32>, gid: Option<u32>) -> Result<()> {
        let path = path.as_ref();
        self.record(Change::Attributes(path))?;
        self.pin(path)
            .and_then(|file| unix::chown(file, uid, gid))
            .map_err(|cause| failure("change the owner of", path, cause))
    }

    /// Changes the owner of a link itself.
    pub fn lchown(&self, path: impl AsRef<Path>, uid: Option<u32>, gid: Option<u32>) -> Result<()> {
        let path = path.as_ref();
        self.record(Change::Attributes(path))?;
        self.pin_entry(path)
            .and_then(|place| unix::lchown(place, uid, gid))
            .map_err(|cause| failure("change the owner of", path, cause))
    }

    pub fn chmod(&self, path: impl AsRef<Path>, mode: u32) -> Result<()> {
        let path = path.as_ref();
        self.record(Change::Attributes(path))?;
        self.pin(path)
            .and_then(|file| fs::set_permissions(file, Permissions::from_mode(mode)))
            .map_err(|cause| failure("change the mode of", path, cause))
    }

    /// Sets the owner and then the mode, following links.
    pub fn set_attributes(&self, path: impl AsRef<Path>, attributes: Attributes) -> Result<()> {
        if attributes.uid.is_some() || attributes.gid.is_some() {
            self.chown(&path, attributes.uid, attributes.gid)?;
        }
        attributes.mode.map_or(Ok(()), |mode| self.chmod(path, mode))
    }

    /// Sets the bits that [`crate::Host::flags`] reads.
    pub fn set_flags(&self, path: impl AsRef<Path>, flags: u32) -> Result<()> {
        self.record(Change::Attributes(path.as_ref()))?;
        let flags = rustix::fs::IFlags::from_bits_retain(flags);
        self.pin(path.as_ref())
            .and_then(|file| Ok(rustix::fs::ioctl_setflags(open_file(&file.path)?.0, flags)?))
            .map_err(|cause| failure("set the attributes of", path.as_ref(), cause))
    }

    /// Sets the times of last access and last change. `None` leaves that time as it is.
    pub fn set_times(
        &self,
        path: impl AsRef<Path>,
        accessed: Option<SystemTime>,
        modified: Option<SystemTime>,
    ) -> Result<()> {
        self.record(Change::Attributes(path.as_ref()))?;
        let times = Timestamps { last_access: stamp(accessed), last_modification: stamp(modified) };
        self.pin(path.as_ref())
            .and_then(|file| Ok(utimensat(CWD, &file.path, &times, AtFlags::empty())?))
            .map_err(|cause| failure("set the times of", path.as_ref(), cause))
    }
}

/// Calls `make` on a place or, when something is there, on a spare name that then replaces it.
fn put(
    place: &Pinned,
    make: impl Fn(BorrowedFd, &Path) -> rustix::io::Result<()>,
) -> io::Result<()> {
    let (folder, name) = place.at();
    match make(folder, name) {
        Err(Errno::EXIST) => {
            let spare = tempfile::Builder::new()
                .prefix(".salar-")
                .make_in(folder_of(&place.path), |name| Ok(make(CWD, name)?))?;
            // Dropping `spare` removes it: a rename between two names of one file leaves both.
            fs::rename(spare.path(), place)
        }
        result => Ok(result?),
    }
}

fn stamp(time: Option<SystemTime>) -> Timespec {
    const BILLION: i128 = 1_000_000_000;
    let Some(time) = time else { return Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT } };
    let nanos = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    Timespec { tv_sec: nanos.div_euclid(BILLION) as _, tv_nsec: nanos.rem_euclid(BILLION) as _ }
}
