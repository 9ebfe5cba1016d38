//! The beacons `diskusage`, `memusage` and `swapusage`.

use std::path::PathBuf;

use salar_data::regex::{Flags, Pattern};
use salar_data::{Arguments, Context, FromValue, Map, Result, Value, bail, error, map};

use super::{Beacon, NewJob, host, kernel_file};

/// A share, written as `63%` or `63`.
struct Percent(f64);

impl FromValue for Percent {
    const KIND: &'static str = "percent";

    fn from_value(value: Value) -> Result<Self> {
        let share = value.to_str().trim().trim_end_matches('%').trim().parse().ok();
        share
            .filter(|it: &f64| it.is_finite())
            .map(Self)
            .ok_or_else(|| error!("expected a share, such as 90%"))
    }
}

/// Returns a share in percent, to one decimal.
fn share(used: f64, total: f64) -> f64 {
    if total > 0.0 { (used / total * 1000.0).round() / 10.0 } else { 0.0 }
}

/// Report each file system that is at least so full, as `mount` and `diskusage`.
#[derive(Arguments)]
pub(super) struct Disks {
    /// For each mount point, or a regular expression of them, a share such as `90%`.
    #[arg(extra)]
    mounts: Map,
}

/// The mount points that are watched, with their limits. They hold while the table is the same.
#[derive(Default)]
pub(super) struct Mounts {
    table: Vec<PathBuf>,
    watched: Vec<(PathBuf, f64)>,
}

impl Disks {
    fn limits(&self) -> Result<Vec<(Pattern, f64)>> {
        let one = |(mount, limit): (&Value, &Value)| {
            let read = Pattern::new(&format!("{mount}$"), Flags::default())
                .and_then(|pattern| Ok((pattern, Percent::from_value(limit.clone())?.0)));
            read.context(|| format!("`{mount}`"))
        };
        self.mounts.entries().iter().map(one).collect()
    }
}

impl Beacon for Disks {
    type Memory = Mounts;

    fn check(&self) -> Result<()> {
        if self.limits()?.is_empty() {
            bail!("it names no mount point");
        }
        Ok(())
    }

    fn poll(&self, known: &mut Mounts, _: NewJob) -> Result<Vec<Map>> {
        let table = host().mount_points()?;
        if table != known.table {
            let mut watched = Vec::new();
            for (pattern, limit) in self.limits()? {
                for point in &table {
                    let entry = (point.clone(), limit);
                    if pattern.match_start(&point.to_string_lossy())?.is_some()
                        && !watched.contains(&entry)
                    {
                        watched.push(entry);
                    }
                }
            }
            *known = Mounts { table, watched };
        }

        let event = |(point, limit): &(PathBuf, f64)| {
            let blocks = rustix::fs::statvfs(point).ok()?;
            // As in `df`, the room that only root may use does not count.
            let used = blocks.f_blocks.saturating_sub(blocks.f_bfree) as f64;
            let usage = share(used, used + blocks.f_bavail as f64);
            (usage >= *limit).then(|| map! { "diskusage" => usage, "mount" => point })
        };
        Ok(known.watched.iter().filter_map(event).collect())
    }
}

/// Report the share of memory, or of swap space, that is in use, while it is at least `percent`.
#[derive(Arguments)]
pub(super) struct Memory<const SWAP: bool> {
    /// A share such as `90%`.
    percent: Percent,
}

impl<const SWAP: bool> Beacon for Memory<SWAP> {
    type Memory = ();

    fn poll(&self, (): &mut (), _: NewJob) -> Result<Vec<Map>> {
        let text = kernel_file("/proc/meminfo")?;
        let size = |name: &str| {
            let number =
                text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next());
            number
                .and_then(|it| it.parse::<f64>().ok())
                .ok_or_else(|| error!("/proc/meminfo lacks `{name}`"))
        };
        let (key, total, free) = if SWAP {
            ("swapusage", size("SwapTotal:")?, size("SwapFree:")?)
        } else {
            ("memusage", size("MemTotal:")?, size("MemAvailable:")?)
        };
        let usage = share(total - free, total);
        Ok(Vec::from_iter((usage >= self.percent.0).then(|| map! { key => usage })))
    }
}
