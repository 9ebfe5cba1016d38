//! Turns a declared block into chunks: one, or one for each of its `names`.

use std::sync::Arc;

use indexmap::IndexMap;
use salar_data::{Entries, Error, Result, Str, Value, bail, error};

use crate::chunk::Sites;
use crate::high::{Block, Declaration};
use crate::{Chunk, Problems};

/// A chunk, with what only compilation needs.
pub(super) struct Expanded {
    pub chunk: Chunk,
    /// Its place among `names`, counted from 1, or 0.
    pub rank: usize,
    /// The arguments that its entry in `names` gave it.
    pub own: Entries,
}

pub(super) fn expand(
    declaration: &Declaration,
    block: &Block,
    problems: &mut Problems,
) -> Result<Vec<Expanded>> {
    let id = &declaration.id;
    let function = function(block)?;
    let mut low = Entries::with_capacity_and_hasher(block.items.len() + 6, Default::default());
    low.extend([("state".into(), Value::from(&block.module)), ("name".into(), id.into())]);
    low.extend(declaration.provenance());
    low.insert("__id__".into(), id.into());

    let mut sites =
        Sites { declaration: block.site.clone(), arguments: Vec::with_capacity(block.items.len()) };
    let mut names = IndexMap::new();
    for item in &block.items {
        let arguments = match &item.value {
            Value::Map(arguments) => arguments.entries(),
            Value::Str(_) => continue,
            other => {
                problems.warn(
                    item.site
                        .blame(error!("{} is not an argument, and has no effect", other.kind())),
                );
                continue;
            }
        };
        for (key, value) in arguments.iter() {
            let key = key.to_str();
            let blame = |error| item.site.key(key.clone()).blame(error);
            match key.as_str() {
                "names" => {
                    let mut warn = |warning| problems.warn(blame(warning));
                    read_names(value, &mut names, &mut warn).map_err(blame)?
                }
                "state" => {}
                "name" if value.as_str().is_none() => {
                    problems.warn(blame(error!(
                        "`name` is {}, not text, so the id is the name",
                        value.kind()
                    )));
                    low.insert("name".into(), id.into());
                }
                _ => _ = low.insert(key.clone().into(), value.clone()),
            }
            sites.arguments.push((key, item.site.clone()));
        }
    }

    let sites = Arc::new(sites);
    let finish = |mut low: Entries, rank, own| {
        low.insert("fun".into(), Value::from(&function));
        let text = |key: &str| low.get(key).filter(|value| !value.is_none()).map(Value::to_str);
        let chunk = Chunk {
            state: block.module.clone(),
            function: function.clone(),
            id: id.clone(),
            name: low.get("name").cloned().unwrap_or_default(),
            sls: text("__sls__"),
            saltenv: text("__env__").unwrap_or_else(|| "base".into()),
            low: low.into(),
            sites: sites.clone(),
        };
        Expanded { chunk, rank, own }
    };
    if names.is_empty() {
        return Ok(vec![finish(low, 0, Entries::default())]);
    }
    let named =
        names.into_iter().enumerate().map(|(index, (name, own)): (usize, (Value, Entries))| {
            let mut low = low.clone();
            low.insert("name".into(), name);
            low.extend(own.clone());
            finish(low, index + 1, own)
        });
    Ok(named.collect())
}

fn function(block: &Block) -> Result<Str> {
    let module = &block.module;
    let words: Vec<_> =
        block.items.iter().filter_map(|item| Some((item.value.as_str()?, &item.site))).collect();
    if let Some((_, site)) = words.iter().find(|(word, _)| word.trim().contains(' ')) {
        return Err(site.blame(
            error!("this is neither a function nor an argument").hint("is a colon missing?"),
        ));
    }
    match words[..] {
        [(function, _)] => Ok(function.into()),
        [] => Err(block.site.blame(
            error!("no function of `{module}` is named").hint(format!("write `{module}.FUNCTION`")),
        )),
        [(_, site), ..] => {
            let error = error!("more than one function of `{module}` is named");
            Err(site.blame(error.hint("an argument needs a colon, a space and a value")))
        }
    }
}

fn read_names(
    value: &Value,
    names: &mut IndexMap<Value, Entries>,
    warn: &mut dyn FnMut(Error),
) -> Result<()> {
    let Some(entries) = value.as_list() else {
        bail!("`names` takes a list, not {}", value.kind())
    };
    for entry in entries.items() {
        if let Some(second) = entry.as_map().and_then(|map| map.keys().into_iter().nth(1)) {
            let warning = error!("`{second}` stands beside an entry of `names`, and has no effect");
            warn(warning.hint("start each argument of a name with `- `"));
        }
        let (name, arguments) = match entry
            .as_map()
            .and_then(|map| map.entries().first().map(|(k, v)| (k.clone(), v.clone())))
        {
            Some(pair) => pair,
            None => (entry, Value::None),
        };
        if !name.is_hashable() {
            bail!("an entry of `names` is {}, not a name", name.kind());
        }
        let mut own = Entries::default();
        for argument in arguments.one_or_many() {
            let Value::Map(argument) = argument else {
                bail!("the arguments of `{name}` are not `- key: value` pairs")
            };
            own.extend(Entries::clone(&argument.entries()));
        }
        names.insert(name, own);
    }
    Ok(())
}
