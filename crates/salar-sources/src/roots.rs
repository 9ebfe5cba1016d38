//! File and pillar roots in local folders.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use salar_config::SourceSettings;
use salar_data::{Map, Result, Value, bail, error};
use salar_engine::{FileServer, Listing, inside_roots};
use salar_host::{Host, Kind};

use crate::ignore::Ignored;

/// The environment that stands for any other, and is replaced by its name in a path.
const ANY: &str = "__env__";

/// Roots are folders by environment. Where two hold the same file, the first wins.
pub struct Roots {
    host: Host,
    environments: Vec<(String, Vec<String>)>,
    /// Links may lead from one root into another, and nowhere else.
    confined: bool,
    ignored: Ignored,
}

impl Roots {
    /// Returns the `file_roots`.
    pub fn of_files(host: &Host, settings: &SourceSettings) -> Result<Self> {
        let roots = Self::new(host, &settings.file_roots, !settings.fileserver_followsymlinks);
        Ok(Self { ignored: Ignored::new(settings)?, ..roots })
    }

    /// Returns the `pillar_roots`.
    pub fn of_pillar(host: &Host, settings: &SourceSettings) -> Self {
        Self::new(host, &settings.pillar_roots, false)
    }

    /// Returns one folder as the environment `base`.
    pub(crate) fn of_folder(host: &Host, folder: &std::path::Path) -> Self {
        Self::new(host, &salar_data::map! { "base" => folder }, false)
    }

    fn new(host: &Host, roots: &Map, confined: bool) -> Self {
        let folders = |folder: &Value| match folder.to_string() {
            pattern if salar_data::glob::has_wildcard(&pattern) && !host.is_dir(&pattern) => {
                host.glob(&pattern).iter().map(|path| path.to_string_lossy().into_owned()).collect()
            }
            folder => vec![folder],
        };
        let environment = |(name, list): (&Value, &Value)| {
            (name.to_string(), list.one_or_many().iter().flat_map(folders).collect())
        };
        let environments = roots.entries().iter().map(environment).collect();
        Self { host: host.clone(), environments, confined, ignored: Ignored::default() }
    }

    /// Returns the files of a commit, as the environment with no name.
    pub(crate) fn commit(host: &Host, folder: &Path) -> Self {
        let environments = vec![(String::new(), vec![folder.to_string_lossy().into_owned()])];
        Self { host: host.clone(), environments, confined: true, ignored: Ignored::default() }
    }

    fn folders(&self, saltenv: &str) -> Vec<PathBuf> {
        let named = |wanted: &str| {
            self.environments.iter().find(|(name, _)| name == wanted).map(|(_, folders)| folders)
        };
        match (named(saltenv), named(ANY)) {
            (Some(folders), _) => folders.iter().map(PathBuf::from).collect(),
            (None, Some(folders)) if inside_roots(saltenv).is_some() => {
                folders.iter().map(|f| f.replace(ANY, saltenv).into()).collect()
            }
            _ => Vec::new(),
        }
    }

    fn escapes(&self, saltenv: &str, path: &Path) -> bool {
        if !self.confined {
            return false;
        }
        let real = self.host.real_path(path);
        let names = [saltenv].into_iter().chain(self.environments.iter().map(|(name, _)| &**name));
        let mut roots = names.flat_map(|name| self.folders(name));
        !roots.any(|root| real.starts_with(self.host.real_path(root)))
    }
}

impl FileServer for Roots {
    fn is_local(&self) -> bool {
        true
    }

    fn revision(&self, saltenv: &str) -> Option<String> {
        let is_in_git = |folder: &PathBuf| {
            self.host.real_path(folder).ancestors().any(|it| self.host.exists(it.join(".git")))
        };
        let folder = self.folders(saltenv).into_iter().find(is_in_git)?;
        let status = ["status", "--porcelain=v2", "--branch", "--ignore-submodules", "--", "."];
        let command =
            crate::git::in_users_checkout(&status).cwd(folder).timeout(Duration::from_secs(5));
        let output = self.host.query(&command).ok().filter(|it| it.success())?;
        let text = output.stdout_text();
        let commit = text
            .lines()
            .find_map(|line| line.strip_prefix("# branch.oid "))
            .filter(|it| *it != "(initial)")?;
        Some(format!(
            "{commit}{}",
            if text.lines().all(|line| line.starts_with('#')) { "" } else { "-dirty" }
        ))
    }

    fn environments(&self) -> Result<Vec<String>> {
        Ok(self.environments.iter().map(|(name, _)| name.clone()).collect())
    }

    fn fetch(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        let Some(path) = inside_roots(path) else { return Ok(None) };
        for root in self.folders(saltenv) {
            let file = root.join(&path);
            if self.host.stat(&file)?.is_some_and(|found| found.is_file())
                && !self.ignored.covers(&root, &file)
            {
                if self.escapes(saltenv, &file) {
                    if saltenv.is_empty() {
                        bail!("{} is a link out of its git repository", path.display());
                    }
                    let error = error!("salt://{} is a link out of the file roots", path.display());
                    return Err(error.hint("`fileserver_followsymlinks: True` serves such files"));
                }
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    fn relative_path(&self, saltenv: &str, absolute: &Path) -> Option<String> {
        let folders = self.folders(saltenv);
        let below = folders.iter().find_map(|folder| absolute.strip_prefix(folder).ok())?;
        below.to_str().map(String::from)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        let Some(prefix) = inside_roots(prefix) else { return Ok(Listing::default()) };
        let (mut files, mut folders, mut links) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        let mut occupied = BTreeSet::new();
        for root in self.folders(saltenv) {
            let top = root.join(&prefix);
            if !self.host.is_dir(&top) {
                if self.host.is_symlink(&top) && !self.host.exists(&top) {
                    let target = self.host.read_link(&top)?.unwrap_or_default();
                    let [link, target] = [&prefix, &target].map(|it| it.display().to_string());
                    links.insert((link, target));
                }
                continue;
            }
            let relative = |path: &Path| {
                path.strip_prefix(&root).unwrap_or(path).to_string_lossy().into_owned()
            };
            if self.escapes(saltenv, &top) {
                continue;
            }
            folders.insert(prefix.to_string_lossy().into_owned());
            let mut outside: Option<PathBuf> = None;
            for mut entry in self.host.walk_following(&top)? {
                if outside.as_ref().is_some_and(|link| entry.path.starts_with(link)) {
                    continue;
                }
                occupied.extend(entry.path.parent().map(relative));
                // A pattern such as `*/.git/*` leaves that folder itself to be hidden.
                let inside = if entry.kind == Kind::Directory {
                    entry.path.join("")
                } else {
                    entry.path.clone()
                };
                if self.ignored.covers(&root, &inside) {
                    continue;
                }
                if let Some(target) = self.host.read_link(&entry.path)? {
                    links.insert((relative(&entry.path), target.to_string_lossy().into_owned()));
                    // As a file it fails when it is fetched. As an empty folder, it would make
                    // `clean` delete what it stands for.
                    if entry.kind == Kind::Directory && self.escapes(saltenv, &entry.path) {
                        (entry.kind, outside) = (Kind::File, Some(entry.path.clone()));
                    }
                }
                match entry.kind {
                    Kind::File => files.insert(relative(&entry.path)),
                    Kind::Directory => folders.insert(relative(&entry.path)),
                    _ => false,
                };
            }
        }
        Ok(Listing {
            empty_folders: folders.difference(&occupied).cloned().collect(),
            files: files.into_iter().collect(),
            folders: folders.into_iter().collect(),
            links: links.into_iter().collect(),
        })
    }
}
