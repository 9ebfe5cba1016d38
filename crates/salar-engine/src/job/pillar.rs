//! A machine's pillar, and its compilation.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use salar_compile::{Matches, Problems};
use salar_config::{Overrides, TopSettings};
use salar_data::secrets::found_in;
use salar_data::{Entries, LazyEntries, Map, Result, Severity, Str, Value, ahead};
use salar_render::Positions;

use super::machine::{Origin, Pillar, Slot};
use super::sources::Sources;
use super::templates::Templates;
use super::{Place, Scope};
use crate::{Event, FileServer, PillarRequest};

/// What one source has put into pillar.
pub struct PillarLayer {
    pub source: String,
    /// The keys under which an include has put the data.
    pub under: Vec<Str>,
    pub data: Map,
    pub positions: Positions,
}

/// The layers of the pillar that is being traced.
#[derive(Default)]
struct Trace(Mutex<Option<Vec<PillarLayer>>>);

impl Scope {
    /// Compiles the pillar of a new job, and returns it with its layers in the order in which they were merged.
    pub fn traced_pillar(&self) -> Result<(Map, Vec<PillarLayer>)> {
        *self.cache::<Trace>().0.lock() = Some(Vec::new());
        let pillar = self.pillar()?;
        Ok((pillar, self.cache::<Trace>().0.lock().take().unwrap_or_default()))
    }

    /// Notes data that is about to be merged into pillar, if that is being traced.
    pub fn note_pillar_layer(
        &self,
        source: &str,
        under: &[Str],
        data: &Map,
        positions: &Positions,
    ) {
        if let Some(layers) = self.cache::<Trace>().0.lock().as_mut() {
            let data = data.deep_copy().unwrap_or_default();
            layers.push(PillarLayer {
                source: source.into(),
                under: under.into(),
                data,
                positions: positions.clone(),
            });
        }
    }

    /// Returns the live pillar, which is compiled when it is first asked for.
    pub fn pillar(&self) -> Result<Map> {
        let Pillar { value, request, origin } = &self.machine().pillar;
        value.get_or_make(|| match origin {
            Origin::Run => self.compile_pillar(request),
            _ => PillarCompiler::new(self, request, Map::new())?.compile(),
        })
    }

    /// Compiles pillar afresh, and leaves the live one alone. As in Salt, pillar's own templates
    /// and top file now see the job's first pillar, where that one saw none.
    pub fn compile_pillar(&self, request: &PillarRequest) -> Result<Map> {
        if self.is_compiling_pillar() {
            return self.pillar();
        }
        let first = self.derive(|view| view.machine.pillar = self.job().machine.pillar.clone());
        let seen = Map::lazy(Arc::new(FirstPillar(first, OnceLock::new())));
        PillarCompiler::new(self, request, seen)?.compile()
    }

    /// Returns the live pillar if it is at hand, and compiles nothing.
    pub fn pillar_at_hand(&self) -> Option<Map> {
        self.machine().pillar.value.peek()
    }

    /// Forgets the live pillar, so that it is compiled again.
    pub fn refresh_pillar(&self) {
        if !self.is_compiling_pillar() {
            self.machine().pillar.value.clear();
        }
    }

    pub(super) fn is_compiling_pillar(&self) -> bool {
        self.machine().pillar.origin == Origin::InProgress
    }

    /// Returns the same scope with another pillar.
    pub(super) fn seeing_pillar(&self, seen: Map) -> Self {
        self.derive(|view| {
            view.machine.pillar.value = Slot::filled(seen);
            view.sls_pillar = Arc::default();
        })
    }
}

/// A pillar compiler is what an [`Upstream`](crate::Upstream) compiles one machine's pillar with.
///
/// It offers all that its [`Scope`] does. Functions run here, whatever machine the pillar is for,
/// and `pillar()` is the part that is there so far.
pub struct PillarCompiler {
    scope: Scope,
    request: PillarRequest,
}

impl Deref for PillarCompiler {
    type Target = Scope;

    fn deref(&self) -> &Scope {
        &self.scope
    }
}

impl PillarCompiler {
    /// Makes a compiler for the machine of `outer`, whose templates see `seen` as pillar.
    pub fn new(outer: &Scope, request: &PillarRequest, seen: Map) -> Result<Self> {
        let pillarenv = Overrides::new().set(TopSettings::PILLARENV, request.pillarenv.clone());
        let config = Arc::new(outer.settings().with(&pillarenv)?);
        let scope = outer.seeing_pillar(seen).derive(|view| {
            view.config = config;
            view.modules = outer.job().modules.clone();
            view.machine.pillar.origin = Origin::InProgress;
            if let Place::Elsewhere(forward) = &mut view.machine.place
                && !view.machine.is_sealed
            {
                *forward = None;
            }
        });
        Ok(Self { scope, request: request.clone() })
    }

    /// Compiles the pillar. An error may be shown after its job has ended, so the secrets in it are
    /// hidden at once.
    fn compile(&self) -> Result<Map> {
        ahead::effect();
        self.hide(found_in(&self.request.overrides.clone().into()));
        let pillar = self.job().upstream.pillar(self).map_err(|it| it.redacted(self.secrets()))?;
        self.hide(found_in(&pillar.clone().into()));
        Ok(pillar)
    }

    /// Returns the request that is being answered.
    pub fn request(&self) -> &PillarRequest {
        &self.request
    }

    /// Returns a compiler whose templates see `seen` as pillar.
    pub fn seeing(&self, seen: Map) -> Self {
        Self { scope: self.scope.seeing_pillar(seen), request: self.request.clone() }
    }

    /// Returns the files that the top file of a pillar tree gives the machine.
    pub fn top(&self, roots: Arc<dyn FileServer>) -> Result<Matches> {
        let scope = self.reading(roots);
        let mut problems = Problems::default();
        let (matches, _) = scope.as_subject(|subject| {
            salar_compile::match_pillar(&scope, scope.settings(), subject, &mut problems)
        })?;
        problems.errors.pop().map_or(Ok(matches), Err)
    }

    /// Compiles a tree of pillar files, and merges `overrides` over the result.
    pub fn render_tree(&self, roots: Arc<dyn FileServer>, overrides: &Map) -> Result<Map> {
        let scope = self.reading(roots);
        let mut problems = Problems::default();
        let pillar = scope.as_subject(|subject| {
            let settings = scope.settings();
            salar_compile::compile_pillar(&scope, settings, subject, overrides, &mut problems)
        })?;
        for warning in &problems.warnings {
            self.events().notify(Event::Problem(Severity::Warning, warning));
        }
        let Some(last) = problems.errors.pop() else { return Ok(pillar) };
        for error in &problems.errors {
            self.events().notify(Event::Problem(Severity::Error, error));
        }
        Err(last)
    }

    /// Returns a scope whose templates are those of these roots.
    pub fn reading(&self, roots: Arc<dyn FileServer>) -> Scope {
        let templates = Templates::new(Arc::new(Sources::new(roots, self.host(), true)));
        self.derive(|view| view.templates = templates)
    }
}

/// The job's first pillar. Few pillar files read pillar, so it is compiled for them only on demand.
struct FirstPillar(Scope, OnceLock<Map>);

impl FirstPillar {
    /// Returns an empty map if the pillar does not compile. Then neither does the one that is
    /// asking, which reports why.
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
        self.get().entries()
    }
}
