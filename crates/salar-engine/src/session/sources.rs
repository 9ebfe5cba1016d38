use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use foldhash::HashMap;
use parking_lot::Mutex;
use salar_data::{Location, Result, Source, Str, error, limits};
use salar_host::Host;

use crate::FileServer;

/// The text files of a file server. One that has not changed stays the same [`Source`], so it is parsed once.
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

    pub(super) fn doubt(&self) {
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
        let size = self.host.stat(file)?.map_or(0, |found| found.len());
        limits::check_text(size.try_into().unwrap_or(usize::MAX))
            .map_err(|error| error.context(&name))?;
        let Some(bytes) = self.host.read(file)? else { return Ok(None) };
        let source = |text| Arc::new(Source { name, text, sensitive: self.sensitive });
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Some(source(text))),
            Err(fault) => {
                let (bytes, valid) = (fault.as_bytes(), fault.utf8_error().valid_up_to());
                let wide = bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff");
                let error = if wide {
                    error!("the file is UTF-16")
                } else {
                    error!("byte {:#04x} is not UTF-8", bytes[valid])
                };
                let shown =
                    if wide { String::new() } else { String::from_utf8_lossy(bytes).into_owned() };
                Err(error
                    .hint("save the file as UTF-8")
                    .at(Location::new(&source(shown), valid..valid + 3)))
            }
        }
    }
}

impl salar_render::Files for Sources {
    fn source(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>> {
        self.get(saltenv, path)
    }
}
