mod login;

use std::path::PathBuf;
use std::sync::Arc;

use login::Login;
use parking_lot::Mutex;
use salar_config::{Config, OutputSettings, Overrides, ProcessSettings, Role, SshSettings};
use salar_data::target::{Kind, Subject, Target};
use salar_data::{Args, Context, FromValue, Map, Result, Source, Value, bail, error, map, yaml};
use salar_engine::{Job, parallel_map};
use salar_fleet::job::Answer;
use salar_host::Host;
use salar_remote::{Agent, Leaving, Options, Output};

use super::{NOTHING_MATCHED, exit_status};
use crate::invocation::Invocation;
use crate::jobs::Log;
use crate::matcher::Matcher;
use crate::output::{Format, Return, SinkFlags};
use crate::words::Reading;
use crate::{console, roster};

#[derive(clap::Args)]
pub struct Ssh {
    /// Which hosts of the roster, or one that is not in it, as USER@HOST or ssh://HOST:PORT
    target: String,
    /// The function, or with -r the command
    function: String,
    /// Its arguments, VALUE or KEY=VALUE, each read as YAML
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,

    #[command(flatten)]
    matcher: Matcher,
    /// What separates the keys of a grain target
    #[arg(long, default_value = ":")]
    delimiter: String,
    /// Run a command line in the login shell, and send no binary
    #[arg(short = 'r', long, alias = "raw-shell", conflicts_with_all = ["sudo", "wipe"])]
    raw: bool,
    /// The roster [default: `roster` in the configuration folder]
    #[arg(long, value_name = "FILE")]
    roster_file: Option<PathBuf>,
    /// The kind of roster
    #[arg(long, value_name = "KIND", value_parser = roster::KINDS)]
    roster: Option<String>,
    /// A file whose `salt-ssh` section has settings [default: ./Saltfile]
    #[arg(long, value_name = "FILE", env = "SALT_SALTFILE")]
    saltfile: Option<PathBuf>,
    /// Work on this many hosts at the same time [default: 25]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_procs: Option<u32>,
    /// Print all returns as one, when the last has come
    #[arg(id = "static_", short = 's', long = "static")]
    at_once: bool,
    /// Remove the binary from the host afterwards
    #[arg(short = 'w', long)]
    wipe: bool,
    #[command(flatten)]
    reading: Reading,
    /// Not needed: every file of the roots is served
    #[arg(long, hide = true)]
    extra_filerefs: Option<String>,
    /// Not needed: a binary that has changed is sent again
    #[arg(short = 't', long, alias = "thin", hide = true)]
    regen_thin: bool,

    #[command(flatten)]
    login: Login,
    #[command(flatten)]
    output: SinkFlags,
    /// Show secrets, and the diffs of files that only their owner may read
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    invocation: Invocation,
}

/// A host that the target may select. One with a mistake in its settings fails alone.
type Candidate = (String, Result<salar_remote::Ssh>);

impl Ssh {
    pub fn run(mut self, host: &Host) -> Result<u8> {
        let config = self.configuration(host)?;
        let (printer, sink) = self.output.open(&config)?;
        let at_once = config.ssh.ssh_max_procs;
        let words = if self.raw { &[][..] } else { &self.arguments };
        let args = self.reading.parse(&self.function, words)?;
        let job = crate::jobs::local(host, config, Arc::new(Log))?;
        if !self.raw && !job.modules().may_be_custom(&self.function) {
            job.modules().built_in().function(&self.function)?;
        }
        let (candidates, by_grains) = self.candidates(&job)?;

        let (sink, format) = (Mutex::new(sink), Format::of_function(&self.function));
        let print = |returns: &[Return]| sink.lock().write(&printer.print(returns, format)?);
        let outcomes = parallel_map(&candidates, at_once, |(id, ssh)| {
            let visit = |ssh| self.visit(&job, ssh, by_grains.as_ref(), args.clone());
            let answer = ssh.as_ref().map_err(Clone::clone).and_then(visit);
            let answer = answer.unwrap_or_else(|error| Some(Answer::failure(error)))?;
            let returned = Return::of(id, &answer);
            let kept =
                if self.at_once { Ok(Some(returned)) } else { print(&[returned]).map(|()| None) };
            Some((answer.retcode, kept))
        });
        let (statuses, kept): (Vec<_>, Vec<_>) = outcomes.into_iter().flatten().unzip();
        let kept: Vec<_> = kept.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        if !kept.is_empty() {
            print(&kept)?;
        }
        let worst = statuses.into_iter().map(exit_status).max();
        Ok(worst.unwrap_or_else(|| {
            console::print_error("No host of the roster matches the target.\n");
            NOTHING_MATCHED
        }))
    }

