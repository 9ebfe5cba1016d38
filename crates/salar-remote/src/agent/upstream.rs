//! Files and pillar, asked of the controller.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Context, FromValue, Map, Result, Value, bail, map};
use salar_engine::{FileServer, Listing, PillarCompiler, PillarRequest, Upstream};

use super::link::{Exchange, Link};

/// The controller as the agent sees it, with the files that have been fetched from it.
pub(super) struct Controller {
    link: Arc<Link>,
    /// Where this run's copies of files go.
    folder: PathBuf,
    /// The custom Python of `base`.
    python: Mutex<Option<Vec<String>>>,
    /// The controller can be asked for the tree's revision.
    has_revisions: bool,
    /// Nothing is asked for twice.
    fetched: Mutex<HashMap<(String, String), Option<PathBuf>>>,
    /// How many copies have each name.
    namesakes: Mutex<HashMap<OsString, usize>>,
    /// What came in a bundle, and goes to disk only if it is needed.
    early: Mutex<HashMap<(String, String), Value>>,
}

impl Controller {
    pub(super) fn new(
        link: Arc<Link>,
        folder: PathBuf,
        python: Option<Vec<String>>,
        has_revisions: bool,
    ) -> Self {
        let (fetched, namesakes, early) = Default::default();
        Self { link, folder, python: python.into(), has_revisions, fetched, namesakes, early }
    }

    /// Returns a new place for the copy of a file. It keeps its name, and shares a folder with others.
    fn place_for(&self, path: &str) -> PathBuf {
        let name = Path::new(path).file_name().unwrap_or("file".as_ref());
        let mut namesakes = self.namesakes.lock();
        let count = namesakes.entry(name.into()).and_modify(|count| *count += 1).or_default();
        self.folder.join(count.to_string()).join(name)
    }

    fn ask<T: FromValue>(&self, kind: &str, fields: Map) -> Result<T> {
        T::from_value(self.link.ask(kind, fields)?.next()?.outcome()?)
    }
}

fn next_piece(exchange: &Exchange) -> Result<Value> {
    let message = exchange.next()?;
    if message.kind() == "data" { message.field("data") } else { message.outcome() }
}

/// Reads the file to its end even when it cannot be stored, so that the next reply is the next
/// question's.
fn store(mut next: impl FnMut() -> Result<Value>, path: &Path, mode: u32) -> Result<()> {
    let mut file =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| File::create(path));
    loop {
        let Value::Bytes(data) = next()? else { bail!("expected a piece of a file") };
        if data.is_empty() {
            let stored =
                file.and_then(|file| file.set_permissions(fs::Permissions::from_mode(mode)));
            return stored.context(|| format!("cannot write {}", path.display()));
        }
        file = file.and_then(|mut file| file.write_all(&data).map(|()| file));
    }
}

impl FileServer for Controller {
    fn environments(&self) -> Result<Vec<String>> {
        self.ask("environments", Map::new())
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let (key, mut fetched) = ((saltenv.to_owned(), path.to_owned()), self.fetched.lock());
        if let Some(known) = fetched.get(&key) {
            return Ok(known.clone());
        }
        let copy = self.place_for(path);
        let early = self.early.lock().remove(&key);
        let stored = match early {
            Some(file) => {
                let mode = Option::<u32>::from_value(file.get("mode").unwrap_or_default())?;
                let mut data = file.get("data");
                let next = || Ok(data.take().unwrap_or_else(|| Value::bytes(Vec::new())));
                mode.map(|mode| store(next, &copy, mode))
            }
            None => {
                let exchange =
                    self.link.ask("fetch", map! { "saltenv" => saltenv, "path" => path })?;
                let mode = Option::<u32>::from_value(exchange.next()?.outcome()?)?;
                mode.map(|mode| store(|| next_piece(&exchange), &copy, mode))
            }
        };
        let copy = stored.transpose()?.map(|()| copy);
        fetched.insert(key, copy.clone());
        Ok(copy)
    }

    fn anticipate(&self, files: &mut dyn Iterator<Item = (String, String)>) {
        let (fetched, mut early) = (self.fetched.lock(), self.early.lock());
        let new = files.filter(|key| !fetched.contains_key(key) && !early.contains_key(key));
        let wanted: BTreeSet<_> = new.collect();
        if wanted.len() < 2 {
            return;
        }
        let (saltenvs, paths): (Vec<_>, Vec<_>) = wanted.iter().cloned().unzip();
        // A fault shows when a file is fetched.
        let bundle = self.ask("bundle", map! { "saltenvs" => saltenvs, "paths" => paths });
        let files = wanted.into_iter().zip::<Vec<Value>>(bundle.unwrap_or_default());
        early.extend(files.filter(|(_, file)| file.as_bool().is_none()));
    }

    fn revision(&self, saltenv: &str) -> Option<String> {
        self.has_revisions.then(|| self.ask("revision", map! { "saltenv" => saltenv }).ok())??
    }

    fn forget(&self) {
        self.fetched.lock().clear();
        self.early.lock().clear();
        *self.python.lock() = None;
    }

    fn custom_code(&self, saltenv: &str) -> Result<Vec<String>> {
        let told = self.python.lock().clone().filter(|_| saltenv == "base");
        told.map_or_else(|| self.ask("python", map! { "saltenv" => saltenv }), Ok)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let listing: Value = self.ask("list", map! { "saltenv" => saltenv, "prefix" => prefix })?;
        let paths = |key| Vec::from_value(listing.get(key).unwrap_or_default());
        let links = Map::from_value(listing.get("links").unwrap_or_default())?.entries();
        Ok(Listing {
            files: paths("files")?,
            folders: paths("folders")?,
            empty_folders: paths("empty_folders")?,
            links: links
                .iter()
                .map(|(path, target)| (path.to_string(), target.to_string()))
                .collect(),
        })
    }
}

impl Upstream for Controller {
    fn pillar(&self, compiler: &PillarCompiler) -> Result<Map> {
        let PillarRequest { pillarenv, overrides } = compiler.request().clone();
        let question = map! { "grains" => compiler.grains()?, "pillarenv" => pillarenv, "overrides" => overrides };
        let reply = self.link.ask("pillar", question)?.next()?;
        compiler.conceal(reply.field("secrets")?);
        Map::from_value(reply.outcome()?)
    }

    fn tops(&self, scope: &salar_engine::Scope) -> Result<Map> {
        if scope.settings().plugins.master_tops.is_empty() {
            return Ok(Map::new());
        }
        Map::from_value(
            self.link.ask("tops", map! { "grains" => scope.grains()? })?.next()?.outcome()?,
        )
    }

    fn mine(&self, request: Map) -> Result<Option<Value>> {
        self.ask("mine", map! { "request" => request })
    }
}
