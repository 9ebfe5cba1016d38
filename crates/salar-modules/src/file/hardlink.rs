use std::os::unix::fs::MetadataExt;

use salar_data::{Arguments, Map, Prerequisite, Result, bail, error, map};
use salar_engine::{Outcome, Plan, State, Step, Target};
use salar_host::HostMut;

use super::path::{UserPath, ensure_parent};
use super::permissions::{Mode, Ownership};

/// Keep a further name for a file.
#[derive(Arguments)]
pub struct Hardlink {
    /// The absolute path of the link.
    name: UserPath,
    /// The absolute path of the file.
    target: UserPath,
    /// Replace a file that is in the way. One that has other names is replaced in any case.
    #[arg(default)]
    force: bool,
    /// Make the folders above the link, for `user` and `group`.
    #[arg(default)]
    makedirs: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode of those folders.
    dir_mode: Option<Mode>,
}

impl State for Hardlink {
    /// `Work` is what must be done to make the link.
    type Work = Map;

    fn target(&self) -> Target<'_> {
        Target::Itself(self.name.trimmed())
    }

    fn check(&self, cx: &Step) -> Result<Plan<Map>> {
        let (host, name, target) = (cx.host, self.name.absolute()?, self.target.absolute()?);
        self.ownership.with_mode(None).resolve(host)?;
        let file = host.lstat(target)?.filter(|_| host.exists(target));
        let file = file.ok_or_else(|| target.absent())?;
        if let Some(folder) = [name, target].into_iter().find(|path| host.is_dir(path)) {
            bail!("{folder} is a folder, and a folder cannot have a hard link");
        }
        let changes = map! { "new" => name.text() };
        let preview = match host.lstat(name)? {
            None => changes.shallow_copy(),
            Some(found) if (found.dev(), found.ino()) == (file.dev(), file.ino()) => {
                return Ok(name.unchanged("is as it should be"));
            }
            Some(found) if found.nlink() > 1 => map! { "change" => name.text() },
            Some(_) if self.force => {
                changes.insert("forced", "File for hard link was forcibly replaced");
                Map::new()
            }
            Some(_) => {
                return Err(error!("{name} exists and is not a hard link")
                    .hint("set `force: True` to replace it"));
            }
        };
        let preview = name.pending(&format!("would be linked to {target}"), preview);
        Ok(Plan::change(changes, preview).creates(Prerequisite::path(name)))
    }

    fn apply(&self, changes: Map, _: &Step, host: &HostMut) -> Result<Outcome> {
        let folders = self.ownership.with_mode(self.dir_mode).or_ours(host)?.resolve(host)?;
        ensure_parent(host, &self.name, self.makedirs, folders)?;
        host.hardlink(&self.target, &self.name)?;
        Ok(self.name.done(&format!("was linked to {}", self.target), changes))
    }
}
