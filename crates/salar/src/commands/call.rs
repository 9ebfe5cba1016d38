use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use log::Level;
use salar_data::{Context, Map, Result, Severity, Value, bail, cli, error, map};
use salar_engine::{Event, Observer};
use salar_host::Host;

use crate::console::{self, ColorFlags, Paint};
use crate::output::{self, Format, Printer, Return};
use crate::target::Placement;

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
    /// The folder of the minion, minion.d and grains files [default: /etc/salt]
    #[arg(short = 'c', long, value_name = "DIR", env = "SALT_CONFIG_DIR")]
    config_dir: Option<PathBuf>,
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
    /// Arguments to take as text and not as YAML
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    no_parse: Vec<String>,
    /// Exit with the function's own status: 1 for a compile error, 2 for a failed state, 5 for bad pillar
    #[arg(long)]
    retcode_passthrough: bool,
    /// Print the grains
    #[arg(short = 'g', long, conflicts_with = "function")]
    grains: bool,
    /// Print the manual of the function, or of all
    #[arg(short = 'd', long, alias = "documentation", conflicts_with = "grains")]
    doc: bool,

    #[command(flatten)]
    placement: Placement,
    #[command(flatten)]
    output: output::Flags,
    /// Write the output to this file
    #[arg(long, alias = "output-file", value_name = "FILE")]
    out_file: Option<PathBuf>,
    /// Add to that file
    #[arg(long, alias = "output-file-append", requires = "out_file")]
    out_file_append: bool,
    #[command(flatten)]
    color: ColorFlags,
    /// How much to log: quiet, critical, error, warning, info, debug or trace
    #[arg(short = 'l', long, value_name = "LEVEL")]
    log_level: Option<String>,
    /// Also log to this file
    #[arg(long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// How much to log to that file
    #[arg(long, value_name = "LEVEL", requires = "log_file")]
    log_file_level: Option<String>,
}

impl Call {
    pub fn run(self) -> Result<u8> {
        self.color.install();
        let host = Host::new();
        let opts = self.configuration(&host)?;
        self.start_log(&opts)?;
        let paint = if self.out_file.is_some() {
            Paint::for_file()
        } else {
            Paint::for_stream(&std::io::stdout())
        };
        let printer = Printer::new(&self.output, &opts, paint)?;
        let session = crate::session::local(host, opts, Arc::new(Log))?;

        let (function, words) = match self.function.clone() {
            name if self.doc => ("sys.doc".into(), name.into_iter().collect()),
            Some(function) => (function, self.arguments.clone()),
            None => ("grains.items".into(), Vec::new()),
        };
        if let Err(error) = session.registry().function(&function) {
            console::problem(Severity::Error, &error);
            return Ok(NO_SUCH_FUNCTION);
        }
        let args = cli::parse_arguments_except(
            &words,
            &self.no_parse.iter().map(String::as_str).collect::<Vec<_>>(),
        )?;
        let answers =
            self.placement.each(|target, _| target.call(&session, &function, args.clone()))?;
        let (mut returns, mut worst) = (Vec::new(), 0);
        for (label, answer) in answers {
            match answer {
                Ok((value, retcode)) => {
                    let denies = |key| value.get(key).is_some_and(|verdict| !verdict.is_truthy());
                    let retcode = if retcode == 0 {
                        i32::from(denies("result") || denies("success"))
                    } else {
                        retcode
                    };
                    worst = worst.max(retcode as u8).max(u8::from(retcode != 0));
                    returns.push(Return { minion: label, value, failed: retcode != 0 });
                }
                Err(error) if self.placement.is_here() => return Err(error),
                Err(error) => {
                    console::problem(Severity::Error, &error.context(label));
                    worst = worst.max(1);
                }
            }
        }
        self.deliver(&printer.print(&returns, Format::of_function(&function))?)?;
        // The process is about to end, which frees them faster.
        std::mem::forget((returns, session));
        Ok(if self.retcode_passthrough { worst } else { worst.min(1) })
    }

    fn configuration(&self, host: &Host) -> Result<Map> {
        let folder = match &self.config_dir {
            Some(folder) if !host.is_dir(folder) => {
                bail!("there is no configuration folder {}", folder.display())
            }
            folder => folder.as_deref().unwrap_or(Path::new("/etc/salt")),
        };
        let opts = crate::config::load(host, folder)?;
        let absolute = |path: &PathBuf| {
            std::path::absolute(path).context(|| format!("cannot find {}", path.display()))
        };
        for (key, folders) in [("file_roots", &self.file_root), ("pillar_roots", &self.pillar_root)]
        {
            if !folders.is_empty() {
                opts.insert(
                    key,
                    map! { "base" => folders.iter().map(absolute).collect::<Result<Value>>()? },
                );
            }
        }
        self.placement.jobs.map(|jobs| opts.insert("state_jobs", u32::from(jobs)));
        self.id.as_ref().map(|id| opts.insert("id", id));
        self.cachedir
            .as_ref()
            .map(absolute)
            .transpose()?
            .map(|folder| opts.insert("cachedir", folder));
        let is = |key, wanted: &str| opts.get(key).is_some_and(|value| value == wanted);
        if !(self.local
            || self.doc
            || !self.placement.is_here()
            || is("file_client", "local")
            || is("master_type", "disable"))
        {
            return Err(error!("salar cannot talk to a master")
                .hint("pass --local, or set `file_client: local`"));
        }
        opts.update(&map! { "file_client" => "local", "local" => true });
        Ok(opts)
    }

    fn start_log(&self, opts: &Map) -> Result<()> {
        let name = self
            .log_level
            .clone()
            .unwrap_or_else(|| opts.get("log_level").unwrap_or_default().to_string());
        let to_file = |path: &PathBuf| -> Result<_> {
            Ok((open(path, true)?, console::level(self.log_file_level.as_ref().unwrap_or(&name))?))
        };
        console::start_log(
            console::level(&name)?,
            self.log_file.as_ref().map(to_file).transpose()?,
        );
        opts.insert("log_level", name);
        Ok(())
    }

    fn deliver(&self, text: &str) -> Result<()> {
        let Some(path) = &self.out_file else { return console::print(text) };
        let written = open(path, self.out_file_append)
            .and_then(|mut file| file.write_all(text.as_bytes()).context(|| path.display()));
        // The function has run, and its result must not be lost.
        written.or_else(|error| console::print(text).and(Err(error)))
    }
}

/// A new file is private: results and logs may quote what the states manage.
fn open(path: &Path, append: bool) -> Result<std::fs::File> {
    let file = std::fs::File::options()
        .create(true)
        .write(true)
        .append(append)
        .truncate(!append)
        .mode(0o600)
        .open(path);
    file.context(|| format!("cannot write to {}", path.display()))
}

/// Puts what a run has to say into the log. Standard output is for the returned value alone.
struct Log;

impl Observer for Log {
    fn observe(&self, _: usize, event: Event) {
        match event {
            Event::Problem(severity, error) if console::shows(Level::Warn) => {
                console::problem(severity, error)
            }
            Event::Started { id, function } => log::info!("running `{id}` ({function})"),
            Event::Finished(record) => {
                log::info!(
                    "`{}` ended with {} after {:.1?}",
                    record.id,
                    Value::from(record.result),
                    record.duration
                );
                record.warnings.iter().for_each(|warning| log::warn!("{warning}"));
            }
            _ => {}
        }
    }
}
