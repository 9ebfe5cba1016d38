//! The place in an SLS file where a value was written.

use std::sync::Arc;

use salar_data::yaml::{Spelling, Step};
use salar_data::{Error, Location, Str, Value};
use salar_render::Positions;

/// A place in rendered data. Finding its line means parsing again, so that waits for a message.
#[derive(Clone, Default)]
pub(crate) struct Site(Option<Arc<Link>>);

enum Link {
    File(Positions),
    Child(Site, Step),
}

impl Site {
    pub(crate) fn file(positions: Positions) -> Self {
        Self(Some(Arc::new(Link::File(positions))))
    }

    pub(crate) fn key(&self, key: impl Into<Str>) -> Self {
        self.child(Step::Key(key.into()))
    }

    pub(crate) fn index(&self, index: usize) -> Self {
        self.child(Step::Index(index))
    }

    fn child(&self, step: Step) -> Self {
        Self(self.0.as_ref().map(|_| Arc::new(Link::Child(self.clone(), step))))
    }

    /// Returns the file, and the way from its top to this place.
    fn path(&self) -> Option<(&Positions, Vec<Step>)> {
        let (mut site, mut path) = (self, Vec::new());
        loop {
            match site.0.as_deref()? {
                Link::File(positions) => return Some((positions, path)),
                Link::Child(parent, step) => {
                    path.insert(0, step.clone());
                    site = parent;
                }
            }
        }
    }

    pub(crate) fn location(&self) -> Option<Location> {
        let (positions, path) = self.path()?;
        positions.locate(&path)
    }

    /// Returns the value that was read here, with the scalars that `spelling` names as they were
    /// typed.
    pub(crate) fn as_typed(&self, value: &Value, spelling: Spelling) -> Value {
        match self.path() {
            Some((positions, path)) => positions.as_typed(&path, value, spelling),
            None => value.clone(),
        }
    }

    /// Gives an error this place as its location.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.at(self.location())
    }
}
