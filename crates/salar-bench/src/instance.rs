//! `incus.sls_applied` beside saltext-incus, in a Debian container of the lab.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::container::{Container, incus};
use crate::measure::Cost;
use crate::{Result, tree};

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let (folder, container) = (tempfile::tempdir()?, Container::boot("debian")?);
    let (base, name) = (folder.path(), container.0.as_str());
    tree::write(base, 100)?;
    // saltext-incus sends only the folders that `mods` names, and only the pillar that it is given.
    let mods: String = (0..10).map(|n| format!(", apps.app{n:04}")).collect();
    let outer = format!(
        "inside: {{incus.sls_applied: [name: {name}, mods: [lib{mods}], pillar: {{{{ pillar | json }}}}]}}"
    );
    std::fs::write(base.join("states/outer.sls"), outer)?;
    std::fs::write(base.join("states/lib/init.sls"), "")?;

    let apply = |program: &Path, subcommand: Option<&str>| {
        let mut command = Command::new(program);
        command.args(subcommand).arg("-c").arg(base.join("conf")).args([
            "--local",
            "state.apply",
            "outer",
        ]);
        command
    };
    Cost::of(apply(salt_call, None))?;
    let report = apply(salar, Some("call")).output()?.stdout;
    if !String::from_utf8_lossy(&report).contains("0 of 100 states inside changed") {
        return Err("salar changed what saltext-incus had applied".into());
    }
    let theirs = Cost::over(3, || Cost::of(apply(salt_call, None)))?;
    let bare = || incus(&["exec", name, "--", "true"]);
    let (kept, floor) = Cost::in_turns(31, || Cost::of(apply(salar, Some("call"))), bare)?;
    let pushed = Cost::over(5, || {
        incus(&["exec", name, "--", "rm", "-r", "/var/lib/salar"])?;
        Cost::of(apply(salar, Some("call")))
    })?;
    writeln!(
        out,
        "| 100 states in a container, nothing to change | saltext-incus | salar | times faster | `incus exec NAME true` | times that |\n|---|--:|--:|--:|--:|--:|"
    )?;
    for (work, ours) in [("the binary is there", kept), ("the binary is sent first", pushed)] {
        writeln!(
            out,
            "| {work} | {:.1?} | {:.0?} | {:.0} | {:.0?} | {:.2} |",
            theirs.time,
            ours.time,
            theirs.time.div_duration_f64(ours.time),
            floor.time,
            ours.time.div_duration_f64(floor.time)
        )?;
    }
    Ok(())
}
