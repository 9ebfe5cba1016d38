//! `salar call` beside `salt-call`, on this machine.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::measure::Cost;
use crate::{Result, tree};

pub struct Contender<'a> {
    pub program: &'a Path,
    pub subcommand: Option<&'a str>,
    /// A quick program is run more often, because its times scatter more.
    pub runs: usize,
}

impl Contender<'_> {
    pub fn command(&self, base: &Path, function: &str) -> Command {
        let mut command = Command::new(self.program);
        command.args(self.subcommand).arg("-c").arg(base.join("conf")).args(["--local", function]);
        command
    }

    pub fn first_apply(&self, base: &Path) -> Result<Cost> {
        Cost::over(self.runs.min(5), || {
            // Not deleted: for a while after that, ext4 with no journal is slow to find a free inode.
            if base.join("root").exists() {
                std::fs::rename(base.join("root"), tempfile::tempdir_in(base)?.keep())?;
            }
            Cost::of(self.command(base, "state.apply"))
        })
    }

    pub fn repeat(&self, base: &Path, function: &str) -> Result<Cost> {
        Cost::over(self.runs, || Cost::of(self.command(base, function)))
    }

    /// A time for "nothing to change" means something only if every state ran and none changed.
    pub fn confirm_converged(&self, base: &Path, states: usize) -> Result<()> {
        let output = self.command(base, "state.apply").arg("--out=json").output()?;
        let report: serde_json::Value = serde_json::from_slice(&output.stdout)?;
        let right = |state: &&serde_json::Value| {
            state["result"] == true && state["changes"] == serde_json::json!({})
        };
        match report["local"].as_object().map_or(0, |all| all.values().filter(right).count()) {
            count if count == states => Ok(()),
            count => {
                Err(format!("{} found {count} of {states} states right", self.program.display())
                    .into())
            }
        }
    }
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let ours = Contender { program: salar, subcommand: Some("call"), runs: 31 };
    let theirs = Contender { program: salt_call, subcommand: None, runs: 3 };
    let (small, large) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let (small, large) = (small.path(), large.path());
    tree::write(small, 1000)?;
    tree::write(large, 10_000)?;

    writeln!(out, "| work | Salt | salar | times faster |\n|---|--:|--:|--:|")?;
    let mut row = |work: &str, salt: Cost, salar: Cost| {
        writeln!(
            out,
            "| {work} | {salt} | {salar} | {:.0} |",
            salt.time.div_duration_f64(salar.time)
        )
    };
    row("`test.ping`", theirs.repeat(small, "test.ping")?, ours.repeat(small, "test.ping")?)?;
    let first = (theirs.first_apply(small)?, ours.first_apply(small)?);
    row("1,000 states, first apply", first.0, first.1)?;
    let settled = (theirs.repeat(small, "state.apply")?, ours.repeat(small, "state.apply")?);
    row("1,000 states, nothing to change", settled.0, settled.1)?;
    Cost::of(ours.command(large, "state.apply"))?;
    // In turns, so that a slow spell of the machine falls on both sizes.
    let mut growth = Vec::new();
    let tenfold = Cost::over(ours.runs, || {
        let [once, tenfold] =
            [small, large].map(|base| Cost::of(ours.command(base, "state.apply")));
        let tenfold = tenfold?;
        growth.push(tenfold.time.div_duration_f64(once?.time));
        Ok(tenfold)
    })?;
    growth.sort_by(f64::total_cmp);
    row(
        "10,000 states, nothing to change",
        Cost::of(theirs.command(large, "state.apply"))?,
        tenfold,
    )?;
    writeln!(
        out,
        "\nTen times the states takes salar {:.1} times as long.",
        growth[growth.len() / 2]
    )?;

    // Last, because reading the reports would raise the memory that this process hands to its children.
    for (first, second) in [(&ours, &theirs), (&theirs, &ours)] {
        Contender { runs: 1, ..*first }.first_apply(small)?;
        second.confirm_converged(small, 1000)?;
    }
    ours.confirm_converged(large, 10_000)?;
    Ok(writeln!(out, "After either has applied the tree, the other changes nothing.")?)
}
