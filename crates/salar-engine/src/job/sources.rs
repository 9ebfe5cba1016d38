//! A cache of the text files that were read from a file server.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use parking_lot::Mutex;
use salar_data::glob::GlobIndex;
use salar_data::{Result, Source, Str, ahead};
use salar_host::Host;
use salar_host::footprint::note_source;

use crate::FileServer;

/// Once the files that are kept have this many bytes, a state's template is not added to them.
const MOST_KEPT: usize = 8 << 20;

/// The text files of a file server. One that has not changed stays the same [`Source`], so it is
/// parsed once.
pub(super) struct Sources {
    server: Arc<dyn FileServer>,
    host: Host,
    sensitive: bool,
    generation: AtomicUsize,
    known: ByPath<Arc<Source>>,
    kept_bytes: AtomicUsize,
    places: ByPath<PathBuf>,
    /// The SLS names of each environment.
    names: Mutex<HashMap<Str, Known<Arc<GlobIndex>>>>,
}

/// Answers by environment and path.
type ByPath<T> = Mutex<HashMap<(Str, Str), Known<T>>>;

/// An answer of the server, which holds until the machine may have changed.
#[derive(Clone)]
struct Known<T> {
    generation: usize,
    answer: T,
}

impl<T: Clone> Known<T> {
    fn of(&self, generation: usize) -> Option<T> {
        (self.generation == generation).then(|| self.answer.clone())
    }
}

impl Sources {
    pub(super) fn new(server: Arc<dyn FileServer>, host: &Host, sensitive: bool) -> Self {
        Self {
            server,
            host: host.clone(),
            sensitive,
            generation: AtomicUsize::new(0),
            known: Mutex::default(),
            kept_bytes: AtomicUsize::new(0),
            places: Mutex::default(),
            names: Mutex::default(),
        }
    }

    pub(super) fn server(&self) -> &dyn FileServer {
        if !self.server.is_local() {
            ahead::needs_turn();
        }
        self.server.as_ref()
    }

    /// Returns a number that grows whenever the machine may have changed.
    pub(super) fn generation(&self) -> usize {
        self.generation.load(Ordering::Relaxed)
    }

    pub(super) fn invalidate(&self) {
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    /// Returns where a file can be read on this machine.
    pub(super) fn locate(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let (key, generation) = ((saltenv.into(), path.into()), self.generation());
        if let Some(place) = self.places.lock().get(&key).and_then(|it| it.of(generation)) {
            note_source(&place);
            return Ok(Some(place));
        }
        let Some(place) = self.server().fetch(saltenv, path)? else { return Ok(None) };
        note_source(&place);
        self.places.lock().insert(key, Known { generation, answer: place.clone() });
        Ok(Some(place))
    }

    /// Returns the name of every SLS of an environment.
    pub(super) fn names(&self, saltenv: &str) -> Result<Arc<GlobIndex>> {
        let generation = self.generation();
        if let Some(names) = self.names.lock().get(saltenv).and_then(|it| it.of(generation)) {
            return Ok(names);
        }
        let names = salar_compile::sls_names(&self.server().list(saltenv, "")?.files);
        let names = Arc::new(names.iter().map(Str::from).collect());
        self.names.lock().insert(saltenv.into(), Known { generation, answer: Arc::clone(&names) });
        Ok(names)
    }

    /// Returns a file as text. If it `is_shared`, as an import is, it is kept whatever its size.
    pub(super) fn get(
        &self,
        saltenv: &str,
        path: &str,
        is_shared: bool,
    ) -> Result<Option<Arc<Source>>> {
        let (key, generation) = ((saltenv.into(), path.into()), self.generation());
        let known = self.known.lock().get(&key).cloned();
        if let Some(source) = known.as_ref().and_then(|known| known.of(generation)) {
            return Ok(Some(source));
        }
        let Some(file) = self.locate(saltenv, path)? else { return Ok(None) };
        let Some(fresh) = self.read(saltenv, path, &file)? else { return Ok(None) };
        let size = fresh.text.len();
        if known.is_none()
            && self.kept_bytes.fetch_add(size, Ordering::Relaxed) > MOST_KEPT
            && !is_shared
        {
            return Ok(Some(fresh));
        }
        let source =
            known.map(|it| it.answer).filter(|old| old.text == fresh.text).unwrap_or(fresh);
        self.known.lock().insert(key, Known { generation, answer: source.clone() });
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
            return self.get(saltenv, path, true);
        }
        match self.server().relative_path(saltenv, path.as_ref()) {
            Some(relative) => self.get(saltenv, &relative, true),
            None => Ok(None),
        }
    }
}
