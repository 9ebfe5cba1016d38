use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use salar_data::{Map, Result, Value, bail, cli};
use salar_fleet::client::{Batch, Client, Manner, Order, Report, Returned, Silence};
use salar_fleet::job::{Aim, Work, pack_arguments};
use salar_host::Host;

use crate::config::Role;
use crate::console;
use crate::invocation::Invocation;
use crate::output::{Format, Printer, Return, Sink, SinkFlags};

const NOTHING_MATCHED: u8 = 2;

/// How the target is read. By default it is a glob of ids.
#[derive(clap::Args)]
#[group(multiple = false)]
pub struct Matcher {
    /// The target is a regular expression
    #[arg(short = 'E', long)]
    pcre: bool,
    /// The target is a list of ids, separated by commas
    #[arg(short = 'L', long)]
    list: bool,
    /// The target is a grain and a glob, as in os:Deb*
    #[arg(short = 'G', long)]
    grain: bool,
    /// The target is a grain and a regular expression
    #[arg(short = 'P', long)]
    grain_pcre: bool,
    /// The target is a pillar key and a glob
    #[arg(short = 'I', long)]
    pillar: bool,
    /// The target is a pillar key and a regular expression
    #[arg(short = 'J', long)]
    pillar_pcre: bool,
    /// The target is an address or a subnet
    #[arg(short = 'S', long)]
    ipcidr: bool,
    /// The target is a node group
    #[arg(short = 'N', long)]
    nodegroup: bool,
    /// The target is a compound expression, as in 'web* and G@os:Debian'
    #[arg(short = 'C', long)]
    compound: bool,
}

impl Matcher {
    pub fn kind(&self) -> &'static str {
        let kinds = [
            (self.pcre, "pcre"),
            (self.list, "list"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.pillar, "pillar"),
            (self.pillar_pcre, "pillar_pcre"),
            (self.ipcidr, "ipcidr"),
            (self.nodegroup, "nodegroup"),
            (self.compound, "compound"),
        ];
        kinds.into_iter().find(|(chosen, _)| *chosen).map_or("glob", |(_, kind)| kind)
    }
}

pub fn seconds(text: &str) -> Result<Duration, String> {
    salar_engine::FromValue::from_value(text.into())
        .map_err(|error: salar_data::Error| error.to_string())
}

#[derive(clap::Args)]
pub struct Exec {
    /// Which minions and resources
    target: String,
    /// The function, or several separated by commas
    #[arg(required_unless_present = "preview_target")]
    function: Option<String>,
    /// Its arguments, VALUE or KEY=VALUE, each read as YAML. With several functions, a comma starts the next one's
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,

    #[command(flatten)]
    matcher: Matcher,
    /// What separates the keys of a grain or pillar target
    #[arg(long, default_value = ":")]
    delimiter: String,
    /// Only list whom the target selects
    #[arg(long)]
    preview_target: bool,
    /// How many seconds a minion may be quiet before it is asked whether it still runs the job [default: 5]
    #[arg(short = 't', long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Print the job's id, and do not wait
    #[arg(long = "async", conflicts_with_all = ["batch_size", "subset", "static_", "summary"])]
    detach: bool,
    /// Run on this many at a time: a number, or a share such as 10%
    #[arg(short = 'b', long, alias = "batch", value_name = "SIZE", value_parser = |text: &str| Batch::parse(text).map_err(|error| error.to_string()))]
    batch_size: Option<Batch>,
    /// Pause this long before a place in the batch is filled again
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "batch_size")]
    batch_wait: Option<Duration>,
    /// Start no more of the batch once one has failed
    #[arg(long, requires = "batch_size")]
    failhard: bool,
    /// Run on only this many, at random
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    subset: Option<u32>,
    /// Print all returns as one, when the last has come
    #[arg(id = "static_", short = 's', long = "static")]
    at_once: bool,
    /// Count the returns at the end
    #[arg(long)]
    summary: bool,
    /// Show the count of returns even when standard error is not a terminal
    #[arg(short = 'p', long)]
    progress: bool,
    /// Print the job's id first, and name the minions in the summary
    #[arg(short = 'v', long)]
    verbose: bool,
    /// Print the job's id first
    #[arg(long)]
    show_jid: bool,
    /// Do not print the minions that did not return
    #[arg(long)]
    hide_timeout: bool,
    /// Print them, as is the default
    #[arg(long, hide = true, conflicts_with = "hide_timeout")]
    show_timeout: bool,
    /// Data to keep with the job
    #[arg(long, value_name = "YAML")]
    metadata: Option<String>,
    /// Arguments to take as text and not as YAML
    #[arg(long, value_name = "KEY,...", value_delimiter = ',')]
    no_parse: Vec<String>,
    /// What separates the arguments of several functions
    #[arg(long, value_name = "TEXT", default_value = ",", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    args_separator: String,

    #[command(flatten)]
    output: SinkFlags,
    #[command(flatten)]
    invocation: Invocation,
}

