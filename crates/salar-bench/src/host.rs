//! Whole machines that are already right. These sections run inside a container.

use std::io::Write;
use std::path::Path;

use crate::Result;
use crate::local::Contender;
use crate::measure::Cost;

/// A tree in this crate, with what it does and how many states it has.
pub struct Tree(&'static str, &'static str, usize);

pub const HOST: Tree = Tree("host", "50 packages, 10 services, 10 users, 100 files", 170);
pub const ROLE: Tree = Tree("role", "a role of seven public formulas", 90);

pub fn compare(
    Tree(folder, work, states): Tree,
    salar: &Path,
    salt_call: &Path,
    out: &mut impl Write,
) -> Result<()> {
    let base = &Path::new("/bench").join(folder);
    let ours = Contender { program: salar, subcommand: Some("call"), runs: 31 };
    let theirs = Contender { program: salt_call, subcommand: None, runs: 5 };
    // A service that has only just started is watched for a moment.
    for _ in 0..2 {
        Cost::of(ours.command(base, "state.apply"))?;
    }
    // This run also fills Salt's caches.
    theirs.confirm_converged(base, states)?;
    let (salt, salar) = (theirs.repeat(base, "state.apply")?, ours.repeat(base, "state.apply")?);
    ours.confirm_converged(base, states)?;
    writeln!(out, "| work | Salt | salar | times faster |\n|---|--:|--:|--:|")?;
    let ratio = salt.time.div_duration_f64(salar.time);
    Ok(writeln!(out, "| {work}, nothing to change | {salt} | {salar} | {ratio:.0} |")?)
}
