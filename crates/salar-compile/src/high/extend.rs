//! `extend`: one file changes what another declared.

use salar_data::{Result, Value, error, map};

use super::{Block, Declaration, High, Item, Mentions};
use crate::{Problems, Requisite};

impl High {
    pub(crate) fn apply_extensions(&mut self, problems: &mut Problems) {
        let (excluded, mut mentions) = (self.excluded_files(), Mentions::default());
        for extension in std::mem::take(&mut self.extensions) {
            let Some(number) = problems.take(self.extended(&extension, &mentions)) else {
                continue;
            };
            if extension.sls.is_some_and(|sls| excluded.contains(&sls)) {
                continue;
            }
            let target = &mut self.declarations[number];
            for block in extension.blocks {
                let found = target.block(&block.module);
                mentions.extend((number, found.unwrap_or(target.blocks.len())), &block);
                match found {
                    Some(index) => block
                        .items
                        .into_iter()
                        .for_each(|item| merge(&mut target.blocks[index], item)),
                    None => target.blocks.push(block),
                }
            }
        }
    }

    fn extended(&self, extension: &Declaration, mentions: &Mentions) -> Result<usize> {
        let id = &extension.id;
        if let Some(index) = self.declarations.get_index_of(id) {
            return Ok(index);
        }
        let named = extension
            .blocks
            .first()
            .map(|block| mentions.find(self, &block.module, id))
            .unwrap_or_default();
        let error = match named[..] {
            [(index, _)] => return Ok(index),
            [] => error!("cannot extend `{id}`: no state in this run has that id or name")
                .hint("include the SLS that declares it")
                .suggest(id, self.declarations.keys().map(|id| id.as_str())),
            _ => error!("cannot extend `{id}`: {} states have that name", named.len())
                .hint("use an id"),
        };
        Err(extension.site.blame(error))
    }
}

/// Merges an item of `extend` into a block. A requisite is added to; the function and every other
/// argument are replaced.
fn merge(block: &mut Block, new: Item) {
    let argument = new.argument();
    let mut merged = false;
    for old in &mut block.items {
        match (&argument, old.argument()) {
            (None, None) if new.value.as_str().is_some() && old.value.as_str().is_some() => {
                *old = new.clone()
            }
            (Some((name, Value::List(more))), Some((other, Value::List(first))))
                if *name == other && Requisite::parse(name).is_some() =>
            {
                // The old list may be shared, so a copy grows. Once the old one is gone, that costs nothing.
                let longer = first.shallow_copy();
                drop(first);
                old.value = map! { name => longer.clone() }.into();
                longer.edit(|items| items.extend(more.items()));
            }
            (Some((name, _)), Some((other, _)))
                if *name == other || (name == "name" && other == "names") =>
            {
                *old = new.clone();
            }
            _ => continue,
        }
        merged = true;
    }
    if !merged {
        block.items.push(new);
    }
}
