use std::sync::{Arc, OnceLock};

use salar_data::{Args, Map, Result, Source, Value, map, merge};
use salar_render::{Calls, Rendered, Renderer, Request, Scope};

use super::Session;
use super::sources::Sources;
use crate::{Call, Caller};

/// A text to render. `salt`, `grains`, `pillar`, `opts` and `saltenv` are always in scope.
pub struct Template<'a> {
    pub source: Arc<Source>,
    /// Relative to the roots; `None` for inline text or a local file.
    pub path: Option<&'a str>,
    pub saltenv: &'a str,
    pub sls: Option<&'a str>,
    /// Further variables.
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

impl Session {
    /// Renders text to text, as for `template: jinja`.
    pub fn template(&self, engine: &str, template: Template) -> Result<String> {
        self.with_renderer(template, None, self.pillar()?, |renderer, request| {
            renderer.template(engine, request)
        })
    }

    /// Renders through the text's own `#!` line, or else through `pipeline`, such as `jinja|yaml`.
    pub fn render(&self, template: Template, pipeline: &str) -> Result<Value> {
        self.with_renderer(template, None, self.pillar()?, |renderer, request| {
            Ok(renderer.render(request, pipeline)?.value)
        })
    }

    /// Renders through the configured pipeline, and keeps the positions.
    pub(super) fn render_sls(
        &self,
        template: Template,
        full_path: Option<&str>,
    ) -> Result<Rendered> {
        let pipeline = self.setting("renderer").unwrap_or_else(|| "jinja|yaml".into());

        self.with_renderer(template, full_path, self.sls_pillar()?, |renderer, request| {
            renderer.render(request, &pipeline)
        })
    }

    /// The program that a built-in function needs, if it is not installed.
    fn wants(&self, function: &str) -> Option<&'static str> {
        self.registry().program(function).filter(|program| self.host().which(program).is_none())
    }

    /// As in Salt, the SLS files of a run share a copy: functions and file templates do not see what they change.
    fn sls_pillar(&self) -> Result<Map> {
        let copy = || {
            if self.0.compiling_pillar { self.pillar() } else { merge::replica(&self.pillar()?) }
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
            .get_or_init(|| Renderer::new(self.opts(), sources.clone()))
            .as_ref()
            .map_err(Clone::clone)?;

        let scope = Scope {
            calls: Arc::new(self.clone()),
            grains: self.grains()?,
            pillar,
            opts: self.opts().clone(),
        };
        let Template { source, path, saltenv, sls, context } = template;
        render(renderer, &Request { source, path, full_path, saltenv, sls, scope: &scope, context })
    }
}

impl Calls for Session {
    fn has(&self, function: &str) -> bool {
        match self.custom().function(function) {
            Ok(None) => {
                self.registry().find_function(function).is_some() && self.wants(function).is_none()
            }
            custom => custom.is_ok(),
        }
    }

    fn why_not(&self, function: &str) -> Option<String> {
        if let Err(error) = self.custom().function(function) {
            return Some(format!("`{function}`: {error}"));
        }
        let program = self.wants(function)?;
        Some(format!("`{function}` needs the program `{program}`, which is not installed"))
    }

    fn python(&self, source: &Source, request: &Request) -> Result<Value> {
        let sls = request.sls.unwrap_or_default();
        let variables = map! { "saltenv" => request.saltenv, "sls" => sls, "__sls__" => sls };
        variables.insert("context", request.context.clone());
        variables.update(&request.context);
        self.custom().render(source, request.full_path, variables)
    }

    fn decrypt(&self, data: &Value, is_document: bool) -> Result<Value> {
        match data.as_str().filter(|_| is_document) {
            Some(text) => self.keyring()?.decrypt_document(text),
            None => self.keyring()?.decrypt(data),
        }
    }

    fn call(&self, function: &str, args: Args) -> Result<Value> {
        Call::new(self, &self.0.job.host, Caller::Template).call(function, args)
    }
}
