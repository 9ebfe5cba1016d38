//! Files and pillar, asked of the controller.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use salar_data::{Context, Map, Result, Value, map};
use salar_engine::{FileServer, FromValue, Listing, PillarRequest, Session, Upstream};

use super::link::{Exchange, Link};

pub(super) struct Controller {
    link: Arc<Link>,
    /// Where this run's copies of files go.
    folder: PathBuf,
    /// Nothing is asked for twice.
    fetched: Mutex<HashMap<(String, String), Option<PathBuf>>>,
}

impl Controller {
    pub(super) fn new(link: Arc<Link>, folder: PathBuf) -> Self {
        Self { link, folder, fetched: Mutex::default() }
    }

    fn ask<T: FromValue>(&self, kind: &str, fields: Map) -> Result<T> {
        T::from_value(self.link.ask(kind, fields)?.next()?.outcome()?)
    }
}

/// Reads the file to its end even when it cannot be stored, so that the next reply is the next question's.
fn store(exchange: &Exchange, path: &Path, mode: u32) -> Result<()> {
    let mut file =
        fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| File::create(path));
    loop {
        let message = exchange.next()?;
        let Value::Bytes(data) = message.field("data")? else { return message.outcome().map(drop) };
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
        let exchange = self.link.ask("fetch", map! { "saltenv" => saltenv, "path" => path })?;
        let mode = Option::<u32>::from_value(exchange.next()?.outcome()?)?;
        let copy = self
            .folder
            .join(fetched.len().to_string())
            .join(Path::new(path).file_name().unwrap_or("file".as_ref()));
        let copy = mode.map(|mode| store(&exchange, &copy, mode).map(|()| copy)).transpose()?;
        fetched.insert(key, copy.clone());
        Ok(copy)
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
    fn pillar(&self, session: &Session, request: &PillarRequest) -> Result<Map> {
        let PillarRequest { pillarenv, overrides } = request.clone();
        self.ask("pillar", map! { "grains" => session.grains()?, "pillarenv" => pillarenv, "overrides" => overrides })
    }
}
