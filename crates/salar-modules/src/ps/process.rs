//! What `/proc` says of a process.

use std::os::unix::fs::MetadataExt;

use salar_data::{Map, Result, map};
use salar_host::Host;

use crate::support::kernel::{self, count};

/// The kernel reports times in hundredths of a second.
pub const TICKS: f64 = 100.0;

pub struct Process {
    pub pid: u32,
    pub name: String,
    pub words: Vec<String>,
    pub user: String,
    /// The fields of its `stat` file, from the state on.
    stat: Vec<String>,
}

/// Returns every process, in the order of their ids.
pub fn processes(host: &Host) -> Result<Vec<Process>> {
    let entries = host.read_dir("/proc")?;
    let mut all: Vec<_> =
        entries.iter().filter_map(|it| Process::read(host, it.name().parse().ok()?)).collect();
    all.sort_by_key(|it| it.pid);
    Ok(all)
}

pub fn boot_time(host: &Host) -> Result<u64> {
    Ok(kernel::rows(host, "stat")?
        .iter()
        .find(|row| row[0] == "btime")
        .map_or(0, |row| count(row, 1)))
}

impl Process {
    /// Returns `None` if the process has ended.
    pub fn read(host: &Host, pid: u32) -> Option<Self> {
        let [stat, line] =
            ["stat", "cmdline"].map(|name| kernel::read(host, &format!("{pid}/{name}")).ok());
        let (name, rest) = stat.as_ref()?.split_once('(')?.1.rsplit_once(')')?;
        let words: Vec<String> = line?.split_terminator('\0').map(String::from).collect();
        // The kernel cuts a name after 15 bytes.
        let whole = words
            .first()
            .and_then(|it| it.rsplit('/').next())
            .filter(|it| name.len() == 15 && it.starts_with(name));
        let uid = host.stat(format!("/proc/{pid}")).ok()??.uid();
        Some(Self {
            pid,
            name: whole.unwrap_or(name).into(),
            user: host.user_by_id(uid).map_or_else(|_| uid.to_string(), |it| it.name.clone()),
            stat: rest.split_whitespace().map(String::from).collect(),
            words,
        })
    }

    /// Tells whether this is the process that asks, whose command line holds what it looks for.
    pub fn is_us(&self) -> bool {
        self.pid == std::process::id()
    }

    pub fn line(&self) -> String {
        if self.words.is_empty() { format!("[{}]", self.name) } else { self.words.join(" ") }
    }

    pub fn status(&self) -> &'static str {
        match self.stat.first().map_or("", String::as_str) {
            "R" => "running",
            "S" => "sleeping",
            "D" => "disk-sleep",
            "T" => "stopped",
            "t" => "tracing-stop",
            "Z" => "zombie",
            "I" => "idle",
            "P" => "parked",
            _ => "dead",
        }
    }

    /// Returns the time that it has used, in ticks.
    pub fn busy(&self) -> u64 {
        count(&self.stat, 11) + count(&self.stat, 12)
    }

    /// Describes it under the names that Python's psutil has.
    pub fn describe(&self, host: &Host) -> Result<Map> {
        let seconds = |column| count(&self.stat, column) as f64 / TICKS;
        let link = |name: &str| host.read_link(format!("/proc/{}/{name}", self.pid)).ok().flatten();
        let status = kernel::rows(host, &format!("{}/status", self.pid)).unwrap_or_default();
        let bytes = |key: &str| {
            status.iter().find(|row| row[0] == key).map_or(0, |row| count(row, 1) * 1024)
        };
        Ok(map! {
            "pid" => self.pid, "ppid" => count(&self.stat, 1), "name" => &self.name, "cmdline" => self.words.clone(),
            "username" => &self.user, "status" => self.status(), "exe" => link("exe"), "cwd" => link("cwd"),
            "nice" => self.stat.get(16).map(kernel::number), "num_threads" => count(&self.stat, 17),
            "create_time" => boot_time(host)? as f64 + seconds(19),
            "cpu_times" => map! {
                "user" => seconds(11), "system" => seconds(12), "children_user" => seconds(13),
                "children_system" => seconds(14), "iowait" => seconds(39),
            },
            "memory_info" => map! { "rss" => bytes("VmRSS:"), "vms" => bytes("VmSize:"), "data" => bytes("VmData:") },
        })
    }
}
