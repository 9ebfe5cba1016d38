use std::sync::Arc;

use salar_data::{Map, Str, Value};

/// The variables that a template is given: layers that are shared, never copied.
#[derive(Clone, Default)]
pub struct Variables(Option<Arc<Layer>>);

struct Layer {
    /// A later entry hides an earlier one.
    entries: Vec<(Str, Value)>,
    outer: Variables,
}

impl Variables {
    /// Returns these variables, with `entries` in front of them.
    pub fn with(&self, entries: Vec<(Str, Value)>) -> Self {
        if entries.is_empty() {
            return self.clone();
        }
        Self(Some(Arc::new(Layer { entries, outer: self.clone() })))
    }

    fn layers(&self) -> impl Iterator<Item = &Layer> {
        std::iter::successors(self.0.as_deref(), |layer| layer.outer.0.as_deref())
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        let mut entries = self.layers().flat_map(|layer| layer.entries.iter().rev());
        entries.find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn to_map(&self) -> Map {
        let layers: Vec<_> = self.layers().collect();
        layers.iter().rev().flat_map(|layer| layer.entries.iter().cloned()).collect()
    }
}
