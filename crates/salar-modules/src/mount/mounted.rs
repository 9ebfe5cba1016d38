use std::collections::BTreeSet;
use std::path::Path;

use salar_data::regex::{Flags, Pattern};
use salar_data::{Map, Prerequisite, Result, Str, bail, error};
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::active::{self, Mount};
use super::device::{self, trimmed};
use super::fstab::{Edit, Entry, Fstab, MatchOn, TableLine};
use super::options::{Comparison, Options};
use super::programs::{Request, unmount};
use crate::field::{Account, Operand, Word};

/// Make sure that a device is mounted, now and at boot. On `watch`, it is mounted again.
#[derive(Arguments)]
pub struct Mounted {
    /// The mount point.
    name: Operand,
    /// A path, a tag such as `UUID=…` or `LABEL=…`, or what the type of file system takes. Another
    /// device that is mounted there is unmounted.
    device: Operand,
    /// The type of file system.
    fstype: Word,
    /// Make the mount point if it is missing.
    #[arg(default)]
    mkmnt: bool,
    #[arg(flatten)]
    line: TableLine,
    /// Keep a line in the table.
    #[arg(default = true)]
    persist: bool,
    /// Mount it now.
    #[arg(default = true)]
    mount: bool,
    /// The user who mounts it.
    user: Option<Account>,
    /// The fields that find the line to replace: `device`, `name`, `fstype` and so on. By default
    /// `name` for virtual and network file systems and btrfs, and otherwise `device`.
    #[arg(default)]
    match_on: MatchOn,
    /// Regular expressions for the devices that may stay, although they are not `device`.
    device_name_regex: Vec<Str>,
    #[arg(flatten)]
    comparison: Comparison,
    /// Once a bind mount is there, add the options of the source's file system to `opts`.
    #[arg(default = true)]
    bind_mount_copy_active_opts: bool,
}

enum Action {
    MakePoint,
    Mount,
    /// For these options, or with none, for a watched state.
    Remount(Option<String>),
    /// In place of this device.
    Replace(String),
}

pub struct Work {
    action: Option<Action>,
    options: Options,
    table: Option<(Fstab, Edit)>,
}

impl Mounted {
    fn point(&self) -> &str {
        trimmed(&self.name)
    }

    fn options(&self, host: &Host, mount: Option<&Mount>) -> Result<Options> {
        let copies = self.bind_mount_copy_active_opts && self.line.opts.has("bind");
        let Some(mount) = mount.filter(|_| copies) else { return Ok(self.line.opts.clone()) };
        let source = match mount.device.starts_with('/') {
            true => active::holding(host, &*self.device)?,
            false => active::at(host, &*self.device)?,
        };
        let Some(source) = source else { return Ok(self.line.opts.clone()) };
        let copied = source.all_options().filter(|it| *it != "rw" || !self.line.opts.has("ro"));
        let all: BTreeSet<_> = copied.map(String::from).chain(self.line.opts.0.clone()).collect();
        Ok(Options(all.into_iter().collect()))
    }

    fn may_stay(&self, host: &Host, mount: &Mount) -> Result<bool> {
        for pattern in &self.device_name_regex {
            if Pattern::new(pattern, Flags::default())?.match_start(&mount.device)?.is_some() {
                return Ok(true);
            }
        }
        device::is_mounted(host, &self.device, mount)
    }

    /// The options that are lacking, or else those that the table had and that are still in force.
    fn drift(&self, host: &Host, mount: &Mount, table: Option<&Fstab>) -> Option<String> {
        let (comparison, options) = (&self.comparison, &self.line.opts.0);
        let spell = |option: &str| comparison.spelling(host, &mount.fstype, option);
        let mut drift: BTreeSet<_> =
            options.iter().filter_map(|option| comparison.lacking(host, mount, option)).collect();
        // A bind mount's line may hold the options of its source.
        let old = table.filter(|_| drift.is_empty() && !self.line.opts.has("bind"));
        if let Some(old) = old.and_then(|table| table.find(self.point(), None)) {
            let wanted: Vec<_> = options.iter().map(|option| spell(option)).collect();
            let dropped = old.options().into_iter().map(spell).filter(|it| !wanted.contains(it));
            drift.extend(dropped.filter(|it| it != "rw" && comparison.is_listed(host, mount, it)));
        }
        (!drift.is_empty()).then(|| Vec::from_iter(drift).join(","))
    }

