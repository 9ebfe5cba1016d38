//! Files in places that another user controls, such as a home.
//!
//! Beyond what every change checks of links, the file is read as it was judged, and must not be a
//! further name of someone else's.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags, mkdirat, openat, renameat, unlinkat};
use rustix::io::Errno;
use salar_data::Result;
use salar_data::limits;

use crate::links::{self, End};
use crate::{Attributes, Change, Host, HostMut, failure, xattr};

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
        crate::footprint::looked_at(path);
        find(path, self.uid()).map_err(|cause| failure("open", path, cause))
    }
}

fn find(path: &Path, own: u32) -> io::Result<GuardedFile> {
    let End { folder, rest: mut lacking, found } = links::walk(path, own)?;
    let name = lacking.pop_back().ok_or(Errno::ISDIR)?;
    let mut file = None;
    // Nothing is below a home such as `/dev/null`.
    if found.is_some() && lacking.is_empty() {
        let opened = File::from(openat(&folder, &name, OFlags::NONBLOCK | NO_LINK, Mode::empty())?);
        let (place, found) = (folder.metadata()?.uid(), opened.metadata()?);
        if !found.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if place != 0 && place != own && found.uid() != place && found.nlink() > 1 {
            return Err(io::Error::other("it is another name for a file that is not the user's"));
        }
        file = Some(opened);
    }
    if lacking.iter().chain([&name]).any(|step| step == "..") {
        return Err(Errno::NOENT.into());
    }
    Ok(GuardedFile { path: path.into(), folder, lacking: lacking.into(), name, file })
}

impl GuardedFile {
    /// Returns the path as the caller gave it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the owner and mode, if the file exists.
    pub fn attributes(&self) -> Option<Attributes> {
        self.metadata().as_ref().map(Attributes::of)
    }

    /// Returns all that describes the file, if it exists.
    pub fn metadata(&self) -> Option<std::fs::Metadata> {
        self.file.as_ref()?.metadata().ok()
    }

    /// Returns the content, which can be read only once.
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
        let path = file.path.with_file_name(&name);
        self.record(Change::Write(&path))?;
        self.announce(&path, content);
        let folder = file.make_folders(folder, self.umask());
        let written = folder.and_then(|folder| file.replace(&folder, &name, content, attributes));
        written.map_err(|cause| failure("write", &file.path, cause))
    }
}
