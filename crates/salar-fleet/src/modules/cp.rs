//! The functions of `cp` that carry files between a minion and its master's machine.

use std::io::Read;
use std::path::{Component, Path, PathBuf};

use flate2::read::MultiGzDecoder;
use salar_data::{Arguments, Context, Map, Result, Str, Value, bail, base64, error, glob, map};
use salar_engine::{Call, Function, Module, function};
use salar_host::{Attributes, Cancel, Kind};

use crate::fields::bytes_of;
use crate::minion::line;
use crate::wire::LARGEST;
use crate::wire::messages::{Message, Upload};

pub const MODULE: Module =
    Module::new("cp", "Files from the file roots and the web, and to the master.").functions(&[
        function::<Push>("push"),
        function::<PushDir>("push_dir"),
        function::<Receive>("recv"),
        function::<ReceivePiece>("recv_chunked"),
    ]);

/// The most bytes of a file in one request.
const PIECE: u64 = 1 << 20;

fn check_source(path: &Path) -> Result<()> {
    if !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
        bail!("`path` must be absolute, and without `..`");
    }
    Ok(())
}

/// Sends a file to the master, which keeps it under `name` in this minion's folder.
fn push(cx: &Call, file: &Path, name: &Path) -> Result<()> {
    let channel = line::channel(cx, None)?;
    let plain = |part| match part {
        Component::Normal(name) => Some(name.to_str().map(Str::from)),
        Component::ParentDir => Some(None),
        _ => None,
    };
    let path = name.components().filter_map(plain).collect::<Option<Vec<_>>>();
    let path = path.ok_or_else(|| error!("{} has `..` in it, or is not UTF-8", name.display()))?;
    let found = cx.host.stat(file)?.filter(|found| found.is_file());
    let size = found.ok_or_else(|| error!("{} is not a file", file.display()))?.len();
    let (source, mut offset) = (cx.host.open(file)?, 0);
    loop {
        if cx.cancel().is_cancelled() {
            return Err(Cancel::error());
        }
        let mut data = Vec::new();
        let count = (&source).take(PIECE).read_to_end(&mut data).context(|| file.display())? as u64;
        let request = Upload { path: path.clone(), size: Some(size), offset, data }.into_map();
        // Salt would add a piece that is sent again to the file a second time.
        let reply = if channel.credentials()?.native {
            channel.request(&request)
        } else {
            channel.request_once(&request).flatten()
        };
        if reply.context(|| file.display())?.as_bool() != Some(true) {
            return Err(error!("the master did not take {}", file.display())
                .hint("it needs `file_recv: True`, and a `file_recv_max_size` that fits"));
        }
        if count < PIECE {
            return Ok(());
        }
        offset += count;
    }
}

/// Send a file to the master, which keeps it below `minions/ID/files` in its cache folder. The master
/// needs `file_recv`.
#[derive(Arguments)]
struct Push {
    /// The file's absolute path.
    path: PathBuf,
    /// Keep it under this path, and not under the one that its links lead to.
    #[arg(default)]
    keep_symlinks: bool,
    /// Keep it under this path.
    upload_path: Option<PathBuf>,
    /// Remove the file once the master has it. Of a link, only the link is removed.
    #[arg(default)]
    remove_source: bool,
}

impl Function for Push {
    fn call(self, cx: &Call) -> Result<Value> {
        check_source(&self.path)?;
        let file =
            if self.keep_symlinks { self.path.clone() } else { cx.host.real_path(&self.path) };
        push(cx, &file, self.upload_path.as_ref().unwrap_or(&file))?;
        if self.remove_source {
            cx.host_mut()?.remove(&self.path)?;
        }
        Ok(true.into())
    }
}

/// Send the files below a folder to the master, as `cp.push` does. Links below it are left out. Returns
/// false if there is no file.
#[derive(Arguments)]
struct PushDir {
    /// The folder's absolute path.
    path: PathBuf,
    /// Only the files whose names match.
    glob: Option<String>,
    /// Keep the folder under this path.
    upload_path: Option<PathBuf>,
}

