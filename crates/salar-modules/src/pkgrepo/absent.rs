use salar_data::{Result, Str, map};
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::edit::{self, Edit};
use super::managed::is_ppa;
use super::sources::{self, Entry, List, same_set};
use super::yum::{self, RepoFile};
use crate::field::Word;
use crate::pkg::{Family, Packages};
use crate::program::{stdout, untranslated};

/// Remove a repository, and its file if that has no other.
#[derive(Arguments)]
#[arg(inert(file = "every list of sources is searched"))]
#[arg(refuse(
    keyid_ppa = "give the archive's key as `keyid`",
    ppa_auth = "give the whole `deb` line as `name`"
))]
pub struct Absent {
    /// With apt, the whole line. With dnf, the repository's id.
    name: Str,
    /// On Ubuntu, an archive as `owner/name`, in place of `name`.
    ppa: Option<Str>,
    /// With dnf, a COPR project as `owner/name`, in place of `name`.
    copr: Option<Str>,
    /// With apt, a key to remove along with it, by `apt-key`.
    keyid: Option<Word>,
    /// With dnf, the folders of `.repo` files, with commas between them.
    basedir: Option<Str>,
}

/// `name` may also be `ppa:owner/name` or `copr:owner/name`.
pub fn plan(packages: &Packages, name: &str, basedir: Option<&str>) -> Result<Edit> {
    let mut edit = Edit::default();
    if packages.family == Family::Dnf {
        let project = name.strip_prefix("copr:").filter(|it| it.contains('/'));
        let id = project.map_or_else(|| name.into(), yum::copr_id);
        if let Some(mut file) = RepoFile::find(packages.host, basedir, &id)? {
            file.remove(&id);
            edit.files.push((file.path.clone(), file.ids().next().map(|_| file.text())));
        }
        return Ok(edit);
    }
    let line = Entry::from_line(name);
    let remainder = |entry: &Entry| match &line {
        Some(line) => (entry.overlaps(line)
            && same_set(&entry.architectures(), &line.architectures()))
        .then(|| entry.without(line)),
        None => {
            name.strip_prefix("ppa:").filter(|archive| is_ppa(entry, archive)).map(|_| Vec::new())
        }
    };
    for mut list in List::all(packages.host)? {
        let mut edited = false;
        // From the end, so that what is yet to be looked at keeps its place.
        for index in (0..list.items.len()).rev() {
            if let Some(rest) =
                list.items.get(index).and_then(|item| remainder(item.entry.as_ref()?))
            {
                list.replace(index, rest);
                edited = true;
            }
        }
        if edited {
            let kept = list.entries().next().is_some() || !list.path.starts_with(sources::PARTS);
            edit.files.push((list.path.clone(), kept.then(|| list.text())));
        }
    }
    Ok(edit)
}

impl Absent {
    fn subject(&self, family: Family) -> String {
        match (family, &self.ppa, &self.copr) {
            (Family::Apt, Some(archive), _) => {
                format!("ppa:{}", archive.trim_start_matches("ppa:"))
            }
            (Family::Dnf, _, Some(project)) => {
                format!("copr:{}", project.trim_start_matches("copr:"))
            }
            _ => self.name.to_string(),
        }
    }
}

impl State for Absent {
    type Work = Edit;

    fn check(&self, cx: &Step) -> Result<Plan<Edit>> {
        let packages = Packages::new(cx.session, cx.host)?;
        let edit = plan(&packages, &self.subject(packages.family), self.basedir.as_deref())?;
        Ok(match edit.is_empty() {
            true => Plan::unchanged("The repository is absent"),
            false => Plan::change(edit, Outcome::pending("The repository would be removed")),
        })
    }

    fn apply(&self, edit: Edit, cx: &Step, host: &HostMut) -> Result<Outcome> {
        let packages = Packages::new(cx.session, host)?;
        edit.write(&packages, host)?;
        let changes = map! { "repo" => self.subject(packages.family) };
        let finish = || {
            if let (Some(id), Family::Apt) = (&self.keyid, packages.family) {
                stdout("apt-key", host.run(&untranslated(["apt-key", "del", id]))?)?;
                changes.insert("keyid", &**id);
            }
            edit::refresh(&packages)
        };
        Ok(match finish() {
            Ok(()) => Outcome::success("Removed the repository"),
            Err(error) => Outcome::failure(format!("Removed the repository, but {error}")),
        }
        .changes(changes))
    }
}