impl Exec {
    pub fn run(self) -> Result<u8> {
        let opts = self.invocation.begin(&Host::new(), Role::Master)?;
        let (printer, mut sink) = self.output.open(&opts)?;
        let aim = Aim {
            delimiter: self.delimiter.clone(),
            ..Aim::new(&self.target, self.matcher.kind())?
        };
        let order = Order {
            metadata: self.metadata.as_deref().map(cli::parse_value),
            ..Order::new(aim, self.work()?)
        };
        let mut client = Client::connect(&opts)?;
        if self.preview_target {
            let minions = client.preview(&order)?.minions;
            sink.write(&printer.print_value(&minions.clone().into(), Format::Nested)?)?;
            return Ok(if minions.is_empty() { NOTHING_MATCHED } else { 0 });
        }
        if self.detach {
            return match client.publish(&order)?.jid {
                Some(jid) => {
                    console::print(&format!("Executed command with job ID: {jid}\n")).map(|()| 0)
                }
                None => Ok(nothing_matched()),
            };
        }
        let manner = Manner {
            batch: self.batch_size,
            batch_wait: self.batch_wait.unwrap_or_default(),
            failhard: self.failhard || opts.get("failhard").is_some_and(|on| on.is_truthy()),
            subset: self.subset.map(|count| count as usize),
            ..Manner::new(&opts, self.timeout)?
        };
        let mut tally = Tally::new(&self, printer, sink)?;
        let followed = client.run(&order, &manner, &mut |report| tally.take(report));
        tally.bar.finish_and_clear();
        // What has come is printed even if the master was lost.
        tally.finish(&opts).and_then(|status| followed.map(|()| status))
    }

    fn work(&self) -> Result<Work> {
        let verbatim: Vec<_> = self.no_parse.iter().map(String::as_str).collect();
        let parse = |words: &[String]| cli::parse_arguments_except(words, &verbatim);
        let function = self.function.as_deref().unwrap_or("test.ping");
        if !function.contains(',') {
            return Ok(Work::one(function, parse(&self.arguments)?));
        }
        let (names, mut lists): (Vec<_>, _) = (function.split(',').collect(), vec![Vec::new()]);
        for word in &self.arguments {
            for (index, piece) in word.split(&self.args_separator).enumerate() {
                lists.extend((index > 0).then(Vec::new));
                if let Some(list) = lists.last_mut().filter(|_| !piece.is_empty()) {
                    list.push(piece.to_owned());
                }
            }
        }
        if lists.len() > names.len() {
            bail!(
                "there are {} functions, and arguments for {}; --args-separator chooses another mark than the comma",
                names.len(),
                lists.len()
            );
        }
        lists.resize(names.len(), Vec::new());
        Ok(Work {
            function: names.into(),
            arguments: lists
                .iter()
                .map(|words| parse(words).map(pack_arguments))
                .collect::<Result<_>>()?,
        })
    }
}

fn nothing_matched() -> u8 {
    console::print_error(
        "No minions matched the target. No command was sent, no jid was assigned.\nERROR: No return received\n",
    );
    NOTHING_MATCHED
}

/// Prints returns as they come, and counts them.
struct Tally<'a> {
    flags: &'a Exec,
    printer: Printer,
    sink: Sink,
    bar: ProgressBar,
    /// The jobs that were sent.
    jids: Arc<Mutex<Vec<String>>>,
    /// Without their values, unless they are printed at the end.
    returns: Vec<Returned>,
}

