//! The functions of `pkg` that concern repositories.

use std::collections::BTreeMap;

use salar_data::{Map, Result, Str, Value, bail, map};
use salar_engine::{Arguments, Call, Function};

use super::entry::Entry;
use super::managed::Definition;
use super::sources::List;
use super::yum::{self, Overrides};
use super::{absent, edit};
use crate::fetch::Fetcher;
use crate::pkg::{Family, Packages};

/// Return the repositories: with apt, a list for each address; with dnf, the settings for each id.
#[derive(Arguments)]
pub struct ListRepos {
    /// With dnf, the folders of `.repo` files, with commas between them.
    basedir: Option<Str>,
}

impl Function for ListRepos {
    fn call(self, cx: &Call) -> Result<Value> {
        if Packages::new(cx.session, cx.host)?.family == Family::Dnf {
            let (all, overrides) = (Map::new(), Overrides::read(cx.host)?);
            for file in yum::files(cx.host, self.basedir.as_deref())? {
                for id in file.ids().filter(|id| id != "main" && !all.contains(id)) {
                    let settings = overrides.settings(&file, &id);
                    settings.insert("file", &file.path);
                    all.insert(id, settings);
                }
            }
            return Ok(all.into());
        }
        let mut all: BTreeMap<String, Vec<Map>> = BTreeMap::new();
        for list in List::all(cx.host)? {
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
        Ok(Value::Map(all.into_iter().collect()))
    }
}

/// Return a repository's settings, or an empty map.
#[derive(Arguments)]
pub struct GetRepo {
    /// With apt, the whole line. With dnf, the id.
    repo: Str,
    /// With dnf, the folders of `.repo` files, with commas between them.
    basedir: Option<Str>,
}

impl Function for GetRepo {
    fn call(self, cx: &Call) -> Result<Value> {
        let line = Entry::from_name(&self.repo).ok();
        let found = match (Packages::new(cx.session, cx.host)?.family, line) {
            (Family::Dnf, _) => {
                let (id, overrides) = (self.repo.trim(), Overrides::read(cx.host)?);
                let files = yum::defining(cx.host, self.basedir.as_deref(), id)?;
                files.first().map(|file| overrides.settings(file, id))
            }
            (Family::Apt, None) => None,
            (Family::Apt, Some(line)) => List::all(cx.host)?.iter().find_map(|list| {
                list.entries()
                    .find(|(_, entry)| entry.overlaps(&line))
                    .map(|(index, _)| list.describe(index, &line))
            }),
        };
        Ok(found.unwrap_or_default().into())
    }
}

/// Add or change a repository as `pkgrepo.managed` does, and return its settings under its name.
/// With dnf, one that is disabled stays so unless `enabled` is given.
#[derive(Arguments)]
pub struct ModRepo {
    /// With apt, the whole line. With dnf, the id.
    repo: Str,
    /// The environment of a `salt://` key.
    #[arg(default = "base")]
    saltenv: Str,
    #[arg(flatten)]
    definition: Definition,
}

impl Function for ModRepo {
    fn call(self, cx: &Call) -> Result<Value> {
        let fetcher = Fetcher::for_call(cx, &self.saltenv);
        let warn = |warning| log::warn!("{warning}");
        let edit = self.definition.plan(&fetcher, &self.repo, false, warn)?;
        if !edit.is_empty() {
            self.definition.apply(&edit, &self.repo, &fetcher, cx.host)??;
        }
        let settings =
            GetRepo { repo: self.repo.clone(), basedir: self.definition.basedir }.call(cx)?;
        Ok(map! { &*self.repo => settings }.into())
    }
}

/// Remove a repository, and its file if that has no other.
#[derive(Arguments)]
pub struct DelRepo {
    /// With apt, the whole line. With dnf, the id.
    repo: Str,
    /// With dnf, the folders of `.repo` files, with commas between them.
    basedir: Option<Str>,
}

impl Function for DelRepo {
    fn call(self, cx: &Call) -> Result<Value> {
        let packages = Packages::new(cx.session, cx.host)?;
        let edit = absent::plan(&packages, &self.repo, self.basedir.as_deref())?;
        if edit.is_empty() {
            bail!("there is no such repository");
        }
        edit.write(&packages, cx.host)?;
        edit::refresh(&packages)?;
        let files: Vec<_> = edit.files.iter().map(|(path, _)| path.to_string_lossy()).collect();
        Ok(format!("Removed the repository from {}", files.join(", ")).into())
    }
}