    fn action(
        &self,
        host: &Host,
        mount: Option<&Mount>,
        table: Option<&Fstab>,
    ) -> Result<Option<Action>> {
        let is_missing = || !host.exists(self.point());
        let action = match mount {
            _ if !self.mount => {
                return Ok((self.mkmnt && is_missing()).then_some(Action::MakePoint));
            }
            Some(mount) if self.may_stay(host, mount)? => {
                return Ok(self
                    .drift(host, mount, table)
                    .map(|drift| Action::Remount(Some(drift))));
            }
            Some(mount) => Action::Replace(mount.device.clone()),
            None if self.mkmnt || !is_missing() => Action::Mount,
            None => {
                return Err(error!("the mount point {} does not exist", self.point())
                    .hint("set `mkmnt: true` to make it")
                    .missing(Prerequisite::path(self.point())));
            }
        };
        // Nothing is unmounted for a device that is not there.
        let device = &*self.device;
        if (device.starts_with("/dev/") || self.line.opts.has("bind")) && !host.exists(device) {
            return Err(error!("{device} does not exist").missing(Prerequisite::path(device)));
        }
        Ok(Some(action))
    }

    fn act(&self, host: &HostMut, action: Action, options: &Options, changes: &Map) -> Result<()> {
        let (point, user) = (self.point(), self.user.as_deref());
        let request =
            Request { point, device: Some(&self.device), fstype: &self.fstype, options, user };
        match action {
            Action::MakePoint => return request.make_point(host),
            Action::Remount(None) => return request.mount(host, true),
            Action::Remount(Some(drift)) => return self.remount(host, &request, &drift, changes),
            Action::Replace(old) => {
                unmount(host, Path::new(point), false, user)?;
                let why = format!("devices don't match. Wanted: {}, current: {old}", self.device);
                changes.insert("umount", format!("Forced unmount because {why}"));
            }
            Action::Mount if self.mkmnt && !host.exists(point) => request.make_point(host)?,
            Action::Mount => {}
        }
        request.mount(host, false)?;
        // With `nofail`, `mount` succeeds although there is no device.
        if active::at(host, point)?.is_none() && !self.line.opts.has("nofail") {
            bail!("`mount` succeeded, but nothing is mounted at {point}");
        }
        changes.insert("mount", true);
        Ok(())
    }

    fn remount(&self, host: &HostMut, request: &Request, drift: &str, changes: &Map) -> Result<()> {
        let fstype = &*self.fstype;
        let in_place = !["nfs", "nfs4", "cvfs"].contains(&fstype) && !fstype.starts_with("fuse");
        let unmount = |lazy| unmount(host, Path::new(request.point), lazy, request.user);
        let how = if in_place {
            request.mount(host, true)?;
            "remount because"
        } else if unmount(false).is_ok() {
            "unmount and mount because"
        } else {
            unmount(true)?;
            "a lazy unmount and mount because the previous unmount failed and because the"
        };
        changes.insert("umount", format!("Forced {how} options ({drift}) changed"));
        if in_place { Ok(()) } else { request.mount(host, false) }
    }
}

impl State for Mounted {
    type Work = Work;

    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (host, point, device) = (cx.host, self.point(), &*self.device);
        let mount = active::at(host, point)?;
        let table = self.persist.then(|| Fstab::open(host, &self.line.config)).transpose()?;
        let action = self.action(host, mount.as_ref(), table.as_ref())?;
        let staying = mount.as_ref().filter(|_| !matches!(action, Some(Action::Replace(_))));
        let options = self.options(host, staying)?;
        let entry = Entry::new(device, point, &self.fstype, &options, self.line.counts());
        let table = match table {
            Some(mut table) => table.set(&entry, &self.match_on, false)?.map(|edit| (table, edit)),
            None => None,
        };
        let comment = match (&action, &table) {
            (None, None) => return Ok(Plan::unchanged(format!("{point} is as it should be"))),
            (None, _) => format!("{point} would be written to {}", self.line.config.display()),
            (Some(Action::MakePoint), _) => format!("{point} would be made"),
            (Some(Action::Mount), _) => format!("{device} would be mounted at {point}"),
            (Some(Action::Replace(old)), _) => format!("{device} would replace {old} at {point}"),
            (Some(Action::Remount(drift)), _) => {
                format!(
                    "{point} would be mounted again for {}",
                    drift.as_deref().unwrap_or_default()
                )
            }
        };
        let fills = matches!(action, Some(Action::Mount | Action::Replace(_)));
        let plan = Plan::change(Work { action, options, table }, Outcome::pending(comment));
        Ok(if fills { plan.fills(point) } else { plan.creates(Prerequisite::path(point)) })
    }

    fn react(&self, cx: &Step) -> Result<Plan<Work>> {
        if !self.mount || active::at(cx.host, self.point())?.is_none() {
            return self.check(cx);
        }
        let work = Work {
            action: Some(Action::Remount(None)),
            options: self.line.opts.clone(),
            table: None,
        };
        Ok(Plan::change(work, Outcome::pending(format!("{} would be mounted again", self.point()))))
    }

    fn apply(&self, work: Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let changes = Map::new();
        let perform = || {
            work.action.map_or(Ok(()), |action| self.act(host, action, &work.options, &changes))?;
            let Some((table, edit)) = work.table else { return Ok(()) };
            table.save(host).map(|()| _ = changes.insert("persist", edit.word("update")))
        };
        Ok(super::report(perform(), format!("{} was set up", self.point())).changes(changes))
    }
}
