//! What the history costs a run.

use std::fs;
use std::io::Write;
use std::path::Path;

use crate::local::Contender;
use crate::measure::Cost;
use crate::{Result, tree};

pub fn measure(salar: &Path, out: &mut impl Write) -> Result<()> {
    let ours = Contender { program: salar, subcommand: Some("call"), runs: 1 };
    let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
    let [without, with] = folders.each_ref().map(|it| it.path());
    for (base, setting) in [(without, "state_history: False"), (with, "state_history: True")] {
        tree::write(base, 1000)?;
        fs::create_dir_all(base.join("conf/minion.d"))?;
        fs::write(base.join("conf/minion.d/history.conf"), setting)?;
    }
    let first = Cost::in_turns(101, || ours.first_apply(without), || ours.first_apply(with))?;
    let again = |base| ours.repeat(base, "state.apply");
    let settled = Cost::in_turns(201, || again(without), || again(with))?;
    ours.confirm_converged(with, 1000)?;
    writeln!(
        out,
        "| 1,000 states | without history | with history | difference |\n|---|--:|--:|--:|"
    )?;
    for (work, (off, on)) in [("first apply", first), ("nothing to change", settled)] {
        let percent = 100.0 * (on.time.div_duration_f64(off.time) - 1.0);
        writeln!(out, "| {work} | {off} | {on} | {percent:+.1}% |")?;
    }
    Ok(())
}
