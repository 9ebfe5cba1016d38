//! Services through `systemctl`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use salar_data::Result;
use salar_host::{Host, HostMut};

use super::init::{Activity, Boot, Name, Status};
use super::{scripts, unit_file};
use crate::program::{stdout, untranslated};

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

pub fn unit(name: &str) -> String {
    match name.rsplit_once('.') {
        Some((_, kind)) if KINDS.contains(&kind) => name.into(),
        _ => format!("{name}.service"),
    }
}

pub fn short_name(unit: &str) -> &str {
    unit.strip_suffix(".service").unwrap_or(unit)
}

fn ask(host: &Host, words: &[&str]) -> Result<String> {
    let argv = ["systemctl", "--no-pager", "--full"].into_iter().chain(words.iter().copied());
    stdout("systemctl", host.query(&untranslated(argv))?)
}

/// All of a unit's properties, one a line.
pub fn show(host: &Host, name: &Name) -> Result<String> {
    ask(host, &["show", &unit(name)])
}

/// Returns one of a unit's properties, or empty text if it has none such.
pub fn property(host: &Host, name: &Name, key: &str) -> Result<String> {
    let text = ask(host, &["show", &format!("--property={key}"), &unit(name)])?;
    Ok(text.split_once('=').unwrap_or_default().1.trim().into())
}

/// One question to systemd tells everything.
pub fn status(host: &Host, name: &Name) -> Result<Status> {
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

/// What can be told without a running systemd.
pub fn status_on_disk(host: &Host, name: &str) -> Result<Status> {
    let unit = unit(name);
    let state = unit_file::state(host, &unit)?;
    let exists = !["", "not-found"].contains(&state.as_str());
    Ok(Status { exists, boot: unit_file::boot(host, &unit, &state)?, ..Status::default() })
}

pub fn systemctl(host: &HostMut, words: &[&str]) -> Result<()> {
    let argv = ["systemctl", "--no-ask-password"].iter().chain(words).copied();
    stdout(&format!("systemctl {}", words.join(" ")), host.run(&untranslated(argv))?).map(drop)
}

pub fn act(host: &HostMut, name: &Name, verb: &str, no_block: bool) -> Result<()> {
    let options: &[&str] = if no_block { &["--no-block"] } else { &[] };
    systemctl(host, &[&[verb, &unit(name)], options].concat())
}

pub fn reload(host: &HostMut) -> Result<()> {
    stdout("systemctl daemon-reload", host.run(&untranslated(["systemctl", "daemon-reload"]))?)
        .map(drop)
}

pub fn is_masked(host: &Host, name: &Name, runtime: bool) -> bool {
    let link = Path::new(FOLDERS[usize::from(runtime)]).join(unit(name));
    host.read_link(link).is_ok_and(|target| target.is_some_and(|it| it == Path::new("/dev/null")))
}

pub fn set_mask(host: &HostMut, name: &Name, mask: bool, runtime: bool) -> Result<()> {
    let unit = unit(name);
    let argv = ["systemctl", if mask { "mask" } else { "unmask" }, &unit];
    stdout(
        "systemctl",
        host.run(&untranslated(argv.into_iter().chain(runtime.then_some("--runtime"))))?,
    )
    .map(drop)
}

/// Each unit that has a file or a script, with its state: `enabled`, `static` and so on.
pub fn unit_files(host: &Host) -> Result<BTreeMap<String, String>> {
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

pub fn running(host: &Host) -> Result<Vec<String>> {
    let text = ask(host, &["list-units", "--no-legend", "--plain", "--state=running"])?;
    let units = text.lines().filter_map(|line| line.split_whitespace().next());
    Ok(units.filter(|unit| !unit.ends_with(".scope")).map(|unit| short_name(unit).into()).collect())
}

/// The links that enable or mask a unit.
pub fn links_to(host: &salar_host::Host, name: &str) -> Vec<std::path::PathBuf> {
    let units = [name.to_owned(), format!("{name}.service")];
    let folders =
        host.glob("/etc/systemd/system/*").into_iter().chain(["/etc/systemd/system".into()]);
    let paths = folders.flat_map(|folder| units.each_ref().map(|unit| folder.join(unit)));
    paths.filter(|path| host.is_symlink(path)).collect()
}
