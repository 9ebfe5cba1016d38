//! Salt's own roster: a template that gives each id its settings.

use std::path::Path;
use std::sync::Arc;

use salar_config::Config;
use salar_data::{Context, FromValue, Map, Result, Source, Value, bail, map};
use salar_engine::{JobOptions, Template};
use salar_host::Host;
use salar_sources::Local;

use super::Roster;
use crate::jobs::{self, Log};

pub(super) fn read(host: &Host, config: &Config, path: &Path) -> Result<Roster> {
    // The roster's template has no use for the master's pillar, which need not even compile.
    let options = JobOptions { cached_pillar: Some(Map::new()), ..JobOptions::default() };
    let upstream = Arc::new(Local::new(host, config)?);
    let job = jobs::start(host, config.isolated()?, upstream, Arc::new(Log), options)?;
    let source =
        Source::decode(path.to_string_lossy(), host.read(path)?.unwrap_or_default(), true)?;
    let template = Template { source, path: None, saltenv: "base", sls: None, context: Map::new() };
    let rendered = job.render(template, &config.render.renderer)?;
    let entries = Option::<Map>::from_value(rendered).context(|| path.display())?;
    let entry = |(id, own): (&Value, &Value)| match own {
        Value::Map(own) => Ok((id.to_string(), own.clone())),
        Value::Str(_) => Ok((id.to_string(), map! { "host" => own })),
        other => bail!("{}: `{id}` is {}, not a host's settings", path.display(), other.kind()),
    };
    let hosts = entries.unwrap_or_default().entries().iter().map(entry).collect::<Result<_>>()?;
    Ok(Roster { hosts, ..Roster::default() })
}
