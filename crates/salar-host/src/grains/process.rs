//! This program, and the process that it runs in.

use salar_data::hash::Algorithm;
use salar_data::{Map, Value, list, map, time};

use super::{Machine, SALT_VERSION};

pub(super) fn agent(machine: &Machine) -> Map {
    let digest = Algorithm::Sha256.digest(machine.id.as_bytes());
    let number = digest.last_chunk().copied().map_or(0, u32::from_be_bytes);
    let [major, minor] = SALT_VERSION;
    map! {
        "id" => &machine.id,
        "server_id" => number % (1 << 31),
        "saltversion" => format!("{major}.{minor}"),
        "saltversioninfo" => list![major, minor],
        // Formulas choose between `python-x` and `python3-x` packages by it. Templates behave as
        // they do under this version.
        "pythonversion" => list![3, 11, 7, "final", 0],
    }
}

/// Trees build commands from this grain, so it has a value even where there is no Python.
pub(super) fn python(machine: &Machine) -> Map {
    let found = [super::SALT_PYTHON, "python3"].into_iter().find_map(|it| machine.host.which(it));
    map! { "pythonexecutable" => found.unwrap_or_else(|| "/usr/bin/python3".into()) }
}

/// Where Salt's own packages, a distribution and pip put Salt.
const SALT_PACKAGES: [&str; 3] = [
    "/opt/saltstack/salt/lib/python3*/site-packages/salt",
    "/usr/lib*/python3*/*-packages/salt",
    "/usr/local/lib*/python3*/*-packages/salt",
];

/// Trees put files beside Salt's by these grains. Without Salt, they name the place of its own package.
pub(super) fn salt_folders(machine: &Machine) -> Map {
    let found = SALT_PACKAGES.iter().find_map(|pattern| machine.host.glob(pattern).pop());
    let salt = found.unwrap_or_else(|| SALT_PACKAGES[0].replace('*', ".11").into());
    let mut folders: Vec<_> = salt.ancestors().skip(1).take(2).map(Value::from).collect();
    folders.reverse();
    map! { "pythonpath" => folders, "saltpath" => &salt }
}

pub(super) fn identity(machine: &Machine) -> Map {
    let (uid, gid) = (machine.host.uid(), machine.host.gid());
    map! {
        "username" => machine.host.user_by_id(uid).ok().map(|user| user.name.clone()),
        "groupname" => machine.host.group_by_id(gid).ok().map(|group| group.name.clone()),
        "uid" => uid,
        "gid" => gid,
        "pid" => std::process::id(),
    }
}

pub(super) fn environment(machine: &Machine) -> Map {
    let path = machine.host.env("PATH").unwrap_or_default();
    map! {
        "cwd" => std::env::current_dir().ok(),
        "path" => path.trim(),
        "systempath" => path.trim().split(':').collect::<Value>(),
        "shell" => machine.host.env("SHELL").unwrap_or_else(|| "/bin/sh".to_owned()),
    }
}

pub(super) fn locale(machine: &Machine) -> Map {
    let variable = |name| machine.host.env(name).filter(|value| !value.is_empty());
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable).unwrap_or_default();
    let locale = locale.split('@').next().unwrap_or_default();
    let (language, encoding) = locale.split_once('.').unwrap_or((locale, "UTF-8"));
    let info = map! {
        "defaultlanguage" => if matches!(language, "" | "C" | "POSIX") { "en_US" } else { language },
        "defaultencoding" => if encoding.eq_ignore_ascii_case("utf8") { "UTF-8" } else { encoding },
        "detectedencoding" => "utf-8",
        "timezone" => time::strftime(&time::now(), "%Z").unwrap_or_else(|_| "unknown".to_owned()),
    };
    map! { "locale_info" => info }
}
