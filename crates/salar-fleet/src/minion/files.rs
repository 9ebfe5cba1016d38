//! The master's files, kept on disk under their hashes.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use salar_config::Config;
use salar_data::hash::{Algorithm, hex};
use salar_data::{Context, FromValue, Map, Result, Value, bail, error};
use salar_engine::source::{is_custom_code, list_custom_code};
use salar_engine::{FileServer, Listing, inside_roots};
use salar_host::{Attributes, File, ScratchDir};

use super::Channel;
use crate::daemon::{host, own, own_folder};
use crate::wire::messages::{FileChunk, FileHash, GetFile, ListEnvironments, ListFiles, Message};

/// How long a copy that no job uses is kept.
const KEPT: Duration = Duration::from_secs(14 * 24 * 3600);

/// With less room than this, a copy that could not be written is tried in memory.
const LOW_SPACE: u64 = 64 << 20;

fn folder(config: &Config) -> Result<PathBuf> {
    Ok(own_folder(config)?.join("files.v1"))
}

/// Removes the cached copies that no job has used for a long time.
pub(super) fn prune(config: &Config) -> Result<()> {
    let folder = folder(config)?;
    let host = own(&folder);
    for entry in if host.is_dir(&folder) { host.read_dir(folder)? } else { Vec::new() } {
        let used = host.stat(&entry.path)?.and_then(|found| found.modified().ok());
        if used.and_then(|used| used.elapsed().ok()).is_some_and(|age| age > KEPT) {
            host.remove(entry.path)?;
        }
    }
    Ok(())
}

type Key = (String, String);

/// A file that the master has described.
struct Wanted<'a> {
    saltenv: &'a str,
    path: &'a str,
    algorithm: Algorithm,
    digest: &'a str,
    mode: u32,
}

/// The master's file server as one job sees it. Nothing is asked for twice.
pub(super) struct Files {
    channel: Arc<Channel>,
    environments: Mutex<Option<Vec<String>>>,
    fetched: Mutex<HashMap<Key, Option<PathBuf>>>,
    listed: Mutex<HashMap<Key, Listing>>,
    /// The folder in memory that takes the copies while the disk is full.
    spare: Mutex<Option<ScratchDir>>,
}

impl Files {
    pub(super) fn new(channel: Arc<Channel>) -> Self {
        Self {
            channel,
            environments: Mutex::default(),
            fetched: Mutex::default(),
            listed: Mutex::default(),
            spare: Mutex::default(),
        }
    }

    /// Reads a list of paths. Salt answers with empty text when it has a fault, which must not pass
    /// for an empty list.
    fn paths(reply: Value) -> Result<Vec<String>> {
        if reply.as_list().is_none() {
            bail!("the master could not list its files; its log has the cause");
        }
        Vec::from_value(reply)
    }

    fn obtain(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let reply =
            self.channel.request(&file_request("_file_hash_and_stat", saltenv, path, None))?;
        let [hash, stat] = reply
            .one_or_many()
            .try_into()
            .map_err(|_| error!("the master could not read it; its log has the cause"))?;
        let hash = FileHash::read(&hash)?;
        let Some(digest) = hash.digest else { return Ok(None) };
        let algorithm = Algorithm::parse(&hash.algorithm.unwrap_or_default())?;
        if digest.len() != algorithm.hex_length() || !digest.bytes().all(|c| c.is_ascii_hexdigit())
        {
            bail!("the master gave a malformed hash");
        }
        // `keep_mode` reads the mode from the copy, and a template its own name.
        let mode = stat
            .one_or_many()
            .first()
            .and_then(Value::as_int)
            .map_or(0o644, |mode| mode as u32 & 0o7777);
        let wanted = Wanted { saltenv, path, algorithm, digest: &digest, mode };
        let cached =
            folder(&self.channel.identity.config).and_then(|copies| self.copy_to(&copies, &wanted));
        match cached {
            Err(error) if self.is_disk_full() => {
                self.copy_to(&self.spare_folder().map_err(|_| error)?, &wanted)
            }
            cached => cached,
        }
        .map(Some)
    }

    /// Tells whether the cache folder is short of room. A minion must still run the state that frees some.
    fn is_disk_full(&self) -> bool {
        let space = host().space(&self.channel.identity.config.process.cachedir);
        space.is_ok_and(|it| {
            it.bytes.is_some_and(|free| free < LOW_SPACE) || it.files.is_some_and(|free| free < 16)
        })
    }

    fn spare_folder(&self) -> Result<PathBuf> {
        let mut spare = self.spare.lock();
        if let Some(folder) = &*spare {
            return Ok(folder.path().into());
        }
        let made = host().scratch_dir_in("/dev/shm").or_else(|_| host().scratch_dir())?;
        Ok(spare.insert(made).path().into())
    }

    /// Returns the copy of a file in a folder of copies, and fetches it if it is not there.
    fn copy_to(&self, copies: &Path, wanted: &Wanted) -> Result<PathBuf> {
        let Wanted { saltenv, path, algorithm, digest, mode } = *wanted;
        let place = copies.join(format!("{digest}-{mode:o}"));
        let copy = place.join(Path::new(path).file_name().unwrap_or("file".as_ref()));
        let host = own(copies);
        if host.is_file(&copy) {
            return host.touch(&place).map(|()| copy);
        }
        for folder in [copies, &place] {
            host.make_folder(folder, Attributes::mode(0o700))?;
        }
        let mut fault = None;
        let written = host.write_with(&copy, Attributes::mode(mode), |file| {
            let done = self.download(saltenv, path, algorithm, digest, file);
            done.map_err(|error| std::io::Error::other(fault.insert(error).to_string()))
        });
        fault.map_or(written, Err).map(|()| copy)
    }

