use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use salar_config::{
    Config, MachineSettings, MinionSettings, OutputSettings, Overrides, ProcessSettings, Role,
    SourceSettings,
};
use salar_data::{Args, Context, Error, Map, Result, Severity, Value, bail, map};
use salar_engine::{Job, Output, Returned};
use salar_fleet::job::{Answer, Target, Work};
use salar_fleet::minion::{OneOffJob, has_master};
use salar_host::Host;

use super::exit_status;
use crate::invocation::Invocation;
use crate::jobs::{Log, platform};
use crate::output::{Format, Printer, Return, SinkFlags};
use crate::returning::Returning;
use crate::target::Placement;
use crate::words::{Reading, seconds};
use crate::{console, jobs, logging};

const NO_SUCH_FUNCTION: u8 = 255;

#[derive(clap::Args)]
pub struct Call {
    /// The function, such as state.apply
    #[arg(required_unless_present_any = ["grains", "doc"])]
    function: Option<String>,
    /// Its arguments, VALUE or KEY=VALUE, each read as YAML
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,

    /// Use the roots on this machine, and no master
    #[arg(long)]
    local: bool,
    /// A file root of the base environment; repeat it for more
    #[arg(long, value_name = "DIR")]
    file_root: Vec<PathBuf>,
    /// A pillar root of the base environment; repeat it for more
    #[arg(long, value_name = "DIR")]
    pillar_root: Vec<PathBuf>,
    /// The minion's id
    #[arg(long)]
    id: Option<String>,
    /// The folder of the lock and of downloads
    #[arg(long, value_name = "DIR")]
    cachedir: Option<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// Exit with the function's own status: 1 for a compile error, 2 for a failed state, 5 for bad pillar
    #[arg(long)]
    retcode_passthrough: bool,
    /// Show secrets, and the diffs of files that only their owner may read
    #[arg(long)]
    show_secrets: bool,
    /// Print the grains
    #[arg(short = 'g', long, conflicts_with = "function")]
    grains: bool,
    /// Print the manual of the function, or of all
    #[arg(short = 'd', long, alias = "documentation", conflicts_with = "grains")]
    doc: bool,

    /// Run on this machine's resources too, as far as --tgt selects them
    #[arg(short = 'r', long, conflicts_with = "on")]
    resources: bool,
    /// Which of this machine and its resources
    #[arg(long, value_name = "TARGET", default_value = "*", requires = "resources")]
    tgt: String,
    /// How that is read: glob, list, compound, grain, grain_pcre or pcre
    #[arg(
        long,
        alias = "tgt_type",
        value_name = "KIND",
        default_value = "glob",
        requires = "resources"
    )]
    tgt_type: String,
    /// The master to ask, in place of the configured one
    #[arg(long, value_name = "HOST", conflicts_with_all = ["local", "on"])]
    master: Option<String>,

    /// How many seconds signing in to the master may take [default: 60]
    #[arg(short = 't', long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    returning: Returning,
    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    output: SinkFlags,
    #[command(flatten)]
    invocation: Invocation,
}

impl Call {
    pub fn run(self, host: &Host) -> Result<u8> {
        let config = self.configuration(host)?;
        let (printer, mut sink) = self.output.open(&config)?;
        let (job, signed_in) = if has_master(&config) {
            let signed_in = OneOffJob::open(&platform(Arc::new(Log)), config.with_id(host)?)?;
            logging::hide_until_exit(signed_in.job.secrets());
            (signed_in.job.clone(), Some(signed_in))
        } else {
            (jobs::local(host, config, Arc::new(Log))?, None)
        };
        let (function, words) = match self.function.clone() {
            name if self.doc => ("sys.doc".into(), name.into_iter().collect()),
            Some(function) => (function, self.arguments.clone()),
            None => ("grains.items".into(), Vec::new()),
        };
        let args = self.reading.parse(&function, &words)?;
        let route = self.returning.route()?;
        if !route.ret.is_empty() && (self.resources || !self.placement.is_here()) {
            bail!("--return is for a call on this machine alone");
        }
        if self.resources {
            let (text, worst) = self.on_resources(&job, &printer, &function, args)?;
            return sink.write(&text).map(|()| self.status(worst));
        }
        // Whether a custom module loads elsewhere is for that machine to say.
        let is_remote = !self.placement.is_here() && job.modules().may_be_custom(&function);
        if !is_remote && let Err(error) = job.modules().offers(&function) {
            console::problem(Severity::Error, &error);
            return Ok(NO_SUCH_FUNCTION);
        }
        let targets = self.placement.targets(job.host(), job.settings(), None)?;
        let answers =
            self.placement.each(&targets, |target, _| target.call(&job, &function, args.clone()));
        let (mut returns, mut worst) = (Vec::new(), 0);
        for (label, answer) in answers {
            match answer {
                Ok(returned) => {
                    let returned = with_status(returned);
                    worst = worst.max(exit_status(returned.retcode));
                    returns.push((label, returned));
                }
                Err(error) if self.placement.is_here() => return Err(error),
                Err(error) => {
                    console::problem(Severity::Error, &error.context(label));
                    worst = worst.max(1);
                }
            }
        }
        let shown: Vec<_> = returns
            .iter()
            .map(|(label, it)| Return::new(label, it.output.clone(), it.retcode))
            .collect();
        let printed = printer
            .print(&shown, Format::of_function(&function))
            .and_then(|text| sink.write(&text));
        if let Some((signed_in, (_, returned))) =
            signed_in.filter(|_| self.placement.is_here()).zip(returns.first())
        {
            signed_in.report(&Work::one(&function, args.clone()), &returned.clone().into());
        }
        if let Some((_, returned)) = returns.first().filter(|_| !route.ret.is_empty()) {
            route.deliver_answer(&job, &Work::one(&function, args), &returned.clone().into())?;
        }
        // The process is about to end, which frees them faster.
        std::mem::forget((shown, returns, (!has_master(job.settings())).then_some(job)));
        printed.map(|()| self.status(worst))
    }