impl<'a> Tally<'a> {
    fn new(flags: &'a Exec, printer: Printer, sink: Sink) -> Result<Self> {
        let bar = if std::io::stderr().is_terminal() {
            ProgressBar::no_length()
        } else {
            ProgressBar::hidden()
        };
        bar.set_style(
            ProgressStyle::with_template("{pos}/{len} returned, {elapsed} {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        (!bar.is_hidden()).then(|| bar.enable_steady_tick(Duration::from_millis(250)));
        let jids = Arc::<Mutex<Vec<String>>>::default();
        let sent = jids.clone();
        salar_fleet::before_interruption(move || {
            for jid in sent.lock().iter() {
                console::print_error(&format!(
                    "\nThe job goes on where it is still running: salar run jobs.lookup_jid {jid}\n"
                ));
            }
        })?;
        Ok(Self { flags, printer, sink, bar, jids, returns: Vec::new() })
    }

    /// A line for people, which must not get into output for a program.
    fn say(&mut self, text: &str) -> Result<()> {
        match self.printer.is_for_programs() {
            true => self.bar.suspend(|| console::print_error(text)),
            false => self.bar.suspend(|| self.sink.write(text))?,
        }
        Ok(())
    }

    fn take(&mut self, report: Report) -> Result<()> {
        match report {
            Report::Expecting(count) => self.bar.set_length(count as u64),
            Report::Published { jid, minions } => {
                self.jids.lock().push(jid.into());
                if self.flags.batch_size.is_some() && !self.flags.at_once {
                    self.say(&format!("\nExecuting run on {}\n\n", Value::from(minions.to_vec())))?;
                }
                if self.flags.verbose {
                    let title = format!("Executing job with jid {jid}");
                    self.say(&format!("{title}\n{}\n\n", "-".repeat(title.len())))?;
                } else if self.flags.show_jid {
                    self.say(&format!("jid: {jid}\n"))?;
                }
            }
            Report::StillRunning { id, .. } if self.bar.is_hidden() => {
                console::print_error(&format!("{id} is still running the job\n"))
            }
            Report::StillRunning { id, .. } => {
                self.bar.set_message(format!("(still running: {id})"))
            }
            Report::Returned(mut returned) => {
                self.bar.inc(1);
                if self.flags.progress && self.bar.is_hidden() {
                    console::print_error(&format!(
                        "{}/{} returned\n",
                        self.bar.position(),
                        self.bar.length().unwrap_or(0)
                    ));
                }
                let lone_stranger = returned.silence == Some(Silence::Unknown)
                    && self.jids.lock().is_empty()
                    && self.flags.batch_size.is_none();
                if !self.flags.at_once && !lone_stranger {
                    self.print(std::slice::from_ref(&returned))?;
                    returned.value = Value::None;
                }
                self.returns.push(returned);
            }
        }
        Ok(())
    }

    fn print(&mut self, returns: &[Returned]) -> Result<()> {
        let shown = returns.iter().filter(|one| one.silence.is_none() || !self.flags.hide_timeout);
        let shown: Vec<_> = shown
            .map(|one| Return {
                minion: one.id.clone(),
                value: one.value.clone(),
                failed: one.retcode != 0,
            })
            .collect();
        let mut formats = returns
            .iter()
            .filter(|one| one.silence.is_none())
            .map(|one| Format::named(one.out.as_deref()));
        let format = formats.find(|format| *format != Format::Nested).unwrap_or(Format::Nested);
        let text = if shown.is_empty() && !self.flags.at_once {
            String::new()
        } else {
            self.printer.print(&shown, format)?
        };
        self.bar.suspend(|| self.sink.write(&text))
    }

    fn finish(mut self, opts: &Map) -> Result<u8> {
        let mut returns = std::mem::take(&mut self.returns);
        if returns.iter().all(|one| one.silence == Some(Silence::Unknown))
            && self.jids.lock().is_empty()
        {
            return Ok(nothing_matched());
        }
        returns.sort_by(|a, b| a.id.cmp(&b.id));
        if self.flags.at_once {
            self.print(&returns)?;
        }
        if self.flags.summary || opts.get("cli_summary").is_some_and(|on| on.is_truthy()) {
            self.say(&summary(&returns, self.flags.verbose))?;
        }
        let worst = returns
            .iter()
            .map(|one| (one.retcode as u8).max(u8::from(one.retcode != 0)))
            .max()
            .unwrap_or(0);
        if worst != 0 {
            console::print_error("ERROR: Minions returned with non-zero exit code\n");
        }
        // As in Salt, only a batch passes the status on.
        Ok(if self.flags.batch_size.is_some() { worst } else { worst.min(1) })
    }
}

fn summary(returns: &[Returned], names: bool) -> String {
    let ids = |wanted: &dyn Fn(&Returned) -> bool| {
        returns.iter().filter(|one| wanted(one)).map(|one| one.id.as_str()).collect::<Vec<_>>()
    };
    let (silent, failed) =
        (ids(&|one| one.silence.is_some()), ids(&|one| one.silence.is_none() && one.retcode != 0));
    let counts = [
        ("targeted", returns.len()),
        ("returned", returns.len() - silent.len()),
        ("that did not return", silent.len()),
        ("with errors", failed.len()),
    ];
    let mut lines: String =
        counts.iter().map(|(what, count)| format!("# of minions {what}: {count}\n")).collect();
    for (what, ids) in [("not responding", silent), ("with failures", failed)]
        .iter()
        .filter(|(_, ids)| names && !ids.is_empty())
    {
        lines += &format!("Minions {what}: {}\n", ids.join(" "));
    }
    format!("\n\n{0}\nSummary\n{0}\n{lines}{0}\n", "-".repeat(43))
}
