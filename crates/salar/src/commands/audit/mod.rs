mod compare;
mod needs;
mod uses;
mod versions;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use needs::{Need, Needs, Supply};
use salar_config::{Config, Overrides, Role, SourceSettings};
use salar_data::{Error, ErrorKind, Map, Result, Value, json, map};
use salar_engine::source::is_custom_code;
use salar_engine::{FileServer, Job};
use salar_fleet::returners::names_in;
use salar_host::Host;
use salar_python::Offering;
use salar_sources::Roots;
pub use uses::Scanner;

use crate::console::{self, defused};
use crate::jobs::{self, Log};
use crate::report::counted;
use crate::{invocation, project};

/// A larger file is no template.
const LARGEST: u64 = 4 << 20;
/// So many rows of each section are shown, unless all are asked for.
const ROWS: usize = 12;
/// These folders of a tree hold code that Salt would run, and salar does not.
const UNRUN: [&str; 6] = ["_auth", "_clouds", "_executors", "_matchers", "_output", "_proxy"];

#[derive(clap::Args)]
pub struct Audit {
    /// The folder that holds salt/ (or states/) and pillar/
    #[arg(short = 'C', long = "directory", value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Take the roots and all other settings from the master or minion configuration in this folder
    #[arg(short, long, value_name = "DIR", conflicts_with = "folder")]
    config_dir: Option<PathBuf>,
    /// Also compile and dry-run this machine's states with the installed Salt, and show each difference
    #[arg(long)]
    compare: bool,
    /// List everything, with what is built in
    #[arg(short, long)]
    verbose: bool,
    /// How to print the findings
    #[arg(long, default_value = "human", value_parser = ["human", "json"])]
    out: String,
}

fn place_of(error: &Error) -> String {
    error.location().map(|at| format!("{}:{}", at.source.name, at.line())).unwrap_or_default()
}

impl Audit {
    pub fn of_configuration(folder: PathBuf) -> Self {
        Self {
            folder: None,
            config_dir: Some(folder),
            compare: false,
            verbose: false,
            out: "human".into(),
        }
    }

    pub fn run(self, host: &Host) -> Result<u8> {
        let (mut needs, mut differences) = (Needs::default(), None);
        let mut has_states = true;
        let configs = self.configurations(host, &mut needs)?;
        let start = |config: &Config| {
            jobs::local(
                host,
                config.with(&Overrides::new().set(SourceSettings::FILE_CLIENT, "local"))?,
                Arc::new(Log),
            )
        };
        if let Some(config) = configs.first() {
            has_states = read_tree(&start(config)?, &mut needs)?;
        }
        for config in &configs {
            read_settings(&start(config)?, &mut needs)?;
        }
        if let Some(config) = configs.last().filter(|_| self.compare) {
            differences = Some(compare::compare(
                &start(config)?,
                self.config_dir.as_deref().filter(|_| config.role == Role::Minion),
            )?);
        }
        let needs = needs.sorted();
        let text = if self.out == "json" {
            as_json(&needs, &differences)?
        } else {
            let note = "There is no SLS file here, so only the settings were read. A minion's tree is on its master.\n";
            [if has_states { "" } else { note }, &self.as_text(&needs, &differences)].concat()
        };
        console::print(&text)?;
        Ok(u8::from(
            needs.iter().any(|it| it.supply == Supply::Blocker)
                || differences.is_some_and(|it| !it.is_empty()),
        ))
    }

