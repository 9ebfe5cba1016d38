use std::sync::Arc;

use salar_data::{Map, Result, Source, Value, bail};

use super::Session;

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

impl Session {
    /// Renders text to text, as for `template: jinja`.
    pub fn template(&self, engine: &str, _template: Template) -> Result<String> {
        bail!("salar has no template engine `{engine}`")
    }

    /// Renders through the text's own `#!` line, or else through `pipeline`, such as `jinja|yaml`.
    pub fn render(&self, _template: Template, pipeline: &str) -> Result<Value> {
        bail!("salar has no renderer `{pipeline}`")
    }
}
