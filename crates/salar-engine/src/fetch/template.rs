//! Reading a source, which may be a template.

use salar_data::{Arguments, Map, Result, Source, bail};

use super::{Download, Fetcher, Origin, is_binary};
use crate::Template;

#[derive(Arguments)]
pub struct Variables {
    /// Variables for the template.
    defaults: Option<Map>,
    /// Variables for the template, which replace `defaults` of the same name.
    context: Option<Map>,
}

impl Variables {
    /// Adds these to the variables that the state itself offers.
    pub fn over(&self, offered: Map) -> Map {
        [&self.defaults, &self.context].into_iter().flatten().for_each(|map| offered.update(map));
        offered
    }
}

impl Fetcher<'_> {
    /// Returns what a source holds.
    pub fn read(&self, origin: &Origin, how: &Download) -> Result<Vec<u8>> {
        Ok(self.host.read(self.verified(origin, how)?)?.unwrap_or_default())
    }

    /// Returns what a source holds, rendered if there is an engine.
    pub fn content(
        &self,
        origin: &Origin,
        how: &Download,
        engine: Option<&str>,
        context: Map,
    ) -> Result<Vec<u8>> {
        match engine {
            Some(engine) => self.render(origin, how, engine, context),
            None => self.read(origin, how),
        }
    }

    /// Renders a source. One that is binary comes back as it is, so that a tree of templates may
    /// hold images.
    pub fn render(
        &self,
        origin: &Origin,
        how: &Download,
        engine: &str,
        context: Map,
    ) -> Result<Vec<u8>> {
        let mut shared = None;
        if let (Origin::Roots { saltenv, path }, None) = (origin, &how.signature) {
            // The scope's copy is parsed once however many states use it. Text that it did not
            // decode cleanly is read again below.
            let source = self.scope.source(saltenv, path).ok().flatten();
            shared = source.filter(|source| !source.text.contains(char::REPLACEMENT_CHARACTER));
        }
        let source = match shared {
            Some(source) => source,
            None => match String::from_utf8(self.read(origin, how)?) {
                Ok(text) => Source::new(origin.to_string(), text),
                Err(invalid) if is_binary(invalid.as_bytes()) => {
                    return Ok(invalid.into_bytes());
                }
                Err(_) => bail!("the template {origin} is not UTF-8 text"),
            },
        };
        let path = if let Origin::Roots { path, .. } = origin { Some(path.as_str()) } else { None };
        let template = Template { source, path, saltenv: self.saltenv, sls: None, context };
        Ok(self.scope.template(engine, template)?.into_bytes())
    }

    /// Renders text that stands in an argument, which may be a secret.
    pub fn render_text(
        &self,
        text: &str,
        name: &str,
        engine: &str,
        context: Map,
    ) -> Result<String> {
        let source = Source::sensitive(name, text);
        let template = Template { source, path: None, saltenv: self.saltenv, sls: None, context };
        self.scope.template(engine, template)
    }
}
