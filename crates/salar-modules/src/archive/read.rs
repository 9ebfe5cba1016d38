//! Streams the members of a tar or zip archive.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use salar_data::{Error, FromValue, Result, Str, Value, bail, error};
use salar_host::{File, Host};
use tar::EntryType;

const BUFFER: usize = 64 << 10;
/// The kernel's `PATH_MAX`.
const LONGEST_LINK: u64 = 4096;
/// In KiB. `xz -9` needs 65 MiB.
const LZMA_MEMORY: u32 = 2 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Tar,
    Zip,
}

impl FromValue for Format {
    const KIND: &'static str = "tar or zip";

    fn from_value(value: Value) -> Result<Self> {
        match Str::from_value(value)?.to_ascii_lowercase().as_str() {
            "tar" => Ok(Self::Tar),
            "zip" => Ok(Self::Zip),
            other => bail!("salar reads tar and zip archives, not `{other}`"),
        }
    }
}

impl Format {
    /// Tells an archive's format from its file name.
    pub fn guess(file_name: &str) -> Result<Self> {
        let name = file_name.to_ascii_lowercase();
        let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
        match extension {
            "tar" | "tgz" | "tbz" | "tbz2" | "txz" | "tlz" | "tzst" => Ok(Self::Tar),
            "gz" | "bz2" | "xz" | "lzma" | "zst" if stem.ends_with(".tar") => Ok(Self::Tar),
            "zip" | "rar" => Self::from_value(extension.into()),
            _ => Err(error!("the name `{file_name}` does not tell the kind of archive")
                .hint("set `archive_format` to `tar` or `zip`")),
        }
    }
}

/// A `Kind` is the type of an archive's member.
#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Symlink(PathBuf),
    HardLink(PathBuf),
    /// A device or a named pipe.
    Special,
}

/// A `Member` is one file, folder or link in an archive.
#[derive(Clone)]
pub struct Member {
    /// As the archive spells it, which may be unsafe.
    pub name: PathBuf,
    pub kind: Kind,
    /// How many bytes it holds once it is extracted.
    pub size: u64,
    pub mode: Option<u32>,
    pub modified: Option<SystemTime>,
    pub user: Option<Account>,
    pub group: Option<Account>,
}

/// An `Account` is a member's user or group, as the archive records it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Account {
    pub name: String,
    pub id: u32,
}

/// An `Archive` is a tar or zip file on this machine.
pub struct Archive {
    pub path: PathBuf,
    /// What to call it in messages.
    pub label: String,
    pub format: Format,
    pub password: Option<Str>,
}

impl Archive {
    /// Returns the members, in order. A tar archive is checked to its end on the way.
    pub fn members(&self, host: &Host) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        self.read(host, false, |member, _| {
            members.push(member);
            Ok(())
        })?;
        Ok(members)
    }

    /// Finds the damage that [`Archive::members`] could not.
    pub fn verify(&self, host: &Host) -> Result<()> {
        if self.format == Format::Tar {
            return Ok(());
        }
        self.each(host, |_, content| {
            io::copy(content, &mut io::sink()).map(drop).map_err(|cause| self.damaged(cause))
        })
    }

    /// Calls `visit` with each member and its content.
    pub fn each(
        &self,
        host: &Host,
        visit: impl FnMut(Member, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        self.read(host, true, visit)
    }

    fn read(
        &self,
        host: &Host,
        with_content: bool,
        mut visit: impl FnMut(Member, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        if !host.is_file(&self.path) {
            bail!("the source {} is not a file", self.label);
        }
        let file = BufReader::with_capacity(BUFFER, host.open(&self.path)?);
        match self.format {
            Format::Tar => self.read_tar(file, &mut visit),
            Format::Zip => self.read_zip(file, with_content, &mut visit),
        }
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        let format = if self.format == Format::Tar { "tar" } else { "zip" };
        // The tar library quotes the bytes that it could not read.
        let cause = cause.to_string();
        let cause = cause.split(|c: char| !c.is_ascii() || c.is_control()).next();
        let (label, cause) = (&self.label, cause.unwrap_or_default());
        error!("{label} is damaged, cut short or not a {format} archive: {cause}")
    }

    fn read_tar(&self, file: BufReader<File>, visit: &mut Visit) -> Result<()> {
        let damaged = |cause| self.damaged(cause);
        let mut archive = tar::Archive::new(decompressed(file).map_err(damaged)?);
        for entry in archive.entries().map_err(damaged)? {
            let mut entry = entry.map_err(damaged)?;
            if let Some(member) = tar_member(&mut entry).map_err(damaged)? {
                visit(member, &mut entry)?;
            }
        }
        // The compressor's checksum comes last. So does the second block of tar's end mark, without
        // which the archive was cut between two members.
        match io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)? {
            0 => Err(self.damaged("it has no end mark")),
            _ => Ok(()),
        }
    }

    fn read_zip(&self, file: BufReader<File>, with_content: bool, visit: &mut Visit) -> Result<()> {
        let mut archive = zip::ZipArchive::new(file).map_err(|cause| self.damaged(cause))?;
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(|cause| self.damaged(cause))?;
            let name = entry.name().map_err(|cause| self.damaged(cause))?.into_owned();
            let mode = entry.external_attributes() >> 16;
            let mut member = Member {
                kind: if name.ends_with('/') { Kind::Folder } else { Kind::File },
                name: name.into(),
                size: entry.size(),
                mode: (mode != 0).then_some(mode & 0o7777),
                modified: None,
                user: None,
                group: None,
            };
            let is_link = mode & 0o170_000 == 0o120_000;
            if !with_content {
                if is_link {
                    member.kind = Kind::Symlink(PathBuf::new());
                }
                visit(member, &mut io::empty())?;
                continue;
            }
            let opened = match (&self.password, entry.encrypted()) {
                (_, false) => archive.by_index(index),
                (Some(password), true) => archive.by_index_decrypt(index, password.as_bytes()),
                (None, true) => bail!("{} is encrypted, and `password` is not set", self.label),
            };
            let mut content = opened.map_err(|cause| {
                error!("cannot read `{}` in {}: {cause}", member.name.display(), self.label)
            })?;
            if is_link {
                let mut target = Vec::new();
                let read = content.by_ref().take(LONGEST_LINK).read_to_end(&mut target);
                read.map_err(|cause| self.damaged(cause))?;
                member.kind = Kind::Symlink(path_of(&target).into());
            }
            visit(member, &mut content)?;
        }
        Ok(())
    }
}

