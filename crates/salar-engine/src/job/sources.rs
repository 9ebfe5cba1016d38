//! A cache of the text files that were read from a file server.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use parking_lot::Mutex;
use salar_data::{Result, Source, Str};
use salar_host::Host;

use crate::FileServer;

/// The text files of a file server. One that has not changed stays the same [`Source`], so it is
/// parsed once.
pub(super) struct Sources {
    server: Arc<dyn FileServer>,
    host: Host,
    sensitive: bool,
    generation: AtomicUsize,
    known: Mutex<HashMap<(Str, Str), Known>>,
}

#[derive(Clone)]
struct Known {
    generation: usize,
    source: Arc<Source>,
}

impl Sources {
    pub(super) fn new(server: Arc<dyn FileServer>, host: &Host, sensitive: bool) -> Self {
        Self {
            server,
            host: host.clone(),
            sensitive,
            generation: AtomicUsize::new(0),
            known: Mutex::default(),
        }
    }

    pub(super) fn server(&self) -> &dyn FileServer {
        self.server.as_ref()
    }

    pub(super) fn invalidate(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn get(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>> {
        let (key, generation) =
            ((saltenv.into(), path.into()), self.generation.load(Ordering::Relaxed));
        let known = self.known.lock().get(&key).cloned();
        if let Some(known) = known.as_ref().filter(|known| known.generation == generation) {
            return Ok(Some(known.source.clone()));
        }
        let Some(file) = self.server.fetch(saltenv, path)? else { return Ok(None) };
        let Some(fresh) = self.read(saltenv, path, &file)? else { return Ok(None) };
        let source =
            known.map(|known| known.source).filter(|old| old.text == fresh.text).unwrap_or(fresh);
        self.known.lock().insert(key, Known { generation, source: source.clone() });
        Ok(Some(source))
    }

    /// Reads a file that was fetched, without keeping it.
    pub(super) fn read(
        &self,
        saltenv: &str,
        path: &str,
        file: &std::path::Path,
    ) -> Result<Option<Arc<Source>>> {
        let tree = if self.sensitive { "pillar/" } else { "" };
        let name = if saltenv == "base" {
            format!("{tree}{path}")
        } else {
            format!("{saltenv}:{tree}{path}")
        };
        self.host.read(file)?.map(|bytes| Source::decode(name, bytes, self.sensitive)).transpose()
    }
}

impl salar_render::Files for Sources {
    fn source(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>> {
        if !path.starts_with('/') {
            return self.get(saltenv, path);
        }
        match self.server.relative_path(saltenv, path.as_ref()) {
            Some(relative) => self.get(saltenv, &relative),
            None => Ok(None),
        }
    }
}
