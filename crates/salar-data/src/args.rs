use crate::{Map, Str, Value};

/// The arguments of one call, from a template, the command line or a state.
#[derive(Clone, Debug, Default)]
pub struct Args {
    pub positional: Vec<Value>,
    pub named: Vec<(Str, Value)>,
}

impl Args {
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes named arguments from the entries of a map.
    pub fn from_map(map: &Map) -> Self {
        let named =
            map.entries().iter().map(|(key, value)| (key.to_str(), value.clone())).collect();
        Self { positional: Vec::new(), named }
    }

    /// Adds a positional argument.
    pub fn arg(mut self, value: impl Into<Value>) -> Self {
        self.positional.push(value.into());
        self
    }

    /// Adds or replaces a named argument.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.take(name);
        self.named.push((name.into(), value.into()));
        self
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.named.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// Removes a named argument and returns it.
    pub fn take(&mut self, name: &str) -> Option<Value> {
        let index = self.named.iter().position(|(key, _)| key == name)?;
        Some(self.named.remove(index).1)
    }

    pub fn is_empty(&self) -> bool {
        self.positional.is_empty() && self.named.is_empty()
    }
}