type Visit<'a> = dyn FnMut(Member, &mut dyn Read) -> Result<()> + 'a;

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Returns a reader of the decompressed file. The first bytes tell the compression, whatever the
/// name says.
fn decompressed(mut file: BufReader<File>) -> io::Result<Box<dyn Read>> {
    let start = file.fill_buf()?;
    Ok(match start {
        _ if start.get(257..262) == Some(b"ustar") => Box::new(file),
        [0x1f, 0x8b, ..] => Box::new(Gzip(Some(flate2::bufread::GzDecoder::new(file)))),
        [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => {
            Box::new(lzma_rust2::XzReader::new_mem_limit(file, true, LZMA_MEMORY))
        }
        [0x5d, 0, 0, ..] => {
            Box::new(lzma_rust2::LzmaReader::new_mem_limit(file, LZMA_MEMORY, None)?)
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(zstd::Decoder::with_buffer(file)?)
        }
        _ => Box::new(file),
    })
}

/// `Gzip` reads joined gzip streams, and then padding, which `tar` writes to a pipe and
/// `MultiGzDecoder` refuses.
struct Gzip(Option<flate2::bufread::GzDecoder<BufReader<File>>>);

impl Read for Gzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let count = stream.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let continues = stream.get_mut().fill_buf()?.first() == Some(&0x1f);
            let rest = self.0.take().filter(|_| continues);
            self.0 = rest.map(|ended| flate2::bufread::GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

fn tar_member(entry: &mut tar::Entry<impl Read>) -> io::Result<Option<Member>> {
    let name = entry.path_bytes().into_owned();
    let target = || path_of(&entry.link_name_bytes().unwrap_or_default()).to_path_buf();
    let header = entry.header();
    let kind = match header.entry_type() {
        EntryType::XGlobalHeader => return Ok(None),
        EntryType::Directory => Kind::Folder,
        EntryType::Symlink => Kind::Symlink(target()),
        EntryType::Link => Kind::HardLink(target()),
        EntryType::Char | EntryType::Block | EntryType::Fifo => Kind::Special,
        _ if name.ends_with(b"/") => Kind::Folder,
        _ => Kind::File,
    };
    let account = |name: Option<&[u8]>, id: io::Result<u64>| Account {
        name: String::from_utf8_lossy(name.unwrap_or_default()).into(),
        id: id.ok().and_then(|id| id.try_into().ok()).unwrap_or(0),
    };
    let mut user = account(header.username_bytes(), header.uid());
    let mut group = account(header.groupname_bytes(), header.gid());
    let mode = Some(header.mode()? & 0o7777);
    let mut age = header.mtime().ok().map(Duration::from_secs);
    for extension in entry.pax_extensions()?.into_iter().flatten() {
        let Ok(extension) = extension else { continue };
        match (extension.key_bytes(), extension.value().unwrap_or_default()) {
            (b"uname", name) => user.name = name.into(),
            (b"gname", name) => group.name = name.into(),
            (b"mtime", time) => {
                age = time.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok()).or(age);
            }
            (key, _) if key.starts_with(b"GNU.sparse.") => {
                return Err(io::Error::other("salar does not read sparse files in the pax format"));
            }
            _ => {}
        }
    }
    let modified = age.and_then(|age| UNIX_EPOCH.checked_add(age));
    let name = path_of(&name).into();
    let size = entry.size();
    Ok(Some(Member { name, kind, size, mode, modified, user: Some(user), group: Some(group) }))
}
