use std::sync::Arc;
use std::time::Instant;

use salar_data::{Args, Result, Value, json, map};
use salar_engine::{Call, Caller};
use salar_host::{Host, HostMut};

use crate::console;
use crate::project::Project;
use crate::report::{Detail, Report, Tally};

const FAILED: u8 = 1;
const DRIFT: u8 = 2;

#[derive(clap::Args)]
pub struct Apply {
    #[command(flatten)]
    project: Project,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Out::Human)]
    out: Out,
    /// Also list the states that are already right
    #[arg(short, long)]
    verbose: bool,
    /// If another run is under way, wait for it
    #[arg(long)]
    queue: bool,
    /// Stop at the first state that fails
    #[arg(long)]
    failhard: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Out {
    /// Changes and failures as they happen, and a summary
    Human,
    /// What `salar call --out json state.apply` prints
    Json,
}

#[derive(clap::Args)]
pub struct Plan {
    #[command(flatten)]
    apply: Apply,
    /// Exit with 2 if something would change. A failure exits with 1 either way
    #[arg(long)]
    exit_code: bool,
}

impl Plan {
    pub fn run(self) -> Result<u8> {
        let tally = self.apply.converge(true)?;
        Ok(if tally.is_failure() {
            FAILED
        } else if self.exit_code && tally.changed > 0 {
            DRIFT
        } else {
            0
        })
    }
}

impl Apply {
    pub fn run(self) -> Result<u8> {
        Ok(if self.converge(false)?.is_failure() { FAILED } else { 0 })
    }

    fn converge(&self, dry: bool) -> Result<Tally> {
        let (started, host) = (Instant::now(), Host::new());
        let opts = self.project.open(&host)?;
        let args = Args::new()
            .arg(self.project.names.iter().flat_map(|names| names.split(',')).collect::<Value>())
            .with("test", dry.then_some(true))
            .with("queue", self.queue.then_some(true))
            .with("failhard", self.failhard.then_some(true))
            .with("pillar", self.project.overrides(&host)?);
        let detail = match self.out {
            Out::Json => Detail::Nothing,
            Out::Human if self.verbose => Detail::Everything,
            Out::Human => Detail::Differences,
        };
        let report = Arc::new(Report::new(detail, dry));
        let session = crate::session::local(host.clone(), opts, report.clone())?;
        let returned =
            Call::new(&session, &HostMut::new(host), Caller::Job).call("state.apply", args);
        let tally = report.finish();
        let returned = returned?;
        match self.out {
            Out::Json => console::print(
                &(json::dump(&map! { "local" => returned }.into(), &json::Style::indented(4))?
                    + "\n"),
            )?,
            Out::Human => console::print(&report.summary(started.elapsed()))?,
        }
        Ok(tally)
    }
}
