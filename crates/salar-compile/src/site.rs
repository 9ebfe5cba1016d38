//! The place in an SLS file where a value was written.

use std::sync::Arc;

use salar_data::yaml::{Spelling, Step};
use salar_data::{Error, Location, Str, Value};
use salar_render::Positions;

/// A place in rendered data. Finding its line means parsing again, so that waits for a message.
#[derive(Clone, Default)]
pub(crate) struct Site {
    link: Option<Arc<Link>>,
    /// A last step into a list is kept here, so that an argument needs no link of its own.
    index: Option<usize>,
}

enum Link {
    File(Positions),
    Child(Site, Step),
}

impl Site {
    pub(crate) fn file(positions: Positions) -> Self {
        Self { link: Some(Arc::new(Link::File(positions))), index: None }
    }

    pub(crate) fn key(&self, key: impl Into<Str>) -> Self {
        self.child(Step::Key(key.into()))
    }

    pub(crate) fn index(&self, index: usize) -> Self {
        match self.index {
            None => Self { link: self.link.clone(), index: Some(index) },
            Some(_) => self.child(Step::Index(index)),
        }
    }

    fn child(&self, step: Step) -> Self {
        let link = self.link.as_ref().map(|_| Arc::new(Link::Child(self.clone(), step)));
        Self { link, index: None }
    }

    /// Returns the file, and the way from its top to this place.
    fn path(&self) -> Option<(&Positions, Vec<Step>)> {
        let (mut site, mut path) = (self, Vec::new());
        loop {
            path.splice(..0, site.index.map(Step::Index));
            match site.link.as_deref()? {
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

    /// Returns the last key on the way to this place.
    pub(crate) fn last_key(&self) -> Option<Str> {
        self.path()?
            .1
            .into_iter()
            .rev()
            .find_map(|step| if let Step::Key(key) = step { Some(key) } else { None })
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
