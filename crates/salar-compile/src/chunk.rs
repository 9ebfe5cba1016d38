use salar_data::{Location, Map, Str, Value};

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
}

impl Chunk {
    /// Where the user declared it.
    pub fn location(&self) -> Option<Location> {
        None
    }

    /// Where the user wrote one of its arguments.
    pub fn argument_location(&self, _argument: &str) -> Option<Location> {
        None
    }
}
