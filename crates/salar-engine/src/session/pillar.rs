use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use salar_compile::{Matches, Problems};
use salar_data::{Entries, LazyEntries, Map, Result, Severity, Value};

use super::sources::Sources;
use super::templates::Templates;
use super::{Session, remembered};
use crate::{Event, FileServer, PillarRequest, Roots};

impl Session {
    /// The live pillar, compiled when first asked for.
    pub fn pillar(&self) -> Result<Map> {
        remembered(&self.0.pillar, || {
            if Arc::ptr_eq(&self.0.pillar, &self.0.job.pillar) {
                self.compile_seeing(Map::new(), &self.0.pillar_request)
            } else {
                self.compile_pillar(&self.0.pillar_request)
            }
        })
    }

    /// Starts the job with the pillar that its minion already has.
    pub fn seed_pillar(&self, pillar: Map) {
        *self.0.job.pillar.lock() = Some(pillar);
        self.0.job.seeded.store(true, Ordering::Relaxed);
    }

    /// What [`Session::pillar`] is compiled from.
    pub fn pillar_request(&self) -> &PillarRequest {
        &self.0.pillar_request
    }

    /// Compiles pillar afresh, and leaves the live one alone. As in Salt, pillar's own templates
    /// and top file now see the job's first pillar, where that one saw none.
    pub fn compile_pillar(&self, request: &PillarRequest) -> Result<Map> {
        if self.0.compiling_pillar {
            return self.pillar();
        }
        let first = self.derive(|view| {
            view.pillar = view.job.pillar.clone();
            view.pillar_request = view.job.pillar_request.clone();
        });
        self.compile_seeing(Map::lazy(Arc::new(FirstPillar(first, OnceLock::new()))), request)
    }

    pub fn refresh_pillar(&self) {
        if !self.0.compiling_pillar {
            *self.0.pillar.lock() = None;
        }
    }

    fn compile_seeing(&self, seen: Map, request: &PillarRequest) -> Result<Map> {
        self.0.job.upstream.pillar(&self.compiling(seen, request), request)
    }

    fn compiling(&self, seen: Map, request: &PillarRequest) -> Self {
        self.derive(|view| {
            view.opts = view.opts.shallow_copy();
            view.opts.insert("pillarenv", request.pillarenv.clone());
            view.pillar = Arc::new(Mutex::new(Some(seen)));
            view.sls_pillar = Arc::default();
            view.compiling_pillar = true;
        })
    }

    /// Returns a view of this session whose pillar is `seen`.
    pub(crate) fn seeing_pillar(&self, seen: Map) -> Self {
        self.derive(|view| {
            view.pillar = Arc::new(Mutex::new(Some(seen)));
            view.sls_pillar = Arc::default();
        })
    }

    /// The files that the top file of the local pillar roots gives this machine.
    pub fn pillar_top(&self, request: &PillarRequest) -> Result<Matches> {
        let roots = Arc::new(Roots::new(self.host(), self.opts(), "pillar_roots")?);
        let session = self.compiling(Map::new(), request).reading_pillar(roots);
        let mut problems = Problems::default();
        let (matches, _) = session.as_subject(|subject| {
            salar_compile::match_pillar(&session, session.opts(), subject, &mut problems)
        })?;
        problems.errors.pop().map_or(Ok(matches), Err)
    }

    fn reading_pillar(&self, roots: Arc<dyn FileServer>) -> Self {
        let templates = Templates::new(Arc::new(Sources::new(roots, self.host(), true)));
        self.derive(|view| view.templates = templates)
    }

    /// Compiles pillar from a tree of SLS files, for an [`crate::Upstream`] that has one.
    pub fn render_pillar(
        &self,
        roots: Arc<dyn FileServer>,
        request: &PillarRequest,
    ) -> Result<Map> {
        let session = self.reading_pillar(roots);
        let mut problems = Problems::default();
        let pillar = session.as_subject(|subject| {
            salar_compile::compile_pillar(
                &session,
                session.opts(),
                subject,
                &request.overrides,
                &mut problems,
            )
        })?;
        self.announce_warnings(&mut problems);
        let Some(last) = problems.errors.pop() else { return Ok(pillar) };
        problems
            .errors
            .iter()
            .for_each(|error| self.notify(Event::Problem(Severity::Error, error)));
        Err(last)
    }
}

/// Few pillar files read pillar, so the first one is compiled for them only on demand.
struct FirstPillar(Session, OnceLock<Map>);

impl FirstPillar {
    /// If it does not compile, neither does the one that is asking, and that one reports why.
    fn get(&self) -> &Map {
        self.1.get_or_init(|| {
            self.0.pillar().and_then(|pillar| pillar.deep_copy()).unwrap_or_default()
        })
    }
}

impl LazyEntries for FirstPillar {
    fn get(&self, key: &str) -> Option<Value> {
        self.get().get(key)
    }

    fn all(&self) -> Entries {
        Entries::clone(&self.get().entries())
    }
}
