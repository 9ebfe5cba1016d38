//! Salt's "high" data: the declarations of a run, by id, before they are linked.

mod extend;
mod inherit;
mod load;
mod lookup;
mod parse;

use foldhash::HashSet;
use indexmap::IndexMap;
pub use load::RenderAhead;
pub(crate) use lookup::{Mentions, Table};
use salar_data::glob::GlobIndex;
use salar_data::{Error, List, Map, Str, Value, map};

use crate::includers::Includers;
use crate::site::Site;

/// High data: the declarations of a set of SLS files, with their `extend` and `exclude` entries.
#[derive(Default)]
pub struct High {
    pub(crate) declarations: IndexMap<Str, Declaration, foldhash::fast::RandomState>,
    extensions: Vec<Declaration>,
    exclusions: Vec<Value>,
    /// Some file did not load, so a state that seems to be missing may be in it.
    pub(crate) incomplete: bool,
}

/// Everything under one id.
pub(crate) struct Declaration {
    pub id: Str,
    pub sls: Option<Str>,
    pub saltenv: Option<Str>,
    pub included_from: Includers,
    pub blocks: Vec<Block>,
    pub excluded: bool,
    pub site: Site,
}

/// A block is what a declaration says for one module.
#[derive(Clone)]
pub(crate) struct Block {
    pub module: Str,
    pub items: Vec<Item>,
    pub site: Site,
    /// Why some of its arguments are unknown, as when its `use` matches nothing.
    pub fault: Option<Error>,
}

/// The function's name, or a map that most often holds one argument.
#[derive(Clone)]
pub(crate) struct Item {
    pub value: Value,
    pub site: Site,
}

impl Item {
    /// Returns the argument that the item is known by: its first.
    pub(crate) fn argument(&self) -> Option<(Str, Value)> {
        let entries = self.value.as_map()?.entries();
        entries.first().map(|(name, value)| (name.to_str(), value.clone()))
    }
}

impl Block {
    fn has(&self, argument: &str) -> bool {
        self.items.iter().any(|item| item.value.get(argument).is_some())
    }

    /// Tells whether any argument has the value `name`. Salt finds a state "by name" through the
    /// value of any of its arguments.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.items.iter().filter_map(Item::argument).any(|(_, value)| value == name)
    }
}

impl Declaration {
    pub(crate) fn block(&self, module: &str) -> Option<usize> {
        self.blocks.iter().position(|block| block.module == module)
    }

    /// Returns `__sls__` and `__env__`, as they stand in high and in low data.
    pub(crate) fn provenance(&self) -> impl Iterator<Item = (Value, Value)> {
        let (sls, saltenv) =
            (self.sls.clone().map(Value::from), self.saltenv.clone().map(Value::from));
        let fields = [("__sls__", sls), ("__env__", saltenv)];
        fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?)))
    }

    fn to_value(&self) -> Value {
        let items = |block: &Block| block.items.iter().map(|item| &item.value).collect();
        let blocks = self.blocks.iter().map(|block| (Value::from(&block.module), items(block)));
        blocks.chain(self.provenance()).chain(self.included_from.entry()).collect::<Map>().into()
    }
}

impl High {
    pub fn is_empty(&self) -> bool {
        self.declarations.is_empty()
    }

    /// Leaves out an SLS (text, or `{sls: glob}`) or one id (`{id: name}`).
    pub fn exclude(&mut self, exclusion: Value) {
        self.exclusions.push(exclusion);
    }

    /// Returns the high data as `state.show_sls` prints it.
    pub fn to_value(&self) -> Value {
        let high: Map = self
            .declarations
            .iter()
            .map(|(id, declaration)| (id, declaration.to_value()))
            .collect();
        if !self.extensions.is_empty() {
            let extensions = self
                .extensions
                .iter()
                .map(|extension| map! { &extension.id => extension.to_value() });
            high.insert("__extend__", extensions.collect::<List>());
        }
        if !self.exclusions.is_empty() {
            high.insert("__exclude__", self.exclusions.clone());
        }
        high.into()
    }

    fn excluded_files(&self) -> HashSet<Str> {
        let file = |exclusion: &Value| {
            if exclusion.as_str().is_some() {
                Some(exclusion.clone())
            } else {
                exclusion.get("sls")
            }
        };
        self.exclusions.iter().filter_map(file).map(|sls| sls.to_str()).collect()
    }

    pub(crate) fn mark_excluded(&mut self) {
        if self.exclusions.is_empty() {
            return;
        }
        let known: GlobIndex = self.declarations.values().filter_map(|it| it.sls.clone()).collect();
        let patterns = self.excluded_files();
        let files: HashSet<_> = patterns.iter().flat_map(|it| known.matching(it)).collect();
        for declaration in self.declarations.values_mut() {
            declaration.excluded = declaration.sls.as_ref().is_some_and(|sls| files.contains(sls));
        }
        for id in self.exclusions.iter().filter_map(|exclusion| exclusion.get("id")) {
            if let Some(declaration) = self.declarations.get_mut(&id.to_str()) {
                declaration.excluded = true;
            }
        }
    }
}
