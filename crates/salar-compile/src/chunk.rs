//! A low chunk: one call of a state function, with the places where it was written.

use std::sync::Arc;

use salar_data::yaml::Spelling;
use salar_data::{Error, Location, Map, Spellings, Str, Value};

use crate::site::Site;

/// A chunk is one call of one state function: an entry of Salt's low state.
#[derive(Clone)]
pub struct Chunk {
    /// The module: `file`.
    pub state: Str,
    /// The function in it: `managed`.
    pub function: Str,
    pub id: Str,
    pub name: Value,
    pub sls: Option<Str>,
    pub saltenv: Str,
    /// Salt's "low" form: the arguments, the requisites and the fields above, as one map.
    pub low: Map,
    pub(crate) sites: Arc<Sites>,
}

/// A reason why a chunk does not call its state, although the rest of the run goes ahead.
#[derive(Clone)]
pub enum Hindrance {
    /// The declaration cannot be read as its author meant it, so the state fails.
    Misread(Error),
    /// `names` is an empty list, so there is nothing to act on.
    NoNames,
}

/// The places where the parts of a chunk were written, and what was wrong with them.
#[derive(Clone, Default)]
pub(crate) struct Sites {
    pub hindrance: Option<Hindrance>,
    pub declaration: Site,
    /// The list item that each argument stands in. A later one overrides an earlier one.
    pub arguments: Vec<(Str, Site)>,
}

impl Spellings for Chunk {
    fn as_typed(&self, argument: &str, value: Value, spelling: Spelling) -> Value {
        Chunk::as_typed(self, argument, value, spelling)
    }
}

impl Chunk {
    /// Returns Salt's key for the chunk's result.
    pub fn tag(&self) -> String {
        format!("{}_|-{}_|-{}_|-{}", self.state, self.id, self.name, self.function)
    }

    /// Tells whether an argument is given and true.
    pub fn flag(&self, argument: &str) -> bool {
        self.low.is_on(argument)
    }

    /// Returns where the user declared the chunk.
    pub fn location(&self) -> Option<Location> {
        self.sites.declaration.location()
    }

    /// Returns where the user wrote one of the chunk's arguments.
    pub fn argument_location(&self, argument: &str) -> Option<Location> {
        self.argument_site(argument).location()
    }

    /// Returns the value of an argument, with the scalars that `spelling` names as the user typed
    /// them.
    pub fn as_typed(&self, argument: &str, value: Value, spelling: Spelling) -> Value {
        if !spelling.concerns(&value) {
            return value;
        }
        self.argument_site(argument).as_typed(&value, spelling)
    }

    pub fn hindrance(&self) -> Option<&Hindrance> {
        self.sites.hindrance.as_ref()
    }

    /// Returns this declaration as a call of another state with these arguments.
    pub fn calling(&self, state: Str, function: Str, name: Value, low: Map) -> Self {
        let sites = Sites { declaration: self.sites.declaration.clone(), ..Sites::default() };
        Self { state, function, name, low, sites: Arc::new(sites), ..self.clone() }
    }

    pub(crate) fn argument_site(&self, argument: &str) -> Site {
        match self.sites.arguments.iter().rfind(|(name, _)| name == argument) {
            Some((name, item)) => item.key(name.clone()),
            None => self.sites.declaration.clone(),
        }
    }
}
