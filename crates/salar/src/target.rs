//! Where a job runs: this machine, or what `--on` names.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use salar_config::{Config, Overrides, RunSettings, SshSettings};
use salar_data::{Args, FromValue, Map, Result, Value, bail, error, glob};
use salar_engine::{Job, Returned, parallel_map};
use salar_host::Host;
use salar_incus::{Client, Flavour};
use salar_remote::{Agent, Leaving, Options, Ssh};

use crate::jobs::{self, Log};
use crate::minions;
use crate::roster::{self, Roster};

/// How many targets are worked on at once, unless `--jobs` says.
const USUAL_JOBS: usize = 16;

#[derive(clap::Args)]
pub struct Placement {
    /// Run elsewhere: a name, group or glob of the roster, ssh://USER@HOST:PORT, incus:NAME or lxd:NAME, in full incus:REMOTE:PROJECT/NAME, or on a master minions:TARGET. An instance's name may be a glob. Repeat it for more
    #[arg(long, value_name = "TARGET", value_parser = Selector::parse, conflicts_with = "id")]
    on: Vec<Selector>,
    /// The kind of roster [default: flat]
    #[arg(long, value_name = "KIND", value_parser = roster::KINDS, requires = "on")]
    roster: Option<String>,
    /// The roster [default: `roster` in the tree's folder, or in the configuration folder]
    #[arg(long, value_name = "FILE", requires = "on")]
    roster_file: Option<PathBuf>,
    /// Work on this many instances or hosts at the same time [default: 1 in a run, and 16 with --on]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
}

/// One value of `--on`.
#[derive(Clone)]
enum Selector {
    Address(Target),
    /// A name, a group or a glob of the roster.
    Listed(String),
    /// A compound target among the minions of the master on this machine.
    Minions(String),
}

