use std::path::Path;

use salar_data::{Arguments, Result, bail, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::path::UserPath;

/// Remove a file, a link, or a folder with all that it holds.
#[derive(Arguments)]
pub struct Absent {
    /// The absolute path. Wildcards are not expanded.
    name: UserPath,
}

impl State for Absent {
    type Work = ();

    fn target(&self) -> Target<'_> {
        Target::Itself(self.name.trimmed())
    }

    fn check(&self, cx: &Step) -> Result<Plan<()>> {
        let name = self.name.absolute()?;
        match cx.host.lstat(name)? {
            None => Ok(name.unchanged("is not there")),
            Some(found) if found.is_dir() && cx.host.real_path(name) == Path::new("/") => {
                bail!("refusing to remove the root folder")
            }
            Some(_) => {
                let changes = map! { "removed" => name.text() };
                Ok(Plan::change((), name.pending("would be removed", changes)))
            }
        }
    }

    fn apply(&self, (): (), _: &Step, host: &HostMut) -> Result<Outcome> {
        host.remove(&self.name)?;
        Ok(self.name.done("was removed", map! { "removed" => self.name.text() }))
    }
}