    /// Returns the master's configuration, under the Saltfile's settings, under the flags.
    fn configuration(&mut self, host: &Host) -> Result<Config> {
        let path = self.saltfile.clone().unwrap_or("Saltfile".into());
        let section = match host.read_text(&path)? {
            Some(text) => {
                yaml::load(&Source::sensitive(path.to_string_lossy(), text))?.get("salt-ssh")
            }
            None if self.saltfile.is_some() => bail!("there is no file {}", path.display()),
            None => None,
        };
        let section = Option::<Map>::from_value(section.unwrap_or_default());
        let section = section.context(|| path.display())?.unwrap_or_default();
        let mut from_file = Overrides::written(&section).context(|| path.display())?;
        if let Some(folder) = from_file.take(ProcessSettings::CONFIG_DIR) {
            self.invocation.prefer_folder(folder.to_string().into());
        }
        let flags = Overrides::new()
            .set_some(SshSettings::ROSTER_FILE, self.roster_file.as_ref())
            .set_some(SshSettings::ROSTER, self.roster.as_ref())
            .set_some(SshSettings::SSH_MAX_PROCS, self.max_procs)
            .set_some(OutputSettings::SHOW_SECRETS, self.show_secrets.then_some(true))
            .set_some(SshSettings::SSH_WIPE, self.wipe.then_some(true));
        let config = self.invocation.begin(host, Role::Master, &Overrides::new())?;
        config.with(&from_file.and(&flags)).context(|| path.display())
    }

    /// Returns the hosts that the target may match, and the target too if only a host's grains can
    /// settle it.
    fn candidates(&self, job: &Job) -> Result<(Vec<Candidate>, Option<Target>)> {
        let (config, kind) = (job.settings(), Kind::parse(self.matcher.kind())?);
        let general = self.login.settings(job)?;
        let is_address = self.target.starts_with("ssh://");
        let roster = roster::read(job.host(), config, None);
        let is_listed = roster.iter().flat_map(|it| &it.hosts).any(|(id, _)| *id == self.target);
        if kind == Kind::Glob && (is_address || self.target.contains('@')) && !is_listed {
            general.update(&config.ssh.roster_defaults);
            let url = format!("{}{}", if is_address { "" } else { "ssh://" }, self.target);
            let ssh = salar_remote::Ssh::from_url(&url, &general)?;
            return Ok((vec![(ssh.id().into(), Ok(ssh))], None));
        }
        let roster = roster?;
        let target = match roster.groups.get(&self.target).filter(|_| kind == Kind::Nodegroup) {
            Some(ids) => Target::list(ids.iter().map(|id| id.as_str().into())),
            None => self.selection(config, kind)?,
        };
        let mut candidates = Vec::new();
        for (id, own) in roster.hosts {
            if holds(&target, &id, None)? {
                let settings = roster::settings_of(&general, &own);
                candidates.push((id.clone(), salar_remote::Ssh::new(&id, &settings)));
            }
        }
        Ok((candidates, Some(target).filter(Target::reads_grains)))
    }

    fn selection(&self, config: &Config, kind: Kind) -> Result<Target> {
        let listed = config.ssh.ssh_list_nodegroups.get(&self.target);
        if let Some(ids) = listed.filter(|_| kind == Kind::Nodegroup) {
            let ids = Vec::<String>::from_value(ids).context(|| "`ssh_list_nodegroups`")?;
            return Ok(Target::list(ids.iter().flat_map(|id| id.split(',')).map(Into::into)));
        }
        let nodegroups = &config.machine.nodegroups;
        let target = Target::with_delimiter(&self.target, kind, &self.delimiter, nodegroups)?;
        if target.reads_pillar() {
            return Err(error!("pillar does not select SSH hosts").hint("target ids or grains"));
        }
        if target.reads_grains() && self.raw {
            bail!("a target of grains needs the agent, which -r does without");
        }
        Ok(target)
    }

    /// Runs the command on one host. Returns `None` if the host's grains rule it out.
    fn visit(
        &self,
        job: &Job,
        ssh: &salar_remote::Ssh,
        by_grains: Option<&Target>,
        args: Args,
    ) -> Result<Option<Answer>> {
        if self.raw {
            let words = std::iter::once(&self.function).chain(&self.arguments);
            let Output { status, stdout, stderr } =
                ssh.run(&words.map(String::as_str).collect::<Vec<_>>().join(" "))?;
            let value = map! { "retcode" => status, "stderr" => stderr, "stdout" => stdout };
            return Ok(Some(Answer { value: Value::from(value), retcode: status }));
        }
        let mut agent = Agent::start(job, ssh, Options::default())?;
        let work = || {
            if let Some(target) = by_grains {
                let grains =
                    Map::from_value(agent.call("grains.items", Args::new())?.output.to_value())?;
                if !holds(target, ssh.id(), Some(&grains))? {
                    return Ok(None);
                }
            }
            agent
                .call(&self.function, args)
                .map(|it| Some(Answer::new(it.output.to_value(), it.retcode)))
        };
        let answer = work();
        let wipes = job.settings().ssh.ssh_wipe;
        agent.leave(if wipes { Leaving::RemoveBinary } else { Leaving::KeepBinary });
        answer
    }
}

/// Tells whether a host matches the target. With no grains, only the id can rule a host out.
fn holds(target: &Target, id: &str, grains: Option<&Map>) -> Result<bool> {
    let none = &Map::new();
    let subject = Subject {
        id,
        grains: grains.unwrap_or(none),
        pillar: none,
        nodegroups: none,
        resource: None,
    };
    if grains.is_some() { target.matches(&subject) } else { target.could_match(&subject) }
}
