//! One minion with 500 dummy resources, beside Salt's.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::Result;
use crate::measure::Cost;
use crate::rig::{Daemon, Make, Rig, until};

const RESOURCES: usize = 500;
/// With a shorter wait, Salt reports resources as silent while their returns are on the way.
const PING: &[&str] = &["-t", "90", "--out", "txt", "*", "test.ping"];

/// The master and the minion, once the last resource answers.
fn start(rig: &Rig) -> Result<[Daemon; 2]> {
    let ids: Vec<_> = (0..RESOURCES).map(|number| format!("d{number:03}")).collect();
    rig.write("pillar/top.sls", "base: {minion: [managed]}")?;
    let declaration = format!("resources: {{dummy: {{resource_ids: [{}]}}}}", ids.join(", "));
    rig.write("pillar/managed.sls", &declaration)?;
    let daemons = [rig.start("salt-master", "master")?, rig.start_minion("minion", "")?];
    until("the resources are registered", || rig.answers(&ids[RESOURCES - 1]))?;
    Ok(daemons)
}

/// How many answered, and when the last of them did. Waiting for those that never do is not counted.
fn answers(rig: &Rig) -> Result<(usize, Duration)> {
    let (started, mut command, mut tally) = (Instant::now(), rig.exec(PING), (0, Duration::ZERO));
    let mut running = command.env("PYTHONUNBUFFERED", "1").stdout(Stdio::piped()).spawn()?;
    for line in BufReader::new(running.stdout.take().ok_or("there is no pipe")?).lines() {
        if line?.ends_with(": True") {
            tally = (tally.0 + 1, started.elapsed());
        }
    }
    running.wait()?;
    Ok(tally)
}

/// The time of a whole ping, and the minion's memory at rest and at its highest.
fn ours(salar: &Path) -> Result<(Duration, f64, f64)> {
    let rig = Rig::new(Make::Salar(salar), "")?;
    let [_master, minion] = start(&rig)?;
    if answers(&rig)?.0 != RESOURCES + 1 {
        return Err("not every resource of salar's answered".into());
    }
    let (time, mut peak) = (Cost::over(31, || Cost::of(rig.exec(PING)))?.time, 0.0_f64);
    for _ in 0..10 {
        let mut running = rig.exec(PING).stdout(Stdio::null()).spawn()?;
        while running.try_wait()?.is_none() {
            peak = peak.max(minion.memory()?);
        }
    }
    Ok((time, minion.memory_at_rest()?, peak))
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let (time, at_rest, peak) = ours(salar)?;
    let rig = Rig::new(Make::Salt(salt_call), "")?;
    let [_master, minion] = start(&rig)?;
    let (idle, (count, last)) = (minion.memory_at_rest()?, answers(&rig)?);
    let (all, ratio) = (RESOURCES + 1, last.div_duration_f64(time));
    Ok(writeln!(
        out,
        "| one minion with {RESOURCES} dummy resources | Salt | salar | times faster |\n|---|--:|--:|--:|\n\
         | `'*' test.ping` | {count} of {all} in {last:.1?} | all in {time:.0?} | {ratio:.0} |\n\
         | the minion at rest | {idle:.0} MiB | {at_rest:.1} MiB | |\n\
         | the minion and its job, at most | | {peak:.1} MiB | |"
    )?)
}
