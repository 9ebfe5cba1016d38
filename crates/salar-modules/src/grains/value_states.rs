use salar_data::{Arguments, Error, Prerequisite, Result, Str, Value, error, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::edit::{Edit, SetOptions};

/// The grain that a state is about.
#[derive(Arguments)]
pub struct Grain {
    /// The grain, or a path into one such as `site:rack`.
    name: Str,
    /// What separates the steps of the path.
    #[arg(default = ":")]
    delimiter: Str,
}

impl Grain {
    /// Returns the path with `:` between its steps, which is also the name in the report.
    pub fn path(&self) -> String {
        match self.delimiter.as_str() {
            "" => self.name.to_string(),
            delimiter => self.name.replace(delimiter, ":"),
        }
    }
}

pub fn prerequisite(path: &str) -> Prerequisite {
    Prerequisite::Grain(path.to_string())
}

pub fn no_such_grain(path: &str) -> Error {
    error!("there is no grain `{path}`").missing(prerequisite(path))
}

/// Fail unless a grain exists.
#[derive(Arguments)]
pub struct Exists {
    #[arg(flatten)]
    grain: Grain,
}

impl State for Exists {
    type Work = Outcome;

    fn check(&self, cx: &Step) -> Result<Plan<Outcome>> {
        let path = self.grain.path();
        Edit::new(cx, &path, ":")?.current().ok_or_else(|| no_such_grain(&path))?;
        Ok(Plan::settled(Outcome::success("The grain exists").named(path)))
    }

    fn apply(&self, outcome: Outcome, _: &Step, _: &HostMut) -> Result<Outcome> {
        Ok(outcome)
    }
}

/// Give a grain a value, and keep it in the `grains` file.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    grain: Grain,
    /// The value.
    value: Value,
    /// Let a list or map replace a value, or be replaced.
    #[arg(default)]
    force: bool,
}

impl State for Present {
    type Work = String;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<String>> {
        let path = self.grain.path();
        let changes = match Edit::new(cx, &path, ":")?.current() {
            Some(value) if value == self.value => {
                return Ok(Plan::settled(Outcome::success("The grain has this value").named(path)));
            }
            Some(_) => map! { "changed" => map! { &path => &self.value } },
            None => map! { "new" => &path },
        };
        let preview = Outcome::pending("The grain would be set").changes(changes).named(&path);
        Ok(Plan::change(path.clone(), preview).creates(prerequisite(&path)))
    }

    fn apply(&self, path: String, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let edit = Edit::new(cx, &path, ":")?;
        edit.set(self.value.deep_copy()?, SetOptions { force: self.force, destructive: false })?;
        Ok(Outcome::success("Set the grain").changes(edit.save(host, false)?).named(&path))
    }
}

/// Set a grain to null, or remove it.
#[derive(Arguments)]
pub struct Absent {
    #[arg(flatten)]
    grain: Grain,
    /// Remove the key, instead of setting it to null.
    #[arg(default)]
    destructive: bool,
    /// Even if it is a list or a map.
    #[arg(default)]
    force: bool,
}

impl State for Absent {
    type Work = Outcome;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Outcome>> {
        let path = self.grain.path();
        let changes = match Edit::new(cx, &path, ":")?.current() {
            None => {
                return Ok(Plan::settled(Outcome::success("There is no such grain").named(path)));
            }
            Some(_) if self.destructive => map! { "deleted" => &path },
            Some(Value::None) => map! {},
            Some(_) => map! { "grain" => &path, "value" => () },
        };
        let (done, planned) = if self.destructive {
            ("Removed the grain", "The grain would be removed")
        } else {
            ("The grain is null", "The grain would be null")
        };
        let report = |outcome: Outcome| outcome.changes(changes.clone()).named(&path);
        Ok(Plan::change(report(Outcome::success(done)), report(Outcome::pending(planned))))
    }

    fn apply(&self, outcome: Outcome, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let path = self.grain.path();
        let edit = Edit::new(cx, &path, ":")?;
        if edit.set(Value::None, SetOptions { force: self.force, destructive: self.destructive })? {
            edit.save(host, self.destructive)?;
        }
        Ok(outcome)
    }
}
