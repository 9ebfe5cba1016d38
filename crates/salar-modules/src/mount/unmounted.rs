use std::path::{Path, PathBuf};

use salar_data::{Map, Result};
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::active;
use super::device::{self, trimmed};
use super::fstab::Fstab;
use super::programs::unmount;
use crate::field::{Account, Operand};

/// Make sure that nothing is mounted at a place.
#[derive(Arguments)]
pub struct Unmounted {
    /// The mount point.
    name: Operand,
    /// Act only if it is this device.
    device: Option<Operand>,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
    /// Also remove its line from the table.
    #[arg(default)]
    persist: bool,
    /// The user who unmounts it.
    user: Option<Account>,
}

impl State for Unmounted {
    /// Whether it is mounted, and the table if that has changed.
    type Work = (bool, Option<Fstab>);

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (point, device) = (trimmed(&self.name), self.device.as_deref());
        let is_mounted = match (active::at(cx.host, point)?, device) {
            (Some(mount), Some(device)) => match device::is_mounted(cx.host, device, &mount) {
                // A tag that no device has is not what is mounted.
                Err(error) if error.prerequisite().is_some() => false,
                answer => answer?,
            },
            (mount, _) => mount.is_some(),
        };
        let table = self.persist.then(|| Fstab::open(cx.host, &self.config)).transpose()?;
        let table = table.and_then(|mut table| table.remove(point, device).then_some(table));
        let comment = match (is_mounted, &table) {
            (false, None) => return Ok(Plan::unchanged(format!("{point} is not mounted"))),
            (false, _) => format!("{point} would be removed from {}", self.config.display()),
            (true, _) => format!("{point} would be unmounted"),
        };
        Ok(Plan::change((is_mounted, table), Outcome::pending(comment)))
    }

    fn apply(&self, (is_mounted, table): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let (point, changes) = (trimmed(&self.name), Map::new());
        let mut done = Ok(());
        if is_mounted {
            let unmounted = unmount(host, Path::new(point), false, self.user.as_deref());
            done = unmounted.map(|()| _ = changes.insert("umount", true));
        }
        // One that is busy now is still gone after the next boot.
        if let Some(table) = table {
            done = done.and(table.save(host).map(|()| _ = changes.insert("persist", "purged")));
        }
        Ok(super::report(done, format!("{point} is not mounted now")).changes(changes))
    }
}
