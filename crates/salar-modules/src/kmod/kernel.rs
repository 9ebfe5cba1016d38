//! The modules that the kernel has loaded, could load, and loads at boot.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use salar_data::Result;
use salar_engine::Scope;
use salar_host::{Host, HostMut};

use crate::support::lines::Revision;
use crate::support::{Program, TextFile, machine};

/// `Names` is a set of the names of kernel modules.
pub type Names = BTreeSet<String>;

/// Returns the one spelling of a module's name. The kernel does not tell a dash from an underscore.
pub fn canonical(name: &str) -> String {
    name.replace('-', "_")
}

fn name_of(file: &str) -> Option<String> {
    Some(canonical(file.rsplit('/').next()?.split_once(".ko")?.0))
}

/// `Kernel` lists, loads and unloads the modules of the running kernel.
pub struct Kernel<'a> {
    pub scope: &'a Scope,
    pub host: &'a Host,
}

impl Kernel<'_> {
    /// Returns the name, size, count of users, and users of each loaded module.
    pub fn table(&self) -> Result<Vec<Vec<String>>> {
        let text = Program::new(["lsmod"]).read(self.host)?;
        let rows = text.lines().skip(1);
        Ok(rows.map(|row| row.split_whitespace().map(Into::into).collect()).collect())
    }

    /// Returns the modules that are loaded.
    pub fn loaded(&self) -> Result<Names> {
        Ok(self.table()?.into_iter().filter_map(|row| row.into_iter().next()).collect())
    }

    /// Returns the folder that has the running kernel's modules.
    pub fn folder(&self) -> Result<PathBuf> {
        Ok(Path::new("/lib/modules").join(&*machine::grain(self.scope, "kernelrelease")?.to_str()))
    }

    /// Returns the modules that are built into the kernel.
    pub fn built_in(&self) -> Result<Names> {
        let text =
            self.host.read_lossy(self.folder()?.join("modules.builtin"))?.unwrap_or_default();
        Ok(text.lines().filter_map(name_of).collect())
    }

    /// Returns the modules that are built in or could be loaded.
    pub fn available(&self) -> Result<Names> {
        let (mut names, folder) = (self.built_in()?, self.folder()?);
        if self.host.is_dir(&folder) {
            names.extend(self.host.walk(folder)?.iter().filter_map(|entry| name_of(&entry.name())));
        }
        Ok(names)
    }

    /// Reads the list of the modules that are loaded at boot.
    pub fn list(&self) -> Result<TextFile> {
        let has_systemd = Program::is_installed(self.host, "systemctl");
        let path =
            if has_systemd { "/etc/modules-load.d/salt_managed.conf" } else { "/etc/modules" };
        TextFile::read(self.host, path)
    }

    /// Returns the modules that are listed to be loaded at boot.
    pub fn persistent(&self) -> Result<Names> {
        Ok(self.list()?.lines.iter().filter_map(listed).collect())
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
        Program::localized([&["modprobe", name], parameters].concat()).run(host)?;
        let mut new = &self.loaded()? - &before;
        if persist && !self.persistent()?.contains(&canonical(name)) {
            let mut file = self.list()?;
            let line = [&[name], parameters].concat().join(" ");
            let mut is_listed = false;
            file.lines.revise(|_, old| match old.strip_prefix(b"#") {
                Some(rest) if !is_listed && rest.trim_ascii() == line.as_bytes() => {
                    is_listed = true;
                    Revision::Replace(rest.into())
                }
                _ => Revision::Keep,
            });
            if !is_listed {
                file.lines.push(line);
            }
            file.write_with_folders(host)?;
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
            Program::localized(["rmmod", &name]).run(host)?;
        }
        let mut gone = &before - &self.loaded()?;
        if persist && self.persistent()?.contains(&name) {
            let mut file = self.list()?;
            file.lines.revise(|_, line| match listed(line) {
                Some(old) if old == name && comment => Revision::Replace([b"#", line].concat()),
                Some(old) if old == name => Revision::Replace(Vec::new()),
                _ => Revision::Keep,
            });
            file.write(host)?;
            gone.insert(name);
        }
        Ok(gone)
    }
}

fn listed(line: &[u8]) -> Option<String> {
    let line = line.to_str_lossy();
    line.split_whitespace().next().filter(|word| !word.starts_with(['#', ';'])).map(canonical)
}
