//! All that describes one path, as an undo must bring it back.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use salar_data::hash::Algorithm;
use salar_data::{Result, Str};

use crate::failure::{failure, folder_of, optional};
use crate::links::open_plain;
use crate::xattr::{self, Extended};
use crate::{Attributes, Change, Host, HostMut, Node};

/// A snapshot describes a path itself, and not what it may link to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub form: Form,
    pub attributes: Attributes,
    /// The extended attributes, sorted by name.
    pub extended: Extended,
}

/// The form is what kind of thing a path is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Form {
    File(Content),
    Folder,
    Link(PathBuf),
    Special(Node),
    Socket,
}

/// The facts by which a regular file and its content are known again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub size: u64,
    /// The time of the last change, in nanoseconds from 1970.
    pub modified: i128,
    /// A file that was not read has no digest.
    pub digest: Option<Str>,
    /// The device, the inode and the time of its birth, since the number of an inode is used again.
    pub identity: [u64; 3],
    /// How many names the file has.
    pub names: u64,
}

impl Content {
    fn of(file: &Metadata) -> Self {
        let born = file.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self {
            size: file.len(),
            modified: i128::from(file.mtime()) * 1_000_000_000 + i128::from(file.mtime_nsec()),
            digest: None,
            identity: [file.dev(), file.ino(), born.unwrap_or_default().as_nanos() as u64],
            names: file.nlink(),
        }
    }

    /// Tells whether both hold the same bytes. Where a digest is lacking, the time has to tell.
    pub fn equals(&self, other: &Self) -> bool {
        self.size == other.size
            && match (&self.digest, &other.digest) {
                (Some(own), Some(other)) => own == other,
                _ => self.modified == other.modified,
            }
    }

    /// Returns the time of the last change.
    pub fn time(&self) -> Option<SystemTime> {
        let span = Duration::from_nanos(self.modified.unsigned_abs().try_into().ok()?);
        if self.modified < 0 { UNIX_EPOCH.checked_sub(span) } else { UNIX_EPOCH.checked_add(span) }
    }
}

impl Snapshot {
    /// Returns the facts of a regular file.
    pub fn content(&self) -> Option<&Content> {
        if let Form::File(content) = &self.form { Some(content) } else { None }
    }

    /// Tells whether both are of one kind, such as two regular files.
    pub fn is_of_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(&self.form) == std::mem::discriminant(&other.form)
    }

    /// Tells whether both are of one kind and hold the same, whatever their attributes.
    pub fn holds_same(&self, other: &Self) -> bool {
        match (&self.form, &other.form) {
            (Form::File(own), Form::File(other)) => own.equals(other),
            // As paths, `a` and `a/` would be equal.
            (Form::Link(own), Form::Link(other)) => own.as_os_str() == other.as_os_str(),
            (own, other) => own == other,
        }
    }

    /// Tells whether the path looks untouched. Its content and extended attributes are not read.
    pub fn looks_like(&self, path: &Path) -> bool {
        let Ok(found) = fs::symlink_metadata(path) else { return false };
        self.attributes == Attributes::of(&found)
            && match &self.form {
                Form::File(old) => {
                    Content { digest: old.digest.clone(), ..Content::of(&found) } == *old
                }
                Form::Folder => found.is_dir(),
                Form::Link(target) => fs::read_link(path).is_ok_and(|it| it.as_os_str() == target),
                Form::Special(_) | Form::Socket => false,
            }
    }

    /// Tells whether both have the same owner, mode and extended attributes.
    pub fn has_attributes_of(&self, other: &Self) -> bool {
        self.attributes == other.attributes && self.extended == other.extended
    }
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<(Metadata, Vec<u8>)> {
    let file =
        File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    // The owner must be that of what is read, even if the path has just been swapped.
    let found = file.metadata()?;
    let mut bytes = Vec::with_capacity(found.len().min(limit) as usize + 64);
    if !found.is_file() || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok((found, bytes))
}

impl Host {
    /// Returns the absolute path with no link among its folders. A link at its end stays.
    pub fn physical(&self, path: &Path) -> PathBuf {
        let is_normal =
            path.is_absolute() && !path.components().any(|it| it == Component::ParentDir);
        match path.file_name() {
            _ if is_normal && open_plain(folder_of(path)).is_some() => path.components().collect(),
            Some(name) => self.real_path(folder_of(path)).join(name),
            None => self.real_path(path),
        }
    }

