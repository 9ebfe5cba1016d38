//! Logical volumes.

use salar_data::{Map, Prerequisite, Result, Value, bail, error, map};
use salar_host::Host;

use super::report::{VOLUMES, cell, display, lvm, options, rows, thing};
use crate::support::arguments::{Line, Word};
use crate::support::{Steps, states};

fn find(host: &Host, group: &str, name: &str) -> Result<Option<Value>> {
    let all = rows(host, "lv", "vg_name,lv_name,lv_size,vg_extent_size,stripes")?;
    Ok(all.into_iter().find(|it| cell(it, "vg_name") == group && cell(it, "lv_name") == name))
}

/// Reads a size in LVM's way: its units are powers of two, and megabytes if there is none.
fn bytes(size: &str) -> Result<u64> {
    let text = size.to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match text[number.len()..].chars().next() {
        Some('s') => Some(512.0),
        unit => "bkmgtpe".find(unit.unwrap_or('m')).map(|power| 1024f64.powi(power as i32)),
    };
    let amount = number.parse::<f64>().ok().filter(|it| *it > 0.0 && !number.starts_with('+'));
    amount
        .zip(unit)
        .map(|(amount, unit)| (amount * unit) as u64)
        .ok_or_else(|| error!("`{size}` is not a size such as `20G`"))
}

states! {
    /// Create a logical volume, or change its size. It shrinks only with `force`.
    Present(cx) {
        /// The volume. With `snapshot`, it is the one to take a snapshot of.
        name: Word,
        /// Its group. For a thin volume it is `GROUP/POOL`.
        vgname: Word,
        /// Its size, such as `20G`.
        size: Option<Word>,
        /// Its size in extents, or a share such as `100%FREE`, which counts only when it is created.
        extents: Option<Word>,
        /// Make a snapshot of this name.
        snapshot: Option<Word>,
        /// The devices to take the room from.
        pv: Option<Line>,
        /// Make a thin volume.
        #[arg(default)]
        thinvolume: bool,
        /// Make a pool for thin volumes.
        #[arg(default)]
        thinpool: bool,
        /// Let it shrink, and clear the signatures that a new one finds in its place.
        #[arg(default)]
        force: bool,
        /// Resize its file system too.
        #[arg(default)]
        resizefs: bool,
        /// Options of `lvcreate`, such as `stripes`.
        #[arg(extra)]
        more: Map,
    } => {
        let known = "activate chunksize contiguous discards stripes stripesize minor persistent mirrors nosync noudevsync monitor \
            ignoremonitoring permission poolmetadatasize readahead regionsize type virtualsize zero thin";
        let (more, own, group) = (options(more, known)?, snapshot.as_ref().unwrap_or(name), vgname.split('/').next().unwrap_or(vgname));
        let (path, wanted) = (format!("/dev/{group}/{own}"), size.as_deref().map(bytes).transpose()?);
        if size.is_some() && extents.is_some() {
            bail!("give only one of `size` and `extents`");
        }
        let Some(found) = find(cx.host, group, own)? else {
            if !rows(cx.host, "vg", "vg_name")?.iter().any(|it| cell(it, "vg_name") == group) {
                return Err(error!("there is no volume group {group}").missing(thing(group)));
            }
            let program = lvm(&["lvcreate", if *thinpool { "--thinpool" } else { "--name" }, own]).flag("--thin", *thinvolume).flag("--yes", *force);
            let program = program.option(if *thinvolume { "--virtualsize" } else { "--size" }, size.as_ref()).option("--extents", extents.as_ref());
            let program = program.args(more).flag("--snapshot", snapshot.is_some()).arg("--");
            let program = program.arg(if snapshot.is_some() { format!("{group}/{name}") } else { vgname.to_string() });
            let (said, made) = (format!("Logical volume \"{own}\" created."), path.clone());
            let steps = Steps::new(&path, "created").run(program.args(pv.iter().flat_map(|it| it.split_whitespace()))).finding(move |host| {
                let found = display(host, VOLUMES, &made)?;
                found.insert("Output from lvcreate", said);
                Ok(map! { "created" => found })
            });
            return Ok(steps.plan().creates(Prerequisite::path(&path)));
        };
        let [old, extent, stripes] = ["lv_size", "vg_extent_size", "stripes"].map(|it| cell(&found, it).parse::<u64>().unwrap_or(1).max(1));
        let steps = Steps::new(&path, "resized");
        // LVM rounds a size up, to whole extents on each stripe.
        let new = wanted.or(extents.as_ref().and_then(|it| it.parse::<u64>().ok()?.checked_mul(extent)));
        let Some(new) = new.filter(|new| old < *new || old - new >= extent * stripes) else { return Ok(steps.plan()) };
        if new < old && !force {
            return Err(error!("{path} would shrink from {old} to {new} bytes").hint("set `force: True`, and `resizefs: True` if it has a file system"));
        }
        let program = lvm(&["lvresize", &format!("--size={}b", new.next_multiple_of(512)), &format!("{group}/{own}")]).flag("--force", *force).flag("--resizefs", *resizefs);
        let said = format!("Logical volume \"{path}\" successfully resized.");
        steps.run(program.flag("--yes", *force)).changes(map! { "resized" => map! { "Output from lvresize" => said } }).plan()
    };

    /// Remove a logical volume, with all that it holds. One that is in use, or that others depend on, is refused.
    Absent(cx) {
        /// The volume.
        name: Word,
        /// Its group.
        vgname: Word,
    } => {
        let all = rows(cx.host, "lv", "vg_name,lv_name,origin,pool_lv")?;
        let with = |field: &'static str| all.iter().find(|it| cell(it, "vg_name") == **vgname && cell(it, field) == **name);
        if let Some(other) = with("origin").or(with("pool_lv")) {
            bail!("the volume {} depends on {name}, and would go with it", cell(other, "lv_name"));
        }
        Steps::new(format!("/dev/{vgname}/{name}"), "removed")
            .run(lvm(&["lvremove", "--yes", &format!("{vgname}/{name}")]))
            .changes(map! { "removed" => format!("Logical volume \"{name}\" successfully removed") })
            .when(with("lv_name").is_some())
    };
}