    /// Returns the configurations that can be read, a master's first, and notes the settings that salar lacks.
    fn configurations(&self, host: &Host, needs: &mut Needs) -> Result<Vec<Config>> {
        let Some(folder) = &self.config_dir else {
            return Ok(vec![Config::new(
                Role::Minion,
                &project::discover(host, self.folder.as_deref().unwrap_or(Path::new(".")))?,
            )?]);
        };
        let is_there = |name: &str| {
            host.exists(folder.join(name)) || host.exists(folder.join(format!("{name}.d")))
        };
        let roles = [
            (Role::Master, is_there("master")),
            (Role::Minion, is_there("minion") || !is_there("master")),
        ];
        let mut configs = Vec::new();
        for (role, _) in roles.into_iter().filter(|(_, is_there)| *is_there) {
            let faults = match invocation::load(host, Some(folder), role) {
                Ok((config, warnings)) => {
                    configs.push(config);
                    warnings
                }
                Err(error) if *error.kind() == ErrorKind::Unsupported => vec![error],
                Err(error) => return Err(error),
            };
            for fault in &faults {
                let supply = if *fault.kind() == ErrorKind::Unsupported {
                    Supply::Blocker
                } else {
                    Supply::NoEffect
                };
                needs.note(
                    "configuration",
                    &fault.message().to_string(),
                    place_of(fault),
                    supply,
                )?;
            }
        }
        Ok(configs)
    }

    fn as_text(&self, needs: &[Need], differences: &Option<Vec<String>>) -> String {
        let (mut text, blockers) =
            (String::new(), needs.iter().filter(|it| it.supply == Supply::Blocker).count());
        for section in needs.chunk_by(|a, b| a.supply == b.supply) {
            let (heading, rows) = match &section[0].supply {
                Supply::BuiltIn => ("Built in".into(), 0),
                Supply::Own => ("In the tree's own Python".into(), 0),
                Supply::Bridge { package, is_installed } => (
                    format!(
                        "Bridged to {package}, which is {}installed here",
                        if *is_installed { "" } else { "not " }
                    ),
                    ROWS,
                ),
                Supply::OtherSystem => {
                    ("For systems other than Linux, whose minions stay with Salt".into(), 0)
                }
                Supply::NoEffect => ("Settings that have no effect".into(), ROWS),
                Supply::Blocker => ("Blocking the move".into(), section.len()),
            };
            let uses = section.iter().map(|it| it.count).sum();
            text += &format!(
                "{heading}: {}, {}\n",
                counted(section.len(), "name"),
                counted(uses, "use")
            );
            let shown =
                &section[..if self.verbose { section.len() } else { rows.min(section.len()) }];
            for Need { what, name, count, place, .. } in shown {
                text += &format!(
                    "  {count:>5}  {:<44}  {}\n",
                    defused(&format!("{what} {name}")),
                    defused(place)
                );
            }
            if (1..section.len()).contains(&shown.len()) {
                text += &format!(
                    "         and {} more, which --verbose lists\n",
                    section.len() - shown.len()
                );
            }
        }
        if let Some(all) = differences {
            text += &format!("Beside Salt on this machine: {}\n", counted(all.len(), "difference"));
            text.extend(all.iter().map(|it| format!("  {}\n", defused(it))));
        }
        text + &if blockers == 0 {
            "Nothing blocks the move.\n".into()
        } else {
            format!("The move has {}.\n", counted(blockers, "blocker"))
        }
    }
}

fn as_json(needs: &[Need], differences: &Option<Vec<String>>) -> Result<String> {
    let section = |is_in: fn(&Supply) -> bool| {
        needs.iter().filter(|it| is_in(&it.supply)).map(Need::to_value).collect::<Value>()
    };
    let all = map! {
        "version" => 1,
        "built_in" => section(|it| *it == Supply::BuiltIn),
        "own" => section(|it| *it == Supply::Own),
        "bridged" => section(|it| matches!(it, Supply::Bridge { .. })),
        "other_systems" => section(|it| *it == Supply::OtherSystem),
        "no_effect" => section(|it| *it == Supply::NoEffect),
    "blockers" => section(|it| *it == Supply::Blocker),
        "differences" => differences.clone(),
    };
    Ok(json::dump(&all.into(), &Default::default())? + "\n")
}

