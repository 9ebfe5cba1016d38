//! Rendering, with a scope's grains, pillar and functions.

use std::sync::{Arc, OnceLock};

use salar_data::{Args, Map, Result, Source, Value, ahead, error, map, merge};
use salar_render::{Calls, Rendered, Renderer, Request};

use super::Scope;
use super::sources::Sources;
use crate::source::{FunctionRef, Kind};
use crate::{Call, Caller};

/// A text to render. `salt`, `grains`, `pillar`, `opts` and `saltenv` are always in scope.
pub struct Template<'a> {
    pub source: Arc<Source>,
    /// The path is relative to the roots. Inline text and a local file have none.
    pub path: Option<&'a str>,
    pub saltenv: &'a str,
    pub sls: Option<&'a str>,
    /// The template sees these variables too.
    pub context: Map,
}

/// The files of one tree of templates, with the renderer that keeps them parsed.
pub(super) struct Templates {
    pub sources: Arc<Sources>,
    renderer: OnceLock<Result<Renderer>>,
}

impl Templates {
    pub(super) fn new(sources: Arc<Sources>) -> Arc<Self> {
        Arc::new(Self { sources, renderer: OnceLock::new() })
    }
}

impl Scope {
    /// Renders text to text, as for `template: jinja`.
    pub fn template(&self, engine: &str, template: Template) -> Result<String> {
        self.with_renderer(template, None, self.pillar()?, |renderer, request| {
            renderer.template(engine, request)
        })
        .inspect(|text| salar_host::footprint::note_content(|| text))
    }

    /// Renders through the text's own `#!` line, or else through `pipeline`, such as `jinja|yaml`.
    pub fn render(&self, template: Template, pipeline: &str) -> Result<Value> {
        self.with_renderer(template, None, self.pillar()?, |renderer, request| {
            Ok(renderer.render(request, pipeline)?.value)
        })
    }

    /// Renders through the configured pipeline, and keeps the positions.
    pub(crate) fn render_sls(
        &self,
        template: Template,
        full_path: Option<&str>,
    ) -> Result<Rendered> {
        let pipeline = &self.settings().render.renderer;

        self.with_renderer(template, full_path, self.sls_pillar()?, |renderer, request| {
            renderer.render(request, pipeline)
        })
    }

    /// Fails if the job is sealed, and so may not run this code.
    fn check_unsealed(&self, code: &str) -> Result<()> {
        match self.forwarder(code).filter(|_| self.machine().is_sealed) {
            Some(refuse) => refuse(code, Args::new()).map(drop),
            None => Ok(()),
        }
    }

    fn custom_function(&self, name: &str) -> Result<Option<FunctionRef>> {
        if self.machine().is_sealed {
            return Ok(None);
        }
        self.modules().custom().function(self, name)
    }

    /// Returns the program that a built-in function needs, if it is not installed.
    fn missing_program(&self, function: &str) -> Option<&'static str> {
        self.modules()
            .built_in()
            .program(function)
            .filter(|program| self.host().which(program).is_none())
    }

    /// Returns the pillar that SLS files see. As in Salt, the SLS files of a run share a copy:
    /// functions and file templates do not see what they change.
    fn sls_pillar(&self) -> Result<Map> {
        let copy = || {
            ahead::needs_turn();
            if self.is_compiling_pillar() { self.pillar() } else { merge::replica(&self.pillar()?) }
        };
        self.0.sls_pillar.get_or_init(copy).clone()
    }

    fn with_renderer<T>(
        &self,
        template: Template,
        full_path: Option<&str>,
        pillar: Map,
        render: impl FnOnce(&Renderer, &Request) -> Result<T>,
    ) -> Result<T> {
        let Templates { sources, renderer } = self.0.templates.as_ref();
        let renderer = renderer
            .get_or_init(|| Renderer::new(&self.settings().render, sources.clone()))
            .as_ref()
            .map_err(Clone::clone)?;

        #[expect(clippy::disallowed_methods, reason = "templates see the whole configuration")]
        let opts = self.settings().opts().clone();
        let scope = salar_render::Scope {
            calls: Arc::new(self.clone()),
            grains: self.grains()?,
            pillar,
            opts,
        };
        let Template { source, path, saltenv, sls, context } = template;
        render(renderer, &Request { source, path, full_path, saltenv, sls, scope: &scope, context })
    }
}

impl Calls for Scope {
    fn has(&self, function: &str) -> bool {
        match self.custom_function(function) {
            Ok(None) if self.modules().built_in().find_function(function).is_none() => {
                (self.modules().is_forwarded(function) && self.modules().may_be_custom(function))
                    || matches!(self.modules().bridged_function(function), Ok(Some(_)))
            }
            Ok(None) => {
                (self.machine().is_sealed || self.missing_program(function).is_none())
                    && self.modules().check_enabled(function).is_ok()
            }
            custom => custom.is_ok(),
        }
    }

    fn why_not(&self, function: &str) -> Option<String> {
        if let Err(error) =
            self.custom_function(function).and(self.modules().check_enabled(function))
        {
            return Some(format!("`{function}`: {error}"));
        }
        if self.modules().built_in().find_function(function).is_none() {
            let bridge = self.modules().custom().bridge();
            return match self.modules().bridged_function(function) {
                Err(error) => Some(error.to_string()),
                Ok(_) => {
                    let lack = bridge.explain(
                        self,
                        Kind::Function,
                        function,
                        error!("salar has no function `{function}`"),
                    );
                    lack.help().map(|_| lack.to_string())
                }
            };
        }
        let program = self.missing_program(function)?;
        Some(format!("`{function}` needs the program `{program}`, which is not installed"))
    }

    fn python(&self, source: &Source, request: &Request) -> Result<Value> {
        ahead::effect();
        self.check_unsealed("#!py")?;
        let sls = request.sls.unwrap_or_default();
        let variables = map! { "saltenv" => request.saltenv, "sls" => sls, "__sls__" => sls };
        variables.insert("context", request.context.clone());
        variables.update(&request.context);
        self.modules().custom().render(self, source, request.full_path, variables)
    }

    fn check_renderer(&self, name: &str) -> Result<()> {
        self.check_unsealed(&format!("#!{name}"))?;
        self.modules().custom().check_renderer(self, name)
    }

    fn render_with(
        &self,
        name: &str,
        options: &str,
        input: Value,
        request: &Request,
    ) -> Result<Value> {
        let named = map! { "saltenv" => request.saltenv, "sls" => request.sls.unwrap_or_default(), "argline" => options, "context" => request.context.clone(), "tmplpath" => request.full_path };
        self.modules().custom().render_with(self, name, input, named)
    }

    fn decrypt(&self, data: &Value, is_document: bool) -> Result<Value> {
        ahead::effect();
        (self.0.modules.decrypt)(self, data, is_document)
    }

    fn call(&self, function: &str, args: Args) -> Result<Value> {
        Call::new(self, self.host(), Caller::Template).call(function, args)
    }
}
