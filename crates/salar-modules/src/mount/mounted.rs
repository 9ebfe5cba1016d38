use std::path::Path;

use salar_data::regex::{Flags, Pattern};
use salar_data::{Arguments, Map, Prerequisite, Result, Str, bail, error};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::{Host, HostMut};

use super::active::{self, Mount};
use super::device::{self, trimmed};
use super::drift::{Demand, Drift};
use super::fstab::{Edit, Entry, Fstab, MatchOn, TableLine, Tolerance};
use super::options::Comparison;
use super::programs::{Request, unmount};
use super::record::Record;
use crate::support::arguments::{Account, Operand, Word};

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
    /// `name`. With `device`, a line of the device moves to this mount point.
    #[arg(default)]
    match_on: MatchOn,
    /// Regular expressions for the devices that may stay, although they are not `device`.
    device_name_regex: Vec<Str>,
    #[arg(flatten)]
    comparison: Comparison,
    /// Let the line of a bind mount also hold the options of its source, as Salt writes it.
    #[arg(default = true)]
    bind_mount_copy_active_opts: bool,
}

enum Action {
    MakePoint,
    Mount,
    /// A remount mends the options. With none to mend, it answers a watched state.
    Remount(Box<Mount>, Drift),
    /// In place of this device.
    Replace(String),
}

/// `Work` is what to do to the mount, and the table if that has changed.
pub struct Work {
    action: Option<Action>,
    /// The options that a bind mount has from its source.
    inherited: Vec<String>,
    table: Option<(Fstab, Edit)>,
}

impl Mounted {
    fn point(&self) -> &str {
        trimmed(&self.name)
    }

    fn is_bind(&self) -> bool {
        self.line.opts.has("bind") || self.line.opts.has("rbind")
    }

    fn inherited(&self, host: &Host, mount: Option<&Mount>) -> Result<Vec<String>> {
        let Some(mount) = mount.filter(|_| self.is_bind()) else { return Ok(Vec::new()) };
        let source = active::source_of(host, mount, &self.device)?;
        let options = source.iter().flat_map(Mount::all_options);
        Ok(options.filter(|it| *it != "rw" || !self.line.opts.has("ro")).map(Into::into).collect())
    }

    fn demand<'a>(&'a self, host: &'a Host, inherited: &'a [String]) -> Demand<'a> {
        Demand { host, comparison: &self.comparison, options: &self.line.opts, inherited }
    }

    fn may_stay(&self, host: &Host, mount: &Mount) -> Result<bool> {
        for pattern in &self.device_name_regex {
            if Pattern::new(pattern, Flags::default())?.match_start(&mount.device)?.is_some() {
                return Ok(true);
            }
        }
        device::is_mounted(host, &self.device, mount)
    }

    fn action(
        &self,
        cx: &Step,
        mount: Option<Mount>,
        table: Option<&Fstab>,
        inherited: &[String],
    ) -> Result<Option<Action>> {
        let host = cx.host;
        let is_missing = || !host.exists(self.point());
        let action = match mount {
            _ if !self.mount => {
                return Ok((self.mkmnt && is_missing()).then_some(Action::MakePoint));
            }
            Some(mount) if self.may_stay(host, &mount)? => {
                let line = table.and_then(|table| table.find(self.point(), None));
                let in_table = line.as_ref().map(Entry::options).unwrap_or_default();
                let record = Record::read(cx, host, self.point());
                let drift = self.demand(host, inherited).drift(&mount, &in_table, &record);
                return Ok((!drift.is_empty()).then(|| Action::Remount(mount.into(), drift)));
            }
            Some(mount) => Action::Replace(mount.device),
            None if self.mkmnt || !is_missing() => Action::Mount,
            None => {
                return Err(error!("the mount point {} does not exist", self.point())
                    .hint("set `mkmnt: true` to make it")
                    .missing(Prerequisite::path(self.point())));
            }
        };
        // Nothing is unmounted for a device that is not there.
        let device = &*self.device;
        if (device.starts_with("/dev/") || self.is_bind()) && !host.exists(device) {
            return Err(error!("{device} does not exist").missing(Prerequisite::path(device)));
        }
        Ok(Some(action))
    }

    /// Returns what a remount left unmended.
    fn act(&self, host: &HostMut, action: Action, demand: &Demand, changes: &Map) -> Result<Drift> {
        let (point, user, options) = (self.point(), self.user.as_deref(), &self.line.opts);
        let request =
            Request { point, device: Some(&self.device), fstype: &self.fstype, options, user };
        match action {
            Action::MakePoint => return request.make_point(host).map(|()| Drift::default()),
            Action::Remount(mount, drift) => {
                return self.remount(host, request, &mount, &drift, demand, changes);
            }
            Action::Replace(old) => {
                unmount(host, Path::new(point), false, user)?;
                let why = format!("devices don't match. Wanted: {}, current: {old}", self.device);
                changes.insert("umount", format!("Forced unmount because {why}"));
            }
            Action::Mount if self.mkmnt && !host.exists(point) => request.make_point(host)?,
            Action::Mount => {}
        }
        request.mount(host, false)?;
        if active::at(host, point)?.is_some() {
            changes.insert("mount", true);
        } else if !options.has("nofail") {
            bail!("`mount` succeeded, but nothing is mounted at {point}");
        }
        Ok(Drift::default())
    }

    fn remount(
        &self,
        host: &HostMut,
        request: Request,
        before: &Mount,
        drift: &Drift,
        demand: &Demand,
        changes: &Map,
    ) -> Result<Drift> {
        let fstype = &*self.fstype;
        let report = |how: &str| {
            changes.insert("umount", format!("Forced {how} options ({}) changed", drift.names()));
        };
        let in_place = !["nfs", "nfs4", "cvfs"].contains(&fstype) && !fstype.starts_with("fuse");
        if in_place || drift.is_empty() {
            Request { options: &demand.for_remount(before, drift), ..request }.mount(host, true)?;
            if drift.is_empty() {
                return Ok(Drift::default());
            }
            report("remount because");
            let after = active::at(host, self.point())?;
            return Ok(after.map(|it| demand.unmended(drift, before, &it)).unwrap_or_default());
        }
        let unmount = |lazy| unmount(host, Path::new(request.point), lazy, request.user);
        if unmount(false).is_ok() {
            report("unmount and mount because");
        } else {
            unmount(true)?;
            report("a lazy unmount and mount because the previous unmount failed and because the");
        }
        request.mount(host, false).map(|()| Drift::default())
    }

    /// Returns the comment for the report.
    fn perform(&self, work: Work, cx: &Step, host: &HostMut, changes: &Map) -> Result<String> {
        let (point, demand) = (self.point(), self.demand(host, &work.inherited));
        let (mut unmended, mut comment) = (Drift::default(), format!("{point} was set up"));
        let mut recorded = Ok(());
        if let Some(action) = work.action {
            unmended = self.act(host, action, &demand, changes)?;
            match active::at(host, point)? {
                _ if !self.mount => {}
                Some(mount) => {
                    recorded = demand.record(&mount, &unmended).save(cx, host, point);
                }
                None => comment = format!("{point} is not mounted, which `nofail` allows"),
            }
        }
        if let Some((table, edit)) = work.table {
            table.save(host)?;
            changes.insert("persist", edit.word("update"));
        }
        if !unmended.is_empty() {
            bail!(
                "a remount of {point} did not change {}: unmount it and apply again, or if the \
                 kernel only spells the option otherwise, list it in `hidden_opts`",
                unmended.names()
            );
        }
        recorded.map(|()| comment)
    }
}

