//! The container or hypervisor, from the traces that `systemd-detect-virt` also goes by.

use salar_data::{Map, map};

use super::Machine;

/// The `virtual` grain, and the `virtual_subtype` unless that is empty.
type Verdict = (&'static str, &'static str);

pub(super) fn gather(machine: &Machine) -> Map {
    let (kind, subtype) =
        container(machine).or_else(|| hypervisor(machine)).unwrap_or(("physical", ""));
    let grains = map! { "virtual" => kind };
    if !subtype.is_empty() {
        grains.insert("virtual_subtype", subtype);
    }
    grains
}

fn container(machine: &Machine) -> Option<Verdict> {
    let exists = |path| machine.host.exists(path);
    let manager = machine.file("/run/systemd/container").unwrap_or_else(|| {
        let environment = machine.text("/proc/1/environ");
        let manager = environment.split('\0').find_map(|entry| entry.strip_prefix("container="));
        manager.unwrap_or_default().to_owned()
    });
    let groups = machine.text("/proc/1/cgroup");
    Some(match manager.as_str() {
        "systemd-nspawn" => ("systemd-nspawn", ""),
        _ if manager.starts_with("lxc") || groups.contains(":/lxc/") => ("container", "LXC"),
        _ if groups.contains(":/kubepods/") => ("container", "kubernetes"),
        _ if manager == "podman" || exists("/run/.containerenv") => ("container", "Podman"),
        _ if manager == "docker" || exists("/.dockerenv") || groups.contains(":/docker/") => {
            ("container", "Docker")
        }
        _ if exists("/proc/vz/version") => ("openvzhn", ""),
        _ if exists("/proc/vz/veinfo") => ("openvzve", ""),
        _ => return None,
    })
}

/// What the maker or the product name of a virtual machine holds, the most telling first.
const FIRMWARE: &[(&str, Verdict)] = &[
    ("VirtualBox", ("VirtualBox", "")),
    ("RHEV", ("kvm", "rhev")),
    ("oVirt", ("kvm", "ovirt")),
    ("Google Compute", ("gce", "")),
    ("BHYVE", ("bhyve", "")),
    ("VMware", ("VMware", "")),
    ("Microsoft Corporation Virtual", ("VirtualPC", "")),
    ("Parallels", ("Parallels", "")),
    ("HVM domU", ("xen", "Xen HVM DomU")),
    ("Amazon EC2", ("Nitro", "Amazon EC2")),
    ("Nutanix AHV", ("kvm", "Nutanix AHV")),
    ("KVM", ("kvm", "")),
    ("OpenStack", ("kvm", "")),
];

fn hypervisor(machine: &Machine) -> Option<Verdict> {
    let product = format!("{} {}", machine.grain("manufacturer"), machine.grain("productname"));
    let clocks = machine.text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    Some(match FIRMWARE.iter().find(|(mark, _)| product.contains(mark)) {
        Some(_) if product.contains(".metal") => return None,
        Some((_, verdict)) => *verdict,
        None if machine.text("/proc/xen/capabilities").contains("control_d") => ("xen", "Xen Dom0"),
        None if machine.text("/sys/hypervisor/type") == "xen" => ("xen", "Xen PV DomU"),
        None if clocks.contains("kvm-clock") => ("kvm", ""),
        None if product.contains("QEMU") => ("qemu", ""),
        None if product.contains("Bochs") => ("bochs", ""),
        None => return None,
    })
}
