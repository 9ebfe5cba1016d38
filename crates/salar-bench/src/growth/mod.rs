//! How the cost of salar's work grows with ten times as much of it. This section runs inside a container.

mod fleet;
mod trees;

use std::io::Write;
use std::path::Path;
use std::process::Command;

use trees::{Moment, TREES};

use crate::Result;
use crate::local::Contender;
use crate::measure::Cost;
use crate::tree::Folder;

/// Ten times the work may take this many times as long.
const MOST: f64 = 13.0;

/// Prints a row, and tells whether its growth is within the bound.
fn row(
    out: &mut impl Write,
    work: &str,
    size: usize,
    (once, tenfold): (Cost, Cost),
) -> Result<bool> {
    let growth = tenfold.time.div_duration_f64(once.time);
    writeln!(out, "| {work} | {size} | {once} | {tenfold} | {growth:.1} |")?;
    Ok(growth <= MOST)
}

pub fn measure(salar: &Path, out: &mut impl Write) -> Result<()> {
    let ours = Contender { program: salar, subcommand: Some("call"), runs: 5 };
    writeln!(out, "| work | N | N | 10 N | times as long |\n|---|--:|--:|--:|--:|")?;
    let mut is_within = Vec::new();
    for &(work, size, moment, write) in TREES {
        let make = |size| {
            let folder = Folder::new("hosts.file: @ROOT@/hosts")?;
            write(&folder, size).map(|()| folder)
        };
        let apply = |folder: &Folder| Cost::of(ours.command(folder.path(), "state.apply"));
        let afresh = |size| {
            let mut clear = Command::new("sh");
            clear.args(["-c", "echo | crontab -; echo | crontab -u daemon -"]);
            Cost::of(clear).and_then(|_| apply(&make(size)?))
        };
        let costs = match moment {
            Moment::First => Cost::in_turns(3, || afresh(size), || afresh(10 * size))?,
            Moment::Again => {
                let (once, tenfold) = (make(size)?, make(10 * size)?);
                apply(&once).and(apply(&tenfold))?;
                Cost::in_turns(ours.runs, || apply(&once), || apply(&tenfold))?
            }
        };
        is_within.push(row(out, work, size, costs)?);
    }
    for (work, size, costs) in fleet::measure(salar)? {
        is_within.push(row(out, work, size, costs)?);
    }
    match is_within.iter().filter(|it| !**it).count() {
        0 => Ok(()),
        count => Err(format!("{count} rows grow more than {MOST} times").into()),
    }
}
