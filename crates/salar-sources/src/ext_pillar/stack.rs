//! `stack`: pillar from a list of templated YAML files, each of which sees what the earlier ones gave.

use std::path::Path;
use std::sync::Arc;

use salar_config::{Overrides, RenderSettings};
use salar_data::{
    Args, Arguments, Map, Reader, Result, Source, Str, Value, bail, error, keypath, map, yaml,
};
use salar_engine::{PillarCompiler, Scope, Template};
use salar_render::Function;

use crate::Roots;

/// Gives a template the names that it has in Salt. It has no line break, so that places stay true.
const PRELUDE: &str = "{% set __salt__ = salt %}";

/// The key under which a map, or the first item of a list, says how it is merged.
const HOW: &str = "__";

#[derive(Clone, Copy, PartialEq)]
enum Merging {
    Last,
    First,
    Remove,
    Overwrite,
}

/// Takes the instruction out of a map or a list.
fn merging(value: &Value) -> Result<Merging> {
    let word = match value {
        Value::Map(map) => map.remove(HOW),
        Value::List(list) => {
            let word = list.to_vec().first().and_then(|first| first.as_map()?.get(HOW));
            word.inspect(|_| drop(list.edit(|items| items.remove(0))))
        }
        _ => None,
    };
    Ok(match word.map_or("merge-last".into(), |it| it.to_str()).as_str() {
        "merge-last" => Merging::Last,
        "merge-first" => Merging::First,
        "remove" => Merging::Remove,
        "overwrite" => Merging::Overwrite,
        other => bail!("`__` must be merge-last, merge-first, remove or overwrite, not `{other}`"),
    })
}

/// Returns a value that has nothing to be merged with, without its instructions.
fn plain(value: Value) -> Result<Value> {
    merging(&value)?;
    for (_, member) in value.as_map().map(Map::entries).unwrap_or_default().iter() {
        plain(member.clone())?;
    }
    Ok(value)
}

fn merged(below: Value, above: Value) -> Result<Value> {
    match (&below, &above, merging(&above)?) {
        (Value::List(old), Value::List(new), how) if how != Merging::Overwrite => {
            let (mut old, new) = (old.to_vec(), new.to_vec());
            match how {
                Merging::Remove => old.retain(|item| !new.contains(item)),
                Merging::First => drop(old.splice(..0, new)),
                _ => old.extend(new),
            }
            Ok(old.into())
        }
        (Value::Map(old), Value::Map(new), how) if how != Merging::Overwrite => {
            for (key, value) in new.entries().iter() {
                match (how, old.lookup(key), value.clone()) {
                    (Merging::Remove, ..) => old.remove(key),
                    (Merging::First, Some(kept), value) => {
                        old.insert(key, merged(plain(value)?, kept)?)
                    }
                    (_, Some(kept), value) => old.insert(key, merged(kept, value)?),
                    (_, None, value) => old.insert(key, plain(value)?),
                };
            }
            Ok(below)
        }
        _ => plain(above),
    }
}

/// The arguments of the templates' `__stack__.traverse`.
#[derive(Arguments)]
struct Traverse {
    /// A map.
    data: Value,
    /// Its keys, with the delimiter between them.
    key: Str,
    /// What a missing key gives.
    #[arg(default)]
    default: Value,
    /// What parts the keys.
    #[arg(default = ":")]
    delimiter: Str,
}

fn traverse(args: Args) -> Result<Value> {
    let Traverse { data, key, default, delimiter } = Reader::parse(args)?;
    Ok(keypath::get(&data, &key, &delimiter).unwrap_or(default))
}

#[expect(
    clippy::disallowed_methods,
    reason = "a listing and its templates may ask for any setting"
)]
fn options(scope: &Scope) -> &Map {
    scope.settings().opts()
}

