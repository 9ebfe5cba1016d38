//! `ext_pillar`: sources of pillar beside the pillar roots. If one fails, there is no pillar.

mod command;
mod file_tree;

use std::sync::Arc;

use salar_data::merge::{self, Strategy};
use salar_data::{Args, Map, Result, Str, Value, bail};
use salar_host::Host;

use crate::git::{Freshness, GitPillar};
use crate::{FileServer, PillarRequest, Reader, Session, Updatable};

pub(crate) struct External(Vec<(Str, Source)>);

enum Source {
    Git(GitPillar),
    /// Any other, with its arguments.
    Named(Value),
}

impl External {
    pub(crate) fn new(host: &Host, opts: &Map, freshness: Freshness) -> Result<Self> {
        let excluded = opts.get("exclude_ext_pillar").unwrap_or_default().one_or_many();
        let mut sources = Vec::new();
        for entry in opts.get("ext_pillar").unwrap_or_default().one_or_many() {
            let Some(entry) = entry.as_map() else {
                bail!("`ext_pillar` is a list of `- NAME: ARGUMENTS`");
            };
            for (name, given) in entry.entries().iter().filter(|(name, _)| !excluded.contains(name))
            {
                let source = if *name == "git" {
                    GitPillar::new(host, opts, given, freshness).map(Source::Git)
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

    /// The pillar of the roots and of these sources, with the request's overrides on top.
    pub(crate) fn compile(
        &self,
        session: &Session,
        roots: Arc<dyn FileServer>,
        request: &PillarRequest,
    ) -> Result<Map> {
        if self.0.is_empty() {
            return session.render_pillar(roots, request);
        }
        let bare = PillarRequest { overrides: Map::new(), ..request.clone() };
        let pillar = if session.flag("ext_pillar_first") {
            let external = self.extend(session, request.overrides.deep_copy()?, request)?;
            let seeing = session.seeing_pillar(external.deep_copy()?);
            merged(session, &external, &seeing.render_pillar(roots, &bare)?)?
        } else {
            self.extend(session, session.render_pillar(roots, request)?, request)?
        };
        merged(session, &pillar, &request.overrides.deep_copy()?)
    }

    fn extend(&self, session: &Session, mut pillar: Map, request: &PillarRequest) -> Result<Map> {
        for (name, source) in &self.0 {
            let parts = match source {
                Source::Git(git) => git.compile(session, request),
                Source::Named(given) => {
                    let seeing = session.seeing_pillar(pillar.deep_copy()?);
                    named(&seeing, name, given).map(|part| vec![part])
                }
            };
            let context = format_args!("the `ext_pillar` source `{name}`");
            for part in parts.map_err(|error| error.context(context))? {
                pillar = merged(session, &pillar, &part)?;
            }
        }
        Ok(pillar)
    }
}

fn merged(session: &Session, below: &Map, above: &Map) -> Result<Map> {
    if above.is_empty() {
        return Ok(below.clone());
    }
    let strategy = session.setting("pillar_source_merging_strategy");
    let strategy = Strategy::parse(strategy.as_deref().unwrap_or("smart"))?;
    merge::merge(below, above, strategy, session.flag("pillar_merge_lists"))
}

fn named(session: &Session, name: &str, given: &Value) -> Result<Map> {
    let args = match given {
        Value::Map(named) => Args::from_map(named),
        Value::List(list) => Args { positional: list.to_vec(), named: Vec::new() },
        one => Args::new().arg(one),
    };
    let data = match name {
        "cmd_yaml" => Reader::parse::<command::Source>(args)?.yaml(session)?,
        "cmd_json" => Reader::parse::<command::Source>(args)?.json(session)?,
        "file_tree" => Reader::parse::<file_tree::Source>(args)?.read(session)?.into(),
        _ => session.custom().ext_pillar(name, args)?,
    };
    match data {
        Value::Map(data) => Ok(data),
        Value::None => Ok(Map::new()),
        other => bail!("it gave {}, not a map", other.kind()),
    }
}
