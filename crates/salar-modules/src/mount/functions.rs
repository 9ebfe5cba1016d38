use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, Value, bail, map};
use salar_engine::{Call, Function};
use salar_host::Host;

use super::active;
use super::device;
use super::fstab::{Entry, Fstab, MatchOn, TableLine, Tolerance};
use super::options::Options;
use super::programs::{Request, unmount};
use crate::support::arguments::{Account, Line, Operand, Word};

/// Return what is mounted, by mount point.
#[derive(Arguments)]
pub struct Active {
    /// Add the kernel's numbers, `superopts`, and the device's UUID and label.
    #[arg(default)]
    extended: bool,
}

impl Active {
    fn describe(&self, host: &Host, mount: active::Mount) -> Map {
        let all = map! { "device" => &mount.device, "alt_device" => mount.origin(host), "fstype" => &mount.fstype };
        if !self.extended {
            let shared =
                mount.super_options.iter().filter(|it| !["ro", "rw"].contains(&it.as_str()));
            all.insert("opts", mount.options.iter().chain(shared).collect::<Value>());
            return all;
        }
        let tag = |tag| {
            let device = Some(&mount.device).filter(|device| device.starts_with("/dev/"))?;
            device::tag(host, device, tag).ok()?
        };
        let (major, minor) = mount.number.split_once(':').unwrap_or_default();
        all.update(&map! {
            "device_uuid" => tag("UUID").map(|uuid| uuid.to_lowercase()),
            "device_label" => tag("LABEL"),
            "mountid" => mount.id,
            "parentid" => mount.parent,
            "major" => major,
            "minor" => minor,
            "root" => mount.root,
            "opts" => mount.options,
            "superopts" => mount.super_options,
        });
        all
    }
}

impl Function for Active {
    fn call(self, cx: &Call) -> Result<Value> {
        let entry = |mount: active::Mount| {
            (mount.point.to_string_lossy().replace(' ', "\\040"), self.describe(cx.host, mount))
        };
        Ok(Value::Map(active::all(cx.host)?.into_iter().map(entry).collect()))
    }
}

/// Tell whether something is mounted at a place.
#[derive(Arguments)]
pub struct IsMounted {
    /// The mount point.
    name: PathBuf,
}

impl Function for IsMounted {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(active::at(cx.host, self.name)?.is_some().into())
    }
}

/// Return the device that a path is on (`mount.get_device_from_path`), or its mount point
/// (`mount.get_mount_from_path`).
#[derive(Arguments)]
pub struct Holding<const DEVICE: bool> {
    /// The path.
    path: PathBuf,
}

impl<const DEVICE: bool> Function for Holding<DEVICE> {
    fn call(self, cx: &Call) -> Result<Value> {
        let answer =
            |it: active::Mount| if DEVICE { it.device } else { it.point.to_string_lossy().into() };
        Ok(active::holding(cx.host, self.path)?.map(answer).into())
    }
}

/// Mount a device (`mount.mount`), or change its options if it is mounted (`mount.remount`). Returns true.
#[derive(Arguments)]
#[arg(refuse(util = "only `mount` itself is used"))]
pub struct Mount<const AGAIN: bool> {
    /// The mount point.
    name: Operand,
    /// The device. By default the one in `/etc/fstab`.
    device: Option<Operand>,
    /// Make the mount point if it is missing.
    #[arg(default)]
    mkmnt: bool,
    /// The type of file system.
    #[arg(default = "")]
    fstype: Line,
    /// The options, as a list or joined by commas.
    #[arg(default)]
    opts: Options,
    /// The user who mounts it.
    user: Option<Account>,
}

impl<const AGAIN: bool> Function for Mount<AGAIN> {
    fn call(self, cx: &Call) -> Result<Value> {
        let (point, device, user) = (&*self.name, self.device.as_deref(), self.user.as_deref());
        let request = Request { point, device, fstype: &self.fstype, options: &self.opts, user };
        if self.mkmnt && !cx.host.exists(point) {
            request.make_point(&cx.host_mut()?)?;
        }
        request.mount(&cx.host_mut()?, AGAIN && active::at(cx.host, point)?.is_some())?;
        Ok(true.into())
    }
}

/// Unmount what is at a place. Returns true.
#[derive(Arguments)]
#[arg(refuse(util = "only `umount` itself is used"))]
pub struct Umount {
    /// The mount point.
    name: Operand,
    /// The device that must be mounted there.
    device: Option<Operand>,
    /// The user who unmounts it.
    user: Option<Account>,
    /// Detach it now, and let it go once it is no longer busy.
    #[arg(default)]
    lazy: bool,
}

impl Function for Umount {
    fn call(self, cx: &Call) -> Result<Value> {
        let name = &*self.name;
        let Some(mount) = active::at(cx.host, name)? else { bail!("nothing is mounted at {name}") };
        if let Some(device) = &self.device
            && !device::is_mounted(cx.host, device, &mount)?
        {
            bail!("{} is mounted at {name}, not {device}", mount.device);
        }
        unmount(&cx.host_mut()?, Path::new(name), self.lazy, self.user.as_deref())
            .map(|()| true.into())
    }
}

/// Return the lines of the table, by mount point.
#[derive(Arguments)]
pub struct ListFstab {
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
}

impl Function for ListFstab {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Fstab::open(cx.host, &self.config)?.describe().into())
    }
}

/// Put a line in the table. Returns `new`, `change` or `present`.
#[derive(Arguments)]
pub struct SetFstab {
    /// The mount point.
    name: Operand,
    /// The device.
    device: Operand,
    /// The type of file system.
    fstype: Word,
    #[arg(flatten)]
    line: TableLine,
    /// Only tell what would be done.
    #[arg(default)]
    test: bool,
    /// The fields that find the line to replace, as for `mount.mounted`.
    #[arg(default)]
    match_on: MatchOn,
    /// Leave a line that is found as it is.
    #[arg(default)]
    not_change: bool,
}

impl Function for SetFstab {
    fn call(self, cx: &Call) -> Result<Value> {
        let entry =
            Entry::new(&self.device, &self.name, &self.fstype, &self.line.opts, self.line.counts());
        let mut table = Fstab::open(cx.host, &self.line.config)?;
        let edit = table.set(&entry, &self.match_on, Tolerance::of(self.not_change))?;
        if edit.is_some() && !self.test {
            table.save(&cx.host_mut()?)?;
        }
        Ok(edit.map_or("present", |edit| edit.word("change")).into())
    }
}

/// Remove a line from the table. Returns true.
#[derive(Arguments)]
pub struct RmFstab {
    /// The mount point.
    name: Operand,
    /// The device. By default any.
    device: Option<Operand>,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
}

impl Function for RmFstab {
    fn call(self, cx: &Call) -> Result<Value> {
        let mut table = Fstab::open(cx.host, &self.config)?;
        if table.remove(&self.name, self.device.as_deref()) {
            table.save(&cx.host_mut()?)?;
        }
        Ok(true.into())
    }
}
