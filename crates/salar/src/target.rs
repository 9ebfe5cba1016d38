//! Where a job runs: this machine, or what `--on` names.

use salar_data::{Args, Map, Result};
use salar_engine::{Job, Returned, parallel_map};

use salar_config::{Overrides, RunSettings};
use salar_incus::Flavour;
use salar_remote::{Agent, Leaving, Options, Ssh};

use crate::roster;

/// How many targets are worked on at once, unless `--jobs` says.
const USUAL_JOBS: usize = 16;

#[derive(clap::Args)]
pub struct Placement {
    /// Run elsewhere: ssh://USER@HOST:PORT, incus:NAME or lxd:NAME, in full incus:REMOTE:PROJECT/NAME. Repeat it for more
    #[arg(long, value_name = "TARGET", value_parser = Target::parse, conflicts_with = "id")]
    on: Vec<Target>,
    /// Work on this many instances or hosts at the same time [default: 1 in a run, and 16 with --on]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    jobs: Option<u16>,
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

    fn name(&self) -> &str {
        if let Self::Instance { name, .. } | Self::Ssh { name, .. } = self { name } else { "local" }
    }

    /// Calls a function on the target.
    pub fn call(&self, job: &Job, function: &str, args: Args) -> Result<Returned> {
        let mut agent = match self {
            Self::Here => return job.call(function, args),
            Self::Instance { flavour, remote, project, name, .. } => {
                let instance = flavour.instance(job, remote.as_deref(), project.as_deref(), name);
                Agent::start(job, &instance?.inside()?, Options::default())?
            }
            Self::Ssh { written, .. } => {
                let host = Ssh::from_url(written, &roster::general_settings(job))?;
                Agent::start(job, &host, Options::default())?
            }
        };
        let returned = agent.call(function, args);
        agent.leave(Leaving::KeepBinary);
        returned.map(|it| Returned { output: it.output, retcode: it.retcode })
    }
}

impl Placement {
    /// Returns the setting that `--jobs` stands for.
    pub fn settings(&self) -> Overrides {
        Overrides::new().set_some(RunSettings::STATE_JOBS, self.jobs.map(u32::from))
    }

    /// Tells whether the job runs on this machine alone.
    pub fn is_here(&self) -> bool {
        self.on.is_empty()
    }

    /// Does `work` for each target, under the label that its output goes by. The results are in the targets' order.
    pub fn each<T: Send>(&self, work: impl Fn(&Target, &str) -> T + Sync) -> Vec<(String, T)> {
        let mut targets: Vec<_> = self
            .on
            .iter()
            .enumerate()
            .filter(|(index, target)| !self.on[..*index].contains(target))
            .map(|(_, target)| target)
            .collect();
        if targets.is_empty() {
            targets.push(&Target::Here);
        }
        parallel_map(&targets, self.jobs.map_or(USUAL_JOBS, usize::from), |target| {
            let shared = targets.iter().filter(|other| other.name() == target.name()).count() > 1;
            let label = match target {
                Target::Instance { written, .. } | Target::Ssh { written, .. } if shared => written,
                _ => target.name(),
            };
            (label.to_owned(), work(target, label))
        })
    }
}
