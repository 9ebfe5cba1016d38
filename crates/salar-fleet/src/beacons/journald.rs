//! The beacon `journald`. One `journalctl` follows the journal for as long as the beacon runs.

use std::io::{ErrorKind, Read};
use std::process::{Child, ChildStdout, Stdio};

use rustix::fs::{OFlags, fcntl_setfl};
use salar_data::{Arguments, Context, FromValue, Map, Result, Value, bail, error, json};

use super::{Beacon, NewJob};

/// The most bytes that one poll reads. The rest waits for the next.
const MOST: u64 = 4 << 20;

/// The fields that are reported as numbers. `journalctl` prints all as text.
const NUMBERS: [&str; 17] = [
    "CODE_LINE",
    "COREDUMP_GID",
    "COREDUMP_PID",
    "COREDUMP_SESSION",
    "COREDUMP_SIGNAL",
    "COREDUMP_UID",
    "ERRNO",
    "EXIT_STATUS",
    "LEADER",
    "PRIORITY",
    "SYSLOG_FACILITY",
    "SYSLOG_PID",
    "_AUDIT_LOGINUID",
    "_AUDIT_SESSION",
    "_GID",
    "_PID",
    "_UID",
];

/// Report each new entry of systemd's journal that matches, with all its fields.
#[derive(Arguments)]
pub(super) struct Journal {
    /// For each tag, the fields that an entry must have, such as `SYSLOG_IDENTIFIER: sshd`.
    services: Map,
}

/// A running `journalctl`, which ends when this is dropped.
pub(super) struct Follower {
    child: Child,
    output: ChildStdout,
    unfinished: Vec<u8>,
}

impl Drop for Follower {
    fn drop(&mut self) {
        // This fails only if it has ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

impl Journal {
    /// Returns the arguments that have `journalctl` print only what may match.
    fn matches(&self) -> Result<Vec<String>> {
        let is_field = |name: &str| {
            !name.is_empty()
                && name.bytes().all(|c| c == b'_' || c.is_ascii_uppercase() || c.is_ascii_digit())
        };
        let mut groups = Vec::new();
        for (tag, fields) in self.services.entries().iter() {
            let mut group = Vec::new();
            for (name, value) in
                Map::from_value(fields.clone()).context(|| format!("`{tag}`"))?.entries().iter()
            {
                if !is_field(&name.to_str()) {
                    bail!("`{name}` is no field of the journal, whose names are in capitals");
                }
                group.push(format!("{name}={value}"));
            }
            groups.push(group);
        }
        Ok(if groups.iter().any(Vec::is_empty) { Vec::new() } else { groups.join(&"+".to_owned()) })
    }

    #[expect(clippy::disallowed_types, reason = "the program runs on between polls")]
    fn follow(&self) -> Result<Follower> {
        let mut command = std::process::Command::new("journalctl");
        command
            .args(["--follow", "--lines=0", "--output=json", "--all", "--quiet", "--no-pager"])
            .args(self.matches()?);
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        let mut child = command.spawn().context(|| "cannot start `journalctl`")?;
        let output = child.stdout.take().ok_or_else(|| error!("`journalctl` has no output"))?;
        let follower = Follower { child, output, unfinished: Vec::new() };
        fcntl_setfl(&follower.output, OFlags::NONBLOCK)
            .context(|| "cannot read from `journalctl`")?;
        Ok(follower)
    }

    fn events_of(&self, line: &[u8]) -> Vec<Map> {
        let Ok(Value::Map(entry)) = json::load_str(&String::from_utf8_lossy(line)) else {
            return Vec::new();
        };
        let matches = |fields: &Map| {
            fields.entries().iter().all(|(name, wanted)| {
                entry.lookup(name).is_some_and(|it| it.to_str() == wanted.to_str())
            })
        };
        let services = self.services.entries();
        let matching = services.iter().filter(|(_, fields)| fields.as_map().is_some_and(matches));
        let event = |(tag, _): (&Value, &Value)| {
            let event = entry.shallow_copy();
            for name in NUMBERS {
                if let Some(number) =
                    entry.get(name).and_then(|it| it.as_str()?.parse::<i64>().ok())
                {
                    event.insert(name, number);
                }
            }
            event.insert("tag", tag);
            event
        };
        matching.map(event).collect()
    }
}

impl Beacon for Journal {
    type Memory = Option<Follower>;

    fn check(&self) -> Result<()> {
        if self.services.is_empty() {
            bail!("`services` names nothing to look for");
        }
        self.matches().map(drop)
    }

    fn begin(&self, follower: &mut Option<Follower>) -> Result<()> {
        *follower = Some(self.follow()?);
        Ok(())
    }

    fn poll(&self, slot: &mut Option<Follower>, _: NewJob) -> Result<Vec<Map>> {
        let Some(Follower { output, unfinished, .. }) = slot else {
            return self.begin(slot).map(|()| Vec::new());
        };
        match output.take(MOST).read_to_end(unfinished) {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => {}
            Ok(1..) => {}
            _ => {
                *slot = None;
                bail!("`journalctl` has ended, and will be started again");
            }
        }
        let whole = unfinished.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1);
        let lines: Vec<_> = unfinished.drain(..whole).collect();
        Ok(lines
            .split_inclusive(|byte| *byte == b'\n')
            .flat_map(|line| self.events_of(line))
            .collect())
    }
}
