use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, bail};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::active::{self, Mount};
use super::device::{self, trimmed};
use super::fstab::Fstab;
use super::programs::unmount;
use crate::support::arguments::{Account, Operand};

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

impl Unmounted {
    /// Returns the mount that is to go.
    fn mount(&self, host: &Host) -> Result<Option<Mount>> {
        let mount = active::at(host, trimmed(&self.name))?;
        let (Some(found), Some(device)) = (&mount, &self.device) else { return Ok(mount) };
        match device::is_mounted(host, device, found) {
            // A tag that no device has is not what is mounted.
            Err(error) if error.prerequisite().is_some() => Ok(None),
            is_it => Ok(if is_it? { mount } else { None }),
        }
    }

    /// Unmounts until no such mount is left, since one may hide another at the same place.
    fn unmount(&self, host: &HostMut, changes: &Map) -> Result<()> {
        let (point, mut gone) = (trimmed(&self.name), None);
        while let Some(mount) = self.mount(host)? {
            if gone.replace(mount.id.clone()) == Some(mount.id) {
                bail!("`umount` succeeded, but {} is still mounted at {point}", mount.device);
            }
            unmount(host, Path::new(point), false, self.user.as_deref())?;
            changes.insert("umount", true);
        }
        Ok(())
    }
}

impl State for Unmounted {
    /// The work says whether the device is mounted, and holds the table if that has changed.
    type Work = (bool, Option<Fstab>);
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (point, device) = (trimmed(&self.name), self.device.as_deref());
        let is_mounted = self.mount(cx.host)?.is_some();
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
        let point = trimmed(&self.name);
        let changes = Map::new();
        let mut done = Ok(());
        if is_mounted {
            done = self.unmount(host, &changes);
        }
        // One that is busy now is still gone after the next boot.
        if let Some(table) = table {
            done = done.and(table.save(host).map(|()| _ = changes.insert("persist", "purged")));
        }
        Ok(super::report(done, format!("{point} is not mounted now")).changes(changes))
    }
}