    fn status(&self, worst: u8) -> u8 {
        if self.retcode_passthrough { worst } else { worst.min(1) }
    }

    /// Calls a function on the targeted resources. As in Salt, several answers stand under their
    /// ids, and a single one under none.
    fn on_resources(
        &self,
        job: &Job,
        printer: &Printer,
        function: &str,
        args: Args,
    ) -> Result<(String, u8)> {
        let (target, work) = (Target::new(&self.tgt, &self.tgt_type)?, Work::one(function, args));
        let answers = salar_fleet::resource::call(&platform(Arc::new(Log)), job, &target, &work)?;
        let own = job.id();
        let each: Vec<_> = answers
            .iter()
            .map(|(id, answer)| Return::of(id.as_deref().unwrap_or(&own), answer))
            .collect();
        let usual = Format::of_function(function);
        let text = match &answers[..] {
            [] => bail!("`{}` selects neither `{own}` nor any of its resources", self.tgt),
            [(_, only)] => printer.print(&[Return::of("local", only)], usual)?,
            _ if usual == Format::Highstate && !printer.is_for_programs() => {
                printer.print(&each, usual)?
            }
            _ => {
                let by_id: Map =
                    each.iter().map(|one| (&one.minion, one.output.to_value())).collect();
                printer.print(
                    &[Return::of("local", &Answer { value: by_id.into(), retcode: 0 })],
                    Format::Nested,
                )?
            }
        };
        Ok((text, answers.iter().map(|(_, answer)| exit_status(answer.retcode)).max().unwrap_or(0)))
    }

    fn configuration(&self, host: &Host) -> Result<Config> {
        let absolute = |path: &PathBuf| {
            std::path::absolute(path).context(|| format!("cannot find {}", path.display()))
        };
        let roots = |folders: &[PathBuf]| {
            let base = folders.iter().map(absolute).collect::<Result<Value>>()?;
            Ok::<_, Error>((!folders.is_empty()).then(|| map! { "base" => base }))
        };
        let cachedir = self.cachedir.as_ref().map(absolute).transpose()?;
        let flags = (self.placement.settings())
            .set_some(SourceSettings::FILE_ROOTS, roots(&self.file_root)?)
            .set_some(SourceSettings::PILLAR_ROOTS, roots(&self.pillar_root)?)
            .set_some(MachineSettings::ID, self.id.as_ref())
            .set_some(ProcessSettings::CACHEDIR, cachedir.as_ref())
            .set_some(ProcessSettings::STATE_LOCK_DIR, cachedir)
            .set_some(OutputSettings::SHOW_SECRETS, self.show_secrets.then_some(true))
            .set_some(MinionSettings::AUTH_TIMEOUT, self.timeout.map(|it| it.as_secs_f64()))
            .set_some(MinionSettings::MASTER, self.master.as_ref());
        let config = self.invocation.begin(host, Role::Minion, &flags)?;
        if self.local || self.doc || !self.placement.is_here() || !has_master(&config) {
            let masterless = Overrides::new()
                .set(SourceSettings::FILE_CLIENT, "local")
                .set(SourceSettings::LOCAL, true)
                .set(MinionSettings::USE_MASTER_WHEN_LOCAL, false);
            return config.with(&masterless);
        }
        if !(self.file_root.is_empty() && self.pillar_root.is_empty()) {
            bail!("--file-root and --pillar-root need --local");
        }
        Ok(config)
    }
}

/// Gives a value the status that a minion would return with it. A report has its own already.
fn with_status(Returned { output, retcode }: Returned) -> Returned {
    let retcode = match &output {
        Output::Value(value) => Answer::new(value.clone(), retcode).retcode,
        Output::Report(_) => retcode,
    };
    Returned { output, retcode }
}
