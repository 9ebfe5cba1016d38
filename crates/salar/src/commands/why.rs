use std::fmt::Write;

use salar_data::secrets::{MASK, found_in, is_secret_name};
use salar_data::yaml::Step;
use salar_data::{Location, Result, Severity, Str, Value, bail, error, glob, json};
use salar_engine::{Graph, Job, Matches, PillarLayer, Problems};
use salar_host::Host;

use crate::console::{self, defused};
use crate::viewpoint::Viewpoint;

#[derive(clap::Args)]
pub struct Why {
    /// pillar:KEY, whose keys nest with `:`, or the id or name of a state
    #[arg(value_name = "WHAT")]
    subject: String,
    /// For a state, the SLS names of the run [default: those that top.sls gives the machine]
    #[arg(value_name = "SLS")]
    names: Vec<String>,
    #[command(flatten)]
    viewpoint: Viewpoint,
}

fn place(location: &Location) -> String {
    format!("{}:{}", location.source.name, location.line())
}

/// Follows keys into data, and returns what is there with the steps that lead to it.
fn find(data: Value, keys: &[&str]) -> Option<(Value, Vec<Step>)> {
    keys.iter().try_fold((data, Vec::new()), |(data, mut path), key| {
        let (step, value) = match &data {
            Value::List(list) => key.parse().ok().and_then(|index: usize| {
                Some((Step::Index(index), list.items().get(index)?.clone()))
            })?,
            _ => (
                Step::Key((*key).into()),
                data.as_map()?.entries().iter().find(|(own, _)| own.to_str() == *key)?.1.clone(),
            ),
        };
        path.push(step);
        Some((value, path))
    })
}

/// Returns what a layer has under these keys, and where that is written.
fn in_layer(layer: &PillarLayer, keys: &[&str]) -> Option<(Value, String)> {
    let nested = layer
        .under
        .iter()
        .rfold(layer.data.clone(), |inner, key| salar_data::map! { key => inner });
    let (value, path) = find(nested.into(), keys)?;
    let location = layer.positions.locate(path.get(layer.under.len()..).unwrap_or_default());
    Some((value, location.as_ref().map_or_else(|| layer.source.clone(), place)))
}

impl Why {
    pub fn run(self, host: &Host) -> Result<u8> {
        let job = self.viewpoint.job(host)?;
        let text = match self.subject.strip_prefix("pillar:") {
            Some(_) if !self.names.is_empty() => {
                bail!("pillar does not depend on the SLS names of a run")
            }
            Some(key) => self.pillar(&job, key)?,
            None => self.state(&job)?,
        };
        let text = if job.settings().output.show_secrets {
            text.as_str().into()
        } else {
            job.secrets().redact(&text)
        };
        console::print(&defused(&text)).map(|()| 0)
    }

    fn pillar(&self, job: &Job, key: &str) -> Result<String> {
        let (pillar, mut layers) = self.viewpoint.tree.dry_run(job)?.traced_pillar()?;
        if let Some(data) = self.viewpoint.tree.overrides(job.host())? {
            layers.push(PillarLayer {
                source: "--pillar".into(),
                under: Vec::new(),
                data,
                positions: Default::default(),
            });
        }
        layers.iter().for_each(|layer| job.hide(found_in(&layer.data.clone().into())));
        let keys: Vec<_> = key.split(':').collect();
        let shown = |value: &Value| match () {
            () if job.settings().output.show_secrets => json::dump(value, &json::Style::default()),
            () if keys.iter().any(|it| is_secret_name(it)) => Ok(MASK.into()),
            () => json::dump(&job.secrets().redact_data(value), &json::Style::default()),
        };
        let settings: Vec<_> =
            layers.iter().rev().filter_map(|layer| in_layer(layer, &keys)).collect();
        let result = find(pillar.into(), &keys).map(|it| it.0);
        let mut text = match &result {
            Some(value) => format!("{key}: {}\n", shown(value)?),
            None if settings.is_empty() => bail!("the pillar of {} has no `{key}`", job.id()),
            None => format!("{key} is not set, because what held it was replaced\n"),
        };
        // Maps are merged, and lists may be. Whatever is below a value of another kind is gone.
        let merges = |value: &Value| match (&result, value) {
            (Some(Value::Map(_)), Value::Map(_)) => true,
            (Some(Value::List(_)), Value::List(_)) => job.settings().pillar.pillar_merge_lists,
            _ => false,
        };
        let is_overwritten = job.settings().pillar.pillar_source_merging_strategy == "overwrite";
        let merged =
            settings.iter().take_while(|(value, _)| merges(value) && !is_overwritten).count();
        for (index, (value, place)) in settings.iter().enumerate() {
            let _ = match () {
                () if index < merged && merged > 1 => {
                    writeln!(text, "  merged from {place}: {}", shown(value)?)
                }
                () if index == 0 && result.is_some() => writeln!(text, "  set by {place}"),
                () => writeln!(text, "  overrides {place}: {}", shown(value)?),
            };
        }
        Ok(text)
    }

