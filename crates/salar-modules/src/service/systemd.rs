//! Services through `systemctl`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use salar_data::{Result, bail};
use salar_host::{Host, HostMut};

use super::init::{ActionOptions, Activity, Boot, Init, Name, Status};
use super::{scripts, unit_file};
use crate::support::Program;

const KINDS: [&str; 11] = [
    "service",
    "socket",
    "device",
    "mount",
    "automount",
    "swap",
    "target",
    "path",
    "timer",
    "slice",
    "scope",
];
pub const FOLDERS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

/// `Systemd` is systemd while it runs as the machine's init system.
pub struct Systemd;

impl Init for Systemd {
    fn status(&self, host: &Host, name: &Name, _: Option<&str>) -> Result<Status> {
        status(host, name)
    }

    fn running(&self, host: &Host) -> Result<Vec<String>> {
        let text = ask(host, &["list-units", "--no-legend", "--plain", "--state=running"])?;
        let units = text.lines().filter_map(|line| line.split_whitespace().next());
        let mut names: Vec<String> = units
            .filter(|unit| !unit.ends_with(".scope"))
            .map(|unit| short_name(unit).into())
            .collect();
        names.sort();
        Ok(names)
    }

    fn act(&self, host: &HostMut, name: &Name, verb: &str, options: &ActionOptions) -> Result<()> {
        let flags: &[&str] = if options.no_block { &["--no-block"] } else { &[] };
        systemctl(host, &[&[verb, &unit(name)], flags].concat())
    }

    fn services(&self, host: &Host) -> Result<BTreeMap<String, String>> {
        unit_files(host)
    }

    fn switch_boot(&self, host: &HostMut, name: &Name, enable: bool) -> Result<()> {
        switch_boot(host, name, enable)
    }

    fn require_systemd(&self) -> Result<()> {
        Ok(())
    }

    fn would_unmask(&self, host: &Host, name: &Name, options: &ActionOptions) -> bool {
        !masks_to_lift(host, name, options).is_empty()
    }

    fn prepare(
        &self,
        host: &HostMut,
        name: &Name,
        status: Status,
        options: &ActionOptions,
    ) -> Result<bool> {
        prepare(host, name, status, options)
    }

    fn has_restarted(&self, host: &Host, name: &Name) -> Result<bool> {
        Ok(!["", "0"].contains(&property(host, name, "NRestarts")?.as_str()))
    }

    fn starts_unconfirmed(&self, host: &Host, name: &Name) -> Result<bool> {
        Ok(["simple", "exec", "idle"].contains(&property(host, name, "Type")?.as_str()))
    }
}

/// `OfflineSystemd` is systemd while it is installed and not running, as when an image is built.
pub struct OfflineSystemd;

impl Init for OfflineSystemd {
    fn status(&self, host: &Host, name: &Name, _: Option<&str>) -> Result<Status> {
        status_on_disk(host, name)
    }

    fn running(&self, host: &Host) -> Result<Vec<String>> {
        // Nothing runs, but a `systemctl` that cannot list the units is still an error.
        unit_files(host).map(|_| Vec::new())
    }

    fn act(&self, _: &HostMut, name: &Name, verb: &str, _: &ActionOptions) -> Result<()> {
        bail!("cannot {verb} `{}`: systemd is not running", &**name)
    }

    fn services(&self, host: &Host) -> Result<BTreeMap<String, String>> {
        unit_files(host)
    }

    fn switch_boot(&self, host: &HostMut, name: &Name, enable: bool) -> Result<()> {
        switch_boot(host, name, enable)
    }

    fn require_systemd(&self) -> Result<()> {
        Ok(())
    }

    fn would_unmask(&self, host: &Host, name: &Name, options: &ActionOptions) -> bool {
        !masks_to_lift(host, name, options).is_empty()
    }

    fn prepare(
        &self,
        host: &HostMut,
        name: &Name,
        status: Status,
        options: &ActionOptions,
    ) -> Result<bool> {
        prepare(host, name, status, options)
    }

    fn is_offline(&self) -> bool {
        true
    }
}

fn switch_boot(host: &HostMut, name: &Name, enable: bool) -> Result<()> {
    let unit = unit(name);
    if enable { unit_file::enable(host, &unit) } else { unit_file::disable(host, &unit) }
}

fn prepare(host: &HostMut, name: &Name, status: Status, options: &ActionOptions) -> Result<bool> {
    let masks = masks_to_lift(host, name, options);
    for runtime in &masks {
        set_mask(host, name, false, *runtime)?;
    }
    if status.stale {
        reload(host)?;
    }
    Ok(status.stale || !masks.is_empty())
}

/// Returns the unit's masks that `options` asks to lift: for each, whether it is the runtime one.
fn masks_to_lift(host: &Host, name: &Name, options: &ActionOptions) -> Vec<bool> {
    let asked = [(options.unmask, false), (options.unmask_runtime, true)].into_iter();
    let found = asked.filter(|(asked, runtime)| *asked && is_masked(host, name, *runtime));
    found.map(|(_, runtime)| runtime).collect()
}

/// Returns the full name of a unit, which is a service unless its suffix says otherwise.
pub fn unit(name: &str) -> String {
    match name.rsplit_once('.') {
        Some((_, kind)) if KINDS.contains(&kind) => name.into(),
        _ => format!("{name}.service"),
    }
}

fn short_name(unit: &str) -> &str {
    unit.strip_suffix(".service").unwrap_or(unit)
}

