//! A whole machine that is already right: packages, services, users and files, in a container of the lab.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::instance::{Container, incus};
use crate::local::Contender;
use crate::measure::Cost;

/// The section that this program runs inside the container, so that `incus exec` is not timed.
pub const INSIDE: &str = "inside-host";
const STATES: usize = 50 + 10 + 10 + 100;

pub fn compare(salar: &Path, salt_call: &Path) -> Result<()> {
    let ask = "import sysconfig; print(sysconfig.get_path('purelib'), end='')";
    let packages = Command::new(salt_call.with_file_name("python")).args(["-c", ask]).output()?;
    let packages = String::from_utf8(packages.stdout)?;
    let container = Container::debian()?;
    for (device, source, path) in [
        ("salt", Path::new(&packages), "/opt/salt"),
        ("salar", salar, "/opt/salar"),
        ("bench", &std::env::current_exe()?, "/opt/salar-bench"),
        ("tree", &Path::new(env!("CARGO_MANIFEST_DIR")).join("host"), "/bench"),
    ] {
        let (source, path) = (format!("source={}", source.display()), format!("path={path}"));
        let disk = ["disk", &source, &path, "readonly=true"];
        incus(&[&["config", "device", "add", &container.0, device], &disk[..]].concat())?;
    }
    let inside = ["--", "/opt/salar-bench", "/opt/salar", "/bench/bin", INSIDE];
    let status = Command::new("incus").args(["exec", &container.0]).args(inside).status()?;
    if status.success() { Ok(()) } else { Err("the benchmark failed in the container".into()) }
}

pub fn measure(salar: &Path, salt_call: &Path, out: &mut impl Write) -> Result<()> {
    let base = Path::new("/bench");
    if std::env::current_exe()? != Path::new("/opt/salar-bench") {
        return Err(
            "this section changes the machine, so only the section `host` may start it".into()
        );
    }
    let ours = Contender { program: salar, subcommand: Some("call"), runs: 31 };
    let theirs = Contender { program: salt_call, subcommand: None, runs: 5 };
    Cost::of(ours.command(base, "state.apply"))?;
    // This run also fills Salt's caches.
    theirs.confirm_converged(base, STATES)?;
    let (salt, salar) = (theirs.repeat(base, "state.apply")?, ours.repeat(base, "state.apply")?);
    ours.confirm_converged(base, STATES)?;
    writeln!(out, "| work | Salt | salar | times faster |\n|---|--:|--:|--:|")?;
    let (work, ratio) =
        ("50 packages, 10 services, 10 users, 100 files", salt.time.div_duration_f64(salar.time));
    Ok(writeln!(out, "| {work}, nothing to change | {salt} | {salar} | {ratio:.0} |")?)
}