    fn state(&self, job: &Job) -> Result<String> {
        let (run, mut problems) = (self.viewpoint.tree.dry_run(job)?, Problems::default());
        run.pillar()?;
        let matches = match &self.names[..] {
            [] => run.top(&mut problems),
            names => Matches::named(&run.settings().saltenv(), names.iter().map(Str::from)),
        };
        let graph = run.link(run.load(&matches, &mut problems), false, &mut problems);
        run.hide_secrets_of(&graph.chunks);
        let fits = |text: &str| text == self.subject || glob::matches(&self.subject, text);
        let chunks = graph
            .chunks
            .iter()
            .enumerate()
            .filter(|(_, it)| fits(&it.id) || fits(&it.name.to_str()));
        let text: String = chunks.map(|(index, _)| explain(&graph, &matches, index)).collect();
        problems.errors.iter().for_each(|error| console::problem(Severity::Warning, error));
        if text.is_empty() {
            let error = error!("the run of {} has no state `{}`", job.id(), self.subject);
            return Err(error.suggest(&self.subject, graph.chunks.iter().map(|it| it.id.as_str())));
        }
        Ok(text)
    }
}

/// Tells how a state came into the run, what has changed it, and which states it is tied to.
fn explain(graph: &Graph, matches: &Matches, index: usize) -> String {
    let chunk = &graph.chunks[index];
    let (declared, mut sls) = (chunk.location(), chunk.sls.clone().unwrap_or_default());
    let mut lines = vec![format!(
        "is declared in `{sls}`{}",
        declared.as_ref().map(|it| format!(", at {}", place(it))).unwrap_or_default()
    )];
    // An SLS that the top file names itself needs no includer.
    for includer in chunk.includers() {
        lines.push(format!("`{sls}` is included by `{includer}`"));
        sls = includer.clone();
    }
    lines.push(match matches.origin(&sls) {
        Some((target, location)) => {
            format!("`{sls}` is given to the target '{target}', at {}", place(&location))
        }
        None => format!("`{sls}` is named for this run"),
    });
    for name in chunk.low.keys().iter().map(Value::to_str) {
        let is_elsewhere =
            |it: &Location| declared.as_ref().is_some_and(|own| own.source.name != it.source.name);
        lines.extend(
            chunk
                .argument_location(&name)
                .filter(is_elsewhere)
                .map(|it| format!("its `{name}` is set at {}", place(&it))),
        );
    }
    for (from, to, requisite) in super::graph::edges(graph) {
        lines.extend(
            (to == index).then(|| format!("comes after `{}` ({requisite})", graph.chunks[from].id)),
        );
        lines.extend(
            (from == index)
                .then(|| format!("comes before `{}` ({requisite})", graph.chunks[to].id)),
        );
    }
    let name = Some(chunk.name.to_str()).filter(|it| *it != chunk.id && !chunk.flag("no_log"));
    let name = name.map(|it| format!(" {it}")).unwrap_or_default();
    format!("{} {}.{}{name}\n  {}\n", chunk.id, chunk.state, chunk.function, lines.join("\n  "))
}
