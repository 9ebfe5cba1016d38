//! `use` and `use_in`: a state takes the arguments that it lacks from another.

use std::cell::LazyCell;

use salar_data::error;

use super::lookup::Place;
use super::{Block, Declaration, High, Item, Mentions, Table};
use crate::Problems;
use crate::graph::{Reference, Selector};

/// The blocks of a run, by what `use` may call them.
#[derive(Default)]
struct Models {
    by_name: Table<Place>,
    by_sls: Table<Place>,
    mentions: Mentions,
}

impl Models {
    fn of(high: &High) -> Self {
        let mut models = Self::default();
        for (place, declaration, block) in high.blocks() {
            let given =
                block.items.iter().flat_map(|it| [it.value.get("name"), it.value.get("names")]);
            let names = given.flatten().flat_map(|names| names.one_or_many());
            for name in names.map(|name| name.to_str()).chain([declaration.id.clone()]) {
                models.by_name.add(name, place);
            }
            if let Some(sls) = &declaration.sls {
                models.by_sls.add(sls.clone(), place);
            }
        }
        models
    }
}

const NOT_INHERITED: &[&str] = &[
    "name",
    "names",
    "onchanges",
    "onchanges_in",
    "onfail",
    "onfail_in",
    "prereq",
    "prereq_in",
    "require",
    "require_in",
    "use",
    "use_in",
    "watch",
    "watch_in",
];

impl High {
    pub(crate) fn apply_use(&mut self, enabled: impl Fn(&str) -> bool, problems: &mut Problems) {
        // All are read before any is written: inheritance goes one step, and a later model wins.
        let (mut gifts, mut faults) = (Vec::new(), Vec::new());
        let models = LazyCell::new(|| Models::of(self));
        for (here, _, block) in self.blocks() {
            for item in &block.items {
                let Some((key, list)) =
                    item.argument().filter(|(key, _)| key == "use" || key == "use_in")
                else {
                    continue;
                };
                if !enabled(&key) {
                    continue;
                }
                for reference in
                    Reference::list(&key, &list, || item.site.key(key.clone()), problems)
                {
                    let others = self.selected(&reference, &models);
                    if others.is_empty() {
                        let site = item.site.key(key.clone()).index(reference.index);
                        let error = error!("`{key}` names `{reference}`, and no state matches");
                        // Without its model, a state would run with too few arguments.
                        if key == "use" {
                            faults.push((here, site.blame(error)));
                        } else {
                            problems.warn(site.blame(error));
                        }
                    }
                    for there in others {
                        let (model, heir) =
                            if key == "use" { (there, here) } else { (here, there) };
                        gifts.push((heir, inherited(self.at(model), self.at(heir))));
                    }
                }
            }
        }
        for ((declaration, block), items) in gifts {
            self.declarations[declaration].blocks[block].items.extend(items);
        }
        for ((declaration, block), fault) in faults {
            self.declarations[declaration].blocks[block].fault = Some(fault);
        }
    }

    pub(super) fn at(&self, (declaration, block): Place) -> &Block {
        &self.declarations[declaration].blocks[block]
    }

    pub(super) fn blocks(&self) -> impl Iterator<Item = (Place, &Declaration, &Block)> {
        self.declarations.values().enumerate().flat_map(|(index, declaration)| {
            declaration
                .blocks
                .iter()
                .enumerate()
                .map(move |(number, block)| ((index, number), declaration, block))
        })
    }

    fn selected(&self, reference: &Reference, models: &Models) -> Vec<Place> {
        let Reference { selector, pattern, .. } = reference;
        if let Some((index, _, declaration)) = self.declarations.get_full(pattern) {
            let block = match selector {
                Selector::Module(module) => declaration.block(module),
                Selector::Any => (!declaration.blocks.is_empty()).then_some(0),
                Selector::Sls => None,
            };
            if let Some(block) = block {
                return vec![(index, block)];
            }
        }
        let table = if *selector == Selector::Sls { &models.by_sls } else { &models.by_name };
        let mut places: Vec<_> = table.matching(pattern).copied().collect();
        if let Selector::Module(module) = selector {
            places.retain(|place| self.at(*place).module == *module);
            places.extend(models.mentions.find(self, module, pattern));
        }
        places.sort_unstable();
        places.dedup();
        places
    }
}

fn inherited(model: &Block, heir: &Block) -> Vec<Item> {
    let wanted = |item: &&Item| {
        item.argument()
            .is_some_and(|(name, _)| !NOT_INHERITED.contains(&name.as_str()) && !heir.has(&name))
    };
    model.items.iter().filter(wanted).cloned().collect()
}
