//! The files through which an SLS file came to be included.

use std::sync::Arc;

use salar_data::{Str, Value};

/// A chain of includes. All the files that one file includes share its chain.
#[derive(Clone, Default)]
pub(crate) struct Includers(Option<Arc<Includer>>);

/// One file of a chain of includes.
pub(crate) struct Includer {
    pub sls: Str,
    /// The length of the chain up to this file, itself included.
    pub depth: usize,
    outer: Includers,
}

impl Includers {
    /// Returns the chain of the files that `sls` includes.
    pub(crate) fn then(&self, sls: Str) -> Self {
        Self(Some(Arc::new(Includer { sls, depth: self.depth() + 1, outer: self.clone() })))
    }

    pub(crate) fn depth(&self) -> usize {
        self.0.as_ref().map_or(0, |nearest| nearest.depth)
    }

    /// Returns the files, the nearest first.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Includer> {
        std::iter::successors(self.0.as_deref(), |includer| includer.outer.0.as_deref())
    }

    /// Returns Salt's `__sls_included_from__` entry, unless the chain is empty.
    pub(crate) fn entry(&self) -> Option<(Value, Value)> {
        let names = self.0.as_ref().map(|_| self.iter().map(|includer| &includer.sls).collect());
        Some(("__sls_included_from__".into(), names?))
    }
}
