//! Processors, memory, disks, graphics and firmware.

use salar_data::{List, Map, Value, map};

use super::Machine;

fn fields(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .map(|(key, value)| (key.trim(), value.trim()))
}

pub(super) fn processors(machine: &Machine) -> Map {
    let text = machine.text("/proc/cpuinfo");
    let (mut count, mut model, mut flags) = (0usize, "Unknown", "");
    for (key, value) in fields(&text) {
        match key {
            "processor" => count += 1,
            "# processors" => count = value.parse().unwrap_or(count),
            "vendor_id" | "model name" | "cpu" => model = value,
            "Processor" => model = value.split('-').next().unwrap_or(value),
            "flags" | "Features" => flags = value,
            _ => {}
        }
    }
    map! { "num_cpus" => count, "cpu_model" => model, "cpu_flags" => flags.split_whitespace().collect::<Value>() }
}

pub(super) fn memory(machine: &Machine) -> Map {
    let text = machine.text("/proc/meminfo");
    let mebibytes = |name| {
        let (_, value) = fields(&text).find(|(key, _)| *key == name).unwrap_or_default();
        value.trim_end_matches(" kB").parse::<u64>().unwrap_or(0) / 1024
    };
    map! { "mem_total" => mebibytes("MemTotal"), "swap_total" => mebibytes("SwapTotal") }
}

pub(super) fn storage(machine: &Machine) -> Map {
    let (disks, ssds) = (List::new(), List::new());
    for device in machine.host.read_dir("/sys/block").unwrap_or_default() {
        let place = machine.host.read_link(&device.path).ok().flatten().unwrap_or_default();
        match machine.text(device.path.join("queue/rotational")).as_str() {
            _ if place.starts_with("../devices/virtual") => {}
            "0" => ssds.push(&*device.name()),
            "1" => disks.push(&*device.name()),
            _ => {}
        }
    }
    let fibre_channel = machine.host.is_dir("/sys/class/fc_host");
    map! { "disks" => disks, "ssds" => ssds, "fibre_channel_host" => fibre_channel }
}

pub(super) fn graphics(machine: &Machine) -> Map {
    const VENDORS: [(&str, &str); 7] = [
        ("1002", "amd"),
        ("1013", "cirrus logic"),
        ("102b", "matrox"),
        ("10de", "nvidia"),
        ("15ad", "vmware"),
        ("1a03", "aspeed"),
        ("8086", "intel"),
    ];
    let gpus = List::new();
    for device in machine.host.read_dir("/sys/bus/pci/devices").unwrap_or_default() {
        let id = |name| machine.text(device.path.join(name)).replace("0x", "");
        if id("class").starts_with("03") {
            let (vendor, model) = (id("vendor"), id("device"));
            let model = model_name(machine, &vendor, &model).unwrap_or(format!("Device {model}"));
            let vendor =
                VENDORS.iter().find(|(id, _)| *id == vendor).map_or("unknown", |(_, name)| name);
            gpus.push(map! { "vendor" => vendor, "model" => model });
        }
    }
    map! { "num_gpus" => gpus.len(), "gpus" => gpus }
}

fn model_name(machine: &Machine, vendor: &str, model: &str) -> Option<String> {
    let names = machine
        .file("/usr/share/misc/pci.ids")
        .or_else(|| machine.file("/usr/share/hwdata/pci.ids"))?;
    let (_, models) = names.split_once(&format!("\n{vendor}  "))?;
    let mut models = models.lines().skip(1).take_while(|line| line.starts_with(['\t', '#']));
    models.find_map(|line| Some(line.strip_prefix('\t')?.strip_prefix(model)?.trim().to_owned()))
}

pub(super) fn firmware(machine: &Machine) -> Map {
    let grains = Map::new();
    for (grain, file) in [
        ("biosversion", "bios_version"),
        ("biosvendor", "bios_vendor"),
        ("biosreleasedate", "bios_date"),
        ("boardname", "board_name"),
        ("productname", "product_name"),
        ("manufacturer", "sys_vendor"),
        ("serialnumber", "product_serial"),
        ("uuid", "product_uuid"),
    ] {
        if let Some(value) = machine.file(format!("/sys/class/dmi/id/{file}")) {
            grains.insert(grain, if grain == "uuid" { value.to_lowercase() } else { value });
        }
    }
    let variables = "/sys/firmware/efi/efivars";
    let secure_boot = machine.host.glob(&format!("{variables}/SecureBoot-*"));
    grains.insert("efi", machine.host.is_dir(variables));
    grains.insert(
        "efi-secure-boot",
        secure_boot.iter().any(|path| machine.text(path).ends_with('\u{1}')),
    );
    grains
}