/// Notes what the files of every environment and of pillar use.
fn read_tree(job: &Job, needs: &mut Needs) -> Result<bool> {
    let (host, scanner) = (job.host(), Scanner::new()?);
    let environments = job.files().environments()?;
    job.modules().custom().enter(job, environments.iter().map(Into::into).collect());
    let mut files = Vec::new();
    let pillar = Roots::of_pillar(host, &job.settings().sources);
    for (server, has_states) in [(job.files() as &dyn FileServer, true), (&pillar, false)] {
        for saltenv in server.environments()? {
            let marks: Vec<_> =
                [(!has_states).then_some("pillar"), Some(&*saltenv).filter(|it| *it != "base")]
                    .into_iter()
                    .flatten()
                    .collect();
            let suffix =
                if marks.is_empty() { String::new() } else { format!(" ({})", marks.join(", ")) };
            for path in server.list(&saltenv, "")?.files {
                files.extend(
                    server
                        .fetch(&saltenv, &path)?
                        .map(|local| (path, suffix.clone(), local, has_states)),
                );
            }
        }
    }
    let has_any = files.iter().any(|(path, .., has_states)| *has_states && path.ends_with(".sls"));
    for (path, suffix, local, has_states) in files {
        let top = path.split('/').next().unwrap_or_default();
        if has_states && path.ends_with(".py") && UNRUN.contains(&top) {
            needs.note("folder", top, format!("{path}{suffix}"), Supply::Blocker)?;
        }
        let renderer = path.strip_prefix("_renderers/").and_then(|it| it.strip_suffix(".py"));
        if let Some(name) = renderer.filter(|it| has_states && salar_render::is_built_in(it)) {
            needs.note(
                "own version of the renderer",
                name,
                format!("{path}{suffix}"),
                Supply::Blocker,
            )?;
        }
        // Any other Python is content, which is only copied or rendered.
        let name = if path.ends_with(".py") && !is_custom_code(&path) { "content" } else { &path };
        let is_hidden = path.split('/').any(|part| part.starts_with('.'));
        let is_prose = path.ends_with(".md") || path.ends_with(".rst");
        if is_hidden || is_prose || host.stat(&local)?.is_none_or(|it| it.len() > LARGEST) {
            continue;
        }
        let text = versions::without_dead_branches(host.read_lossy(&local)?.unwrap_or_default())?;
        for used in scanner.scan(name, &text, has_states)? {
            needs.add(job, used.offering, &used.name, format!("{path}:{}{suffix}", used.line))?;
        }
    }
    Ok(has_any)
}

/// Notes the sources of external pillar, the drivers of sdb profiles, and what a daemon runs by itself.
#[expect(clippy::disallowed_methods, reason = "a profile may have any name")]
fn read_settings(job: &Job, needs: &mut Needs) -> Result<()> {
    for name in job.settings().sources.ext_pillar.iter().flat_map(Map::keys) {
        needs.add(job, Offering::Pillar, &name.to_str(), "the setting `ext_pillar`".into())?;
    }
    let plugins = &job.settings().plugins;
    let hosted = [
        (Offering::Beacon, "beacons", salar_fleet::modules_of_beacons(&plugins.beacons)),
        (Offering::Engine, "engines", salar_fleet::modules_of_engines(job.settings())?),
        (Offering::Returner, "return", names_in(&plugins.returners)),
        (Offering::Returner, "schedule_returner", names_in(&plugins.schedule_returner)),
        (Offering::Returner, "event_return", names_in(&plugins.event_return)),
        (
            Offering::Returner,
            "master_job_cache",
            salar_fleet::returners::of_jobs(job.settings()).into_iter().collect(),
        ),
        (
            Offering::Top,
            "master_tops",
            plugins.master_tops.keys().iter().map(Value::to_string).collect(),
        ),
    ];
    for (offering, setting, names) in hosted {
        for name in names {
            needs.add(job, offering, &name, format!("the setting `{setting}`"))?;
        }
    }
    for (name, profile) in job.settings().opts().entries().iter() {
        if let Some(Value::Str(driver)) = profile.get("driver") {
            needs.add(job, Offering::Sdb, &driver, format!("the profile `{name}`"))?;
        }
    }
    Ok(())
}
