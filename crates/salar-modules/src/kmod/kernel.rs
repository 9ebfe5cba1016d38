//! The modules that the kernel has loaded, could load, and loads at boot.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use salar_data::Result;
use salar_engine::Scope;
use salar_host::{Host, HostMut};

use crate::lines::{Lines, Revision};
use crate::machine;
use crate::program::{self, stdout, untranslated};

pub type Names = BTreeSet<String>;

/// The kernel does not tell a dash from an underscore.
pub fn canonical(name: &str) -> String {
    name.replace('-', "_")
}

fn name_of(file: &str) -> Option<String> {
    Some(canonical(file.rsplit('/').next()?.split_once(".ko")?.0))
}

pub struct Kernel<'a> {
    pub scope: &'a Scope,
    pub host: &'a Host,
}

impl Kernel<'_> {
    /// The name, size, count of users, and users of each loaded module.
    pub fn table(&self) -> Result<Vec<Vec<String>>> {
        let text = stdout("lsmod", self.host.query(&untranslated(["lsmod"]))?)?;
        let rows = text.lines().skip(1);
        Ok(rows.map(|row| row.split_whitespace().map(Into::into).collect()).collect())
    }

    pub fn loaded(&self) -> Result<Names> {
        Ok(self.table()?.into_iter().filter_map(|row| row.into_iter().next()).collect())
    }

    pub fn folder(&self) -> Result<PathBuf> {
        Ok(Path::new("/lib/modules").join(&*machine::grain(self.scope, "kernelrelease")?.to_str()))
    }

    pub fn built_in(&self) -> Result<Names> {
        let text =
            self.host.read_lossy(self.folder()?.join("modules.builtin"))?.unwrap_or_default();
        Ok(text.lines().filter_map(name_of).collect())
    }

    pub fn available(&self) -> Result<Names> {
        let (mut names, folder) = (self.built_in()?, self.folder()?);
        if self.host.is_dir(&folder) {
            names.extend(self.host.walk(folder)?.iter().filter_map(|entry| name_of(&entry.name())));
        }
        Ok(names)
    }

    /// The list that is loaded at boot, and its text.
    pub fn list(&self) -> Result<(&'static Path, Lines)> {
        let path = Path::new(match self.host.which("systemctl") {
            Some(_) => "/etc/modules-load.d/salt_managed.conf",
            None => "/etc/modules",
        });
        Ok((path, Lines::read(self.host, path)?.unwrap_or_default()))
    }

    pub fn persistent(&self) -> Result<Names> {
        Ok(self.list()?.1.iter().filter_map(listed).collect())
    }

    /// Returns the names of all that it loaded or listed.
    pub fn load(
        &self,
        host: &HostMut,
        name: &str,
        parameters: &[&str],
        persist: bool,
    ) -> Result<Names> {
        let before = self.loaded()?;
        program::run(host, &[&["modprobe", name], parameters].concat())?;
        let mut new = &self.loaded()? - &before;
        if persist && !self.persistent()?.contains(&canonical(name)) {
            let ((path, mut lines), line) =
                (self.list()?, [&[name], parameters].concat().join(" "));
            let mut is_listed = false;
            lines.revise(|_, old| match old.strip_prefix(b"#") {
                Some(rest) if !is_listed && rest.trim_ascii() == line.as_bytes() => {
                    is_listed = true;
                    Revision::Replace(rest.into())
                }
                _ => Revision::Keep,
            });
            if !is_listed {
                lines.push(line);
            }
            machine::write(host, path, lines.as_bytes())?;
            new.insert(canonical(name));
        }
        Ok(new)
    }

    /// Returns the names of all that it unloaded or took off the list.
    pub fn remove(
        &self,
        host: &HostMut,
        name: &str,
        persist: bool,
        comment: bool,
    ) -> Result<Names> {
        let (before, name) = (self.loaded()?, canonical(name));
        if before.contains(&name) {
            program::run(host, &["rmmod", &name])?;
        }
        let mut gone = &before - &self.loaded()?;
        if persist && self.persistent()?.contains(&name) {
            let (path, mut lines) = self.list()?;
            lines.revise(|_, line| match listed(line) {
                Some(old) if old == name && comment => Revision::Replace([b"#", line].concat()),
                Some(old) if old == name => Revision::Replace(Vec::new()),
                _ => Revision::Keep,
            });
            host.write(path, lines.as_bytes())?;
            gone.insert(name);
        }
        Ok(gone)
    }
}

fn listed(line: &[u8]) -> Option<String> {
    let line = line.to_str_lossy();
    line.split_whitespace().next().filter(|word| !word.starts_with(['#', ';'])).map(canonical)
}
