//! Writes an archive's members.

use std::collections::HashMap;
use std::fmt::Write;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use salar_data::Result;
use salar_host::{Attributes, HostMut, Replace};

use super::destination::Destination;
use super::options::Options;
use super::read::{Account, Archive, Format, Kind, Member};

/// An `Unpacker` writes an archive's members into a destination.
pub struct Unpacker<'a> {
    host: &'a HostMut,
    destination: &'a Destination<'a>,
    options: &'a Options,
    keeps_modes: bool,
    users: HashMap<Account, u32>,
    groups: HashMap<Account, u32>,
    /// Settled last: writing in a folder changes its time, and its mode may forbid writing.
    folders: Vec<(PathBuf, Attributes, Option<SystemTime>)>,
    /// The paths that were not there before, which a failure takes away again.
    created: Vec<PathBuf>,
    /// The folder of the last member if that was a file, in the archive and on disk.
    last_folder: Option<(PathBuf, PathBuf)>,
}

impl<'a> Unpacker<'a> {
    pub fn new(
        host: &'a HostMut,
        destination: &'a Destination,
        options: &'a Options,
        keeps_modes: bool,
    ) -> Self {
        Self {
            host,
            destination,
            options,
            keeps_modes,
            users: HashMap::new(),
            groups: HashMap::new(),
            folders: Vec::new(),
            created: Vec::new(),
            last_folder: None,
        }
    }

    /// Returns the names, as the program that Salt uses would print them.
    pub fn unpack(mut self, archive: &Archive) -> Result<Vec<String>> {
        self.write_all(archive).inspect_err(|_| {
            // The first failure is the one to report. A folder that others have used stays.
            for path in self.created.iter().rev() {
                let is_folder = self.host.is_dir(path) && !self.host.is_symlink(path);
                _ = if is_folder {
                    self.host.rmdir(path)
                } else {
                    self.host.remove(path).map(drop)
                };
            }
        })
    }

    fn write_all(&mut self, archive: &Archive) -> Result<Vec<String>> {
        let mut names = Vec::new();
        archive.each(self.host, |member, content| {
            let name = match archive.format {
                Format::Zip => member.name.to_string_lossy().into(),
                Format::Tar if self.options.as_gnu_tar => escaped(&member.name),
                Format::Tar => member.name.to_string_lossy().trim_end_matches('/').into(),
            };
            let Some(member) = self.options.select(member) else { return Ok(()) };
            names.push(name);
            self.write(member, content)
        })?;
        self.folders.sort_by(|a, b| b.0.cmp(&a.0));
        for (path, attributes, modified) in &self.folders {
            self.host.set_attributes(path, *attributes)?;
            self.host.set_times(path, *modified, *modified)?;
        }
        // A later run takes a member that exists for one that is whole.
        self.host.sync_changes()?;
        Ok(names)
    }

    /// Returns where a member belongs. A file changes no folder, so the way to its own still holds
    /// for the next member.
    fn place(&mut self, member: &Member) -> Result<PathBuf> {
        let is_beside = |(named, _): &(PathBuf, PathBuf)| {
            member.kind == Kind::File && member.name.parent() == Some(named)
        };
        self.last_folder = self.last_folder.take().filter(is_beside);
        match (&self.last_folder, member.name.file_name()) {
            (Some((_, folder)), Some(name)) => Ok(folder.join(name)),
            _ => self.destination.place(&member.name),
        }
    }

    fn write(&mut self, member: Member, content: &mut dyn Read) -> Result<()> {
        let host = self.host;
        let path = self.place(&member)?;
        let attributes = self.attributes(&member);
        let modified = member.modified.filter(|_| !self.options.touch);
        let old = host.lstat(&path)?;
        match &old {
            None if self.last_folder.is_some() => self.created.push(path.clone()),
            None => {
                let above = host.mkdirs(path.parent().unwrap_or(&path), Attributes::default())?;
                self.created.extend(above.into_iter().chain([path.clone()]));
            }
            Some(_) if self.options.skip_old_files => return Ok(()),
            Some(old) if old.is_dir() => {}
            // A write must not reach a device, or a file that has another name elsewhere.
            Some(old) if member.kind == Kind::File && (!old.is_file() || old.nlink() > 1) => {
                host.remove(&path)?;
            }
            Some(_) => {}
        }
        if member.kind == Kind::File {
            self.last_folder =
                member.name.parent().zip(path.parent()).map(|(a, b)| (a.into(), b.into()));
        }
        match member.kind {
            Kind::Folder => {
                if !old.is_some_and(|old| old.is_dir()) {
                    let mode = attributes.mode.map(|_| 0o700);
                    host.mkdir(&path, Attributes { mode, ..Attributes::default() })?;
                }
                self.folders.push((path, attributes, modified));
                Ok(())
            }
            Kind::Symlink(target) => {
                host.symlink(target, &path)?;
                host.lchown(&path, attributes.uid, attributes.gid)
            }
            Kind::HardLink(target) => host.hardlink(self.destination.place(&target)?, &path),
            Kind::File | Kind::Special => {
                let how = Replace {
                    replace_link: true,
                    syncs_later: true,
                    time: modified,
                    ..attributes.into()
                };
                host.write_from(&path, content, how)
            }
        }
    }

    fn attributes(&mut self, member: &Member) -> Attributes {
        let (host, options) = (self.host, self.options);
        let is_root = host.uid() == 0;
        let exact = options.same_permissions.unwrap_or(is_root || !options.as_gnu_tar);
        let mask = if exact { 0o7777 } else { 0o777 & !host.umask() };
        let mode = member.mode.filter(|_| self.keeps_modes).map(|mode| mode & mask);
        if !options.same_owner.unwrap_or(is_root) {
            return Attributes { mode, ..Attributes::default() };
        }
        let id =
            |known: &mut HashMap<_, _>, account: &Account, find: &dyn Fn(&str) -> Result<u32>| {
                if options.numeric_owner || account.name.is_empty() {
                    return account.id;
                }
                *known
                    .entry(account.clone())
                    .or_insert_with(|| find(&account.name).unwrap_or(account.id))
            };
        let (uid_of, gid_of) =
            (|name: &str| Ok(host.user(name)?.uid), |name: &str| Ok(host.group(name)?.gid));
        Attributes {
            uid: member.user.as_ref().map(|user| id(&mut self.users, user, &uid_of)),
            gid: member.group.as_ref().map(|group| id(&mut self.groups, group, &gid_of)),
            mode,
        }
    }
}

/// Escapes a name as GNU tar prints it in the C locale.
fn escaped(name: &Path) -> String {
    let mut text = String::new();
    for &byte in name.as_os_str().as_bytes() {
        match byte {
            b'\\' | b'\n' | b'\t' | b'\r' => text.extend(char::from(byte).escape_default()),
            b' '..=b'~' => text.push(byte.into()),
            _ => drop(write!(text, "\\{byte:03o}")),
        }
    }
    text
}
