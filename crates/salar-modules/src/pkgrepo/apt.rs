//! The repositories of apt, which are entries in its lists of sources.

use std::collections::BTreeMap;
use std::path::PathBuf;

use salar_data::{Error, Map, Result, error};
use salar_host::{Host, HostMut};

use super::edit::Edit;
use super::entry::Entry;
use super::managed::{Definition, is_ppa};
use super::manager::RepoManager;
use super::sources::{self, List};
use crate::fetch::Fetcher;
use crate::support::Program;

/// The [`RepoManager`] of apt.
pub struct AptRepos;

impl RepoManager for AptRepos {
    fn list(&self, host: &Host, _basedir: Option<&str>) -> Result<Map> {
        let mut all: BTreeMap<String, Vec<Map>> = BTreeMap::new();
        for list in List::all(host)? {
            for (index, entry) in list.entries() {
                let pairs = entry
                    .suites
                    .iter()
                    .flat_map(|suite| entry.types.iter().map(move |kind| (suite, kind)));
                for (uri, (suite, kind)) in
                    entry.uris.iter().flat_map(|uri| pairs.clone().map(move |pair| (uri, pair)))
                {
                    let [types, uris, suites] = [kind, uri, suite].map(|it| vec![it.clone()]);
                    let like = Entry { types, uris, suites, ..Entry::default() };
                    all.entry(uri.clone()).or_default().push(list.describe(index, &like));
                }
            }
        }
        Ok(all.into_iter().collect())
    }

    fn get(&self, host: &Host, name: &str, _basedir: Option<&str>) -> Result<Option<Map>> {
        let Ok(line) = Entry::from_name(name) else { return Ok(None) };
        Ok(List::all(host)?.iter().find_map(|list| {
            let (index, _) = list.entries().find(|(_, entry)| entry.overlaps(&line))?;
            Some(list.describe(index, &line))
        }))
    }

    fn files(&self, host: &Host, name: &str, definition: &Definition) -> Result<Vec<PathBuf>> {
        definition.apt_files(host, name)
    }

    fn plan(
        &self,
        fetcher: &Fetcher,
        name: &str,
        definition: &Definition,
        _enables: bool,
        warn: &dyn Fn(Error),
    ) -> Result<Edit> {
        definition.plan_apt(fetcher, name, warn)
    }

    fn hosted_name(&self, ppa: Option<&str>, _copr: Option<&str>) -> Option<String> {
        ppa.map(|archive| format!("ppa:{}", archive.trim_start_matches("ppa:")))
    }

    fn plan_removal(&self, host: &Host, name: &str, _basedir: Option<&str>) -> Result<Edit> {
        let mut edit = Edit::default();
        // A tree that serves both families may name a repository of dnf's here.
        let is_line = matches!(name.split_whitespace().next(), Some("deb" | "deb-src"));
        let line =
            if is_line { Some(Entry::from_name(name)?) } else { Entry::from_name(name).ok() };
        for mut list in List::all(host)? {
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

    fn needs_refresh(&self) -> bool {
        true
    }

    fn install_key(
        &self,
        fetcher: &Fetcher,
        host: &HostMut,
        name: &str,
        definition: &Definition,
    ) -> Result<()> {
        definition.install_apt_key(fetcher, host, name)
    }

    fn remove_key(&self, host: &HostMut, id: &str) -> Result<bool> {
        Program::new(["apt-key", "del", id]).run(host)?;
        Ok(true)
    }
}

/// Returns what is left of an entry without what `line` names, or `None` if it gives none of that.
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
