//! The way back from rendered data to the template line that wrote it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use salar_data::yaml::{Outline, Spelling, Step};
use salar_data::{Error, Location, Source, Value};
use salar_jinja::{Output, SourceMap};

/// Text on its way through a pipeline.
pub(crate) struct Text {
    pub source: Arc<Source>,
    /// Nothing if the text is the user's own.
    map: Option<SourceMap>,
}

impl Text {
    pub fn original(source: &Arc<Source>) -> Self {
        Self { source: source.clone(), map: None }
    }

    /// Wraps a template's output. Rendered text may hold secrets, so it is never quoted.
    pub fn rendered(name: &str, output: Output) -> Self {
        let Output { mut text, mut map, .. } = output;
        text.shrink_to_fit();
        map.shrink_to_fit();
        Self { source: Source::sensitive(name, text), map: Some(map) }
    }

    fn locate(&self, span: Range<usize>) -> Option<Location> {
        match &self.map {
            Some(map) => map.locate(span),
            None => Some(Location::new(&self.source, span)),
        }
    }

    /// Moves an error in this text to the template.
    pub fn trace(&self, error: Error) -> Error {
        match &self.map {
            Some(map) => trace(error, map),
            None => error,
        }
    }
}

/// Moves an error in rendered text to the template that wrote that part.
pub(crate) fn trace(error: Error, map: &SourceMap) -> Error {
    error.relocate(|place| map.locate(place.span.clone()))
}

/// The positions at which the keys and items of rendered data were written. Cloning is cheap.
#[derive(Clone, Default)]
pub struct Positions(Option<Arc<(Text, OnceLock<Outline>)>>);

impl Positions {
    /// Returns the place in the user's template of the deepest key or item of `path` that exists.
    pub fn locate(&self, path: &[Step]) -> Option<Location> {
        let (text, outline) = self.0.as_deref()?;
        text.locate(outline.get_or_init(|| Outline::parse(&text.source.text)).locate(path)?)
    }

    /// Returns the value at `path` with its scalars as they were typed: see [`Outline::as_typed`].
    pub fn as_typed(&self, path: &[Step], value: &Value, spelling: Spelling) -> Value {
        let Some((text, outline)) = self.0.as_deref() else { return value.clone() };
        outline.get_or_init(|| Outline::parse(&text.source.text)).as_typed(path, value, spelling)
    }
}

impl From<Text> for Positions {
    fn from(text: Text) -> Self {
        Self(Some(Arc::new((text, OnceLock::new()))))
    }
}
