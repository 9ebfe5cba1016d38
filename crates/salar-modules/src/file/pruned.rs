//! Removes folders that are empty.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Result, Value, list, map, time};
use salar_engine::{Call, Function, Outcome, Plan, State, Step, Target};
use salar_host::{Host, HostMut, Kind};

use super::path::UserPath;

#[derive(Arguments)]
struct Choice {
    /// Also remove the empty folders below it, from the bottom up.
    #[arg(default)]
    recurse: bool,
    /// Only those that have not been changed for so many days.
    older_than: Option<u32>,
}

/// The folders that can go, each after those in it, and those that are old enough but hold something.
#[derive(Default)]
struct Findings {
    empty: Vec<PathBuf>,
    occupied: Vec<PathBuf>,
}

fn errors(occupied: &[PathBuf]) -> Value {
    occupied.iter().map(|it| Value::from(list![it, "it is not empty"])).collect()
}

impl Choice {
    fn survey(&self, host: &Host, root: &Path) -> Result<Findings> {
        let below = if self.recurse { host.walk(root)? } else { Vec::new() };
        let below =
            below.into_iter().rev().filter(|it| it.kind == Kind::Directory).map(|it| it.path);
        let limit = self
            .older_than
            .map(|days| time::now().timestamp().as_second() - i64::from(days) * 86_400);
        let (mut findings, mut going) = (Findings::default(), HashSet::new());
        for folder in below.chain([root.to_owned()]) {
            if host.lstat(&folder)?.zip(limit).is_some_and(|(it, limit)| it.mtime() > limit) {
                continue;
            }
            if host.read_dir(&folder)?.iter().all(|entry| going.contains(&entry.path)) {
                going.insert(folder.clone());
                findings.empty.push(folder);
            } else {
                findings.occupied.push(folder);
            }
        }
        Ok(findings)
    }
}

/// Remove a folder if it is empty, and return whether it was removed.
#[derive(Arguments)]
pub struct Rmdir {
    /// The absolute path.
    path: UserPath,
    /// Also remove the empty folders below it, from the bottom up.
    #[arg(default)]
    recurse: bool,
    /// Return the `deleted` folders and the `errors` beside that `result`.
    #[arg(default)]
    verbose: bool,
    /// Only those that have not been changed for so many days.
    older_than: Option<u32>,
}

impl Function for Rmdir {
    fn call(self, cx: &Call) -> Result<Value> {
        let root = self.path.absolute()?.trimmed();
        let Findings { empty, occupied } =
            Choice { recurse: self.recurse, older_than: self.older_than }.survey(cx.host, root)?;
        empty.iter().try_for_each(|folder| cx.host_mut()?.rmdir(folder))?;
        let result = occupied.is_empty() && (self.recurse || !empty.is_empty());
        if !self.verbose {
            return Ok(result.into());
        }

        Ok(map! { "deleted" => empty, "errors" => errors(&occupied), "result" => result }.into())
    }
}

/// Remove a folder that is empty. No file is ever removed.
#[derive(Arguments)]
pub struct Pruned {
    /// The absolute path.
    name: UserPath,
    #[arg(flatten)]
    choice: Choice,
    /// Remove the empty folders below it, and leave the others without a failure.
    #[arg(default)]
    ignore_errors: bool,
}

impl Pruned {
    fn choice(&self) -> Choice {
        Choice { recurse: self.choice.recurse || self.ignore_errors, ..self.choice }
    }

    fn changes(&self, folders: &[PathBuf]) -> Map {
        let mut sorted = folders.to_vec();
        sorted.sort();
        map! { "deleted" => if self.choice().recurse { Value::from(sorted) } else { self.name.text().into() } }
    }
}

impl State for Pruned {
    type Work = Vec<PathBuf>;

    fn target(&self) -> Target<'_> {
        Target::Itself(self.name.trimmed())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Vec<PathBuf>>> {
        let root = self.name.absolute()?.trimmed();
        if !cx.host.lstat(root)?.is_some_and(|it| it.is_dir()) {
            return Ok(self.name.unchanged("is no folder"));
        }
        let Findings { empty, occupied } = self.choice().survey(cx.host, root)?;
        if let Some(folder) = occupied.first().filter(|_| !self.ignore_errors) {
            let changes = map! { "deleted" => Vec::<Value>::new(), "errors" => errors(&occupied) };
            let failure = Outcome::failure(format!("{} is not empty", folder.display()));
            return Ok(Plan::settled(failure.changes(changes)));
        }
        if empty.is_empty() {
            return Ok(self.name.unchanged("has no empty folder to remove"));
        }
        let preview = self.name.pending("would be pruned", self.changes(&empty));
        Ok(Plan::change(empty, preview))
    }

    fn apply(&self, empty: Vec<PathBuf>, _: &Step, host: &HostMut) -> Result<Outcome> {
        for (count, folder) in empty.iter().enumerate() {
            match host.rmdir(folder) {
                Err(error) if count == 0 => return Err(error),
                Err(error) => {
                    return Ok(
                        Outcome::failure(error.to_string()).changes(self.changes(&empty[..count]))
                    );
                }
                Ok(()) => {}
            }
        }
        Ok(self.name.done("was pruned", self.changes(&empty)))
    }
}