impl State for Mounted {
    type Work = Work;
    const EDITS: bool = true;

    fn target(&self) -> Target<'_> {
        Target::Followed(std::path::Path::new(&*self.name))
    }

    const REACTS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Work>> {
        let (host, point, device) = (cx.host, self.point(), &*self.device);
        let mount = active::at(host, point)?;
        let table = self.persist.then(|| Fstab::open(host, &self.line.config)).transpose()?;
        let inherited = self.inherited(host, mount.as_ref())?;
        let action = self.action(cx, mount, table.as_ref(), &inherited)?;
        let entry = Entry::new(device, point, &self.fstype, &self.line.opts, self.line.counts());
        let tolerance = if self.bind_mount_copy_active_opts {
            Tolerance::Options(&inherited)
        } else {
            Tolerance::None
        };
        let table = match table {
            Some(mut table) => {
                table.set(&entry, &self.match_on, tolerance)?.map(|edit| (table, edit))
            }
            None => None,
        };
        let comment = match (&action, &table) {
            (None, None) => return Ok(Plan::unchanged(format!("{point} is as it should be"))),
            (None, _) => format!("{point} would be written to {}", self.line.config.display()),
            (Some(Action::MakePoint), _) => format!("{point} would be made"),
            (Some(Action::Mount), _) => format!("{device} would be mounted at {point}"),
            (Some(Action::Replace(old)), _) => format!("{device} would replace {old} at {point}"),
            (Some(Action::Remount(_, drift)), _) => {
                format!("{point} would be mounted again for {}", drift.names())
            }
        };
        let fills = matches!(action, Some(Action::Mount | Action::Replace(_)));
        let plan = Plan::change(Work { action, inherited, table }, Outcome::pending(comment));
        Ok(if fills { plan.fills(point) } else { plan.creates(Prerequisite::path(point)) })
    }

    fn react(&self, cx: &Step) -> Result<Plan<Work>> {
        let Some(mount) = active::at(cx.host, self.point())?.filter(|_| self.mount) else {
            return self.check(cx);
        };
        let inherited = self.inherited(cx.host, Some(&mount))?;
        let action = Some(Action::Remount(mount.into(), Drift::default()));
        let work = Work { action, inherited, table: None };
        Ok(Plan::change(work, Outcome::pending(format!("{} would be mounted again", self.point()))))
    }

    fn apply(&self, work: Work, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let changes = Map::new();
        let outcome = match self.perform(work, cx, host, &changes) {
            Ok(comment) => Outcome::success(comment),
            Err(error) => Outcome::failure(error.to_string()),
        };
        Ok(outcome.changes(changes))
    }
}
