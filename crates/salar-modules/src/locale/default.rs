//! The machine's default locale.

use salar_data::Result;
use salar_host::{Host, HostMut};

use super::catalogue::Locale;
use crate::support::text::variable;
use crate::support::{Program, TextFile, machine};

const SYSTEMD: &str = "/etc/locale.conf";
const DEBIAN: &str = "/etc/default/locale";
const RED_HAT: &str = "/etc/sysconfig/i18n";

/// Returns the file that is in force, which need not exist.
fn file(host: &Host) -> &'static str {
    let is_debian = host.exists("/etc/debian_version");
    if host.exists(SYSTEMD) && (!is_debian || machine::runs_systemd(host)) {
        SYSTEMD
    } else if is_debian {
        DEBIAN
    } else if host.exists(RED_HAT) {
        RED_HAT
    } else {
        SYSTEMD
    }
}

/// Returns the default locale, or empty text when there is none.
pub fn get(host: &Host) -> Result<String> {
    let text = host.read_lossy(file(host))?.unwrap_or_default();
    Ok(variable(&text, "LANG").unwrap_or_default())
}

pub fn set(host: &HostMut, locale: &Locale) -> Result<()> {
    let name = locale.name();
    let mut line = format!("LANG=\"{name}\"");
    if get(host)? == name {
        return Ok(());
    }
    if machine::runs_systemd(host) {
        // `localectl` keeps the other categories, and tells systemd. Newer Debians forbid it.
        line = format!("LANG={name}");
        match Program::localized(["localectl", "set-locale", &line]).run(host) {
            Ok(()) if get(host)? == name => return Ok(()),
            Ok(()) => {}
            Err(error) => log::debug!("{error}"),
        }
    }
    let mut config = TextFile::read(host, file(host))?;
    config.lines.set(&line, |old| old.starts_with("LANG="));
    config.write(host)
}
