//! `ext_pillar`: sources of pillar beside the pillar roots. If one fails, there is no pillar.

mod command;
mod file_tree;
mod http_json;
mod nodegroups;
mod stack;
mod vault;

use std::sync::Arc;

use salar_config::Config;
use salar_data::merge::{self, Strategy};
use salar_data::{Args, Map, Reader, Result, Str, Value, bail};
use salar_engine::{FileServer, PillarCompiler, Scope};
use salar_host::Host;

use crate::Updatable;
use crate::git::{Freshness, GitPillar};

/// The external sources of pillar, by name and in order.
pub(crate) struct External(Vec<(Str, Source)>);

/// One entry of the `ext_pillar` setting.
enum Source {
    Git(GitPillar),
    /// Any other source, with its arguments.
    Named(Value),
}

impl External {
    pub(crate) fn new(host: &Host, config: &Config, freshness: Freshness) -> Result<Self> {
        let excluded = &config.sources.exclude_ext_pillar;
        let mut sources = Vec::new();
        for entry in &config.sources.ext_pillar {
            let entries = entry.entries();
            for (name, given) in entries.iter().filter(|(it, _)| !excluded.contains(&it.to_str())) {
                let source = if *name == "git" {
                    GitPillar::new(host, config, given, freshness).map(Source::Git)
                } else {
                    Ok(Source::Named(given.clone()))
                };
                sources
                    .push((name.to_str(), source.map_err(|error| error.context("`ext_pillar`"))?));
            }
        }
        Ok(Self(sources))
    }

    pub(crate) fn remotes(&self) -> impl Iterator<Item = Updatable<'_>> {
        let git = self.0.iter().filter_map(|(_, source)| match source {
            Source::Git(git) => Some(git),
            Source::Named(_) => None,
        });
        git.flat_map(GitPillar::remotes)
    }

    /// Compiles the pillar of the roots and of these sources, with the request's overrides on top.
    pub(crate) fn compile(
        &self,
        compiler: &PillarCompiler,
        roots: Arc<dyn FileServer>,
    ) -> Result<Map> {
        let overrides = &compiler.request().overrides;
        if self.0.is_empty() {
            return compiler.render_tree(roots, overrides);
        }
        let pillar = if compiler.settings().sources.ext_pillar_first {
            let external = self.extend(compiler, overrides.deep_copy()?)?;
            let of_roots =
                compiler.seeing(external.deep_copy()?).render_tree(roots, &Map::new())?;
            merged(compiler, &external, &of_roots)?
        } else {
            self.extend(compiler, compiler.render_tree(roots, overrides)?)?
        };
        merged(compiler, &pillar, &overrides.deep_copy()?)
    }

    fn extend(&self, compiler: &PillarCompiler, mut pillar: Map) -> Result<Map> {
        for (name, source) in &self.0 {
            let parts = match source {
                Source::Git(git) => git.compile(compiler),
                Source::Named(given) => {
                    named(&compiler.seeing(pillar.deep_copy()?), name, given).map(|part| vec![part])
                }
            };
            let context = format_args!("the `ext_pillar` source `{name}`");
            for part in parts.map_err(|error| error.context(context))? {
                // The files of a repository have told of themselves.
                if let Source::Named(_) = source {
                    compiler.note_pillar_layer(
                        &format!("the external pillar `{name}`"),
                        &[],
                        &part,
                        &Default::default(),
                    );
                }
                pillar = merged(compiler, &pillar, &part)?;
            }
        }
        Ok(pillar)
    }
}

/// The sources of external pillar that are built in.
pub const EXTERNAL_PILLARS: [&str; 8] =
    ["cmd_json", "cmd_yaml", "file_tree", "git", "http_json", "nodegroups", "stack", "vault"];

fn merged(scope: &Scope, below: &Map, above: &Map) -> Result<Map> {
    if above.is_empty() {
        return Ok(below.clone());
    }
    let settings = &scope.settings().pillar;
    let strategy = Strategy::parse(&settings.pillar_source_merging_strategy)?;
    merge::merge(below, above, strategy, settings.pillar_merge_lists)
}

fn named(scope: &PillarCompiler, name: &str, given: &Value) -> Result<Map> {
    let args = match given {
        Value::Map(named) => Args::from_map(named),
        Value::List(list) => Args { positional: list.to_vec(), named: Vec::new() },
        one => Args::new().arg(one),
    };
    let data = match name {
        "cmd_yaml" => Reader::parse::<command::Source>(args)?.yaml(scope)?,
        "cmd_json" => Reader::parse::<command::Source>(args)?.json(scope)?,
        "file_tree" => Reader::parse::<file_tree::Source>(args)?.read(scope)?.into(),
        "http_json" => Reader::parse::<http_json::Source>(args)?.read(scope)?,
        "nodegroups" => Reader::parse::<nodegroups::Source>(args)?.read(scope)?.into(),
        "stack" => stack::read(scope, args)?,
        "vault" => Reader::parse::<vault::Source>(args)?.read(scope)?.into(),
        _ => scope.modules().custom().ext_pillar(scope, name, args)?,
    };
    match data {
        Value::Map(data) => Ok(data),
        Value::None => Ok(Map::new()),
        other => bail!("it gave {}, not a map", other.kind()),
    }
}
