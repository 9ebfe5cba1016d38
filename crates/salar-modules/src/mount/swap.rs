use std::path::PathBuf;

use salar_data::{Arguments, Map, Prerequisite, Result, Value, error, map};
use salar_engine::{Call, Function, Outcome, Plan, State, Step};
use salar_host::{Host, HostMut};

use super::device;
use super::fstab::{Edit, Entry, Fstab, MatchOn, Tolerance};
use super::options::Options;
use crate::support::arguments::Operand;
use crate::support::text::unescape;
use crate::support::{Program, verdict};

fn all(host: &Host) -> Result<Vec<(String, Map)>> {
    let text = host.read_lossy("/proc/swaps")?.unwrap_or_default();
    let parse = |line: &str| {
        let mut words = line.split_whitespace();
        let name = unescape(words.next()?);
        Some((name, ["type", "size", "used", "priority"].into_iter().zip(words).collect()))
    };
    Ok(text.lines().skip(1).filter_map(parse).collect())
}

/// Returns the figures of a swap space that is in use.
fn find(host: &Host, name: &str) -> Result<Option<Map>> {
    let paths: Vec<_> = device::resolve(host, name)?.iter().map(|it| host.real_path(it)).collect();
    let found = all(host)?.into_iter().find(|(used, _)| paths.contains(&host.real_path(used)));
    Ok(found.map(|(_, figures)| figures))
}

fn turn_on(host: &HostMut, name: &str, priority: Option<i32>) -> Result<Map> {
    let priority = priority.map(|priority| format!("--priority={priority}"));
    let words: Vec<_> = ["swapon", name].into_iter().chain(priority.as_deref()).collect();
    Program::localized(words).run(host)?;
    find(host, name)?.ok_or_else(|| error!("`swapon` succeeded, but {name} is not in use"))
}

/// Make sure that a swap space is in use.
#[derive(Arguments)]
pub struct Swap {
    /// The device or file.
    name: Operand,
    /// Keep a line in the table.
    #[arg(default = true)]
    persist: bool,
    /// The table.
    #[arg(default = "/etc/fstab")]
    config: PathBuf,
}

impl State for Swap {
    /// The work says whether the swap space is off, and holds the table if that has changed.
    type Work = (bool, Option<(Fstab, Edit)>);
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let name = &*self.name;
        let is_off = find(cx.host, name)?.is_none();
        if is_off && name.starts_with('/') && !cx.host.exists(name) {
            return Err(error!("{name} does not exist").missing(Prerequisite::path(name)));
        }
        let mut edited = None;
        if self.persist {
            let mut table = Fstab::open(cx.host, &self.config)?;
            let entry = Entry::new(name, "none", "swap", &Options::default(), [0, 0]);
            // The state has no options of its own, so those of a line, such as a priority, stay.
            let tolerance = Tolerance::of(table.has_swap(name));
            edited = table.set(&entry, &MatchOn::default(), tolerance)?.map(|edit| (table, edit));
        }
        let comment = match (is_off, &edited) {
            (false, None) => return Ok(Plan::unchanged(format!("{name} is used for swap"))),
            (false, _) => format!("{name} would be written to {}", self.config.display()),
            (true, _) => format!("{name} would be used for swap"),
        };
        Ok(Plan::change((is_off, edited), Outcome::pending(comment)))
    }

    fn apply(&self, (is_off, table): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let changes = if is_off { turn_on(host, &self.name, None)? } else { Map::new() };
        let saved = table.map_or(Ok(()), |(table, edit)| {
            table.save(host).map(|()| _ = changes.insert("persist", edit.word("update")))
        });
        Ok(super::report(saved, format!("{} is now used for swap", self.name)).changes(changes))
    }
}

/// Return the `type`, `size`, `used` and `priority` of each swap space that is in use.
#[derive(Arguments)]
pub struct Swaps;

impl Function for Swaps {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(Value::Map(all(cx.host)?.into_iter().collect()))
    }
}

/// Start using a swap space. Returns its `stats`, and whether it is `new`.
#[derive(Arguments)]
pub struct Swapon {
    /// The device or file.
    name: Operand,
    /// A space with a higher one is used first.
    priority: Option<i32>,
}

impl Function for Swapon {
    fn call(self, cx: &Call) -> Result<Value> {
        let old = find(cx.host, &self.name)?;
        let is_new = old.is_none();
        let figures =
            old.map_or_else(|| turn_on(&cx.host_mut()?, &self.name, self.priority), Ok)?;
        Ok(map! { "stats" => figures, "new" => is_new }.into())
    }
}

/// Stop using a swap space. Returns whether that worked, or null if it was not in use.
#[derive(Arguments)]
pub struct Swapoff {
    /// The device or file.
    name: Operand,
}

impl Function for Swapoff {
    fn call(self, cx: &Call) -> Result<Value> {
        match find(cx.host, &self.name)? {
            Some(_) => verdict(Program::localized(["swapoff", &self.name]).run(&cx.host_mut()?)),
            None => Ok(Value::None),
        }
    }
}
