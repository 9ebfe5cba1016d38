use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use salar_config::Config;
use salar_data::{Result, Value};
use salar_fleet::client::{NoReturn, Report, Returned};

use super::steps::{self, Steps};
use super::{Exec, nothing_matched};
use crate::commands::exit_status;
use crate::console;
use crate::output::{Format, Printer, Return, Sink};

/// Prints returns as they come, and counts them.
pub(super) struct Tally<'a> {
    flags: &'a Exec,
    printer: Printer,
    sink: Sink,
    bar: ProgressBar,
    steps: Steps,
    /// The jobs that were sent.
    jids: Arc<Mutex<Vec<String>>>,
    /// Without their values, unless they are printed at the end.
    returns: Vec<Returned>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(flags: &'a Exec, printer: Printer, sink: Sink) -> Result<Self> {
        let bar = if std::io::stderr().is_terminal() {
            ProgressBar::no_length()
        } else {
            ProgressBar::hidden()
        };
        bar.set_style(
            ProgressStyle::with_template("{prefix}{pos}/{len} returned, {elapsed} {msg}")
                .unwrap_or_else(|_| ProgressStyle::default_bar()),
        );
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(250));
        }
        let jids = Arc::<Mutex<Vec<String>>>::default();
        let sent = jids.clone();
        salar_fleet::before_interruption(move || {
            for jid in sent.lock().iter() {
                console::print_error(&format!(
                    "\nThe job goes on where it is still running: salar run jobs.lookup_jid {jid}\n"
                ));
            }
        })?;
        Ok(Self { flags, printer, sink, bar, steps: Steps::default(), jids, returns: Vec::new() })
    }

    /// Prints a line for people, which must not get into output for a program.
    fn say(&mut self, text: &str) -> Result<()> {
        if self.printer.is_for_programs() {
            self.bar.suspend(|| console::print_error(text))
        } else {
            self.bar.suspend(|| self.sink.write(text))?
        }
        Ok(())
    }

    /// Handles one report on the progress of a job.
    pub(super) fn take(&mut self, report: Report) -> Result<()> {
        match report {
            Report::Expecting(count) => self.bar.set_length(count as u64),
            Report::Published { jid, minions } => {
                self.jids.lock().push(jid.into());
                if self.flags.batch_size.is_some() && !self.flags.at_once && !minions.is_empty() {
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
            Report::Step { id, step } if self.bar.is_hidden() => {
                console::print_error(&(steps::line(id, &step) + "\n"))
            }
            Report::Step { id, step } => {
                self.steps.take(id, &step);
                self.bar.set_prefix(self.steps.text());
            }
            Report::Returned(mut returned) => {
                self.steps.end(&returned.id);
                self.bar.set_prefix(self.steps.text());
                self.bar.inc(1);
                if (self.flags.progress || self.printer.is_progress()) && self.bar.is_hidden() {
                    console::print_error(&format!(
                        "{}/{} returned\n",
                        self.bar.position(),
                        self.bar.length().unwrap_or(0)
                    ));
                }
                let lone_stranger = returned.no_return == Some(NoReturn::Unknown)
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
        let shown =
            returns.iter().filter(|one| one.no_return.is_none() || !self.flags.hide_timeout);
        let shown: Vec<_> =
            shown.map(|one| Return::new(&one.id, one.value.clone(), one.retcode)).collect();
        let mut formats = returns
            .iter()
            .filter(|one| one.no_return.is_none())
            .map(|one| Format::named(one.out.as_deref()));
        let format = formats.find(|format| *format != Format::Nested).unwrap_or(Format::Nested);
        let text = if shown.is_empty() && !self.flags.at_once {
            String::new()
        } else {
            self.printer.print(&shown, format)?
        };
        self.bar.suspend(|| self.sink.write(&text))
    }

    /// Unless the job was `followed` to its end, it may have gone out although nothing is known of
    /// it.
    pub(super) fn finish(mut self, config: &Config, followed: bool) -> Result<u8> {
        self.bar.finish_and_clear();
        let mut returns = std::mem::take(&mut self.returns);
        Returned::drop_outdated(&mut returns);
        // A master with syndics sends a job before it knows whether anybody is meant.
        let is_unsent = self.jids.lock().is_empty() || config.delegation.order_masters;
        if returns.iter().all(|one| one.no_return == Some(NoReturn::Unknown)) && is_unsent {
            return Ok(if followed { nothing_matched() } else { 1 });
        }
        returns.sort_by(|a, b| a.id.cmp(&b.id));
        if self.flags.at_once {
            self.print(&returns)?;
        }
        if self.flags.summary || config.output.cli_summary {
            self.say(&summary(&returns, self.flags.verbose))?;
        }
        let worst = returns.iter().map(|one| exit_status(one.retcode)).max().unwrap_or(0);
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
    let (silent, failed) = (
        ids(&|one| one.no_return.is_some()),
        ids(&|one| one.no_return.is_none() && one.retcode != 0),
    );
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
