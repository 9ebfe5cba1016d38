//! Where dnf finds its repositories, and the files with which dnf5 overrides their settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use salar_data::{Map, Result, bail, glob};
use salar_host::Host;

use super::repo_file::RepoFile;
use crate::pkg::is_dnf5;

const CONFIGURATION: &str = "/etc/dnf/dnf.conf";
const VENDOR_OVERRIDES: &str = "/usr/share/dnf5/repos.override.d";
const OWN_OVERRIDES: &str = "/etc/dnf/repos.override.d";
/// The file that `dnf config-manager setopt` writes.
const USUAL_OVERRIDE: &str = "99-config_manager.repo";

/// Returns the id that dnf gives the COPR project `owner/name`.
pub fn copr_id(project: &str) -> String {
    format!("copr:copr.fedorainfracloud.org:{}", project.replace('@', "group_").replace('/', ":"))
}

/// Returns where dnf looks, unless `basedir` says otherwise. New files go to the first.
pub fn folders(host: &Host, basedir: Option<&str>) -> Result<Vec<PathBuf>> {
    let configured =
        RepoFile::read(host, Path::new(CONFIGURATION))?.settings("main").get("reposdir");
    let configured = configured.map(|folders| folders.to_string());
    let usual = if host.which("zypper").is_some() && host.which("dnf").is_none() {
        "/etc/zypp/repos.d"
    } else if is_dnf5(host) {
        "/etc/yum.repos.d,/etc/distro.repos.d,/usr/share/dnf5/repos.d"
    } else {
        "/etc/yum.repos.d,/etc/yum/repos.d,/etc/distro.repos.d"
    };
    let folders = basedir.or(configured.as_deref()).unwrap_or(usual);
    Ok(folders.split([',', ' ', '\n']).filter(|it| !it.is_empty()).map(PathBuf::from).collect())
}

fn paths_in(host: &Host, folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = if host.is_dir(folder) { host.read_dir(folder)? } else { Vec::new() };
    let files = entries.into_iter().filter(|entry| entry.name().ends_with(".repo"));
    Ok(files.map(|entry| entry.path).filter(|path| host.is_file(path)).collect())
}

/// Returns the files that define repositories, in the order in which dnf reads them.
pub fn files(host: &Host, basedir: Option<&str>) -> Result<Vec<RepoFile>> {
    let mut paths = Vec::new();
    if basedir.is_none() {
        paths.push(PathBuf::from(CONFIGURATION));
    }
    for folder in folders(host, basedir)? {
        paths.extend(paths_in(host, &folder)?);
    }
    paths.iter().map(|path| RepoFile::read(host, path)).collect()
}

/// Returns the files that define a repository. dnf uses the first. `main` is dnf's own section.
pub fn defining(host: &Host, basedir: Option<&str>, id: &str) -> Result<Vec<RepoFile>> {
    let mut files = files(host, basedir)?;
    files.retain(|file| id != "main" && file.has(id));
    Ok(files)
}

/// `Overrides` are dnf5's overrides, by the name of their file. The last one wins, and a heading
/// may have wildcards.
pub struct Overrides(BTreeMap<PathBuf, RepoFile>);

impl Overrides {
    pub fn read(host: &Host) -> Result<Self> {
        let mut files = BTreeMap::new();
        if is_dnf5(host) {
            for folder in [VENDOR_OVERRIDES, OWN_OVERRIDES] {
                for path in paths_in(host, Path::new(folder))? {
                    files.insert(
                        path.file_name().unwrap_or_default().into(),
                        RepoFile::read(host, &path)?,
                    );
                }
            }
        }
        Ok(Self(files))
    }

    fn of_file(file: &RepoFile, id: &str) -> Map {
        let settings = Map::new();
        for pattern in file.ids().filter(|pattern| glob::matches(pattern, id)) {
            settings.update(&file.settings(&pattern));
        }
        settings.remove("comments");
        settings
    }

    /// Returns the settings of a repository of `file`, as dnf sees them.
    pub fn settings(&self, file: &RepoFile, id: &str) -> Map {
        let settings = file.settings(id);
        for overrides in self.0.values() {
            settings.update(&Self::of_file(overrides, id));
        }
        settings
    }

    /// Returns the name of the file that has the last word on a setting.
    fn deciding(&self, id: &str, key: &str) -> Option<&PathBuf> {
        let mut files = self.0.iter();
        files.rfind(|(_, file)| Self::of_file(file, id).contains(key)).map(|(name, _)| name)
    }

    /// Changes a setting if it is overridden, for this repository alone, and tells whether it was.
    pub fn set(&mut self, host: &Host, id: &str, key: &str, value: &str) -> Result<bool> {
        let Some(deciding) = self.deciding(id, key).cloned() else { return Ok(false) };
        let is_own =
            |name: &Path| self.0.get(name).is_some_and(|it| it.path.starts_with(OWN_OVERRIDES));
        let name = if is_own(&deciding) { deciding.clone() } else { USUAL_OVERRIDE.into() };
        if !self.0.contains_key(&name) {
            self.0
                .insert(name.clone(), RepoFile::read(host, &Path::new(OWN_OVERRIDES).join(&name))?);
        }
        if let Some(file) = self.0.get_mut(&name).filter(|it| it.path.starts_with(OWN_OVERRIDES)) {
            if !file.has(id) {
                file.add(id);
            }
            file.set(id, key, value);
        }
        let last = self.deciding(id, key).and_then(|name| self.0.get(name));
        match last.filter(|file| Self::of_file(file, id).get(key).is_none_or(|it| it != value)) {
            Some(file) => bail!("`{key}` of `{id}` is overridden in {}", file.path.display()),
            None => Ok(true),
        }
    }

    /// Returns the path and the new content of each file that has changed.
    pub fn edited(&self) -> impl Iterator<Item = (PathBuf, Option<Vec<u8>>)> {
        self.0.values().filter_map(RepoFile::edited)
    }
}
