use std::path::PathBuf;

use salar_data::{Arguments, Result, Str, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::active;
use super::device::{self, trimmed};
use super::fstab::{Edit, Entry, Fstab, MatchOn, Tolerance};
use super::options::Options;
use crate::support::Program;
use crate::support::arguments::{Operand, Word, given};

#[derive(Arguments)]
struct Place {
    /// The device.
    name: Operand,
    /// The mount point.
    fs_file: Operand,
    /// How the table names the device: by `device`, `uuid`, `label`, `partuuid` or `partlabel`.
    mount_by: Option<Str>,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
}

impl Place {
    fn point(&self) -> &str {
        trimmed(&self.fs_file)
    }

    fn device(&self, host: &Host) -> Result<String> {
        device::rename(host, &self.name, given(&self.mount_by))
    }

    fn sentence(&self, predicate: &str) -> String {
        format!("{} {predicate} {}", self.point(), self.config.display())
    }
}

/// Make sure that the table has a line.
#[derive(Arguments)]
#[arg(inert(fs_mount = "it concerns AIX"))]
pub struct Present {
    #[arg(flatten)]
    place: Place,
    /// The type of file system.
    fs_vfstype: Word,
    /// The options. By default `defaults`.
    #[arg(default)]
    fs_mntops: Options,
    /// The fifth field.
    #[arg(default)]
    fs_freq: u32,
    /// The sixth field: the order of checks at boot.
    #[arg(default)]
    fs_passno: u32,
    /// Mount it when the line is new, unless something is mounted there.
    #[arg(default = true)]
    mount: bool,
    /// The fields that find the line to replace, as for `mount.mounted`.
    #[arg(default)]
    match_on: MatchOn,
    /// Leave a line that is found as it is.
    #[arg(default)]
    not_change: bool,
}

impl State for Present {
    /// The edited table, and whether to mount.
    type Work = (Fstab, Edit, bool);
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let (place, counts) = (&self.place, [self.fs_freq, self.fs_passno]);
        let device = place.device(cx.host)?;
        let entry = Entry::new(&device, place.point(), &self.fs_vfstype, &self.fs_mntops, counts);
        let mut table = Fstab::open(cx.host, &place.config)?;
        let has_other_device = table.find(place.point(), None).is_some()
            && table.find(place.point(), Some(&device)).is_none();
        let Some(edit) = table.set(&entry, &self.match_on, Tolerance::of(self.not_change))? else {
            return Ok(Plan::unchanged(place.sentence("is in")));
        };
        let mounts = self.mount
            && &*self.fs_vfstype != "swap"
            && (edit == Edit::New || has_other_device)
            && active::at(cx.host, place.point())?.is_none();
        let preview = Outcome::pending(place.sentence("would be written to"));
        let plan = Plan::change((table, edit, mounts), preview);
        Ok(if self.mount { plan.fills(place.point()) } else { plan })
    }

    fn apply(
        &self,
        (table, edit, mounts): Self::Work,
        _: &Step,
        host: &HostMut,
    ) -> Result<Outcome> {
        table.save(host)?;
        let (place, mut done) = (&self.place, Ok(()));
        if mounts {
            let table = place.config.to_string_lossy();
            done = Program::localized(["mount", "-T", &table, "--", place.point()]).run(host);
        }
        Ok(super::report(done, place.sentence("was written to"))
            .changes(map! { "persist" => edit.word("change") }))
    }
}

/// Make sure that the table has no line for a device at a place. Nothing is unmounted.
#[derive(Arguments)]
pub struct Absent {
    #[arg(flatten)]
    place: Place,
}

impl State for Absent {
    type Work = Fstab;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Fstab>> {
        let (place, point) = (&self.place, self.place.point());
        let mut table = Fstab::open(cx.host, &place.config)?;
        if table.find(point, None).is_some() && table.remove(point, Some(&place.device(cx.host)?)) {
            return Ok(Plan::change(
                table,
                Outcome::pending(place.sentence("would be removed from")),
            ));
        }
        Ok(Plan::unchanged(place.sentence(&format!("with {} is not in", place.name))))
    }

    fn apply(&self, table: Fstab, _: &Step, host: &HostMut) -> Result<Outcome> {
        table.save(host)?;
        Ok(Outcome::success(self.place.sentence("was removed from"))
            .changes(map! { "persist" => "removed" }))
    }
}
