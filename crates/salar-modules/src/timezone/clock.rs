//! The files that say how the clock is read. They answer sooner than `timedatectl`, and without it.

use std::path::{Path, PathBuf};

use salar_data::{Prerequisite, Result, bail, error};
use salar_host::{Host, HostMut};

use crate::support::arguments::{check_word, checked_text};
use crate::support::text::variable;
use crate::support::{Program, TextFile, machine};

const LOCALTIME: &str = "/etc/localtime";
const DEBIAN_NAME: &str = "/etc/timezone";
const SYSCONFIG: &str = "/etc/sysconfig/clock";
const ADJTIME: &str = "/etc/adjtime";

checked_text! {
    /// A name such as `Europe/Paris`.
    Zone, |text| {
        if text.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            bail!("expected a zone such as `Europe/Paris`");
        }
        check_word(text)
    }
}

impl Zone {
    fn file(&self) -> PathBuf {
        Path::new("/usr/share/zoneinfo").join(&**self)
    }

    /// Fails unless this time zone is installed.
    pub fn require(&self, host: &Host) -> Result<()> {
        if host.is_file(self.file()) {
            return Ok(());
        }
        Err(error!("there is no time zone {self}")
            .hint("the zones are in /usr/share/zoneinfo, from the package tzdata")
            .missing(Prerequisite::path(self.file())))
    }

    pub fn is_current(&self, host: &Host) -> Result<bool> {
        if host.is_file(LOCALTIME) && !host.is_symlink(LOCALTIME) {
            return Ok(host.read(LOCALTIME)? == host.read(self.file())?);
        }
        Ok(zone(host).is_ok_and(|zone| zone == **self))
    }

    pub fn set(&self, host: &HostMut) -> Result<()> {
        self.require(host)?;
        [LOCALTIME, DEBIAN_NAME].iter().try_for_each(|path| host.will_change_tree(path))?;
        // This tells the programs that listen. It is the files below that count.
        if machine::runs_systemd(host)
            && let Err(error) = Program::localized(["timedatectl", "set-timezone", self]).run(host)
        {
            log::debug!("{error}");
        }
        host.symlink(self.file(), LOCALTIME)?;
        if host.exists(DEBIAN_NAME) || host.exists("/etc/debian_version") {
            host.write(DEBIAN_NAME, format!("{self}\n"))?;
        }
        let mut file = TextFile::read(host, SYSCONFIG)?;
        if !file.existed {
            return Ok(());
        }
        let has_long_key = file.lines.iter().any(|line| line.starts_with(b"TIMEZONE="));
        let key = if has_long_key { "TIMEZONE=" } else { "ZONE=" };
        file.lines.set(&format!("{key}\"{self}\""), |old| old.starts_with(key));
        file.write(host)
    }
}

/// Returns the machine's time zone.
pub fn zone(host: &Host) -> Result<String> {
    if host.lstat(LOCALTIME)?.is_none() {
        return Ok("UTC".into());
    }
    let target = host.read_link(LOCALTIME)?.unwrap_or_default();
    if let Some((_, name)) = target.to_string_lossy().split_once("/zoneinfo/") {
        return Ok(name.into());
    }
    let named = match host.read_lossy(DEBIAN_NAME)? {
        Some(name) => Some(name.trim().into()),
        None => variable(&host.read_lossy(SYSCONFIG)?.unwrap_or_default(), "ZONE"),
    };
    named.ok_or_else(|| error!("{LOCALTIME} is not a link to a zone, and no file names one"))
}

/// Tells whether the hardware clock is in UTC.
pub fn keeps_utc(host: &Host) -> Result<bool> {
    let text = host.read_lossy(ADJTIME)?.unwrap_or_default();
    Ok(text.lines().nth(2).is_none_or(|mode| mode.trim() != "LOCAL"))
}

/// Makes the hardware clock keep UTC, or if `utc` is false, local time.
pub fn keep_utc(host: &HostMut, utc: bool) -> Result<()> {
    if machine::runs_systemd(host) {
        let local = if utc { "false" } else { "true" };
        Program::localized(["timedatectl", "set-local-rtc", local]).run(host)?;
    }
    if keeps_utc(host)? == utc {
        return Ok(());
    }
    let text = host.read_text(ADJTIME)?.unwrap_or_default();
    let mut lines = text.lines();
    let (drift, calibrated) = (lines.next().unwrap_or("0.0 0 0"), lines.next().unwrap_or("0"));
    host.write(ADJTIME, format!("{drift}\n{calibrated}\n{}\n", if utc { "UTC" } else { "LOCAL" }))
}
