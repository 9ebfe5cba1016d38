use std::path::{Path, PathBuf};

use salar_data::{Arguments, Map, Prerequisite, Result, error, map};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::group::{Absolute, Group, Install};

fn prerequisite(name: &Group) -> Prerequisite {
    Prerequisite::other("alternatives", &*name.0)
}

impl State for Install {
    type Work = ();
    const EDITS: bool = true;

    fn makes(&self, _: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(vec![PathBuf::from(&*self.link.0), Path::new("/etc/alternatives").join(&*self.name.0)])
    }

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let (record, name, path) = (self.name.record(cx.host)?, &self.name.0, &*self.path.0);
        if record.priority(path) == Some(self.priority) && record.link() == Some(&self.link.0) {
            return Ok(Plan::unchanged(format!("{path} is an alternative for {name}")));
        }
        if !cx.host.exists(path) {
            return Err(error!("{path} does not exist").missing(Prerequisite::path(path)));
        }
        let plan = Plan::change(
            (),
            Outcome::pending(format!("{path} would become an alternative for {name}")),
        );
        Ok(plan.creates(prerequisite(&self.name)).fills(&*self.link.0))
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        self.run(host)?;
        let (name, path) = (&*self.name.0, &*self.path.0);
        let changes = map! { "name" => name, "link" => &*self.link.0, "path" => path, "priority" => self.priority };
        Ok(Outcome::success(format!("{path} is now an alternative for {name}")).changes(changes))
    }
}

/// Take a program out of the alternatives of a name.
#[derive(Arguments)]
pub struct Remove {
    /// The name of the group.
    name: Group,
    /// The program.
    path: Absolute,
}

impl State for Remove {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let (name, path) = (&self.name.0, &self.path.0);
        Ok(match self.name.record(cx.host)?.priority(path) {
            None => Plan::unchanged(format!("{path} is not an alternative for {name}")),
            Some(_) => {
                Plan::change((), Outcome::pending(format!("{path} would be removed from {name}")))
            }
        })
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        self.name.run(host, "--remove", &[&self.path.0])?;
        let changes: Map =
            self.name.current(host)?.map(|fallback| ("path", fallback)).into_iter().collect();
        Ok(Outcome::success(format!("Removed {} from {}", self.path.0, self.name.0))
            .changes(changes))
    }
}

/// Choose one of the alternatives of a name.
#[derive(Arguments)]
pub struct Set {
    /// The name of the group.
    name: Group,
    /// The program, which must be one of its alternatives.
    path: Absolute,
}

impl State for Set {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let (name, path) = (&self.name.0, &*self.path.0);
        if self.name.current(cx.host)?.as_deref() == Some(path) {
            return Ok(Plan::unchanged(format!("{name} is {path}")));
        }
        if self.name.record(cx.host)?.priority(path).is_none() {
            return Err(
                error!("{path} is not an alternative for {name}").missing(prerequisite(&self.name))
            );
        }
        Ok(Plan::change((), Outcome::pending(format!("{name} would become {path}"))))
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        let path = &*self.path.0;
        self.name.run(host, "--set", &[path])?;
        Ok(Outcome::success(format!("{} is now {path}", self.name.0))
            .changes(map! { "path" => path }))
    }
}

/// Let the highest priority choose among the alternatives of a name.
#[derive(Arguments)]
pub struct Auto {
    /// The name of the group.
    name: Group,
}

impl State for Auto {
    type Work = ();

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let (record, name) = (self.name.record(cx.host)?, &self.name.0);
        match record.link() {
            None => {
                Err(error!("there are no alternatives for {name}")
                    .missing(prerequisite(&self.name)))
            }
            _ if record.is_automatic() => {
                Ok(Plan::unchanged(format!("{name} is chosen by priority")))
            }
            _ => Ok(Plan::change(
                (),
                Outcome::pending(format!("{name} would be chosen by priority")),
            )),
        }
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        let changes = map! { "result" => self.name.run(host, "--auto", &[])? };
        Ok(Outcome::success(format!("{} is now chosen by priority", self.name.0)).changes(changes))
    }
}
