//! Functions that say what a path is.

use std::os::unix::fs::{FileTypeExt, MetadataExt};

use salar_data::hash::Algorithm;
use salar_data::{Arguments, Map, Result, Str, Value, bail, error, map};
use salar_engine::{Call, Function};
use salar_host::{Entry, Host, Metadata};

use super::of_path;
use crate::fetch::Checksum;
use crate::file::path::{UserPath, normalize};
use crate::file::permissions::{Account, Mode, inspect};

of_path! {
    /// Return whether a path is a file, or a link to one.
    FileExists(host, path: UserPath) { host.is_file(path) }
    /// Return whether a path is a folder, or a link to one.
    DirectoryExists(host, path: UserPath) { host.is_dir(path) }
    /// Return whether anything matches a shell pattern.
    PathExistsGlob(host, path: UserPath) { !host.glob(path.text()).is_empty() }

    /// Return whether a file has several names.
    IsHardlink(host, path: UserPath) {
        host.lstat(path.absolute()?)?.is_some_and(|file| file.nlink() > 1)
    }
    /// Return `.`, `..` and the names in a folder.
    Readdir(host, path: UserPath) {
        let entries = host.read_dir(path.absolute()?)?;
        let names = [".".into(), "..".into()].into_iter().chain(entries.iter().map(Entry::name));
        names.map(String::from).collect::<Value>()
    }
    /// Return the raw status of a path itself, or an empty map when it is not there.
    Lstat(host, path: UserPath) {
        host.lstat(path.absolute()?)?.map_or_else(Map::new, |file| {
            let [accessed, modified, changed] = times(&file);
            map! {
                "st_atime" => accessed, "st_ctime" => changed, "st_gid" => file.gid(),
                "st_mode" => file.mode(), "st_mtime" => modified, "st_nlink" => file.nlink(),
                "st_size" => file.len(), "st_uid" => file.uid(),
            }
        })
    }
}

crate::support::functions! {
    /// Return whether a path is a symbolic link.
    #[arg(inert(nostat = "a link is never followed for this"))]
    IsLink(cx) {
        /// The path.
        path: UserPath,
    } => cx.host.is_symlink(path);
}

fn times(file: &Metadata) -> [f64; 3] {
    let accessed = (file.atime(), file.atime_nsec());
    [accessed, (file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec())]
        .map(|(seconds, nanos)| seconds as f64 + nanos as f64 * 1e-9)
}

/// Returns the word that `file.stats` has for a type, and the letter that `file.find` has.
pub fn kind(file: &Metadata) -> (&'static str, char) {
    match file.file_type() {
        kind if kind.is_dir() => ("dir", 'd'),
        kind if kind.is_symlink() => ("link", 'l'),
        kind if kind.is_char_device() => ("char", 'c'),
        kind if kind.is_block_device() => ("block", 'b'),
        kind if kind.is_fifo() => ("pipe", 'p'),
        kind if kind.is_socket() => ("socket", 's'),
        _ => ("file", 'f'),
    }
}

/// Returns the metadata of a path that must exist. A link to nothing stands for itself.
pub fn status(host: &Host, path: &UserPath, follow: bool) -> Result<Metadata> {
    match inspect(host, path, follow)? {
        Some(file) => Ok(file),
        None => host.lstat(path)?.ok_or_else(|| path.absent()),
    }
}

/// Return a path's type, owner, mode, size and times.
#[derive(Arguments)]
pub struct Stats {
    /// The path.
    path: UserPath,
    /// Also return this digest of the content, as `sum`.
    hash_type: Option<Str>,
    /// Describe what a link points to.
    #[arg(default = true)]
    follow_symlinks: bool,
}

impl Function for Stats {
    fn call(self, cx: &Call) -> Result<Value> {
        let (host, path) = (cx.host, &self.path);
        let file = status(host, path, self.follow_symlinks)?;
        let [accessed, modified, changed] = times(&file);
        let stats = map! {
            "inode" => file.ino(), "uid" => file.uid(), "gid" => file.gid(),
            "group" => Account::group(host, file.gid()).0, "user" => Account::user(host, file.uid()).0,
            "atime" => accessed, "mtime" => modified, "ctime" => changed,
            "size" => file.len(), "mode" => Mode::of(&file),
        };
        if let Some(name) = &self.hash_type {
            stats.insert("sum", Checksum::of_file(host, path, Algorithm::parse(name)?)?.hex);
        }
        stats.insert("type", kind(&file).0);
        let unfollowed = || normalize(&host.real_path(".").join(path).to_string_lossy()).into();
        stats.insert(
            "target",
            if self.follow_symlinks { host.real_path(path) } else { unfollowed() },
        );
        Ok(stats.into())
    }
}

