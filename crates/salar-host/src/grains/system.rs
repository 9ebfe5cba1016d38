//! The kernel, and how the system is put together.

use std::time::Duration;

use salar_data::{Map, Value, map, shell};

use super::Machine;
use crate::Command;

pub(super) fn kernel(_: &Machine) -> Map {
    let names = rustix::system::uname();
    let pairs = [
        ("kernel", names.sysname()),
        ("nodename", names.nodename()),
        ("kernelrelease", names.release()),
        ("kernelversion", names.version()),
        ("cpuarch", names.machine()),
    ];
    pairs.into_iter().map(|(key, name)| (key, name.to_string_lossy().into_owned())).collect()
}

pub(super) fn kernel_parameters(machine: &Machine) -> Map {
    let parameter = |word: &String| match word.split('=').collect::<Vec<_>>()[..] {
        [name, value] => Value::tuple([name.into(), value.into()]),
        _ => Value::tuple([word.split('=').next().into(), Value::None]),
    };
    let words = shell::split(&machine.text("/proc/cmdline")).unwrap_or_default();
    map! { "kernelparams" => words.iter().map(parameter).collect::<Value>() }
}

/// Returns what the package manager calls the architecture.
pub(super) fn architecture(machine: &Machine) -> Map {
    let of_dpkg = || {
        let packages = machine.file("/var/lib/dpkg/status")?;
        let (_, record) = packages.split_once("Package: dpkg\n")?;
        record.lines().find_map(|line| line.strip_prefix("Architecture: ")).map(str::to_owned)
    };
    let name = (machine.grain("os_family") == "Debian").then(of_dpkg).flatten();
    map! { "osarch" => name.unwrap_or_else(|| machine.grain("cpuarch")) }
}

pub(super) fn init(machine: &Machine) -> Map {
    map! { "init" => init_system(machine).unwrap_or("unknown") }
}

fn init_system(machine: &Machine) -> Option<&'static str> {
    if machine.host.exists("/run/systemd/system") {
        return Some("systemd");
    }
    let command = machine.file("/proc/1/cmdline")?;
    let words: Vec<_> = command.split(['\0', ' ']).filter(|word| !word.is_empty()).collect();
    if let Some(program) = machine.host.which(words.first()?)
        && program.to_string_lossy().ends_with("bin/init")
    {
        let content = machine.file(program)?.to_ascii_lowercase();
        return ["upstart", "sysvinit", "systemd"].into_iter().find(|name| content.contains(name));
    }
    let runs = |name: &str| words.iter().any(|word| word.rsplit('/').next() == Some(name));
    let supervisor =
        ["supervisord", "dumb-init", "tini", "runit"].into_iter().find(|name| runs(name));
    supervisor.or(runs("my_init").then_some("runit"))
}

/// Gathers the `systemd` grain. No file tells the version and the features, so this one grain
/// starts a program.
pub(super) fn systemd(machine: &Machine) -> Map {
    let Some(program) = machine.host.which("systemctl") else { return Map::new() };
    let command = Command::program([program]).arg("--version").timeout(Duration::from_secs(30));
    let output = machine.host.without_runas().query(&command).unwrap_or_default();
    let text = output.stdout_text();
    let version = text.strip_prefix("systemd ").and_then(|rest| rest.split_whitespace().next());
    let features = version.and(text.lines().nth(1)).unwrap_or_default();
    map! { "systemd" => map! { "version" => version.unwrap_or("UNDEFINED"), "features" => features } }
}

pub(super) fn installation(machine: &Machine) -> Map {
    let has = |program| machine.host.which(program).is_some();
    let grains = map! { "ps" => "ps -efHww", "transactional" => has("transactional-update") };
    if let Some(id) =
        machine.file("/etc/machine-id").or_else(|| machine.file("/var/lib/dbus/machine-id"))
    {
        grains.insert("machine_id", id);
    }
    if has("selinuxenabled") {
        let mode = match machine.text("/sys/fs/selinux/enforce").as_str() {
            "1" => "Enforcing",
            "0" => "Permissive",
            _ => "Disabled",
        };
        grains.insert("selinux", map! { "enabled" => mode != "Disabled", "enforced" => mode });
    }
    grains
}
