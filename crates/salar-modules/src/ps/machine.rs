//! The use of the whole machine, under the names that Python's psutil has.

use std::path::{Path, PathBuf};
use std::time::Duration;

use salar_data::{Map, Result, Str, Value, map, time};
use salar_host::Host;

use super::process::{TICKS, boot_time};
use crate::support::functions;
use crate::support::kernel::{self, count};
use crate::support::text::unescape;

const TIMES: [&str; 10] =
    ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal", "guest", "guest_nice"];
/// Each counter's name, its column, and its unit.
type Columns = [(&'static str, usize, u64)];
const NETWORK: &Columns = &[
    ("bytes_sent", 8, 1),
    ("bytes_recv", 0, 1),
    ("packets_sent", 9, 1),
    ("packets_recv", 1, 1),
    ("errin", 2, 1),
    ("errout", 10, 1),
    ("dropin", 3, 1),
    ("dropout", 11, 1),
];
const DISK: &Columns = &[
    ("read_count", 3, 1),
    ("write_count", 7, 1),
    ("read_bytes", 5, 512),
    ("write_bytes", 9, 512),
    ("read_time", 6, 1),
    ("write_time", 10, 1),
    ("read_merged_count", 4, 1),
    ("write_merged_count", 8, 1),
    ("busy_time", 12, 1),
];

fn percent(part: u64, whole: u64) -> f64 {
    (part as f64 * 1000.0 / whole.max(1) as f64).round() / 10.0
}

/// Returns the row of all processors together, or else that of each.
fn processors(host: &Host, each: bool) -> Result<Vec<Vec<String>>> {
    let mut rows = kernel::rows(host, "stat")?;
    rows.retain(|row| row[0].starts_with("cpu") && (row[0] != "cpu") == each);
    Ok(rows)
}

fn one_or_each(each: bool, mut values: impl Iterator<Item = Value>) -> Value {
    if each { values.collect() } else { values.next().into() }
}

/// Returns a way to look up a figure of a file that has a name and a number on each line.
fn figures(host: &Host, file: &str, unit: u64) -> Result<impl Fn(&str) -> u64> {
    let rows = kernel::rows(host, file)?;
    Ok(move |key: &str| {
        rows.iter()
            .find(|row| row[0].trim_end_matches(':') == key)
            .map_or(0, |row| count(row, 1) * unit)
    })
}

fn usage(host: &Host, path: &Path) -> Result<Map> {
    let it = host.statvfs(path)?;
    let [total, used, free] = [it.f_blocks, it.f_blocks.saturating_sub(it.f_bfree), it.f_bavail]
        .map(|blocks| blocks * it.f_frsize);
    Ok(
        map! { "total" => total, "used" => used, "free" => free, "percent" => percent(used, used + free) },
    )
}

/// Adds up the rows. With none, and so for a name that is unknown, it returns false.
fn sums(columns: &Columns, rows: &[Vec<String>], is_of_one: bool) -> Value {
    let sum = |&(name, column, unit): &(&'static str, usize, u64)| {
        (name, rows.iter().map(|row| count(row, column) * unit).sum::<u64>())
    };
    if is_of_one && rows.is_empty() {
        false.into()
    } else {
        columns.iter().map(sum).collect::<Map>().into()
    }
}

functions! {
    /// Return when the machine started, in seconds since 1970.
    BootTime(cx) {
        /// Return it as text instead, as for `strftime`.
        time_format: Option<Str>,
    } => match (boot_time(cx.host)?, time_format) {
        (seconds, None) => Value::from(seconds),
        (seconds, Some(format)) => time::strftime(&time::from_timestamp(seconds as f64)?, &format)?.into(),
    };

    /// Return the number of processors.
    NumCpus(cx) {} => processors(cx.host, true)?.len();

    /// Return the seconds that the processors have spent in each mode.
    CpuTimes(cx) {
        /// Return a list, with each processor's.
        #[arg(default)]
        per_cpu: bool,
    } => {
        let times = |row: &Vec<String>| TIMES.into_iter().zip((1..).map(|at| count(row, at) as f64 / TICKS)).collect::<Map>().into();
        one_or_each(per_cpu, processors(cx.host, per_cpu)?.iter().map(times))
    };

    /// Return how busy the processors are, in percent.
    CpuPercent(cx) {
        /// The seconds to watch them for.
        #[arg(default = 0.1)]
        interval: Duration,
        /// Return a list, with each processor's.
        #[arg(default)]
        per_cpu: bool,
    } => {
        let before = processors(cx.host, per_cpu)?;
        cx.cancel().sleep(interval)?;
        let share = |(old, new): (&Vec<String>, Vec<String>)| {
            let grown = |at| count(&new, at).saturating_sub(count(old, at));
            let all: u64 = (1..=8).map(grown).sum();
            percent(all - grown(4) - grown(5), all).into()
        };
        one_or_each(per_cpu, before.iter().zip(processors(cx.host, per_cpu)?).map(share))
    };

    /// Return the size of the memory in bytes.
    TotalPhysicalMemory(cx) {} => figures(cx.host, "meminfo", 1024)?("MemTotal");

    /// Return how the memory is used, in bytes.
    VirtualMemory(cx) {} => {
        let of = figures(cx.host, "meminfo", 1024)?;
        let used = of("MemTotal").saturating_sub(of("MemAvailable"));
        map! {
            "total" => of("MemTotal"), "available" => of("MemAvailable"), "percent" => percent(used, of("MemTotal")),
            "used" => used, "free" => of("MemFree"), "active" => of("Active"), "inactive" => of("Inactive"),
            "buffers" => of("Buffers"), "cached" => of("Cached") + of("SReclaimable"), "shared" => of("Shmem"), "slab" => of("Slab"),
        }
    };

    /// Return how the swap space is used, in bytes.
    SwapMemory(cx) {} => {
        let (of, moved) = (figures(cx.host, "meminfo", 1024)?, figures(cx.host, "vmstat", 4096)?);
        let used = of("SwapTotal").saturating_sub(of("SwapFree"));
        map! {
            "total" => of("SwapTotal"), "used" => used, "free" => of("SwapFree"), "percent" => percent(used, of("SwapTotal")),
            "sin" => moved("pswpin"), "sout" => moved("pswpout"),
        }
    };

    /// Return how a file system is used, in bytes.
    DiskUsage(cx) {
        /// A path on it.
        path: PathBuf,
    } => usage(cx.host, &path)?;

    /// Return the mounted file systems. `disk_partition_usage` adds how each is used.
    Partitions<WITH_USAGE>(cx) {
        /// Include those that have no device.
        #[arg(default)]
        all: bool,
    } => {
        let (kinds, mut found) = (kernel::rows(cx.host, "filesystems")?, Vec::new());
        for row in kernel::rows(cx.host, "mounts")? {
            let [device, point, kind, options, ..] = &row[..] else { continue };
            if all || kind == "zfs" || kinds.iter().any(|it| it[0] == *kind) {
                let point = unescape(point);
                let one = map! { "device" => unescape(device), "mountpoint" => &point, "fstype" => kind, "opts" => options };
                if WITH_USAGE && let Ok(usage) = usage(cx.host, Path::new(&point)) {
                    one.update(&usage);
                }
                found.push(one);
            }
        }
        found
    };

    /// Return the counters of all network interfaces together, or of one.
    NetworkIoCounters(cx) {
        /// Its name.
        interface: Option<Str>,
    } => {
        let all = kernel::interfaces(cx.host)?.into_iter();
        let rows: Vec<_> = all.filter(|it| interface.as_ref().is_none_or(|name| *name == *it.0)).map(|it| it.1).collect();
        sums(NETWORK, &rows, interface.is_some())
    };

    /// Return the counters of all disks together, or of one block device.
    DiskIoCounters(cx) {
        /// Its name, such as `sda`.
        device: Option<Str>,
    } => {
        let mut rows = kernel::rows(cx.host, "diskstats")?;
        let is_wanted = |name: &String| device.as_ref().map_or_else(|| cx.host.exists(format!("/sys/block/{name}")), |it| it == &**name);
        rows.retain(|row| row.get(2).is_some_and(is_wanted));
        sums(DISK, &rows, device.is_some())
    };
}