/// Returns the listings for this machine: all that are given in a list, and those that a key such as `grains:os` chooses.
fn listings(scope: &Scope, environment: &str, args: Args) -> Result<Vec<String>> {
    let mut all: Vec<_> = args.positional.iter().map(Value::to_string).collect();
    if let Some(missing) = all.iter().find(|listing| !scope.host().is_file(listing)) {
        bail!("there is no file {missing}");
    }
    for (chooser, choices) in args.named {
        let (data, key) = match chooser.split_once(':') {
            Some(("pillar", key)) => (scope.pillar()?, key),
            Some(("grains", key)) => (scope.grains()?, key),
            Some(("opts", key)) => (options(scope).clone(), key),
            _ => bail!("`{chooser}` must start with `pillar:`, `grains:` or `opts:`"),
        };
        let (choice, choices) =
            (keypath::get(&data.into(), key, ":").unwrap_or_default(), choices.as_map());
        let any = choices.and_then(|it| it.get("__env__")).filter(|_| choice == environment);
        let chosen = any.or_else(|| choices?.lookup(&choice)).unwrap_or_default().one_or_many();
        all.extend(chosen.iter().map(|it| it.to_str().replace("__env__", environment)));
    }
    Ok(all)
}

/// Lays the files of one listing over the stack.
fn extended(compiler: &PillarCompiler, listing: &Path, mut stack: Value) -> Result<Value> {
    let (host, folder) = (compiler.host(), listing.parent().unwrap_or(listing));
    let lenient =
        compiler.settings().with(&Overrides::new().set(RenderSettings::ALLOW_UNDEFINED, true))?;
    let scope = compiler.reading(Arc::new(Roots::of_folder(host, folder))).with_settings(lenient);
    let render = |file: &Path, stack: &Value| {
        let (name, opts) = (file.to_string_lossy(), options(&scope));
        let bytes = host.read(file)?.ok_or_else(|| error!("there is no file {name}"))?;
        let text = &Source::decode(name.clone(), bytes, true)?.text;
        let context = map! {
            "stack" => stack, "ymlpath" => file, "minion_id" => scope.id(), "pillarenv" => opts.get("pillarenv"),
            "__grains__" => scope.grains()?, "__opts__" => opts.clone(),
            "__stack__" => map! { "cfg_path" => listing, "traverse" => Function::value("traverse", traverse) },
        };
        let source = Source::decode(name.clone(), format!("{PRELUDE}{text}").into_bytes(), true)?;
        let template = Template { source, path: None, saltenv: "base", sls: None, context };
        Source::decode(name, scope.render(template, "jinja")?.to_string().into_bytes(), true)
    };
    let listed = render(listing, &stack)?;
    let patterns: Vec<_> = match yaml::load(&listed) {
        Ok(Value::List(items)) => items.to_vec().iter().map(Value::to_string).collect(),
        _ => listed.text.lines().map(|line| line.trim().to_owned()).collect(),
    };
    for pattern in patterns.iter().filter(|it| !it.is_empty() && !it.starts_with('#')) {
        // A pattern may hold grains, which the minion chooses.
        if pattern.split('/').any(|part| part == "..") || pattern.starts_with('/') {
            bail!("{} names {pattern}, which is outside its folder", listing.display());
        }
        let mut files = host.glob(&folder.join(pattern).to_string_lossy());
        files.sort();
        for file in files {
            match yaml::load(&render(&file, &stack)?)? {
                Value::None => {}
                layer @ Value::Map(_) => stack = merged(stack, layer.deep_copy()?)?,
                other => bail!("{} holds {}, not a map", file.display(), other.kind()),
            }
        }
    }
    Ok(stack)
}

pub(super) fn read(compiler: &PillarCompiler, args: Args) -> Result<Value> {
    let opts = options(compiler);
    let named =
        ["pillarenv", "saltenv"].iter().find_map(|key| opts.get(key).filter(Value::is_truthy));
    let all = listings(compiler, &named.map_or("base".into(), |it| it.to_str()), args)?;
    let mut present = all.iter().map(Path::new).filter(|listing| compiler.host().is_file(listing));
    present.try_fold(Map::new().into(), |stack, listing| extended(compiler, listing, stack))
}
