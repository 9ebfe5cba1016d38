//! Finds the files of the installed Salt and its extensions.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use salar_data::{Map, Result, Str, ahead};

use super::origins::{Offering, is_internal};
use crate::callbacks::field;
use crate::survey::Files;
use crate::{Custom, File, interpreter};

/// The files whose names start so are for other systems.
const FOREIGN: [&str; 8] =
    ["aix", "freebsd", "mac_", "netbsd", "openbsd", "smartos", "solaris", "win_"];

/// What a job has found out about the installation.
#[derive(Default)]
pub(crate) struct Installed {
    /// Each package's name and folder. An extension comes before Salt.
    packages: Option<Vec<(Str, PathBuf)>>,
    files: HashMap<Offering, Files>,
    /// A state has changed the machine since they were found.
    pub is_stale: bool,
}

impl Custom<'_> {
    /// Returns the installed files that may go by a name.
    pub(crate) fn candidates(&self, offering: Offering, module: &str) -> Result<Vec<Arc<File>>> {
        if is_internal(offering, module) {
            return Ok(Vec::new());
        }
        let find = || {
            let all = self.installed_files(offering)?;
            Ok(all.iter().filter(|file| file.may_be(offering.folder(), module)).cloned().collect())
        };
        let found: Vec<_> = find()?;
        let mut installed = self.shared.installed.lock();
        if !found.is_empty() || !installed.is_stale {
            return Ok(found);
        }
        *installed = Installed::default();
        drop(installed);
        find()
    }

    /// Returns all the installed files of one kind. A confined resource has none.
    pub(crate) fn installed_files(&self, offering: Offering) -> Result<Files> {
        if self.scope.modules().is_confined() {
            return Ok(Files::default());
        }
        if let Some(files) = self.shared.installed.lock().files.get(&offering) {
            return Ok(files.clone());
        }
        ahead::needs_turn();
        let mut files = Vec::new();
        for (package, root) in self.packages()? {
            files.extend(self.scan(offering, &package, root.join(&offering.folder()[1..]))?);
        }
        let files = Files::from(files);
        self.shared.installed.lock().files.insert(offering, files.clone());
        Ok(files)
    }

    /// Returns an installed file that was found before, by its path.
    pub(crate) fn installed_file(&self, name: &str) -> Option<Arc<File>> {
        let installed = self.shared.installed.lock();
        installed
            .files
            .values()
            .flat_map(|files| files.iter())
            .find(|file| file.local.as_deref() == Some(name))
            .cloned()
    }

    fn packages(&self) -> Result<Vec<(Str, PathBuf)>> {
        if let Some(known) = &self.shared.installed.lock().packages {
            return Ok(known.clone());
        }
        let mut found = Vec::new();
        if interpreter::may_have_salt(self.scope) {
            for package in self.ask("packages", Map::new())?.one_or_many() {
                found.push((field(&package, "name")?, field(&package, "folder")?));
            }
        }
        let mut installed = self.shared.installed.lock();
        (installed.packages, installed.is_stale) = (Some(found.clone()), false);
        Ok(found)
    }

    fn scan(&self, offering: Offering, package: &Str, folder: PathBuf) -> Result<Vec<Arc<File>>> {
        let (host, disabled) = (self.scope.host(), &self.scope.settings().modules.disable_modules);
        let mut files = Vec::new();
        for entry in if host.is_dir(&folder) { host.read_dir(&folder)? } else { Vec::new() } {
            let is_package = host.is_dir(&entry.path);
            let place = if is_package { entry.path.join("__init__.py") } else { entry.path };
            let below = place.strip_prefix(&folder).unwrap_or(&place);
            let mut file = File::new("base", &format!("{}/{}", offering.folder(), below.display()));
            let is_usable = |(_, stem): (&str, &str)| {
                let is_disabled =
                    offering == Offering::Function && disabled.iter().any(|it| it == stem);
                !is_disabled && !FOREIGN.iter().any(|it| stem.starts_with(it))
            };
            if file.module().is_some_and(is_usable)
                && let Some(text) = host.read_lossy(&place)?
            {
                file.local = Some(place.to_string_lossy().as_ref().into());
                file.package = Some(package.clone());
                files.push(Arc::new(file.scanned(&text)));
            }
        }
        Ok(files)
    }
}
