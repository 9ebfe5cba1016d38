//! Physical volumes and volume groups.

use salar_data::{Map, Result, Str, bail, error, map};
use salar_host::Host;

use super::report::{GROUPS, cell, display, lvm, options, rows, thing};
use crate::blockdev::content;
use crate::file::UserPath;
use crate::support::arguments::{Several, Word};
use crate::support::{Steps, states};

/// Returns the group of a physical volume, which is empty if it has none, or `None` if the device is no such volume.
fn group_of(host: &Host, device: &UserPath) -> Result<Option<Str>> {
    let all = rows(host, "pv", "pv_name,vg_name")?;
    Ok(all
        .iter()
        .find(|it| host.real_path(&*cell(it, "pv_name")) == host.real_path(device))
        .map(|it| cell(it, "vg_name")))
}

fn check_empty(host: &Host, device: &UserPath, force: bool) -> Result<()> {
    match content(host, device)?.as_str() {
        "" => Ok(()),
        // LVM does not list it, as when its filter hides the device.
        "LVM2_member" => bail!("{device} is a physical volume that LVM does not show"),
        _ if force => Ok(()),
        found => Err(error!("{device} holds {found}")
            .hint("`force: True` takes it, and loses all that it holds")),
    }
}

states! {
    /// Make a physical volume of a device that holds nothing.
    PvPresent(cx) {
        /// The device.
        name: UserPath,
        /// Also replace what the device holds.
        #[arg(default)]
        force: bool,
        /// Options of `pvcreate`, such as `dataalignment`.
        #[arg(extra)]
        more: Map,
    } => {
        let known = "metadatasize dataalignment dataalignmentoffset pvmetadatacopies metadatacopies metadataignore restorefile norestorefile labelsector setphysicalvolumesize";
        let (program, is_needed) = (lvm(&["pvcreate", name.absolute()?.text()]).flag("--yes", *force).args(options(more, known)?), group_of(cx.host, name)?.is_none());
        if is_needed {
            check_empty(cx.host, name, *force)?;
        }
        Steps::new(format!("The physical volume {name}"), "created").run(program).changes(map! { "created" => true }).when(is_needed)
    };

    /// Remove the label of a physical volume that is in no group.
    PvAbsent(cx) {
        /// The device.
        name: UserPath,
    } => {
        let steps = Steps::new(format!("The physical volume {name}"), "removed").run(lvm(&["pvremove", name.absolute()?.text()]));
        steps.changes(map! { "removed" => true }).when(group_of(cx.host, name)?.is_some())
    };

    /// Create a volume group, or add devices to it.
    VgPresent(cx) {
        /// The group.
        name: Word,
        /// Its devices.
        #[arg(default)]
        devices: Several<UserPath>,
        /// Also take devices that hold something else.
        #[arg(default)]
        force: bool,
        /// Options of `vgcreate`, such as `physicalextentsize`.
        #[arg(extra)]
        more: Map,
    } => {
        let known = "addtag alloc autobackup clustered maxlogicalvolumes maxphysicalvolumes metadatatype vgmetadatacopies metadatacopies physicalextentsize zero";
        let (more, mut joining) = (options(more, known)?, Vec::new());
        for device in &devices.0 {
            match group_of(cx.host, device.absolute()?)? {
                Some(group) if group == **name => continue,
                Some(group) if !group.is_empty() => bail!("{device} is in the group {group}"),
                Some(_) => {}
                None => check_empty(cx.host, device, *force)?,
            }
            joining.push(device.text().as_str());
        }
        let run = |verb: &str| lvm(&[verb, name]).flag("--yes", *force).args(&joining);
        if !display(cx.host, GROUPS, name)?.is_empty() {
            let steps = Steps::new(format!("The group {name}"), "extended").run(run("vgextend"));
            return Ok(steps.foreseen(joining.iter().map(|it| (*it, format!("added to {name}"))).collect()).when(!joining.is_empty()));
        } else if joining.is_empty() {
            bail!("a new group needs `devices`");
        }
        let own = name.clone();
        let steps = Steps::new(format!("The group {name}"), "created").run(run("vgcreate").args(more)).finding(move |host| {
            let found = display(host, GROUPS, &own)?;
            found.insert("Output from vgcreate", format!("Volume group \"{own}\" successfully created"));
            Ok(map! { "created" => found })
        });
        steps.plan().creates(thing(name))
    };

    /// Remove a volume group that has no logical volumes.
    VgAbsent(cx) {
        /// The group.
        name: Word,
    } => Steps::new(format!("The group {name}"), "removed")
        .run(lvm(&["vgremove", name]))
        .changes(map! { "removed" => format!("Volume group \"{name}\" successfully removed") })
        .when(!display(cx.host, GROUPS, name)?.is_empty());
}
