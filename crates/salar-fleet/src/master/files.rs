//! The file server.

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use parking_lot::Mutex;
use salar_data::hash::Algorithm;
use salar_data::{Context, FromValue, Map, Result, Value, bail, list, map};
use salar_engine::Listing;
use salar_host::Metadata;

use super::Master;
use super::sessions::{Stamp, stamp};
use crate::daemon::host;
use crate::job;
use crate::wire::messages::{FileChunk, FileHash, GetFile, ListFiles, Message};

/// The most bytes of a file in one reply.
const CHUNK: u64 = 1 << 20;
const REMEMBERED_HASHES: usize = 20_000;

/// The hashes of the files that were served lately.
#[derive(Default)]
pub(super) struct Hashes(Mutex<HashMap<PathBuf, (Stamp, String)>>);

impl Hashes {
    fn of(&self, path: &Path, found: &Metadata, algorithm: Algorithm) -> Result<String> {
        if let Some((_, hash)) = self.0.lock().get(path).filter(|(known, _)| *known == stamp(found))
        {
            return Ok(hash.clone());
        }
        // A file that changed just now could change again within the clock's step.
        let settled = job::now() - found.ctime() as f64 > 2.0;
        let hash =
            algorithm.hex_of_reader(host().open(path)?).context(|| "cannot read the file")?;
        let mut known = self.0.lock();
        if known.len() >= REMEMBERED_HASHES {
            known.clear();
        }
        if settled {
            known.insert(path.into(), (stamp(found), hash.clone()));
        }
        Ok(hash)
    }
}

/// Reads the name of an environment from a request, and refuses one that would escape from a path.
pub(super) fn environment(
    field: &str,
    name: &Value,
    known: impl FnOnce() -> Result<Vec<String>>,
) -> Result<Option<String>> {
    let name = Option::<String>::from_value(name.clone()).context(|| format!("`{field}`"))?;
    if let Some(name) =
        name.as_ref().filter(|name| name.starts_with('.') || name.contains(['/', '\0']))
        && !known()?.contains(name)
    {
        bail!("`{name}` is not the name of an environment");
    }
    Ok(name.filter(|name| !name.is_empty()))
}

impl Master {
    fn saltenv(&self, name: &Value) -> Result<String> {
        Ok(environment("saltenv", name, || self.file_server.files().environments())?
            .unwrap_or_else(|| "base".into()))
    }

    /// Lists the file roots. Salt's prefix is the start of a path; in `_listing`, which is salar's,
    /// it is a folder.
    pub(super) fn list(&self, ListFiles { command, saltenv, prefix }: &ListFiles) -> Result<Value> {
        let prefix = prefix.as_deref().unwrap_or_default().trim_matches('/');
        let folder = if command == "_listing" {
            prefix
        } else {
            prefix.rsplit_once('/').map_or("", |(folder, _)| folder)
        };
        let Listing { files, folders, empty_folders, links } =
            self.file_server.files().list(&self.saltenv(saltenv)?, folder)?;
        let paths = |paths: Vec<String>| -> Value {
            let chosen = paths.into_iter().filter(|path| path.starts_with(prefix));
            chosen.map(|path| if path.is_empty() { ".".into() } else { path }).collect()
        };
        let links =
            || links.iter().filter(|(path, _)| path.starts_with(prefix)).cloned().collect::<Map>();
        Ok(match command.as_str() {
            "_file_list" => paths(files),
            "_dir_list" => paths(folders),
            "_file_list_emptydirs" => paths(empty_folders),
            "_symlink_list" => links().into(),
            _ => list![paths(files), paths(folders), paths(empty_folders), links()].into(),
        })
    }

    /// Answers a request for a file's place, hash or content.
    pub(super) fn serve(&self, request: &GetFile) -> Result<Value> {
        let GetFile { command, saltenv, path, .. } = request;
        let file = if path.contains('\0') {
            None
        } else {
            self.file_server.files().fetch(&self.saltenv(saltenv)?, path)?
        };
        let found = file.as_ref().map(|file| host().stat(file)).transpose()?.flatten();
        let Some((file, found)) = file.zip(found) else {
            return Ok(match command.as_str() {
                "_file_find" => map! { "path" => "", "rel" => "" }.into(),
                "_file_hash" => "".into(),
                "_file_hash_and_stat" => list!["", ()].into(),
                _ => map! { "data" => "", "dest" => "" }.into(),
            });
        };
        let hash = || {
            let algorithm = Algorithm::parse(&self.config().modules.hash_type)?;
            let digest = self.hashes.of(&file, &found, algorithm)?;
            let hash = FileHash { algorithm: Some(algorithm.name().into()), digest: Some(digest) };
            Ok::<_, salar_data::Error>(hash.into_map())
        };
        let (uid, gid) = (found.uid(), found.gid());
        let stat = list![
            found.mode(),
            found.ino(),
            found.dev(),
            found.nlink(),
            uid,
            gid,
            found.size(),
            found.atime(),
            found.mtime(),
            found.ctime()
        ];
        Ok(match command.as_str() {
            "_file_find" => {
                map! { "path" => &file, "rel" => path, "stat" => stat, "back" => "roots" }.into()
            }
            "_file_hash" => hash()?.into(),
            "_file_hash_and_stat" => list![hash()?, stat].into(),
            _ => chunk(&file, request)?.into_value(),
        })
    }
}

fn chunk(file: &Path, request: &GetFile) -> Result<FileChunk> {
    let mut file = host().open(file)?;
    let level = request.gzip.unwrap_or(0).min(9);
    let read = || {
        let mut chunk = FileChunk { path: (&request.path).into(), gzip: None, data: Vec::new() };
        file.seek(SeekFrom::Start(request.offset.unwrap_or(0)))?;
        if file.take(CHUNK).read_to_end(&mut chunk.data)? > 0 && level > 0 {
            let mut packer = GzEncoder::new(Vec::new(), Compression::new(level));
            packer.write_all(&chunk.data)?;
            chunk.data = packer.finish()?;
            chunk.gzip = Some(level);
        }
        Ok::<_, std::io::Error>(chunk)
    };
    read().context(|| format!("cannot read salt://{}", request.path))
}
