//! The repositories of dnf, which are sections of `.repo` files.

use std::path::PathBuf;

use salar_data::{Error, Map, Result};
use salar_host::Host;

use super::edit::Edit;
use super::managed::Definition;
use super::manager::RepoManager;
use super::yum::{self, Overrides};
use crate::fetch::Fetcher;

/// The [`RepoManager`] of dnf and of zypper, whose files have one form.
pub struct DnfRepos {
    pub needs_refresh: bool,
}

impl RepoManager for DnfRepos {
    fn list(&self, host: &Host, basedir: Option<&str>) -> Result<Map> {
        let all = Map::new();
        let overrides = Overrides::read(host)?;
        for file in yum::files(host, basedir)? {
            for id in file.ids().filter(|id| id != "main" && !all.contains(id)) {
                let settings = overrides.settings(&file, &id);
                settings.insert("file", &file.path);
                all.insert(id, settings);
            }
        }
        Ok(all)
    }

    fn get(&self, host: &Host, name: &str, basedir: Option<&str>) -> Result<Option<Map>> {
        let id = name.trim();
        let overrides = Overrides::read(host)?;
        let files = yum::defining(host, basedir, id)?;
        Ok(files.first().map(|file| overrides.settings(file, id)))
    }

    fn files(&self, host: &Host, name: &str, definition: &Definition) -> Result<Vec<PathBuf>> {
        definition.dnf_files(host, name)
    }

    fn plan(
        &self,
        fetcher: &Fetcher,
        name: &str,
        definition: &Definition,
        enables: bool,
        _warn: &dyn Fn(Error),
    ) -> Result<Edit> {
        definition.plan_dnf(fetcher.host, name.trim(), enables)
    }

    fn hosted_name(&self, _ppa: Option<&str>, copr: Option<&str>) -> Option<String> {
        copr.map(|project| format!("copr:{}", project.trim_start_matches("copr:")))
    }

    fn plan_removal(&self, host: &Host, name: &str, basedir: Option<&str>) -> Result<Edit> {
        let mut edit = Edit::default();
        let project = name.strip_prefix("copr:").filter(|it| it.contains('/'));
        let id = project.map_or_else(|| name.into(), yum::copr_id);
        for mut file in yum::defining(host, basedir, &id)? {
            file.remove(&id);
            edit.files.extend(if file.is_spent() {
                Some((file.path, None))
            } else {
                file.edited()
            });
        }
        Ok(edit)
    }

    fn needs_refresh(&self) -> bool {
        self.needs_refresh
    }
}
