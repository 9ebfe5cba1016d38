use std::sync::Arc;
use std::time::Duration;

use salar_config::{MasterSettings, Overrides, Role};
use salar_data::{Context, Result, Severity, Value, error};
use salar_fleet::MasterData;
use salar_fleet::client::operator;
use salar_fleet::job::Answer;
use salar_fleet::runners::{Family, RunnerCall, RunnerJob};
use salar_host::Host;
use salar_modules::sys::manual;

use super::daemon::{detach, leave_parent};
use crate::console;
use crate::invocation::Invocation;
use crate::jobs::{Log, platform};
use crate::output::{Format, SinkFlags};
use crate::words::{Reading, seconds};

#[derive(clap::Args)]
pub struct Run {
    /// The runner, such as jobs.list_jobs
    #[arg(required_unless_present = "doc")]
    function: Option<String>,
    /// Its arguments, VALUE or KEY=VALUE, each read as YAML
    #[arg(allow_negative_numbers = true)]
    arguments: Vec<String>,
    /// Print the manual of the runner, or of all
    #[arg(short = 'd', long, alias = "documentation")]
    doc: bool,
    /// How many seconds a minion may be quiet before it is asked whether it still runs a job [default: 5]
    #[arg(short = 't', long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Print the tag of the run's events, and leave it running in the background
    #[arg(long = "async")]
    detach: bool,
    #[arg(long, hide = true)]
    detached: bool,
    /// Print the id of the run first
    #[arg(long)]
    show_jid: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: SinkFlags,
    #[command(flatten)]
    invocation: Invocation,
}

impl Run {
    pub fn run(self, host: &Host) -> Result<u8> {
        let Some(function) = self.function.as_ref().filter(|_| !self.doc) else {
            return self.manual();
        };
        if self.detach && !self.detached {
            return detach(true);
        }
        let timeout = self.timeout.map(|timeout| timeout.as_secs_f64());
        let flags = Overrides::new().set_some(MasterSettings::TIMEOUT, timeout);
        let config = self.invocation.begin(host, Role::Master, &flags)?;
        let (printer, mut sink) = self.output.open(&config)?;
        let args =
            self.reading.parse_for(|| Family::Runner.registry(), function, &self.arguments)?;
        let user = operator();
        salar_fleet::assume_user(&config)?;
        let call = RunnerCall {
            family: Family::Runner,
            name: function.clone(),
            args,
            secrets: Vec::new(),
        };
        let platform = platform(Arc::new(Log));
        let run = RunnerJob::begin(&MasterData::new(config)?, &platform, call, &user)?;
        run.print_events_with(console::print_while_read);
        if self.show_jid {
            console::print_error(&format!("jid: {}\n", run.jid));
        }
        if self.detached {
            let (tag, jid) = (&run.tag, &run.jid);
            console::print_error(&format!(
                "This execution is running under tag {tag}\n`salar run jobs.lookup_jid {jid}` will show its result\n"
            ));
            leave_parent().context(|| "cannot go into the background")?;
        }
        let Answer { value, retcode } = match run.finish().0 {
            Ok(answer) => answer,
            Err(error) => {
                console::problem(Severity::Error, &error);
                return Ok(1);
            }
        };
        // As in Salt, a program gets an orchestration's status beside its data.
        let format = value.get("outputter").map(|name| name.to_str());
        let whole = printer.is_for_programs() && value.get("retcode").is_some();
        let shown = value.get("data").filter(|_| format.is_some() && !whole).unwrap_or(value);
        if !(matches!(shown, Value::None) && function == "state.event") {
            sink.write(&printer.print_value(&shown, Format::named(format.as_deref()))?)?;
        }
        Ok(u8::from(retcode != 0))
    }

    fn manual(&self) -> Result<u8> {
        let (pattern, all) =
            (self.function.as_deref().unwrap_or("*"), Family::Runner.registry().functions());
        let chosen = all.iter().filter(|(name, _)| manual::selects(pattern, name));
        let pages: Vec<_> = chosen
            .map(|(name, signature)| format!("{name}\n\n{}\n", manual::page(signature)))
            .collect();
        if pages.is_empty() {
            return Err(error!("salar has no runner `{pattern}`")
                .suggest(pattern, all.iter().map(|(name, _)| name.as_str())));
        }
        console::print(&pages.join("\n")).map(|()| 0)
    }
}
