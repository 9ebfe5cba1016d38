//! Files in places that another user controls, such as a home.
//!
//! The path is walked one open folder at a time, so nothing can be swapped once it has been judged.
//! A link that root or this process's user made is followed. Anyone else's must lead to their own.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, mkdirat, openat, readlinkat, renameat, unlinkat};
use rustix::io::Errno;
use salar_data::Result;
use salar_data::limits;

use crate::{Attributes, Host, HostMut, failure, xattr};

const MOST_LINKS: usize = 40;
const NO_LINK: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

/// A regular file, or the place for one.
pub struct GuardedFile {
    path: PathBuf,
    /// The last folder on the way that exists.
    folder: File,
    /// The folders that are still to be made below it.
    lacking: Vec<OsString>,
    name: OsString,
    file: Option<File>,
}

impl Host {
    /// Finds a file for root to edit on behalf of a user, who may have laid links on the way.
    pub fn guarded(&self, path: impl AsRef<Path>) -> Result<GuardedFile> {
        let path = path.as_ref();
        find(path, self.uid()).map_err(|cause| failure("open", path, cause))
    }
}

fn steps(path: &Path) -> impl DoubleEndedIterator<Item = OsString> {
    path.components().map(|step| step.as_os_str().into())
}

fn find(path: &Path, own: u32) -> io::Result<GuardedFile> {
    let is_stranger = |uid: u32| uid != 0 && uid != own;
    let mut folder = File::from(openat(CWD, ".", OFlags::PATH | NO_LINK, Mode::empty())?);
    let mut ahead: VecDeque<_> = steps(path).collect();
    let mut link_owners = Vec::new();
    let mut file = None;
    while let Some(step) = ahead.pop_front() {
        let next = match openat(&folder, &step, OFlags::PATH | NO_LINK, Mode::empty()) {
            Err(Errno::NOENT) => {
                ahead.push_front(step);
                break;
            }
            next => File::from(next?),
        };
        let found = next.metadata()?;
        if found.is_symlink() {
            link_owners.push(found.uid());
            if link_owners.len() > MOST_LINKS {
                return Err(Errno::LOOP.into());
            }
            let target = readlinkat(&next, "", Vec::new())?;
            steps(Path::new(OsStr::from_bytes(target.as_bytes())))
                .rev()
                .for_each(|step| ahead.push_front(step));
        } else if found.is_dir() {
            folder = next;
        } else if found.is_file() && ahead.is_empty() {
            file = Some(File::from(openat(
                &folder,
                &step,
                OFlags::NONBLOCK | NO_LINK,
                Mode::empty(),
            )?));
            ahead.push_front(step);
            break;
        } else if !ahead.is_empty() {
            // Nothing is below a home such as `/dev/null`.
            ahead.push_front(step);
            break;
        } else {
            return Err(io::Error::other("it is not a regular file"));
        }
    }
    let name = ahead.pop_back().ok_or(Errno::ISDIR)?;
    let (place, found) = (folder.metadata()?.uid(), file.as_ref().map(File::metadata).transpose()?);
    let owner = found.as_ref().map_or(place, MetadataExt::uid);
    if link_owners.iter().any(|uid| is_stranger(*uid) && [place, owner] != [*uid; 2]) {
        return Err(io::Error::other(
            "a user's link on the way leads to something that is not theirs",
        ));
    }
    if let Some(found) = found
        && (!found.is_file() || (is_stranger(place) && owner != place && found.nlink() > 1))
    {
        return Err(io::Error::other("it is another name for a file that is not the user's"));
    }
    if ahead.iter().chain([&name]).any(|step| step == "..") {
        return Err(Errno::NOENT.into());
    }
    Ok(GuardedFile { path: path.into(), folder, lacking: ahead.into(), name, file })
}

impl GuardedFile {
    /// As it was asked for.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The owner and mode, if the file exists.
    pub fn attributes(&self) -> Option<Attributes> {
        self.file.as_ref()?.metadata().ok().as_ref().map(Attributes::of)
    }

    /// The content, which can be read once.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        let Some(file) = &self.file else { return Ok(None) };
        let mut bytes = Vec::new();
        let read = file.take(limits::TEXT as u64 + 1).read_to_end(&mut bytes);
        read.map_err(|cause| failure("read", &self.path, cause))?;
        limits::check_text(bytes.len()).map_err(|error| error.context(self.path.display()))?;
        Ok(Some(bytes))
    }

    fn make_folders(&self, innermost: Attributes, umask: u32) -> io::Result<File> {
        let mut folder = self.folder.try_clone()?;
        for (index, name) in self.lacking.iter().enumerate() {
            let is_innermost = index + 1 == self.lacking.len();
            let wanted = if is_innermost { innermost } else { Attributes::default() };
            let mode = wanted.mode.unwrap_or(0o777 & !umask);
            match mkdirat(&folder, name, Mode::from_raw_mode(mode)) {
                Ok(()) | Err(Errno::EXIST) => {}
                Err(cause) => return Err(cause.into()),
            }
            folder = openat(&folder, name, OFlags::DIRECTORY | NO_LINK, Mode::empty())?.into();
            fchown(&folder, wanted.uid, wanted.gid)?;
            folder.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(folder)
    }

    fn replace(
        &self,
        folder: &File,
        name: &OsStr,
        content: &[u8],
        wanted: Attributes,
    ) -> io::Result<()> {
        let spare = format!(".salar-{}-{:?}", std::process::id(), std::thread::current().id());
        _ = unlinkat(folder, &spare, AtFlags::empty());
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | NO_LINK;
        let mut new = File::from(openat(folder, &spare, flags, Mode::RUSR | Mode::WUSR)?);
        let mode = wanted.mode.unwrap_or(0o600);
        let mut publish = || {
            new.write_all(content)?;
            fchown(&new, wanted.uid, wanted.gid)?;
            let old = self
                .file
                .as_ref()
                .map(|old| PathBuf::from(format!("/proc/self/fd/{}", old.as_raw_fd())));
            if let Some(old) = old.filter(|old| old.exists()) {
                xattr::copy(&old, &new, mode)?;
            }
            new.set_permissions(Permissions::from_mode(mode))?;
            new.sync_all()?;
            Ok(renameat(folder, &spare, folder, name)?)
        };
        publish().inspect_err(|_| _ = unlinkat(folder, &spare, AtFlags::empty()))
    }
}

impl HostMut {
    /// Creates or atomically replaces the file, or with a `suffix`, its neighbour of that longer
    /// name. If the folder that holds it is new, that gets `folder`.
    pub fn write_guarded(
        &self,
        file: &GuardedFile,
        suffix: &str,
        content: &[u8],
        attributes: Attributes,
        folder: Attributes,
    ) -> Result<()> {
        let mut name = file.name.clone();
        name.push(suffix);
        let folder = file.make_folders(folder, self.umask());
        let written = folder.and_then(|folder| file.replace(&folder, &name, content, attributes));
        written.map_err(|cause| failure("write", &file.path, cause))
    }
}