impl Selector {
    fn parse(written: &str) -> Result<Self, String> {
        if let Some(target) = written.strip_prefix("minions:") {
            Ok(Self::Minions(target.into()))
        } else if written.contains(':') {
            Target::parse(written).map(Self::Address)
        } else {
            Ok(Self::Listed(written.into()))
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Target {
    Here,
    Instance {
        flavour: Flavour,
        remote: Option<String>,
        project: Option<String>,
        name: String,
        written: String,
    },
    Ssh {
        name: String,
        written: String,
    },
    /// A host of the roster, with its settings there.
    Listed {
        name: String,
        settings: Value,
    },
    Minion {
        name: String,
    },
}

impl Target {
    pub fn parse(written: &str) -> Result<Self, String> {
        let (flavour, rest) = match written.split_once(':') {
            Some(("incus", rest)) => (Flavour::Incus, rest),
            Some(("lxd", rest)) => (Flavour::Lxd, rest),
            Some(("ssh", _)) => {
                let host =
                    Ssh::from_url(written, &Map::new()).map_err(|error| error.to_string())?;
                return Ok(Self::Ssh { name: host.id().into(), written: written.into() });
            }
            _ => return Err("expected ssh://HOST, incus:NAME or lxd:NAME".into()),
        };
        let split = |text: &str, mark| {
            text.split_once(mark).map_or((None, text.to_owned()), |(head, tail)| {
                (Some(head.to_owned()), tail.to_owned())
            })
        };
        let (remote, rest) = split(rest, ':');
        let (project, name) = split(&rest, '/');
        if name.is_empty() {
            return Err("the instance's name is missing".into());
        }
        Ok(Self::Instance { flavour, remote, project, name, written: written.into() })
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Here => "local",
            Self::Instance { name, .. }
            | Self::Ssh { name, .. }
            | Self::Listed { name, .. }
            | Self::Minion { name } => name,
        }
    }

    /// Returns an instance's kind of server, remote and project, however much of them was written.
    fn place(&self, host: &Host) -> Option<(Flavour, String, String)> {
        let Self::Instance { flavour, remote, project, .. } = self else { return None };
        let client =
            Client::new(host, None, *flavour, remote.as_deref(), project.as_deref()).ok()?;
        Some((*flavour, client.remote().into(), client.project.clone()))
    }

    /// Returns the instances whose names fit, if this one's name is a glob, and otherwise this target.
    fn expand(&self, host: &Host, config: &Config) -> Result<Vec<Self>> {
        let Self::Instance { flavour, remote, project, name: pattern, written } = self else {
            return Ok(vec![self.clone()]);
        };
        if !glob::has_wildcard(pattern) {
            return Ok(vec![self.clone()]);
        }
        let job = jobs::local(host, config.isolated()?, Arc::new(Log))?;
        let mut names = flavour.client(&job, remote.as_deref(), project.as_deref())?.instances()?;
        names.retain(|name| glob::matches(pattern, name));
        if names.is_empty() {
            bail!("no instance matches `{written}`");
        }
        let place = written.strip_suffix(pattern.as_str()).unwrap_or_default();
        let one = |name: String| Self::Instance {
            flavour: *flavour,
            remote: remote.clone(),
            project: project.clone(),
            written: format!("{place}{name}"),
            name,
        };
        Ok(names.into_iter().map(one).collect())
    }

    /// Calls a function on the target.
    pub fn call(&self, job: &Job, function: &str, args: Args) -> Result<Returned> {
        self.call_within(job, function, args, None)
    }

    /// Works like [`Target::call`]. With a `limit`, the connection is a new one, and must be made in that time.
    pub fn call_within(
        &self,
        job: &Job,
        function: &str,
        args: Args,
        limit: Option<Duration>,
    ) -> Result<Returned> {
        let unshared = |host: Ssh| limit.into_iter().fold(host, Ssh::unshared);
        let mut agent = match self {
            Self::Here => return job.call(function, args),
            Self::Minion { name } => return minions::call(job, name, function, args, limit),
            Self::Instance { flavour, remote, project, name, .. } => {
                let instance = flavour.instance(job, remote.as_deref(), project.as_deref(), name);
                Agent::start(job, &instance?.inside()?, Options::default())?
            }
            Self::Ssh { written, .. } => {
                let host = Ssh::from_url(written, &roster::general_settings(job))?;
                Agent::start(job, &unshared(host), Options::default())?
            }
            Self::Listed { name, settings } => {
                let all = roster::settings_of(
                    &roster::login_settings(job),
                    &Map::from_value(settings.clone())?,
                );
                Agent::start(job, &unshared(Ssh::new(name, &all)?), Options::default())?
            }
        };
        let returned = agent.call(function, args);
        agent.leave(Leaving::KeepBinary);
        returned.map(|it| Returned { output: it.output, retcode: it.retcode })
    }
}

/// Returns the hosts that a name, a group or a glob selects. A host wins over a group of its name.
fn listed(roster: &Roster, word: &str) -> Result<Vec<Target>> {
    let ids = || roster.hosts.iter().map(|(id, _)| id.as_str());
    let group = roster.groups.get(word).filter(|_| !ids().any(|id| id == word));
    let fits = |id: &String| group.map_or_else(|| glob::matches(word, id), |ids| ids.contains(id));
    let hosts = roster.hosts.iter().filter(|(id, _)| fits(id));
    let targets: Vec<_> = hosts
        .map(|(id, own)| Target::Listed { name: id.clone(), settings: own.clone().into() })
        .collect();
    if targets.is_empty() {
        return Err(error!("no host of the roster matches `{word}`").suggest(word, ids()));
    }
    Ok(targets)
}

impl Placement {
    /// Returns the settings that the flags stand for.
    pub fn settings(&self) -> Overrides {
        Overrides::new()
            .set_some(RunSettings::STATE_JOBS, self.jobs.map(u32::from))
            .set_some(SshSettings::ROSTER, self.roster.as_ref())
            .set_some(SshSettings::ROSTER_FILE, self.roster_file.as_ref())
    }

    /// Tells whether the job runs on this machine alone.
    pub fn is_here(&self) -> bool {
        self.on.is_empty()
    }

    /// Tells whether the targets are all minions.
    pub fn has_only_minions(&self) -> bool {
        !self.is_here() && self.on.iter().all(|it| matches!(it, Selector::Minions(_)))
    }

    /// Tells whether one job of the master can serve all the targets.
    pub fn is_one_job(&self) -> bool {
        self.has_only_minions() && self.jobs.is_none()
    }

    /// Returns the word for one of the targets.
    pub fn noun(&self) -> &'static str {
        if self.has_only_minions() { "minion" } else { "machine" }
    }

    /// Tells whether any target is a minion.
    pub fn has_minions(&self) -> bool {
        self.on.iter().any(|it| matches!(it, Selector::Minions(_)))
    }

    /// Returns the flags as a saved plan keeps them, which is without the settings in an address that may be secret.
    pub fn to_saved(&self) -> Map {
        let written = |selector: &Selector| match selector {
            Selector::Address(Target::Ssh { written, .. }) => {
                let (address, query) = written.split_once('?').unwrap_or((written, ""));
                let public: Vec<_> = query
                    .split('&')
                    .filter(|it| {
                        !it.split('=')
                            .next()
                            .is_some_and(|key| key.contains("passwd") || key.contains('%'))
                    })
                    .collect();
                format!("{address}?{}", public.join("&")).trim_end_matches('?').to_owned()
            }
            Selector::Address(Target::Instance { written, .. }) | Selector::Listed(written) => {
                written.clone()
            }
            Selector::Address(other) => other.name().into(),
            Selector::Minions(target) => format!("minions:{target}"),
        };
        let file = self.roster_file.as_ref().and_then(|it| std::path::absolute(it).ok());
        salar_data::map! { "on" => self.on.iter().map(written).collect::<Value>(), "roster" => self.roster.clone(), "roster_file" => file }
    }

    /// Takes the targets of a saved plan, unless the flags name some.
    pub fn take_saved(&mut self, saved: &Map) -> Result<()> {
        let field = |name| saved.get(name).unwrap_or_default();
        if self.on.is_empty() {
            let parse = |written: String| Selector::parse(&written).map_err(salar_data::Error::new);
            self.on =
                Vec::from_value(field("on"))?.into_iter().map(parse).collect::<Result<_>>()?;
            (self.roster, self.roster_file) = (
                FromValue::from_value(field("roster"))?,
                FromValue::from_value(field("roster_file"))?,
            );
        }
        Ok(())
    }

    /// Returns each target once. `folder` is the tree's, which may hold the roster.
    pub fn targets(
        &self,
        host: &Host,
        config: &Config,
        folder: Option<&Path>,
    ) -> Result<Vec<Target>> {
        if self.is_here() {
            return Ok(vec![Target::Here]);
        }
        let needs_roster = self.on.iter().any(|it| matches!(it, Selector::Listed(_)));
        let roster =
            if needs_roster { roster::read(host, config, folder)? } else { Roster::default() };
        let mut targets = Vec::new();
        for selector in &self.on {
            let found = match selector {
                Selector::Address(target) => target.expand(host, config)?,
                Selector::Listed(word) => listed(&roster, word)?,
                Selector::Minions(target) => minions::matching(config, target)?,
            };
            for target in found {
                let is_same = |other: &Target| {
                    *other == target
                        || (other.name() == target.name()
                            && other.place(host).is_some_and(|it| Some(it) == target.place(host)))
                };
                if !targets.iter().any(is_same) {
                    targets.push(target);
                }
            }
        }
        Ok(targets)
    }

    /// Does `work` for each target, under the label that its output goes by. The results are in the targets' order.
    pub fn each<T: Send>(
        &self,
        targets: &[Target],
        work: impl Fn(&Target, &str) -> T + Sync,
    ) -> Vec<(String, T)> {
        self.each_among(targets, targets, work)
    }

    /// Works like [`Placement::each`], on some of the targets.
    pub fn each_among<T: Send>(
        &self,
        some: &[Target],
        targets: &[Target],
        work: impl Fn(&Target, &str) -> T + Sync,
    ) -> Vec<(String, T)> {
        parallel_map(some, self.jobs.map_or(USUAL_JOBS, usize::from), |target| {
            let shared =
                || targets.iter().filter(|other| other.name() == target.name()).count() > 1;
            let label = match target {
                Target::Instance { written, .. } | Target::Ssh { written, .. } if shared() => {
                    written
                }
                _ => target.name(),
            };
            (label.to_owned(), work(target, label))
        })
    }
}
