//! `use` and `use_in`: a state takes the arguments that it lacks from another.

use salar_data::{error, glob};

use super::{Block, Declaration, High, Item};
use crate::Problems;
use crate::graph::{Reference, Selector};

/// A declaration and one of its blocks, by number.
type Place = (usize, usize);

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
                    let others = self.selected(&reference);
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

    fn at(&self, (declaration, block): Place) -> &Block {
        &self.declarations[declaration].blocks[block]
    }

    fn blocks(&self) -> impl Iterator<Item = (Place, &Declaration, &Block)> {
        self.declarations.values().enumerate().flat_map(|(index, declaration)| {
            declaration
                .blocks
                .iter()
                .enumerate()
                .map(move |(number, block)| ((index, number), declaration, block))
        })
    }

    fn selected(&self, reference: &Reference) -> Vec<Place> {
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
        let fits = |text: &str| text == pattern.as_str() || glob::matches(pattern, text);
        let named = |declaration: &Declaration, block: &Block| {
            let mut names = block
                .items
                .iter()
                .flat_map(|item| [item.value.get("name"), item.value.get("names")])
                .flatten();
            fits(&declaration.id)
                || names.any(|names| names.one_or_many().iter().any(|name| fits(&name.to_str())))
        };
        let chosen = self.blocks().filter(|(_, declaration, block)| match selector {
            Selector::Sls => declaration.sls.as_deref().is_some_and(fits),
            Selector::Any => named(declaration, block),
            Selector::Module(module) => {
                block.module == *module && (named(declaration, block) || block.mentions(pattern))
            }
        });
        chosen.map(|(place, ..)| place).collect()
    }
}

fn inherited(model: &Block, heir: &Block) -> Vec<Item> {
    let wanted = |item: &&Item| {
        item.argument()
            .is_some_and(|(name, _)| !NOT_INHERITED.contains(&name.as_str()) && !heir.has(&name))
    };
    model.items.iter().filter(wanted).cloned().collect()
}