    fn download(
        &self,
        saltenv: &str,
        path: &str,
        algorithm: Algorithm,
        digest: &str,
        file: &mut File,
    ) -> Result<()> {
        let (mut hasher, mut offset) = (algorithm.hasher(), 0);
        loop {
            let request = file_request("_serve_file", saltenv, path, Some(offset));
            let data = FileChunk::read(&self.channel.request(&request)?)?.data;
            hasher.update(&data);
            file.write_all(&data).context(|| "cannot write the copy")?;
            offset += data.len() as u64;
            if data.is_empty() {
                let whole = hex(&hasher.finish()).eq_ignore_ascii_case(digest);
                return if whole {
                    Ok(())
                } else {
                    Err(error!("it changed on the master while it was fetched"))
                };
            }
        }
    }

    fn ask_for_listing(&self, saltenv: &str, folder: &str) -> Result<Listing> {
        let ask = |command| self.channel.request(&list_request(command, saltenv, folder));
        let [files, folders, empty_folders, links] = if self.channel.credentials()?.native {
            ask("_listing")?.one_or_many().try_into().unwrap_or_default()
        } else {
            [
                ask("_file_list")?,
                ask("_dir_list")?,
                ask("_file_list_emptydirs")?,
                ask("_symlink_list")?,
            ]
        };
        // Salt takes `web` for the start of `website` too.
        let within = |path: &str| {
            Path::new(path).starts_with(folder)
                && inside_roots(path).is_some_and(|normal| normal == Path::new(path))
        };
        let paths = |reply| {
            let mut paths: Vec<_> = Self::paths(reply)?
                .into_iter()
                .map(|path| if path == "." { String::new() } else { path })
                .collect();
            paths.retain(|path| within(path));
            paths.sort();
            Ok::<_, salar_data::Error>(paths)
        };
        let links = Map::from_value(links)?.entries();
        let mut links: Vec<_> =
            links.iter().map(|(path, target)| (path.to_string(), target.to_string())).collect();
        links.retain(|(path, _)| within(path));
        links.sort();
        Ok(Listing {
            files: paths(files)?,
            folders: paths(folders)?,
            empty_folders: paths(empty_folders)?,
            links,
        })
    }
}

/// Returns a remembered answer, or asks for it. The lock is held meanwhile, so that two threads do
/// not both ask.
fn once<T: Clone>(
    known: &Mutex<HashMap<Key, T>>,
    key: (&str, &str),
    ask: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (key, mut known) = ((key.0.into(), key.1.into()), known.lock());
    match known.get(&key) {
        Some(answer) => Ok(answer.clone()),
        None => ask().map(|answer| known.entry(key).or_insert(answer).clone()),
    }
}

fn file_request(command: &str, saltenv: &str, path: &str, offset: Option<u64>) -> Map {
    GetFile {
        command: command.into(),
        saltenv: saltenv.into(),
        path: path.into(),
        offset,
        gzip: None,
    }
    .into_map()
}

fn list_request(command: &str, saltenv: &str, prefix: &str) -> Map {
    ListFiles { command: command.into(), saltenv: saltenv.into(), prefix: Some(prefix.into()) }
        .into_map()
}

impl FileServer for Files {
    fn environments(&self) -> Result<Vec<String>> {
        let mut known = self.environments.lock();
        match &*known {
            Some(names) => Ok(names.clone()),
            None => Ok(known
                .insert(Self::paths(self.channel.request(&ListEnvironments {}.into_map())?)?)
                .clone()),
        }
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let Some(path) = inside_roots(path) else { return Ok(None) };
        let path = path.to_string_lossy();
        once(&self.fetched, (saltenv, &path), || {
            self.obtain(saltenv, &path).context(|| format!("cannot fetch salt://{path}"))
        })
    }

    fn revision(&self, saltenv: &str) -> Option<String> {
        self.channel.credentials().ok().filter(|it| it.native)?;
        // The answer is not worth a wait for a master that has gone.
        self.channel
            .request_once(&list_request("_revision", saltenv, ""))
            .ok()?
            .ok()?
            .as_str()
            .map(String::from)
    }

    fn forget(&self) {
        self.fetched.lock().clear();
        self.listed.lock().clear();
    }

    fn custom_code(&self, saltenv: &str) -> Result<Vec<String>> {
        if self.channel.credentials()?.native {
            return list_custom_code(self, saltenv);
        }
        let request = list_request("_file_list", saltenv, "_");
        let mut paths = Self::paths(self.channel.request(&request)?)?;
        paths.retain(|path| is_custom_code(path));
        Ok(paths)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let Some(folder) = inside_roots(prefix) else { return Ok(Listing::default()) };
        let folder = folder.to_string_lossy();
        once(&self.listed, (saltenv, &folder), || self.ask_for_listing(saltenv, &folder))
    }
}
