//! The kernel's counters, and the processes.

use std::path::Path;

use salar_data::regex::{Flags, Pattern};
use salar_data::{Args, Map, Result, Str, Value, glob, map};

use crate::ps::processes;
use crate::support::kernel::{self, number};
use crate::support::text::unescape;
use crate::support::{Program, functions};

const CPU: [&str; 8] = ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"];
const DISK: [&str; 14] = [
    "major",
    "minor",
    "device",
    "reads_issued",
    "reads_merged",
    "sectors_read",
    "ms_spent_reading",
    "writes_completed",
    "writes_merged",
    "sectors_written",
    "ms_spent_writing",
    "io_in_progress",
    "ms_spent_in_io",
    "weighted_ms_spent_in_io",
];
const INTERFACE: [&str; 16] = [
    "rx_bytes",
    "rx_packets",
    "rx_errs",
    "rx_drop",
    "rx_fifo",
    "rx_frame",
    "rx_compressed",
    "rx_multicast",
    "tx_bytes",
    "tx_packets",
    "tx_errs",
    "tx_drop",
    "tx_fifo",
    "tx_colls",
    "tx_carrier",
    "tx_compressed",
];

fn labelled<T: Into<Value>>(names: impl IntoIterator<Item = T>, words: &[String]) -> Map {
    names.into_iter().zip(words.iter().map(number)).collect()
}

fn cpu_row(row: &[String]) -> Option<(String, Value)> {
    let (name, words) = row.split_first()?;
    let (first, rest) = words.split_first()?;
    let with = |key: &str| map! { "total" => number(first), key => rest.iter().map(number).collect::<Value>() };
    let value = match name.as_str() {
        "cpu" => labelled(CPU, words).into(),
        "intr" => with("irqs").into(),
        "softirq" => with("softirqs").into(),
        _ => number(first),
    };
    Some((name.clone(), value))
}

functions! {
    /// Return what the kernel says of the last processor.
    Cpuinfo(cx) {} => {
        let text = kernel::read(cx.host, "cpuinfo")?;
        let pairs = text.lines().filter_map(|line| line.split_once(':')).map(|(key, value)| match key.trim() {
            "flags" => ("flags", value.split_whitespace().collect()),
            key => (key, Value::from(value.trim())),
        });
        pairs.collect::<Map>()
    };

    /// Return the processors' times, and the counts of interrupts and processes.
    Cpustats(cx) {} => kernel::rows(cx.host, "stat")?.iter().filter_map(|row| cpu_row(row)).collect::<Map>();

    /// Return the counters of each block device.
    Diskstats(cx) {} => {
        kernel::rows(cx.host, "diskstats")?.iter().map(|row| (row.get(2), labelled(DISK, row))).collect::<Map>()
    };

    /// Return the `available` and `total` bytes of file systems.
    Diskusage(cx) {
        /// Paths, or patterns for the types of file system. By default, all that are mounted.
        #[arg(rest)]
        args: Vec<String>,
    } => {
        let (mut paths, kinds): (Vec<_>, Vec<_>) = args.iter().cloned().partition(|it| it.starts_with('/'));
        for row in kernel::rows(cx.host, "mounts")? {
            if let [_, point, kind, ..] = &row[..]
                && (args.is_empty() || kinds.iter().any(|it| glob::matches(it, kind)))
            {
                paths.push(unescape(point));
            }
        }
        let usage = |path: &String| {
            let found = cx.host.statvfs(Path::new(path)).ok().map(|it| (it.f_bavail * it.f_frsize, it.f_blocks * it.f_frsize));
            map! { "available" => found.map(|it| it.0), "total" => found.map(|it| it.1) }
        };
        paths.iter().filter(|it| cx.host.exists(it)).map(|it| (it, usage(it))).collect::<Map>()
    };

    /// Return the counters of each network interface.
    Netdev(cx) {} => {
        let all = kernel::interfaces(cx.host)?.into_iter().map(|(name, words)| {
            let counters = labelled(INTERFACE, &words);
            counters.insert("iface", &name);
            (name, counters)
        });
        all.collect::<Map>()
    };

    /// Return the counters of the network protocols.
    Netstats(cx) {} => {
        let rows = kernel::rows(cx.host, "net/netstat")?;
        let pairs = rows.as_chunks().0.iter();
        pairs.map(|[names, values]| (names[0].trim_end_matches(':'), labelled(&names[1..], &values[1..]))).collect::<Map>()
    };

    /// Return the counters of the virtual memory.
    Vmstats(cx) {} => kernel::rows(cx.host, "vmstat")?.iter().map(|row| (&row[0], row.get(1).map(number))).collect::<Map>();

    /// Return the user and the command line of each process, by its id.
    Procs(cx) {} => {
        let all = processes(cx.host)?;
        all.iter().map(|it| (it.pid.to_string(), map! { "user" => &it.user, "cmd" => it.line() })).collect::<Map>()
    };

    /// Return the ids of the other processes whose command line matches, one a line.
    Pid(cx) {
        /// A regular expression.
        sig: Str,
    } => {
        let (pattern, mut found) = (Pattern::new(&sig, Flags::NONE)?, Vec::new());
        for process in processes(cx.host)?.iter().filter(|it| !it.is_us()) {
            found.extend(pattern.is_found(&process.line())?.then(|| process.pid.to_string()));
        }
        found.join("\n")
    };

    /// Return who is logged in, and what each is doing.
    Who(cx) {} => {
        let listed = Program::new(["w", "--no-header", "--from"]).read(cx.host)?;
        let one = |line: &str| {
            let mut words = line.split_whitespace();
            let login: Map = ["user", "tty", "login", "idle", "jcpu", "pcpu"].into_iter().zip(&mut words).collect();
            login.insert("what", words.collect::<Vec<_>>().join(" "));
            login
        };
        listed.lines().map(one).collect::<Value>()
    };

    /// Return what most of the other `status` functions do, by their names.
    AllStatus(cx) {} => {
        let names = ["cpuinfo", "cpustats", "diskstats", "diskusage", "loadavg", "meminfo", "netdev", "netstats", "uptime", "vmstats", "w"];
        let one = |name| Ok((name, cx.call_built_in(&format!("status.{name}"), Args::new())?));
        names.into_iter().map(one).collect::<Result<Map>>()?
    };
}
