//! One minion with 500 dummy resources, beside Salt's.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use crate::Result;
use crate::measure::Cost;
use crate::rig::{Make, Rig, until};

const RESOURCES: usize = 500;

/// The time of a ping, and the minion's memory at rest and at its highest.
fn measure(make: Make, pings: usize) -> Result<(Duration, [f64; 2])> {
    let rig = Rig::new(make, "")?;
    let ids: Vec<_> = (0..RESOURCES).map(|number| format!("d{number:03}")).collect();
    rig.write("pillar/top.sls", "base: {minion: [managed]}")?;
    let declaration = format!("resources: {{dummy: {{resource_ids: [{}]}}}}", ids.join(", "));
    rig.write("pillar/managed.sls", &declaration)?;
    let (_master, minion) = (rig.start("salt-master", "master")?, rig.start_minion("minion", "")?);
    // With a shorter wait, Salt reports resources as silent while their returns are on the way.
    let ping = || rig.exec(&["-t", "120", "--out", "txt", "*", "test.ping"]);
    until("every resource answers", || {
        Ok(String::from_utf8(ping().output()?.stdout)?.matches(": True").count() == RESOURCES + 1)
    })?;
    let time = Cost::over(pings, || Cost::of(ping()))?.time;
    let mut peak = 0.0_f64;
    for _ in 0..pings.div_ceil(3) {
        let mut running = ping().stdout(Stdio::null()).spawn()?;
        while running.try_wait()?.is_none() {
            peak = peak.max(minion.memory()?);
        }
    }
    std::thread::sleep(Duration::from_secs(2));
    Ok((time, [minion.memory()?, peak]))
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let (theirs, ours) = (measure(Make::Salt(salt_call), 1)?, measure(Make::Salar(salar), 31)?);
    let ratio = theirs.0.div_duration_f64(ours.0);
    writeln!(
        out,
        "| one minion with {RESOURCES} dummy resources | Salt | salar | |\n|---|--:|--:|---|"
    )?;
    writeln!(
        out,
        "| `'*' test.ping` | {:.1?} | {:.0?} | {ratio:.0} times faster |",
        theirs.0, ours.0
    )?;
    for (index, what) in
        ["the minion at rest", "the minion and its job, at most"].iter().enumerate()
    {
        writeln!(out, "| {what} | {:.0} MiB | {:.1} MiB | |", theirs.1[index], ours.1[index])?;
    }
    Ok(())
}
