use std::path::{Path, PathBuf};

use salar_data::{Arguments, Result, map};
use salar_engine::{Module, Outcome, Plan, State, Step, state};
use salar_host::HostMut;

use crate::aliases::table::{Alias, Aliases, Target};
use crate::support::machine;

pub const MODULE: Module = Module::new(
    "alias",
    "Mail aliases. A change runs `newaliases`, if there is one. The functions are in `aliases`.",
)
.states(&[state::<Absent>("absent").strict(), state::<Present>("present").strict()])
.examples(include_str!("examples.sls"));

/// Make sure that mail for a name goes to a target.
#[derive(Arguments)]
struct Present {
    /// The alias.
    name: Alias,
    /// The target, or a list of them.
    target: Target,
}

impl State for Present {
    type Work = Aliases;
    const EDITS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(vec![machine::configured_path(cx, "aliases.file")?])
    }

    fn check(&self, cx: &Step) -> Result<Plan<Aliases>> {
        let (name, target) = (&self.name, &self.target.0);
        let aliases = Aliases::open(cx, cx.host)?;
        if aliases.is_settled(name, Some(&self.target)) {
            return Ok(Plan::unchanged(format!("Mail for {name} goes to {target}")));
        }
        Ok(Plan::change(aliases, Outcome::pending(format!("Mail for {name} would go to {target}"))))
    }

    fn apply(&self, aliases: Aliases, _: &Step, host: &HostMut) -> Result<Outcome> {
        aliases.save(host, &self.name, Some(&self.target))?;
        Ok(Outcome::success(format!("Mail for {} now goes to {}", self.name, self.target.0))
            .changes(map! { "alias" => &*self.name }))
    }
}

/// Make sure that there is no such alias.
#[derive(Arguments)]
struct Absent {
    /// The alias.
    name: Alias,
}

impl State for Absent {
    type Work = Aliases;
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Aliases>> {
        let (name, aliases) = (&self.name, Aliases::open(cx, cx.host)?);
        if aliases.target(name).is_none() {
            return Ok(Plan::unchanged(format!("There is no alias {name}")));
        }
        Ok(Plan::change(aliases, Outcome::pending(format!("The alias {name} would be removed"))))
    }

    fn apply(&self, aliases: Aliases, _: &Step, host: &HostMut) -> Result<Outcome> {
        aliases.save(host, &self.name, None)?;
        Ok(Outcome::success(format!("The alias {} was removed", self.name))
            .changes(map! { "alias" => &*self.name }))
    }
}
