//! An upstream whose files stay as they were first read, so that a repair never deploys an edit to the tree.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use parking_lot::Mutex;
use salar_config::Overrides;
use salar_data::{Context, Map, Result, Value};
use salar_host::{Attributes, OwnFiles, ScratchDir};

use crate::{FileServer, Listing, PillarCompiler, Scope, Upstream};

type ByPath<T> = Mutex<HashMap<(String, String), T>>;

/// An upstream that, once frozen, answers from its own copies.
pub(super) struct Frozen {
    inner: Arc<dyn Upstream>,
    cache: OwnFiles,
    is_frozen: AtomicBool,
    folder: Mutex<Option<ScratchDir>>,
    copies: ByPath<Option<PathBuf>>,
    listings: ByPath<Listing>,
}

impl Frozen {
    pub(super) fn new(scope: &Scope, inner: Arc<dyn Upstream>) -> Arc<Self> {
        let (is_frozen, folder, copies, listings) = Default::default();
        Arc::new(Self { inner, cache: scope.cache_folder(), is_frozen, folder, copies, listings })
    }

    /// Starts to keep copies. An SLS file is compiled before that, because it may ask for its own path.
    pub(super) fn freeze(&self) {
        self.is_frozen.store(true, Ordering::Relaxed);
    }

    fn copy(&self, file: &Path, number: usize) -> Result<PathBuf> {
        let mut folder = self.folder.lock();
        self.cache.make_folder(self.cache.root(), Attributes::default())?;
        let scratch =
            folder.take().map_or_else(|| self.cache.scratch_dir_in(self.cache.root()), Ok)?;
        let place = folder.insert(scratch).path().join(number.to_string());
        let (copy, mut source) =
            (place.join(file.file_name().unwrap_or_default()), self.cache.open(file)?);
        let mode = Attributes::of(
            &source.metadata().context(|| format!("cannot read {}", file.display()))?,
        )
        .mode;
        self.cache.make_folder(place, Attributes::default())?;
        let mut target =
            std::fs::File::create(&copy).context(|| format!("cannot write {}", copy.display()))?;
        std::io::copy(&mut source, &mut target)
            .context(|| format!("cannot write {}", copy.display()))?;
        self.cache.chmod(&copy, mode.unwrap_or(0o600)).map(|()| copy)
    }
}

impl FileServer for Frozen {
    fn environments(&self) -> Result<Vec<String>> {
        self.inner.environments()
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        if !self.is_frozen.load(Ordering::Relaxed) {
            return self.inner.fetch(saltenv, path);
        }
        let (key, mut copies) = ((saltenv.into(), path.into()), self.copies.lock());
        if let Some(known) = copies.get(&key) {
            return Ok(known.clone());
        }
        // The tree is not among what a state looks at on the machine.
        let fetch = || {
            self.inner.fetch(saltenv, path)?.map(|file| self.copy(&file, copies.len())).transpose()
        };
        let copy = salar_host::footprint::take(&mut Default::default(), fetch)?;
        Ok(copies.entry(key).or_insert(copy).clone())
    }

    fn relative_path(&self, saltenv: &str, absolute: &Path) -> Option<String> {
        self.inner.relative_path(saltenv, absolute)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let (key, mut listings) = ((saltenv.into(), prefix.into()), self.listings.lock());
        if let Some(known) = listings.get(&key) {
            return Ok(known.clone());
        }
        let listing = salar_host::footprint::take(&mut Default::default(), || {
            self.inner.list(saltenv, prefix)
        })?;
        Ok(listings.entry(key).or_insert(listing).clone())
    }

    fn revision(&self, saltenv: &str) -> Option<String> {
        self.inner.revision(saltenv)
    }

    fn custom_code(&self, saltenv: &str) -> Result<Vec<String>> {
        self.inner.custom_code(saltenv)
    }
}

impl Upstream for Frozen {
    fn pillar(&self, compiler: &PillarCompiler) -> Result<Map> {
        self.inner.pillar(compiler)
    }

    fn settings(&self) -> Result<Overrides> {
        self.inner.settings()
    }

    fn tops(&self, scope: &Scope) -> Result<Map> {
        self.inner.tops(scope)
    }

    fn fire(&self, tag: &str, data: Value) -> Result<bool> {
        self.inner.fire(tag, data)
    }

    fn mine(&self, request: Map) -> Result<Option<Value>> {
        self.inner.mine(request)
    }
}
