//! Containers of the lab, and sections that run inside one because they change the machine.

use std::path::Path;
use std::process::Command;

use crate::Result;
use crate::measure::Cost;

/// The place of this program inside a container.
const INSIDE: &str = "/opt/salar-bench";

/// A container that is deleted when this is dropped.
pub struct Container(pub String);

impl Container {
    /// Boots one of the lab's Debian images.
    pub fn boot(image: &str) -> Result<Self> {
        let container = Self(format!("bench-{}", std::process::id()));
        incus(&["launch", image, &container.0])?;
        let booted = "systemctl is-system-running --wait 2>&1 | grep -qE 'running|degraded'";
        let wait = format!("until {booted}; do sleep 0.1; done");
        incus(&["exec", &container.0, "--", "sh", "-c", &wait])?;
        Ok(container)
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        // If it was never made, there is nothing to delete.
        let _ = incus(&["delete", "--force", &self.0]);
    }
}

pub fn incus(arguments: &[&str]) -> Result<Cost> {
    let mut command = Command::new("incus");
    command.arg("--quiet").args(arguments);
    Cost::of(command)
}

/// Tells whether this program was started by [`run_inside`].
pub fn is_inside() -> Result<bool> {
    Ok(std::env::current_exe()? == Path::new(INSIDE))
}

/// Runs a section in a fresh container, so that `incus exec` is not timed. This crate's trees are in
/// `/bench` there, and the formulas in `/opt/formulas`.
pub fn run_inside(section: &str, salar: &Path, salt_call: &Path) -> Result<()> {
    let ask = "import sysconfig; print(sysconfig.get_path('purelib'), end='')";
    let packages = Command::new(salt_call.with_file_name("python")).args(["-c", ask]).output()?;
    let packages = String::from_utf8(packages.stdout)?;
    let (this, formulas) = (std::env::current_exe()?, std::env::var_os("LAB_FORMULAS"));
    let container = Container::boot(&std::env::var("LAB_TWIN_IMAGE")?)?;
    let disks = [
        ("salt", Some(Path::new(&packages)), "/opt/salt"),
        ("salar", Some(salar), "/opt/salar"),
        ("bench", Some(&this), INSIDE),
        ("trees", Some(Path::new(env!("CARGO_MANIFEST_DIR"))), "/bench"),
        ("formulas", formulas.as_ref().map(Path::new), "/opt/formulas"),
    ];
    for (device, source, path) in disks {
        let Some(source) = source else { continue };
        let (source, path) = (format!("source={}", source.display()), format!("path={path}"));
        let disk = ["disk", &source, &path, "readonly=true"];
        incus(&[&["config", "device", "add", &container.0, device], &disk[..]].concat())?;
    }
    let inside = ["--", INSIDE, "/opt/salar", "/bench/bin", section];
    let status = Command::new("incus").args(["exec", &container.0]).args(inside).status()?;
    if status.success() { Ok(()) } else { Err("the benchmark failed in the container".into()) }
}
