//! Services through `systemctl`.

use std::collections::BTreeMap;
use std::path::Path;

use salar_data::Result;
use salar_host::{Host, HostMut};

use super::init::{Name, Status};
use super::scripts;
use crate::program::{complaint, stdout, untranslated};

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
const FOLDERS: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

fn unit(name: &str) -> String {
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

/// One question to systemd tells everything.
pub fn status(host: &Host, name: &Name) -> Result<Status> {
    let unit = unit(name);
    if unit.contains("@.") {
        return status_on_disk(host, name);
    }
    let wanted =
        ["Id", "LoadState", "ActiveState", "UnitFileState", "NeedDaemonReload", "SourcePath"];
    let text = match host.unit_properties(&unit, &wanted) {
        Some(text) => text,
        None => ask(host, &["show", &format!("--property={}", wanted.join(",")), &unit])?,
    };
    let property = |key: &str| {
        text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).unwrap_or_default()
    };
    let running = ["active", "reloading", "refreshing"].contains(&property("ActiveState"));
    if property("LoadState") == "not-found" {
        let script = scripts::exists(host, short_name(&unit));
        let unread =
            script || FOLDERS.iter().any(|folder| host.exists(Path::new(folder).join(&unit)));
        let enabled = script && scripts::is_enabled(host, short_name(&unit));
        return Ok(Status {
            exists: unread || running,
            running,
            enabled,
            fixed: false,
            stale: unread,
        });
    }
    let (id, state) = (property("Id"), property("UnitFileState"));
    let stale = property("NeedDaemonReload") == "yes";
    let boot = if property("SourcePath").contains("/init.d/") {
        Status { enabled: scripts::is_enabled(host, short_name(id)), ..Status::default() }
    } else if stale || (state == "enabled") != is_wanted(host, id) {
        // systemd remembers this state until it is reloaded, whatever happens to the links.
        status_on_disk(host, id)?
    } else {
        from_file_state(state)
    };
    Ok(Status { exists: true, running, stale, ..boot })
}

/// Whether a link makes another unit pull this one in.
fn is_wanted(host: &Host, unit: &str) -> bool {
    let entries = host.read_dir(FOLDERS[0]).unwrap_or_default();
    let lists = entries
        .iter()
        .filter(|it| it.path.extension().is_some_and(|it| it == "wants" || it == "requires"));
    lists.into_iter().any(|list| host.is_symlink(list.path.join(unit)))
}

fn from_file_state(state: &str) -> Status {
    let fixed = ["static", "indirect", "generated", "transient", "alias"].contains(&state);
    let exists = !["", "not-found"].contains(&state);
    Status { exists, enabled: fixed || state.starts_with("enabled"), fixed, ..Status::default() }
}

/// What can be told without a running systemd.
pub fn status_on_disk(host: &Host, name: &str) -> Result<Status> {
    let output = host.query(&untranslated(["systemctl", "is-enabled", &unit(name)]))?;
    Ok(from_file_state(output.stdout_text().trim()))
}

pub fn act(host: &HostMut, name: &Name, verb: &str, no_block: bool) -> Result<()> {
    let unit = unit(name);
    let argv = ["systemctl", "--no-ask-password", verb, &unit]
        .into_iter()
        .chain(no_block.then_some("--no-block"));
    let output = host.run(&untranslated(argv))?;
    if output.success() {
        Ok(())
    } else {
        Err(complaint(&format!("systemctl {verb} {unit}"), &output))
    }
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