fn ask(host: &Host, words: &[&str]) -> Result<String> {
    let argv = ["systemctl", "--no-pager", "--full"].into_iter().chain(words.iter().copied());
    Program::new(argv).read(host)
}

/// Returns all of a unit's properties, one a line.
pub fn show(host: &Host, name: &Name) -> Result<String> {
    ask(host, &["show", &unit(name)])
}

/// Returns one of a unit's properties, or empty text if it has none such.
fn property(host: &Host, name: &Name, key: &str) -> Result<String> {
    let text = ask(host, &["show", &format!("--property={key}"), &unit(name)])?;
    Ok(text.split_once('=').unwrap_or_default().1.trim().into())
}

/// Returns a unit's status, for which one question to systemd is usually enough.
fn status(host: &Host, name: &Name) -> Result<Status> {
    let unit = unit(name);
    if unit.contains("@.") {
        return status_on_disk(host, name);
    }
    let wanted = [
        "Id",
        "LoadState",
        "ActiveState",
        "ActiveEnterTimestamp",
        "UnitFileState",
        "NeedDaemonReload",
        "SourcePath",
    ];
    let text = match host.unit_properties(&unit, &wanted) {
        Some(text) => text,
        None => ask(host, &["show", &format!("--property={}", wanted.join(",")), &unit])?,
    };
    let value = |key: &str| {
        text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).unwrap_or_default()
    };
    let activity = match value("ActiveState") {
        "active" | "reloading" | "refreshing" => Activity::Running,
        "activating" if property(host, name, "SubState")?.starts_with("auto-restart") => {
            Activity::AwaitingRestart
        }
        "activating" | "deactivating" => Activity::Changing,
        _ => Activity::Stopped,
    };
    let since = value("ActiveEnterTimestamp").parse().ok().map(Duration::from_micros);
    let since = since.and_then(|since| UNIX_EPOCH.checked_add(since));
    if value("LoadState") == "not-found" {
        let script = scripts::exists(host, short_name(&unit));
        let unread =
            script || FOLDERS.iter().any(|folder| host.exists(Path::new(folder).join(&unit)));
        let boot = Boot::of(script && scripts::is_enabled(host, short_name(&unit)));
        let exists = unread || activity != Activity::Stopped;
        return Ok(Status { exists, activity, since, boot, stale: unread });
    }
    let (id, state) = (value("Id"), value("UnitFileState"));
    let stale = value("NeedDaemonReload") == "yes";
    let boot = if value("SourcePath").contains("/init.d/") {
        Boot::of(scripts::is_enabled(host, short_name(id)))
    } else if stale || (state == "enabled") != unit_file::is_wanted(host, id) {
        // systemd remembers this state until it is reloaded, whatever happens to the links.
        status_on_disk(host, id)?.boot
    } else {
        unit_file::boot(host, id, state)?
    };
    Ok(Status { exists: true, activity, since, boot, stale })
}

/// Returns as much of a unit's status as can be told without a running systemd.
fn status_on_disk(host: &Host, name: &str) -> Result<Status> {
    let unit = unit(name);
    let state = unit_file::state(host, &unit)?;
    let exists = !["", "not-found"].contains(&state.as_str());
    Ok(Status { exists, boot: unit_file::boot(host, &unit, &state)?, ..Status::default() })
}

/// Runs a `systemctl` command that changes something and must succeed.
pub fn systemctl(host: &HostMut, words: &[&str]) -> Result<()> {
    let argv = ["systemctl", "--no-ask-password"].iter().chain(words).copied();
    Program::new(argv).named(format!("systemctl {}", words.join(" "))).run(host)
}

/// Makes systemd read its units again.
pub fn reload(host: &HostMut) -> Result<()> {
    Program::new(["systemctl", "daemon-reload"]).named("systemctl daemon-reload").run(host)
}

pub fn is_masked(host: &Host, name: &Name, runtime: bool) -> bool {
    let link = Path::new(FOLDERS[usize::from(runtime)]).join(unit(name));
    host.read_link(link).is_ok_and(|target| target.is_some_and(|it| it == Path::new("/dev/null")))
}

/// Masks or unmasks a unit. With `runtime`, the mask is the one that lasts until the next boot.
pub fn set_mask(host: &HostMut, name: &Name, mask: bool, runtime: bool) -> Result<()> {
    let unit = unit(name);
    let argv = ["systemctl", if mask { "mask" } else { "unmask" }, &unit];
    Program::new(argv.into_iter().chain(runtime.then_some("--runtime"))).run(host)
}

/// Returns each unit that has a file or a script, with its state: `enabled`, `static` and so on.
fn unit_files(host: &Host) -> Result<BTreeMap<String, String>> {
    let mut all = scripts::all(host);
    for line in ask(host, &["list-unit-files", "--no-legend"])?.lines() {
        if let [unit, state, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            && !(state == "generated" && all.contains_key(short_name(unit)))
        {
            all.insert(short_name(unit).into(), state.into());
        }
    }
    Ok(all)
}

/// Returns the links that enable or mask a unit.
pub fn links_to(host: &Host, name: &str) -> Vec<PathBuf> {
    let units = [name.to_owned(), format!("{name}.service")];
    let folders =
        host.glob("/etc/systemd/system/*").into_iter().chain(["/etc/systemd/system".into()]);
    let paths = folders.flat_map(|folder| units.each_ref().map(|unit| folder.join(unit)));
    paths.filter(|path| host.is_symlink(path)).collect()
}
