//! The functions of `pkg` that concern repositories.

use salar_data::{Arguments, Result, Str, Value, bail, map};
use salar_engine::{Call, Function};

use super::edit;
use super::managed::Definition;
use crate::fetch::Fetcher;
use crate::pkg::Packages;

/// Return the repositories: with apt, a list for each address; with dnf, the settings for each id.
#[derive(Arguments)]
pub struct ListRepos {
    /// With dnf, the folders of `.repo` files, with commas between them.
    basedir: Option<Str>,
}

impl Function for ListRepos {
    fn call(self, cx: &Call) -> Result<Value> {
        let repos = Packages::new(cx, cx.host)?.manager.repositories();
        Ok(repos.list(cx.host, self.basedir.as_deref())?.into())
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
        let repos = Packages::new(cx, cx.host)?.manager.repositories();
        let found = repos.get(cx.host, &self.repo, self.basedir.as_deref())?;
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
            self.definition.apply(&edit, &self.repo, &fetcher, &cx.host_mut()?)??;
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
        let packages = Packages::new(cx, cx.host)?;
        let edit = packages.manager.repositories().plan_removal(
            cx.host,
            self.repo.trim(),
            self.basedir.as_deref(),
        )?;
        if edit.is_empty() {
            bail!("there is no such repository");
        }
        edit.write(&packages, &cx.host_mut()?)?;
        edit::refresh(&packages)?;
        let files: Vec<_> = edit.files.iter().map(|(path, _)| path.to_string_lossy()).collect();
        Ok(format!("Removed the repository from {}", files.join(", ")).into())
    }
}
