use std::sync::Arc;

use salar_data::{Location, Map, Str, Value};

use crate::site::Site;

/// One call of one state function.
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

#[derive(Default)]
pub(crate) struct Sites {
    pub declaration: Site,
    /// The list item that each argument stands in. A later one overrides an earlier one.
    pub arguments: Vec<(Str, Site)>,
}

impl Chunk {
    /// Salt's key for its result.
    pub fn tag(&self) -> String {
        format!("{}_|-{}_|-{}_|-{}", self.state, self.id, self.name, self.function)
    }

    /// Whether an argument is given and true.
    pub fn flag(&self, argument: &str) -> bool {
        self.low.is_on(argument)
    }

    /// Where the user declared it.
    pub fn location(&self) -> Option<Location> {
        self.sites.declaration.location()
    }

    /// Where the user wrote one of its arguments.
    pub fn argument_location(&self, argument: &str) -> Option<Location> {
        self.argument_site(argument).location()
    }

    pub(crate) fn argument_site(&self, argument: &str) -> Site {
        match self.sites.arguments.iter().rfind(|(name, _)| name == argument) {
            Some((name, item)) => item.key(name.clone()),
            None => self.sites.declaration.clone(),
        }
    }
}
