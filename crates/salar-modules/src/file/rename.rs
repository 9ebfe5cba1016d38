use std::os::unix::fs::MetadataExt;

use salar_data::{Arguments, Error, Map, Prerequisite, Result, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::{Attributes, HostMut};

use super::path::{UserPath, ensure_parent, refuse_overlap};

/// Move a file or a folder, if it is still there. `$VARIABLES` in both paths are expanded.
#[derive(Arguments)]
pub struct Rename {
    /// The absolute path to move it to.
    name: UserPath,
    /// What to move.
    source: UserPath,
    /// Replace what is at `name`.
    #[arg(default)]
    force: bool,
    /// Make the folders above `name`.
    #[arg(default)]
    makedirs: bool,
}

impl State for Rename {
    /// The source and the name, expanded.
    type Work = (UserPath, UserPath);

    fn target(&self) -> Target<'_> {
        Target::Itself(self.name.trimmed())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Self::Work>> {
        let host = cx.host;
        let (source, name) = (self.source.with_variables(host), self.name.with_variables(host));
        let is_taken = host.lstat(name.absolute()?)?.is_some();
        if host.lstat(&source)?.is_none() {
            return Ok(name.unchanged(&format!("is left alone: {source} is not there")));
        }
        if is_taken && !self.force {
            return Ok(name.unchanged("exists, and `force` is off"));
        }
        host.check_links_above(source.trimmed())?;
        refuse_overlap(host, &source, &name)?;
        let preview = name.pending(&format!("would be moved from {source}"), Map::new());
        let plan = Plan::change((source, name.clone()), preview);
        Ok(plan.creates(Prerequisite::path(&name)).fills(name.trimmed()))
    }

    fn apply(&self, (source, name): Self::Work, _: &Step, host: &HostMut) -> Result<Outcome> {
        let (from, to) = (source.trimmed(), name.trimmed());
        ensure_parent(host, to, self.makedirs, Attributes::default())?;
        // Only a file can take the place of a file atomically.
        if host.is_dir(from) || host.is_dir(to) {
            host.remove(to)?;
        }
        let shared = |path| {
            Ok::<_, Error>(
                host.lstat(path)?.filter(|it| it.nlink() > 1).map(|it| (it.dev(), it.ino())),
            )
        };
        match (shared(from)?, shared(to)?) {
            // Between two names of one file, a rename would leave both.
            (Some(a), Some(b)) if a == b => drop(host.remove(from)?),
            _ => host.rename(from, to)?,
        }
        Ok(name.done(&format!("was moved from {source}"), map! { name.text() => source.text() }))
    }
}
