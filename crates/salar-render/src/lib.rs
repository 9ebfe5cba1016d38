//! Turns Salt's templates into text and data: renderer pipelines, and Salt's additions to Jinja.
//!
//! It does no I/O. Files come through [`Files`], and everything else through [`Calls`].

mod context;
mod filters;
mod functions;
mod globals;
mod jinja;
mod loader;
mod options;
mod pipeline;
mod positions;
mod printing;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use salar_config::RenderSettings;
use salar_data::{Args, Map, Result, Source, Value, error};

pub use pipeline::{is_built_in, shebang};
pub use positions::Positions;
pub use salar_jinja::objects::Function;

/// The file roots, or the pillar roots.
pub trait Files: Send + Sync {
    /// The file at `path`, relative to the roots. The same path must give the same `Arc`.
    fn source(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>>;
}

/// The functions that templates call through `salt`.
pub trait Calls: Send + Sync {
    fn has(&self, function: &str) -> bool;

    /// Why it does not have a function that exists, such as a program that is not installed.
    fn why_not(&self, _function: &str) -> Option<String> {
        None
    }

    /// What the function `run` of a Python source returns.
    fn python(&self, _source: &Source, _request: &Request) -> Result<Value> {
        Err(error!("no Python can be run here"))
    }

    /// Fails unless there is a renderer of this name beside the built-in ones.
    fn check_renderer(&self, name: &str) -> Result<()> {
        Err(error!("salar has no renderer `{name}`"))
    }

    /// Sends text or data through such a renderer. `options` is what follows its name in the `#!` line.
    fn render_with(
        &self,
        name: &str,
        _options: &str,
        _input: Value,
        _request: &Request,
    ) -> Result<Value> {
        self.check_renderer(name).map(|()| Value::None)
    }

    /// Lists and maps among the arguments are the template's own, not copies. A call may render.
    fn call(&self, function: &str, args: Args) -> Result<Value>;

    /// Replaces the PGP messages in data, or in a document that is yet to be parsed.
    fn decrypt(&self, _data: &Value, _is_document: bool) -> Result<Value> {
        Err(error!("nothing can be decrypted here"))
    }
}

/// What every template of one target sees.
#[derive(Clone)]
pub struct Scope {
    pub calls: Arc<dyn Calls>,
    pub grains: Map,
    pub pillar: Map,
    pub opts: Map,
}

pub struct Request<'a> {
    pub source: Arc<Source>,
    /// Relative to the roots. Inline text and local files have none.
    pub path: Option<&'a str>,
    /// On disk, for `tplpath`.
    pub full_path: Option<&'a str>,
    pub saltenv: &'a str,
    pub sls: Option<&'a str>,
    pub scope: &'a Scope,
    /// More variables, which hide Salt's own.
    pub context: Map,
}

pub struct Rendered {
    pub value: Value,
    pub positions: Positions,
}

/// Renders the templates of one run, and keeps them parsed.
pub struct Renderer {
    jinja: jinja::Jinja,
    policy: pipeline::Policy,
}

impl Renderer {
    /// Makes a renderer whose templates import from `files`.
    pub fn new(settings: &RenderSettings, files: Arc<dyn Files>) -> Result<Self> {
        Ok(Self {
            jinja: jinja::Jinja::new(settings, files)?,
            policy: pipeline::Policy::new(settings),
        })
    }

    /// Runs the renderers that the source's `#!` line names, or else those of `default_pipeline`,
    /// such as `jinja|yaml`. A pipeline that ends in text gives a string.
    pub fn render(&self, request: &Request, default_pipeline: &str) -> Result<Rendered> {
        pipeline::run(self, request, default_pipeline)
    }

    /// Renders the text of a file, as for `template: jinja` in a state.
    pub fn template(&self, engine: &str, request: &Request) -> Result<String> {
        match engine {
            "jinja" => self.jinja.text(request),
            "py" => match request.scope.calls.python(&request.source, request)? {
                Value::Str(text) => Ok(text.to_string()),
                other => Err(error!(
                    "{}: `run` returned {}, not text",
                    request.source.name,
                    other.kind()
                )),
            },
            _ => match request.scope.calls.render_with(
                engine,
                "",
                Value::from(&request.source.text),
                request,
            )? {
                Value::Str(text) => Ok(text.to_string()),
                other => Err(error!("`{engine}` is no template engine: it gives {}", other.kind())),
            },
        }
    }
}
