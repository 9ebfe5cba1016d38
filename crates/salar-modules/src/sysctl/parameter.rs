//! A parameter in `/proc/sys`, and in the files that set it at boot.

use std::path::{Path, PathBuf};

use salar_data::{Prerequisite, Result, bail, error};
use salar_host::{Host, HostMut};

use crate::support::arguments::{check_word, checked_text, forbid};
use crate::support::machine;

checked_text! {
    /// A name such as `vm.swappiness`.
    Parameter, |text| {
        if slashed(text).split('/').any(|part| ["", ".", ".."].contains(&part)) {
            bail!("expected a name such as `vm.swappiness`");
        }
        check_word(text).and_then(|()| forbid(text, "=;"))
    }
}

/// Returns a parameter's name with slashes between its parts. The first separator tells which one
/// separates. The other stands for a dot, as in `eth0.1`.
fn slashed(name: &str) -> String {
    if name.chars().find(|it| "./".contains(*it)) == Some('/') {
        return name.into();
    }
    name.split('.').map(|part| part.replace('/', ".")).collect::<Vec<_>>().join("/")
}

impl Parameter {
    fn path(&self) -> PathBuf {
        Path::new("/proc/sys").join(slashed(self))
    }

    /// Tells whether a file's key is this parameter. A dash before it only forgives a failure.
    pub fn is(&self, key: &str) -> bool {
        let key = key.strip_prefix('-').unwrap_or(key);
        key == &**self || (key.len() == self.len() && slashed(key) == slashed(self))
    }

    /// Fails unless the kernel has this parameter.
    pub fn require(&self, host: &Host) -> Result<()> {
        if host.is_file(self.path()) {
            return Ok(());
        }
        Err(error!("the kernel has no parameter {self}").missing(Prerequisite::path(self.path())))
    }

    pub fn get(&self, host: &Host) -> Result<String> {
        self.require(host)?;
        Ok(host.read_lossy(self.path())?.unwrap_or_default().trim_end().into())
    }

    pub fn set(&self, host: &HostMut, value: &str) -> Result<()> {
        self.require(host)?;
        host.write_control(self.path(), &format!("{value}\n"))
    }
}

/// Returns the file that parameters are saved in when none is named.
pub fn default_config(host: &Host) -> &'static str {
    if machine::runs_systemd(host) { "/etc/sysctl.d/99-salt.conf" } else { "/etc/sysctl.conf" }
}

/// Returns the name and the value on a line of a file.
pub fn setting(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=')?;
    (!name.trim().starts_with(['#', ';'])).then(|| (name.trim(), value.trim()))
}