impl Function for PushDir {
    fn call(self, cx: &Call) -> Result<Value> {
        check_source(&self.path)?;
        let top = cx.host.real_path(&self.path);
        let name = self.upload_path.unwrap_or_else(|| top.clone());
        if cx.host.is_file(&top) {
            return push(cx, &top, &name).map(|()| true.into());
        }
        let (mut folders, mut has_any) = (vec![(top, name)], false);
        while let Some((folder, name)) = folders.pop() {
            for entry in cx.host.read_dir(folder)? {
                let name = name.join(entry.path.file_name().unwrap_or_default());
                match entry.kind {
                    Kind::Directory => folders.push((entry.path, name)),
                    Kind::File
                        if self.glob.as_ref().is_none_or(|it| glob::matches(it, &entry.name())) =>
                    {
                        push(cx, &entry.path, &name)?;
                        has_any = true;
                    }
                    _ => {}
                }
            }
        }
        Ok(has_any.into())
    }
}

/// Write the files that `salt-cp` sends, and return true under the path of each.
#[derive(Arguments)]
struct Receive {
    /// The content of each file, by its path on the master.
    files: Map,
    /// A folder, or the path of the one file.
    dest: PathBuf,
}

impl Function for Receive {
    fn call(self, cx: &Call) -> Result<Value> {
        let (host, written) = (cx.host_mut()?, map! {});
        let is_folder = host.is_dir(&self.dest);
        if !is_folder && (self.files.len() > 1 || self.dest.to_string_lossy().ends_with('/')) {
            bail!("there is no folder {}", self.dest.display());
        }
        for (source, content) in self.files.entries().iter() {
            let source = PathBuf::from(source.to_string());
            let name =
                source.file_name().ok_or_else(|| error!("{} names no file", source.display()))?;
            let path = if is_folder { self.dest.join(name) } else { self.dest.clone() };
            if written.contains(&path.to_string_lossy()) {
                bail!("two files would become {}", path.display());
            }
            host.write(
                &path,
                bytes_of(content).ok_or_else(|| error!("a file's content must be text"))?,
            )?;
            written.insert(&path, true);
        }
        Ok(written.into())
    }
}

/// Write one piece of a file that `salt-cp --chunked` sends. The folders above it are made.
#[derive(Arguments)]
struct ReceivePiece {
    /// The file's path.
    dest: PathBuf,
    /// The piece, in base64. With null, `dest` is made as a folder.
    chunk: Option<Value>,
    /// It is not the first piece.
    #[arg(default)]
    append: bool,
    /// It is compressed with gzip.
    #[arg(default = true)]
    compressed: bool,
    /// The file's mode, as a plain number such as 420.
    mode: Option<u32>,
}

impl Function for ReceivePiece {
    fn call(self, cx: &Call) -> Result<Value> {
        let host = cx.host_mut()?;
        let attributes =
            Attributes { mode: self.mode.map(|mode| mode & 0o7777), ..Attributes::default() };
        if let Some(folder) = self.dest.parent().filter(|folder| !folder.as_os_str().is_empty()) {
            host.mkdirs(folder, Attributes::default())?;
        }
        let Some(chunk) = self.chunk else {
            return host.mkdirs(&self.dest, attributes).map(|_| true.into());
        };

        let text = bytes_of(&chunk).ok_or_else(|| error!("`chunk` must be base64"))?;
        let mut piece = base64::decode(&String::from_utf8_lossy(text)).context(|| "`chunk`")?;
        if self.compressed && !piece.is_empty() {
            let packed = std::mem::take(&mut piece);
            let mut unpacked = MultiGzDecoder::new(&packed[..]).take(LARGEST as u64 + 1);
            if unpacked.read_to_end(&mut piece).context(|| "`chunk`")? > LARGEST {
                bail!("a piece may unpack to at most {} MiB", LARGEST >> 20);
            }
        }
        if self.append {
            return host.append(&self.dest, &piece).map(|()| true.into());
        }
        host.write_from(&self.dest, &piece[..], attributes).map(|()| true.into())
    }
}
