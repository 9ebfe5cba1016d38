//! A master and one minion, beside Salt's.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use crate::Result;
use crate::measure::Cost;
use crate::rig::{Make, Rig};

const JOBS: usize = 10_000;

struct Figures {
    ping: Duration,
    /// Of the master and of the minion.
    idle: [f64; 2],
    afterwards: [f64; 2],
}

fn measure(make: Make, pings: usize, jobs: usize) -> Result<Figures> {
    let rig = Rig::new(make, "")?;
    let daemons = [rig.start("salt-master", "master")?, rig.start_minion("minion", "")?];
    let ping = || Cost::of(rig.exec(&["minion", "test.ping"]));
    let at_rest = || -> Result<_> { Ok([daemons[0].memory_at_rest()?, daemons[1].memory()?]) };
    let (time, idle) = (Cost::over(pings, ping)?.time, at_rest()?);
    let half =
        || (0..jobs / 2).try_for_each(|_| ping().map(drop).map_err(|error| error.to_string()));
    std::thread::scope(|scope| {
        let other = scope.spawn(half);
        half().and(other.join().unwrap_or(Err("a thread failed".into())))
    })?;
    Ok(Figures { ping: time, idle, afterwards: at_rest()? })
}

/// Returns the memory of an idle minion that has three beacons, and the percentage of a core that it uses.
fn with_beacons(salar: &Path) -> Result<(f64, f64)> {
    let (rig, span) = (Rig::new(Make::Salar(salar), "")?, Duration::from_secs(60));
    let watched = rig.path("watched").display().to_string();
    rig.write("watched", "")?;
    let beacons = format!(
        "beacons:\n  inotify: [files: {{{watched}: {{}}}}]\n  diskusage: [/: 100%]\n  memusage: [percent: 100%]\n"
    );
    let (_master, minion) =
        (rig.start("salt-master", "master")?, rig.start_minion("minion", &beacons)?);
    minion.memory_at_rest()?;
    let before = minion.cpu_time()?;
    std::thread::sleep(span);
    Ok((minion.memory()?, 100.0 * (minion.cpu_time()? - before).div_duration_f64(span)))
}

pub fn compare(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let (theirs, ours) =
        (measure(Make::Salt(salt_call), 5, 0)?, measure(Make::Salar(salar), 31, JOBS)?);
    let ratio = theirs.ping.div_duration_f64(ours.ping);
    writeln!(out, "| one master and one minion | Salt | salar | |\n|---|--:|--:|---|")?;
    writeln!(
        out,
        "| a ping from the command line | {:.2?} | {:.1?} | {ratio:.0} times faster |",
        theirs.ping, ours.ping
    )?;
    for (index, name) in ["master", "minion"].into_iter().enumerate() {
        let (idle, later) = (ours.idle[index], ours.afterwards[index]);
        let growth = 100.0 * (later / idle - 1.0);
        writeln!(
            out,
            "| an idle {name} | {:.0} MiB | {idle:.1} MiB | {later:.1} MiB after {JOBS} jobs: {growth:+.0}% |",
            theirs.idle[index]
        )?;
    }
    let (memory, share) = with_beacons(salar)?;
    Ok(writeln!(
        out,
        "| an idle minion with three beacons | | {memory:.1} MiB | {share:.3}% of a core |"
    )?)
}
