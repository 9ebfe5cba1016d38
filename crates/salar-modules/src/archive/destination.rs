//! The folder that an archive goes into, and may not leave.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use salar_data::{Result, bail};
use salar_host::Host;

use super::read::{Kind, Member};

/// A `Destination` is the folder that an archive is extracted to.
pub struct Destination<'a> {
    host: &'a Host,
    /// With no links in it.
    pub root: PathBuf,
}

/// A survey says how the folder differs from the archive.
#[derive(Default)]
pub struct Survey {
    pub lacks_members: bool,
    /// The members in whose place there is something of another kind, folders first.
    pub in_the_way: Vec<PathBuf>,
}

/// Returns the name without `.` parts or a trailing slash, unless it is absolute or has `..` in it.
pub fn relative(name: &Path) -> Result<PathBuf> {
    let parts = name.components().filter(|part| *part != Component::CurDir);
    if !parts.clone().all(|part| matches!(part, Component::Normal(_))) {
        bail!("the archive has the path {name:?}, which could lead outside the folder");
    }
    Ok(parts.collect())
}

/// Refuses, before anything is written, an archive that is unsafe in any folder.
pub fn vet(members: &[Member]) -> Result<()> {
    let links = members.iter().filter(|member| matches!(member.kind, Kind::Symlink(_)));
    let links: HashSet<_> = links.map(|link| relative(&link.name)).collect::<Result<_>>()?;
    for member in members {
        let (name, is_folder) = (&member.name, member.kind == Kind::Folder);
        let target = match &member.kind {
            Kind::Special => bail!("the archive's member {name:?} is a device or a named pipe"),
            Kind::HardLink(target) => Some(target),
            _ => None,
        };
        for path in target.into_iter().chain([name]) {
            let path = relative(path)?;
            if path.as_os_str().is_empty() && !is_folder {
                bail!("the archive's member {name:?} stands for the folder itself");
            }
            let mut folders = path.ancestors().skip(usize::from(!is_folder));
            if let Some(link) = folders.find(|folder| links.contains(*folder)) {
                bail!("the archive's member {name:?} goes through its own link {link:?}");
            }
        }
    }
    Ok(())
}

impl<'a> Destination<'a> {
    pub fn new(host: &'a Host, folder: &Path) -> Self {
        Self { host, root: host.real_path(folder) }
    }

    /// Returns where a member belongs. Links above it are followed, as long as they stay inside.
    pub fn place(&self, name: &Path) -> Result<PathBuf> {
        let path = relative(name)?;
        let (Some(parent), Some(last)) = (path.parent(), path.file_name()) else {
            return Ok(self.root.clone());
        };
        let folder = self.host.real_path(self.root.join(parent));
        if !folder.starts_with(&self.root) {
            let (root, folder) = (self.root.display(), folder.display());
            bail!("a link would take {name:?} outside {root}, to {folder}");
        }
        Ok(folder.join(last))
    }

    /// Compares the folder with the archive's members.
    pub fn survey(&self, members: &[Member]) -> Result<Survey> {
        let mut lacks_members = false;
        let mut in_the_way = BTreeSet::new();
        for member in members {
            let path = relative(&member.name)?;
            let Some(found) = self.host.lstat(self.root.join(&path))? else {
                lacks_members = true;
                continue;
            };
            let (rank, fits) = match member.kind {
                Kind::Folder => (0, found.is_dir()),
                Kind::Symlink(_) => (2, found.is_symlink()),
                Kind::HardLink(_) => (1, !found.is_dir()),
                _ => (1, !found.is_dir() && !found.is_symlink()),
            };
            if !fits {
                in_the_way.insert((rank, member.name.as_os_str()));
            }
        }
        let in_the_way = in_the_way.into_iter().map(|(_, name)| name.into()).collect();
        Ok(Survey { lacks_members, in_the_way })
    }

    /// Fails if a link that is there now, and is not about to be `removed`, leads a member outside.
    pub fn admit(&self, members: &[Member], removed: &[PathBuf]) -> Result<()> {
        let removed: HashSet<_> = removed.iter().map(|it| relative(it)).collect::<Result<_>>()?;
        let mut folders = HashSet::new();
        for member in members {
            let path = relative(&member.name)?;
            let mut above = path.ancestors().skip(1);
            if !above.any(|folder| removed.contains(folder))
                && folders.insert(path.parent().map(Path::to_path_buf))
            {
                self.place(&member.name)?;
            }
        }
        Ok(())
    }
}
