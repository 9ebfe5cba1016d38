use std::path::{Path, PathBuf};

use salar_data::{Arguments, FromValue, Map, Prerequisite, Result, error};
use salar_engine::{Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::kernel::{Kernel, Names, canonical};
use crate::support::arguments::Word;

#[derive(Arguments)]
struct Choice {
    /// The module, or only a label if `mods` is given.
    name: salar_data::Value,
    /// Several modules.
    mods: Option<Vec<Word>>,
    /// Also change the list that is loaded at boot: `/etc/modules-load.d/salt_managed.conf`, or
    /// without systemd, `/etc/modules`.
    #[arg(default)]
    persist: bool,
}

impl Choice {
    fn modules(&self) -> Result<Vec<Word>> {
        match &self.mods {
            Some(modules) => Ok(modules.clone()),
            None => Vec::from_value(self.name.clone()).map_err(|it| it.context("argument `name`")),
        }
    }
}

fn kernel<'a>(cx: &'a Step) -> Kernel<'a> {
    Kernel { scope: cx, host: cx.host }
}

fn list(modules: &[Word]) -> String {
    modules.iter().map(|name| &**name).collect::<Vec<_>>().join(", ")
}

/// Acts on each module. One failure does not stop the others.
fn each(modules: &[Word], done: &str, act: impl Fn(&Word) -> Result<Names>) -> Outcome {
    let changes = Map::new();
    let mut faults = Vec::new();
    for module in modules {
        match act(module) {
            Ok(names) => names.into_iter().for_each(|name| _ = changes.insert(name, done)),
            Err(error) => faults.push(error.to_string()),
        }
    }
    if faults.is_empty() {
        Outcome::success(format!("Kernel modules {done}: {}", list(modules))).changes(changes)
    } else {
        Outcome::failure(faults.join("\n")).changes(changes)
    }
}

/// Make sure that kernel modules are loaded. One that is built into the kernel always is.
#[derive(Arguments)]
pub struct Present {
    #[arg(flatten)]
    choice: Choice,
}

impl State for Present {
    type Work = Vec<Word>;
    const EDITS: bool = true;

    fn makes(&self, cx: &Step, _: &Path) -> Result<Vec<PathBuf>> {
        Ok(vec![kernel(cx).list()?.path])
    }

    fn lint(&self, _: &Step) -> Result<()> {
        self.choice.modules().map(drop)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Vec<Word>>> {
        let (mut modules, kernel) = (self.choice.modules()?, kernel(cx));
        let mut right = &kernel.loaded()? | &kernel.built_in()?;
        if self.choice.persist {
            right = &right & &kernel.persistent()?;
        }
        modules.retain(|name| !right.contains(&canonical(name)));
        if modules.is_empty() {
            return Ok(Plan::unchanged("The kernel modules are loaded"));
        }
        let (available, folder) = (kernel.available()?, kernel.folder()?);
        if let Some(name) = modules.iter().find(|name| !available.contains(&canonical(name))) {
            return Err(error!("there is no kernel module {name} in {}", folder.display())
                .missing(Prerequisite::other("kernel module", &**name)));
        }
        let preview = Outcome::pending(format!("These would be loaded: {}", list(&modules)));
        Ok(Plan::change(modules, preview).fills("/proc/sys").fills("/sys").fills("/dev"))
    }

    fn apply(&self, modules: Vec<Word>, cx: &Step, host: &HostMut) -> Result<Outcome> {
        Ok(each(&modules, "loaded", |name| kernel(cx).load(host, name, &[], self.choice.persist)))
    }
}

/// Make sure that kernel modules are not loaded.
#[derive(Arguments)]
pub struct Absent {
    #[arg(flatten)]
    choice: Choice,
    /// With `persist`, turn the module's line into a comment. Otherwise it is emptied.
    #[arg(default = true)]
    comment: bool,
}

impl State for Absent {
    type Work = Vec<Word>;
    const EDITS: bool = true;

    fn lint(&self, _: &Step) -> Result<()> {
        self.choice.modules().map(drop)
    }

    fn check(&self, cx: &Step) -> Result<Plan<Vec<Word>>> {
        let (mut modules, mut wrong) = (self.choice.modules()?, kernel(cx).loaded()?);
        if self.choice.persist {
            wrong.extend(kernel(cx).persistent()?);
        }
        modules.retain(|name| wrong.contains(&canonical(name)));
        if modules.is_empty() {
            return Ok(Plan::unchanged("The kernel modules are not loaded"));
        }
        let preview = Outcome::pending(format!("These would be removed: {}", list(&modules)));
        Ok(Plan::change(modules, preview))
    }

    fn apply(&self, modules: Vec<Word>, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let persist = self.choice.persist;
        Ok(each(&modules, "removed", |name| kernel(cx).remove(host, name, persist, self.comment)))
    }
}