    /// Describes a path that [`Host::physical`] gave. If a link has since taken the place of one of its
    /// folders, nothing is there. A file of at most `limit` bytes comes with its content.
    pub fn snapshot(
        &self,
        path: &Path,
        limit: Option<u64>,
    ) -> Result<Option<(Snapshot, Option<Vec<u8>>)>> {
        self.snapshot_of(path, limit, false)
    }

    /// Works like [`Host::snapshot`]. With `is_physical`, the caller knows that no folder of the path has become a link.
    pub fn snapshot_of(
        &self,
        path: &Path,
        limit: Option<u64>,
        is_physical: bool,
    ) -> Result<Option<(Snapshot, Option<Vec<u8>>)>> {
        let fail = |cause| failure("inspect", path, cause);
        let found = match optional(fs::symlink_metadata(path)) {
            Ok(None) => return Ok(None),
            Err(cause) if cause.raw_os_error() == Some(libc::ELOOP) => return Ok(None),
            _ if !is_physical && self.physical(path) != path => return Ok(None),
            found => found.map_err(fail)?,
        };
        let Some(mut found) = found else { return Ok(None) };
        let mut bytes = None;
        let form = if found.is_file() {
            let limit = limit.filter(|limit| found.len() <= *limit);
            if let Some(Ok((opened, read))) = limit.map(|limit| read_at_most(path, limit)) {
                (found, bytes) = (opened, Some(read));
            }
            let mut content = Content::of(&found);
            if let Some(bytes) = &bytes {
                // The kernel's control files give no true size.
                content.size = bytes.len() as u64;
                content.digest = Some(Algorithm::Sha256.hex(bytes).into());
            }
            Form::File(content)
        } else if found.is_dir() {
            Form::Folder
        } else if found.is_symlink() {
            Form::Link(fs::read_link(path).map_err(fail)?)
        } else {
            Node::of(&found).map_or(Form::Socket, Form::Special)
        };
        let extended = xattr::all(path).map_err(fail)?;
        Ok(Some((Snapshot { form, attributes: Attributes::of(&found), extended }, bytes)))
    }

    /// Tells whether a path is one of salar's temporary files, or is inside one of its temporary folders.
    pub fn is_temporary(path: &Path) -> bool {
        let is_spare = |rest: &[u8]| {
            [6, 16].contains(&rest.len()) && rest.iter().all(u8::is_ascii_alphanumeric)
        };
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name.strip_prefix(crate::replace::PREFIX.as_bytes()).is_some_and(is_spare)
            || path
                .iter()
                .any(|it| it.as_encoded_bytes().starts_with(crate::scratch::PREFIX.as_bytes()))
    }
}

impl HostMut {
    /// Gives a path exactly the owner, the mode and the extended attributes of a snapshot.
    pub fn restore_attributes(&self, path: &Path, wanted: &Snapshot) -> Result<()> {
        let Some((now, _)) = self.snapshot(path, None)? else {
            return Err(failure("restore", path, rustix::io::Errno::NOENT));
        };
        if now.has_attributes_of(wanted) {
            return Ok(());
        }
        let Attributes { uid, gid, mode } = wanted.attributes;
        if (uid, gid) != (now.attributes.uid, now.attributes.gid) {
            self.lchown(path, uid, gid)?;
        }
        let mode = mode.filter(|_| !matches!(now.form, Form::Link(_)));
        if let Some(mode) = mode.filter(|_| self.uid() != 0 && now.extended != wanted.extended) {
            // Only root may set the extended attributes of what it cannot write.
            self.chmod(path, mode | 0o200)?;
        }
        self.record(Change::Attributes(path))?;
        self.pin_entry(path)
            .and_then(|place| xattr::replace_all(&place.path, &wanted.extended))
            .map_err(|cause| failure("set the attributes of", path, cause))?;
        // The mode comes last, because a change of owner clears the set-user-ID bit.
        mode.map_or(Ok(()), |mode| self.chmod(path, mode))
    }
}
