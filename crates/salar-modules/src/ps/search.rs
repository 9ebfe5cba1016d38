//! Finding and signalling processes. The process that asks is never found by a pattern.

use std::collections::HashMap;
use std::time::Duration;

use salar_data::regex::{self, Flags, Pattern};
use salar_data::{Map, Result, Str, Value, bail, error, list, map};
use salar_host::Host;

use super::process::{Process, processes};
use crate::support::{Program, functions};

fn matching(host: &Host, pattern: &str, user: Option<Str>, is_full: bool) -> Result<Vec<u32>> {
    let (pattern, mut found) = (Pattern::new(pattern, Flags::NONE)?, Vec::new());
    for it in processes(host)?
        .iter()
        .filter(|it| !it.is_us() && user.as_ref().is_none_or(|user| *user == *it.user))
    {
        let text = if is_full { it.words.join(" ") } else { it.name.clone() };
        found.extend(pattern.is_found(&text)?.then_some(it.pid));
    }
    Ok(found)
}

functions! {
    /// Return the ids of all processes.
    GetPidList(cx) {} => processes(cx.host)?.iter().map(|it| it.pid).collect::<Value>();

    /// Return the ids of the processes that match, or null.
    Pgrep(cx) {
        /// Text that the name holds.
        pattern: Str,
        /// Only this user's.
        user: Option<Str>,
        /// Search the whole command line.
        #[arg(default)]
        full: bool,
        /// Take the pattern as a regular expression.
        #[arg(default)]
        pattern_is_regex: bool,
    } => {
        let pattern = if pattern_is_regex { pattern.to_string() } else { regex::escape(&pattern) };
        Some(matching(cx.host, &pattern, user, full)?).filter(|found| !found.is_empty())
    };

    /// Signal the processes that match, and return their ids under `killed`, or null.
    Pkill(cx) {
        /// Text that the name holds.
        pattern: Str,
        /// Only this user's.
        user: Option<Str>,
        /// The number of the signal.
        #[arg(default = 15)]
        signal: i32,
        /// Search the whole command line.
        #[arg(default)]
        full: bool,
    } => {
        if pattern.trim().is_empty() && user.is_none() {
            bail!("an empty `pattern` would match every process");
        }
        let (host, mut killed) = (cx.host_mut()?, Vec::new());
        for pid in matching(cx.host, &regex::escape(&pattern), user, full)? {
            killed.extend(host.signal(pid, signal)?.then_some(pid));
        }
        (!killed.is_empty()).then(|| map! { "killed" => killed })
    };

    /// Signal a process, and return whether there was one.
    KillPid(cx) {
        /// Its id.
        pid: u32,
        /// The number of the signal.
        #[arg(default = 15)]
        signal: i32,
    } => cx.host_mut()?.signal(pid, signal)?;

    /// Return a process's name, command line, user, state, times and memory.
    ProcInfo(cx) {
        /// Its id.
        pid: u32,
        /// The keys to return. By default, all.
        attrs: Vec<Str>,
    } => {
        let all = Process::read(cx.host, pid).ok_or_else(|| error!("there is no process {pid}"))?.describe(cx.host)?;
        let one = |key: &Str| Ok((key.clone(), all.get(key).ok_or_else(|| error!("salar does not report `{key}`"))?));
        if attrs.is_empty() { all.clone() } else { attrs.iter().map(one).collect::<Result<Map>>()? }
    };

    /// Return the ids and names of the processes in a state.
    Status(cx) {
        /// Such as `running`, `sleeping` or `zombie`.
        status: Str,
    } => {
        let all = processes(cx.host)?;
        all.iter().filter(|it| status == it.status()).map(|it| map! { "pid" => it.pid, "name" => &it.name }).collect::<Value>()
    };

    /// Return the pattern, the lines of `ps aux` that match it, and their count.
    Psaux(cx) {
        /// A regular expression.
        name: Str,
    } => {
        let (pattern, mut found) = (Pattern::new(&name, Flags::NONE)?, Vec::new());
        let (listed, us) = (Program::new(["ps", "auxww"]).read(cx.host)?, std::process::id().to_string());
        for line in listed.lines().filter(|line| line.split_whitespace().nth(1) != Some(&us)) {
            found.extend(pattern.is_found(line)?.then_some(line));
        }
        let count = format!("{} occurrence(s).", found.len());
        list![name, found, count]
    };

    /// Return the processes that use the most processor time.
    Top(cx) {
        /// How many.
        #[arg(default = 5)]
        num_processes: usize,
        /// The seconds to watch them for.
        #[arg(default = 3)]
        interval: Duration,
    } => {
        let before: HashMap<_, _> = processes(cx.host)?.iter().map(|it| (it.pid, it.busy())).collect();
        cx.cancel().sleep(interval)?;
        let mut all = processes(cx.host)?;
        all.sort_by_key(|it| std::cmp::Reverse(it.busy().saturating_sub(before.get(&it.pid).copied().unwrap_or(0))));
        let one = |it: &Process| {
            let found = it.describe(cx.host)?;
            Ok(map! {
                "cmd" => if it.words.is_empty() { Value::from(&it.name) } else { it.words.clone().into() },
                "user" => &it.user, "status" => it.status(), "pid" => it.pid, "create_time" => found.get("create_time"),
                "cpu" => found.get("cpu_times"), "mem" => found.get("memory_info"),
            })
        };
        all.iter().take(num_processes).map(one).collect::<Result<Value>>()?
    };
}
