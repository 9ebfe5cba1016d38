use salar_data::{Result, Str, error, map};
use salar_engine::{Arguments, Outcome, Plan, State, Step};
use salar_host::HostMut;

use super::edit::{self, Edit};
use super::entry::Entry;
use super::managed::is_ppa;
use super::sources::{self, List};
use super::yum;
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

/// What is left of an entry without what `line` names, or `None` if it gives none of that.
fn remainder(entry: &Entry, line: &Entry) -> Result<Option<Vec<Entry>>> {
    let (present, named) = (entry.architectures(), line.architectures());
    let is_elsewhere =
        !named.is_empty() && !present.is_empty() && !present.iter().any(|it| named.contains(it));
    if !entry.overlaps(line) || is_elsewhere {
        return Ok(None);
    }
    let (mut concerned, mut rest) = entry.split(line);
    if !named.is_empty() && present.is_empty() {
        if entry.disabled {
            return Ok(None);
        }
        return Err(error!(
            "the repository is there for all architectures, and not only for {}",
            named.join(", ")
        )
        .hint("leave `arch` out of the line to remove it"));
    }
    let spared: Vec<_> =
        present.into_iter().filter(|it| !named.is_empty() && !named.contains(it)).collect();
    if !spared.is_empty() {
        concerned.set_option("arch", &spared.join(","));
        rest.push(concerned);
    }
    Ok(Some(rest))
}

/// `name` may also be `ppa:owner/name` or `copr:owner/name`.
pub fn plan(packages: &Packages, name: &str, basedir: Option<&str>) -> Result<Edit> {
    let (name, mut edit) = (name.trim(), Edit::default());
    if packages.family == Family::Dnf {
        let project = name.strip_prefix("copr:").filter(|it| it.contains('/'));
        let id = project.map_or_else(|| name.into(), yum::copr_id);
        for mut file in yum::defining(packages.host, basedir, &id)? {
            file.remove(&id);
            edit.files.extend(if file.is_spent() {
                Some((file.path, None))
            } else {
                file.edited()
            });
        }
        return Ok(edit);
    }
    // A tree that serves both families may name a repository of dnf's here.
    let is_line = matches!(name.split_whitespace().next(), Some("deb" | "deb-src"));
    let line = if is_line { Some(Entry::from_name(name)?) } else { Entry::from_name(name).ok() };
    for mut list in List::all(packages.host)? {
        let mut removals = Vec::new();
        for (index, entry) in list.entries() {
            let rest = match (&line, name.strip_prefix("ppa:")) {
                (Some(line), _) => remainder(entry, line)?,
                (None, Some(archive)) if is_ppa(entry, archive) => Some(Vec::new()),
                (None, _) => None,
            };
            removals.extend(rest.map(|rest| (index, rest)));
        }
        if removals.is_empty() {
            continue;
        }
        // From the end, so that what is yet to be edited keeps its place.
        for (index, rest) in removals.into_iter().rev() {
            list.replace(index, rest);
        }
        let goes = list.is_spent() && list.path.starts_with(sources::PARTS);
        edit.files.push((list.path.clone(), if goes { None } else { Some(list.bytes()) }));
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
    const EDITS: bool = true;

    fn check(&self, cx: &Step) -> Result<Plan<Edit>> {
        let packages = Packages::new(cx.session, cx.host)?;
        let edit = plan(&packages, &self.subject(packages.family), self.basedir.as_deref())?;
        if edit.is_empty() {
            return Ok(Plan::unchanged("The repository is absent"));
        }
        Ok(Plan::change(edit, Outcome::pending("The repository would be removed")))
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
