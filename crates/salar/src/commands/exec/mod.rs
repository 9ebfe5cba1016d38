mod steps;
mod tally;

use std::io::IsTerminal;
use std::time::Duration;

use salar_config::{Overrides, Role};
use salar_data::{Result, bail, cli};
use salar_fleet::client::{Batch, Client, Handling, Options, Order, Reveal};
use salar_fleet::job::{Target, Work, pack_arguments};
use salar_host::Host;
use tally::Tally;

use super::NOTHING_MATCHED;
use crate::console;
use crate::invocation::Invocation;
use crate::matcher::Matcher;
use crate::output::{Format, SinkFlags};
use crate::returning::Returning;
use crate::words::{Reading, duration, seconds};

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
    /// Run in batches if the target selects at least this many
    #[arg(long, value_name = "N")]
    batch_safe_limit: Option<usize>,
    /// The size of those batches [default: 8]
    #[arg(long, value_name = "SIZE")]
    batch_safe_size: Option<String>,
    /// Run on only this many, at random
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    subset: Option<u32>,
    /// Keep the job this long for the minions that are offline, as in 30m, 12h or 7d
    #[arg(long, value_name = "DURATION", value_parser = duration, conflicts_with_all = ["batch_size", "subset"])]
    queue_for: Option<Duration>,
    /// Print all returns as one, when the last has come
    #[arg(id = "static_", short = 's', long = "static")]
    at_once: bool,
    /// Count the returns at the end
    #[arg(long)]
    summary: bool,
    /// Show the count of returns, and each state as it runs, even when standard error is not a terminal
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
    /// Show secrets, and the diffs of files that only their owner may read
    #[arg(long)]
    show_secrets: bool,
    /// Data to keep with the job
    #[arg(long, value_name = "YAML")]
    metadata: Option<String>,
    #[command(flatten)]
    returning: Returning,
    #[command(flatten)]
    reading: Reading,
    /// What separates the arguments of several functions
    #[arg(long, value_name = "TEXT", default_value = ",", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    args_separator: String,

    #[command(flatten)]
    output: SinkFlags,
    #[command(flatten)]
    invocation: Invocation,
}

impl Exec {
    pub fn run(mut self, host: &Host) -> Result<u8> {
        let config = self.invocation.begin(host, Role::Master, &Overrides::new())?;
        let (printer, mut sink) = self.output.open(&config)?;
        let target = Target {
            delimiter: self.delimiter.clone(),
            ..Target::new(&self.target, self.matcher.kind())?
        };
        let order = Order {
            metadata: self.metadata.as_deref().map(cli::parse_value),
            reveal: if self.show_secrets || config.output.show_secrets {
                Reveal::Everything
            } else {
                Reveal::Data
            },
            handling: Handling {
                progress: !self.detach && (self.progress || std::io::stderr().is_terminal()),
                queue_for: self.queue_for,
            },
            route: self.returning.route()?,
            ..Order::new(target, self.work()?)
        };
        let mut client = Client::connect_as_user(&config)?;
        if self.preview_target {
            let minions = client.preview(&order)?.minions;
            sink.write(&printer.print_value(&minions.clone().into(), Format::Nested)?)?;
            return Ok(if minions.is_empty() { NOTHING_MATCHED } else { 0 });
        }
        let limit = self.batch_safe_limit.unwrap_or(config.master.batch_safe_limit);
        let size = || {
            Batch::parse(self.batch_safe_size.as_deref().unwrap_or(&config.master.batch_safe_size))
        };
        if limit > 1 && self.batch_size.is_none() && client.preview(&order)?.minions.len() >= limit
        {
            // The limit guards the fleet, so it wins over --async.
            (self.batch_size, self.detach) = (Some(size()?), false);
            console::print_error(
                "NOTICE: Too many minions targeted, switching to batch execution.\n",
            );
        }
        if self.detach {
            return match client.publish(&order)?.jid {
                Some(jid) => {
                    console::print(&format!("Executed command with job ID: {jid}\n")).map(|()| 0)
                }
                None => Ok(nothing_matched()),
            };
        }
        let options = Options {
            batch: self.batch_size,
            batch_wait: self.batch_wait.unwrap_or_default(),
            failhard: self.failhard || config.run.failhard,
            subset: self.subset.map(|count| count as usize),
            ..Options::new(&config, self.timeout)
        };
        let mut tally = Tally::new(&self, printer, sink)?;
        let followed = client.run(&order, &options, &mut |report| tally.take(report));
        // What has come is printed even if the master was lost.
        tally.finish(&config, followed.is_ok()).and_then(|status| followed.map(|()| status))
    }

    fn work(&self) -> Result<Work> {
        let function = self.function.as_deref().unwrap_or("test.ping");
        if !function.contains(',') {
            return Ok(Work::one(function, self.reading.parse(function, &self.arguments)?));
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
            arguments: std::iter::zip(&names, &lists)
                .map(|(name, words)| self.reading.parse(name, words).map(pack_arguments))
                .collect::<Result<_>>()?,
            function: names.into(),
        })
    }
}

pub(super) fn nothing_matched() -> u8 {
    console::print_error(
        "No minions matched the target. No command was sent, no jid was assigned.\nERROR: No return received\n",
    );
    NOTHING_MATCHED
}
