//! A low chunk: one call of a state function, with the places where it was written.

use std::sync::Arc;

use salar_data::yaml::Spelling;
use salar_data::{Entries, Error, Location, Map, Spellings, Str, Value};

use crate::includers::Includers;
use crate::keywords::is_option;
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
    /// Whether the state has a guard, `retry`, `runas` or another keyword that changes how it runs.
    pub has_options: bool,
    pub(crate) included_from: Includers,
    pub(crate) sites: Arc<Sites>,
}

/// Tells whether low data has a keyword that changes how its state runs.
pub(crate) fn has_options(low: &Entries) -> bool {
    low.keys().filter_map(Value::as_str).any(is_option)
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
    /// Returns what a template of the state is likely to see: its arguments, with `defaults` and `context` over them.
    pub fn variables(&self) -> Map {
        let variables = self.low.shallow_copy();
        for given in ["defaults", "context"].iter().filter_map(|it| self.low.get(it)) {
            given.as_map().inspect(|it| variables.update(it));
        }
        variables
    }

    /// Returns Salt's key for the chunk's result.
    pub fn tag(&self) -> String {
        [&*self.state, &self.id, &self.name.to_str(), &self.function].join("_|-")
    }

    /// Tells whether an argument is given and true.
    pub fn flag(&self, argument: &str) -> bool {
        self.low.is_on(argument)
    }

    /// Returns one of the keywords that [`Chunk::has_options`] is about. Most states have none, so
    /// this is quicker than a look into the low data.
    pub fn option(&self, keyword: &str) -> Option<Value> {
        debug_assert!(is_option(keyword));
        self.has_options.then(|| self.low.get(keyword))?
    }

    /// Tells whether such a keyword is given and true.
    pub fn asks_for(&self, keyword: &str) -> bool {
        self.option(keyword).is_some_and(|value| value.is_truthy())
    }

    /// Returns a copy of the low data with `__sls_included_from__`, which is long in a deep tree.
    pub fn whole_low(&self) -> Map {
        let mut pairs = Vec::from_iter(self.low.entries());
        let place = pairs.iter().position(|(key, _)| *key == "__id__").unwrap_or(pairs.len());
        pairs.splice(place..place, self.included_from.entry());
        pairs.into_iter().collect()
    }

    /// Returns the SLS files through which the chunk's own came to be included, the nearest first.
    pub fn includers(&self) -> impl Iterator<Item = &Str> {
        self.included_from.iter().map(|it| &it.sls)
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
        let has_options = has_options(&low.entries());
        Self { state, function, name, low, has_options, sites: Arc::new(sites), ..self.clone() }
    }

    pub(crate) fn argument_site(&self, argument: &str) -> Site {
        match self.sites.arguments.iter().rfind(|(name, _)| name == argument) {
            Some((name, item)) => item.key(name.clone()),
            None => self.sites.declaration.clone(),
        }
    }
}
