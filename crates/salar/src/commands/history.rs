use std::path::PathBuf;
use std::sync::Arc;

use salar_config::Overrides;
use salar_data::{Args, Context, Map, Result, Severity, Value, json};
use salar_host::Host;

use crate::console::{self, Paint};
use crate::jobs::{self, Log};
use crate::project::Tree;
use crate::report::history;
use crate::target::Placement;

#[derive(clap::Args)]
pub struct History {
    /// Show the changes of the run that has this number
    #[arg(conflicts_with_all = ["path", "state", "orphans"])]
    run: Option<u64>,
    /// Only the runs that changed this path, or something below it
    #[arg(long, value_name = "PATH")]
    path: Option<PathBuf>,
    /// Only the runs in which the state with this id or name changed something. It may be a glob
    #[arg(long, value_name = "ID")]
    state: Option<String>,
    /// List what states that are no longer in the tree have left behind
    #[arg(long, conflicts_with_all = ["path", "state"])]
    orphans: bool,
    /// List at most this many runs
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// How to print them
    #[arg(long, value_parser = ["human", "json"], default_value = "human")]
    out: String,
    #[command(flatten)]
    tree: Tree,
    #[command(flatten)]
    placement: Placement,
}

impl History {
    pub fn run(self, host: &Host) -> Result<u8> {
        let config = self.tree.open_for(host, &self.placement, Overrides::new(), self.orphans)?;
        let path = self.path.as_ref().map(std::path::absolute).transpose().context(|| "--path")?;
        let (function, args, print): (_, _, fn(&Value, Paint) -> String) = match self.run {
            Some(run) => ("history.show", Args::new().arg(run), history::run),
            None if self.orphans => (
                "history.orphans",
                Args::new().with("pillar", self.tree.overrides(host)?),
                history::orphans,
            ),
            None => (
                "history.list",
                Args::new().arg(path).arg(self.state.clone()).arg(self.limit),
                history::runs,
            ),
        };
        let targets = self.placement.targets(host, &config, self.tree.folder())?;
        let answers = self.placement.each(&targets, |target, _| {
            let job = jobs::local(host, config.isolated()?, Arc::new(Log))?;
            target.call(&job, function, args.clone()).map(|it| it.output.to_value())
        });
        let (all, mut status) = (Map::new(), 0);
        for (label, answer) in answers {
            match answer {
                Ok(value) => _ = all.insert(label, value),
                Err(error) if self.placement.is_here() => return Err(error),
                Err(error) => {
                    console::problem(Severity::Error, &error.context(label));
                    status = 1;
                }
            }
        }
        let shown = |(label, value): (&Value, &Value)| {
            let heading =
                if self.placement.is_here() { String::new() } else { format!("{label}:\n") };
            heading + &print(value, Paint::for_stream(&std::io::stdout()))
        };
        let text = match self.out.as_str() {
            "json" => json::dump(&all.into(), &json::Style::indented(4))? + "\n",
            _ => all.entries().iter().map(shown).collect(),
        };
        console::print(&text).map(|()| status)
    }
}
