//! Turns a declared block into chunks: one, or one for each of its `names`.

use std::sync::Arc;

use indexmap::IndexMap;
use salar_data::yaml::Spelling;
use salar_data::{Entries, Error, Result, Str, Value, bail, error};

use crate::chunk::{Hindrance, Sites, has_options};
use crate::high::{Block, Declaration};
use crate::site::Site;
use crate::{Chunk, Problems};

/// A chunk, with what only compilation needs.
pub(super) struct Expanded {
    pub chunk: Chunk,
    /// The chunk's position among `names`, counted from 1, or 0.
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
    let mut low = Entries::with_capacity(block.items.len() + 6);
    low.extend([("state".into(), Value::from(&block.module)), ("name".into(), id.into())]);
    low.extend(declaration.provenance());
    low.insert("__id__".into(), id.into());

    let mut sites = Sites {
        hindrance: block.fault.clone().map(Hindrance::Misread),
        declaration: block.site.clone(),
        arguments: Vec::with_capacity(block.items.len()),
    };
    let (mut names, mut has_names) = (IndexMap::new(), false);
    // The last `name` counts, as the last of any argument does.
    let mut own_name: Option<Result<Value>> = None;
    for item in &block.items {
        let arguments = match &item.value {
            Value::Map(arguments) => arguments.entries(),
            Value::Str(_) => continue,
            empty if !empty.is_truthy() => {
                problems.warn(item.site.blame(error!("this item is empty, and has no effect")));
                continue;
            }
            other => {
                let error = error!("{} is not an argument", other.kind());
                let error = item.site.blame(error.hint("write `- key: value`"));
                sites.hindrance = Some(Hindrance::Misread(error));
                continue;
            }
        };
        for (key, value) in arguments.iter() {
            let key = key.to_str();
            match key.as_str() {
                "names" => {
                    has_names = true;
                    let site = item.site.key(key.clone());
                    read_names(value, &site, &mut names).map_err(|error| site.blame(error))?;
                }
                "state" => {}
                "name" => own_name = Some(read_name(value, || item.site.key("name"))),
                _ => _ = low.insert(key.clone().into(), value.clone()),
            }
            sites.arguments.push((key, item.site.clone()));
        }
    }
    match own_name {
        _ if !names.is_empty() => {}
        Some(Ok(name)) => _ = low.insert("name".into(), name),
        Some(Err(error)) => sites.hindrance = Some(Hindrance::Misread(error)),
        None if has_names => sites.hindrance = Some(Hindrance::NoNames),
        None => {}
    }

    let finish = |mut low: Entries, sites, rank, own| {
        low.insert("fun".into(), Value::from(&function));
        let has_options = has_options(&low);
        let text = |key: &str| low.get(key).filter(|value| !value.is_none()).map(Value::to_str);
        let chunk = Chunk {
            state: block.module.clone(),
            function: function.clone(),
            id: id.clone(),
            name: low.get("name").cloned().unwrap_or_default(),
            sls: text("__sls__"),
            saltenv: text("__env__").unwrap_or_else(|| "base".into()),
            low: low.into(),
            has_options,
            included_from: declaration.included_from.clone(),
            sites,
        };
        Expanded { chunk, rank, own }
    };
    let sites = Arc::new(sites);
    if names.is_empty() {
        return Ok(vec![finish(low, sites, 0, Entries::default())]);
    }
    let named = names.into_iter().enumerate().map(|(index, (name, entry)): (_, (_, Named))| {
        let mut low = low.clone();
        low.insert("name".into(), name);
        low.extend(entry.arguments.clone());
        let mut sites = sites.clone();
        if !entry.sites.is_empty() {
            Arc::make_mut(&mut sites).arguments.extend(entry.sites);
        }
        if let Some(fault) = entry.fault {
            Arc::make_mut(&mut sites).hindrance = Some(Hindrance::Misread(fault));
        }
        finish(low, sites, index + 1, entry.arguments)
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

/// Reads a state's name. A name is text, even where YAML took it for a number. An empty one never
/// stands for the id.
fn read_name(value: &Value, site: impl Fn() -> Site) -> Result<Value> {
    match value {
        Value::Str(_) => Ok(value.clone()),
        Value::Int(_) | Value::Float(_) | Value::Bool(_) => {
            Ok(site().as_typed(value, Spelling::Exact).to_str().into())
        }
        Value::None => {
            Err(site()
                .blame(error!("the name is empty").hint("leave `name` out if the id is meant")))
        }
        other => Err(site().blame(error!("the name is {}, not text", other.kind()))),
    }
}

/// The data that one entry of `names` adds to its chunk.
#[derive(Default)]
struct Named {
    arguments: Entries,
    sites: Vec<(Str, Site)>,
    fault: Option<Error>,
}

fn read_names(value: &Value, site: &Site, names: &mut IndexMap<Value, Named>) -> Result<()> {
    let Some(entries) = value.as_list() else {
        bail!("`names` takes a list, not {}", value.kind())
    };
    for (index, entry) in entries.items().iter().enumerate() {
        let (site, mut named) = (site.index(index), Named::default());
        let pairs = entry.as_map().map(|map| map.entries());
        let Some((key, arguments)) = pairs.as_ref().and_then(|pairs| pairs.first()) else {
            if !entry.is_hashable() {
                bail!("an entry of `names` is {}, not a name", entry.kind());
            }
            let name = read_name(entry, || site.clone());
            named.fault = name.as_ref().err().cloned();
            names.insert(name.unwrap_or_else(|_| entry.clone()), named);
            continue;
        };
        if let Some((second, _)) = pairs.as_ref().and_then(|pairs| pairs.get_index(1)) {
            let error = error!("`{second}` stands beside an entry of `names`, not below it");
            let error = error.hint("start each argument of a name with `- `");
            named.fault = Some(site.key(second.to_str()).blame(error));
        }
        let below = site.key(key.to_str());
        for (index, argument) in arguments.one_or_many().iter().enumerate() {
            let Value::Map(argument) = argument else {
                bail!("the arguments of `{key}` are not `- key: value` pairs")
            };
            let item =
                if arguments.as_list().is_some() { below.index(index) } else { below.clone() };
            named.sites.extend(argument.keys().iter().map(|key| (key.to_str(), item.clone())));
            named.arguments.extend(argument.entries());
        }
        names.insert(typed_key(entry, key, &site), named);
    }
    Ok(())
}

/// Returns the first key of `entry` as it was typed.
fn typed_key(entry: &Value, key: &Value, site: &Site) -> Value {
    if !Spelling::Exact.concerns(key) {
        return key.clone();
    }
    let typed = site.as_typed(entry, Spelling::Exact);
    let first = typed.as_map().and_then(|map| map.keys().into_iter().next());
    first.as_ref().unwrap_or(key).to_str().into()
}
