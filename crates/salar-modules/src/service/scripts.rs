//! Services through the scripts in `/etc/init.d`.

use std::collections::BTreeMap;
use std::path::Path;

use salar_data::regex::{Flags, Pattern};
use salar_data::{Result, bail};
use salar_host::{Command, Host, HostMut};

use super::init::{ActionOptions, Activity, Boot, Init, Name, Status};
use crate::support::Program;

const FOLDER: &str = "/etc/init.d";

/// The scripts in `/etc/init.d`, with links in `/etc/rc?.d` for those that start at boot.
pub struct Scripts;

impl Init for Scripts {
    fn status(&self, host: &Host, name: &Name, signature: Option<&str>) -> Result<Status> {
        if !exists(host, name) {
            return Ok(Status::default());
        }
        let running = match signature.filter(|signature| !signature.is_empty()) {
            Some(signature) => has_process(host, signature)?,
            None => host.query(&command(name, "status"))?.success(),
        };
        let activity = if running { Activity::Running } else { Activity::Stopped };
        Ok(Status {
            exists: true,
            activity,
            boot: Boot::of(is_enabled(host, name)),
            ..Status::default()
        })
    }

    fn services(&self, host: &Host) -> Result<BTreeMap<String, String>> {
        Ok(all(host))
    }

    fn running(&self, host: &Host) -> Result<Vec<String>> {
        let is_running = |name: &String| {
            let status = Name::new(name).and_then(|name| self.status(host, &name, None));
            status.is_ok_and(|status| status.is_running())
        };
        Ok(all(host).into_keys().filter(is_running).collect())
    }

    fn act(&self, host: &HostMut, name: &Name, verb: &str, _: &ActionOptions) -> Result<()> {
        if !exists(host, name) {
            return Err(name.unknown());
        }
        Program::from_command(format!("{FOLDER}/{} {verb}", &**name), command(name, verb)).run(host)
    }

    fn switch_boot(&self, host: &HostMut, name: &Name, enable: bool) -> Result<()> {
        let Some(program) = Program::find(host, &["update-rc.d", "chkconfig"]) else {
            bail!("neither update-rc.d nor chkconfig is installed")
        };
        let verbs: &[&str] = match program {
            "chkconfig" if enable => &["on"],
            "chkconfig" => &["off"],
            _ if enable => &["defaults", "enable"],
            _ => &["disable"],
        };
        verbs.iter().try_for_each(|verb| Program::new([program, name, verb]).run(host))
    }

    fn require_systemd(&self) -> Result<()> {
        bail!("this needs systemd, and the machine uses init scripts")
    }
}

/// Tells whether there is an executable script of this name.
pub fn exists(host: &Host, name: &str) -> bool {
    let script = Path::new(FOLDER).join(name);
    host.is_file(&script) && host.can_access(&script, 1)
}

/// Tells whether a script starts at boot or in a multi-user runlevel.
pub fn is_enabled(host: &Host, name: &str) -> bool {
    let starts = |link: &str| link.starts_with('S') && link.get(3..) == Some(name);
    ['S', '2', '3', '4', '5'].iter().any(|level| {
        let links = host.read_dir(format!("/etc/rc{level}.d")).unwrap_or_default();
        links.iter().any(|link| starts(&link.name()))
    })
}

/// Returns each script, as `enabled` or `disabled`.
pub fn all(host: &Host) -> BTreeMap<String, String> {
    let entries = host.read_dir(FOLDER).unwrap_or_default();
    let names =
        entries.iter().map(|entry| entry.name().into_owned()).filter(|name| exists(host, name));
    let state = |name: &str| if is_enabled(host, name) { "enabled" } else { "disabled" };
    names.map(|name| (name.clone(), state(&name).into())).collect()
}

/// Returns the command that gives a script a verb. As at boot, a script inherits nothing from
/// whoever calls it.
fn command(name: &str, verb: &str) -> Command {
    Command::program([Path::new(FOLDER).join(name)])
        .arg(verb)
        .clean_env()
        .env("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
        .cwd("/")
}

fn has_process(host: &Host, signature: &str) -> Result<bool> {
    let pattern = Pattern::new(signature, Flags::default())?;
    for entry in host.read_dir("/proc")? {
        // Our own command line may hold the signature.
        let other = entry.name().parse().is_ok_and(|pid: u32| pid != std::process::id());
        if other
            && let Ok(Some(line)) = host.read_lossy(entry.path.join("cmdline"))
            && pattern.is_found(line.replace('\0', " ").trim_end())?
            && !entry.name().parse().is_ok_and(|pid| host.descends_from(pid))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