macro_rules! parts {
    ($($(#[$($doc:tt)*])* $name:ident($host:ident, $file:ident) $body:block)*) => {$(
        $(#[$($doc)*])*
        #[derive(Arguments)]
        pub struct $name {
            /// The path.
            path: UserPath,
            /// Describe what a link points to.
            #[arg(default = true)]
            follow_symlinks: bool,
        }

        impl Function for $name {
            fn call(self, cx: &Call) -> Result<Value> {
                let ($host, $file) = (cx.host, status(cx.host, &self.path, self.follow_symlinks)?);
                Ok($body.into())
            }
        }
    )*};
}

parts! {
    /// Return the name of a path's owner.
    GetUser(host, file) { Account::user(host, file.uid()).0 }
    /// Return the name of a path's group.
    GetGroup(host, file) { Account::group(host, file.gid()).0 }
    /// Return the id of a path's owner.
    GetUid(_host, file) { file.uid() }
    /// Return the id of a path's group.
    GetGid(_host, file) { file.gid() }
    /// Return a path's mode, such as `0644`.
    GetMode(_host, file) { Mode::of(&file) }
}

/// Return the digest of a file.
#[derive(Arguments)]
#[arg(inert(chunk_size = "the file is streamed in any case"))]
pub struct GetHash {
    /// The file.
    path: UserPath,
    /// The kind of digest.
    #[arg(default = "sha256")]
    form: Str,
}

impl Function for GetHash {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Checksum::of_file(cx.host, &self.path, Algorithm::parse(&self.form)?)?.hex.into())
    }
}

/// Return the digest of a file, or the text `File not found`.
#[derive(Arguments)]
pub struct GetSum {
    #[arg(flatten)]
    hash: GetHash,
}

impl Function for GetSum {
    fn call(self, cx: &Call) -> Result<Value> {
        if cx.host.is_file(&self.hash.path) {
            self.hash.call(cx)
        } else {
            Ok("File not found".into())
        }
    }
}

/// Return whether a file has a digest.
#[derive(Arguments)]
pub struct CheckHash {
    /// The file.
    path: UserPath,
    /// `sha256=HEX`, `sha256:HEX`, or bare hex.
    file_hash: Str,
}

impl Function for CheckHash {
    fn call(self, cx: &Call) -> Result<Value> {
        let found = |name| Checksum::of_file(cx.host, &self.path, Algorithm::parse(name)?);
        Ok(Value::from(match self.file_hash.split_once([':', '=']) {
            Some((name, hex)) => found(name)?.hex.eq_ignore_ascii_case(hex),
            None => Checksum::parse(&self.file_hash)?.matches(cx.host, &self.path)?,
        }))
    }
}

/// Return where a symbolic link points.
#[derive(Arguments)]
pub struct Readlink {
    /// The absolute path of the link.
    path: UserPath,
    /// Follow all links, and return an absolute path.
    #[arg(default)]
    canonicalize: bool,
}

impl Function for Readlink {
    fn call(self, cx: &Call) -> Result<Value> {
        let path = self.path.with_variables(cx.host);
        let target = cx.host.read_link(path.absolute()?)?;
        let target = target.ok_or_else(|| error!("{path} is not a symbolic link"))?;
        Ok(if self.canonicalize { cx.host.real_path(path) } else { target }.into())
    }
}

/// Return whether salar may use a path in some way.
#[derive(Arguments)]
pub struct Access {
    /// The absolute path.
    path: UserPath,
    /// `f` for whether it exists, or `r`, `w` or `x`.
    mode: Str,
}

impl Function for Access {
    fn call(self, cx: &Call) -> Result<Value> {
        let bits = match self.mode.as_str() {
            "f" | "0" => 0,
            "r" | "4" => 4,
            "w" | "2" => 2,
            "x" | "1" => 1,
            _ => bail!("`mode` must be `f`, `r`, `w` or `x`"),
        };
        Ok(cx.host.can_access(self.path.absolute()?, bits).into())
    }
}
