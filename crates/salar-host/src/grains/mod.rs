//! Salt's core grains. Each group is gathered when one of its grains is first asked for, and
//! nothing is looked up on the network.

mod distribution;
mod hardware;
mod interfaces;
mod names;
mod process;
mod system;
mod virtualization;

use std::sync::{Arc, OnceLock};

use salar_data::{Entries, LazyEntries, Map, Value, ahead};

use crate::Host;

/// The version of Salt whose behaviour salar has.
pub const SALT_VERSION: [u32; 2] = [3008, 4];

/// Salt's own packages put their Python here.
pub const SALT_PYTHON: &str = "/opt/saltstack/salt/bin/python3";

/// The grains that a group may yield, and how it is gathered.
type Group = (&'static [&'static str], fn(&Machine) -> Map);

#[rustfmt::skip]
const GROUPS: &[Group] = &[
    (&["id", "server_id", "saltversion", "saltversioninfo", "pythonversion"], process::agent),
    (&[
        "os", "os_family", "osfullname", "oscodename", "osrelease", "osrelease_info",
        "osmajorrelease", "osfinger", "lsb_distrib_id", "lsb_distrib_release",
        "lsb_distrib_codename", "lsb_distrib_description",
    ], distribution::gather),
    (&["osarch"], system::architecture),
    (&["kernel", "nodename", "kernelrelease", "kernelversion", "cpuarch"], system::kernel),
    (&["kernelparams"], system::kernel_parameters),
    (&["init"], system::init),
    (&["systemd"], system::systemd),
    (&["machine_id", "selinux", "transactional", "ps"], system::installation),
    (&["virtual", "virtual_subtype"], virtualization::gather),
    (&["num_cpus", "cpu_model", "cpu_flags"], hardware::processors),
    (&["mem_total", "swap_total"], hardware::memory),
    (&["disks", "ssds", "fibre_channel_host"], hardware::storage),
    (&["num_gpus", "gpus"], hardware::graphics),
    (&[
        "biosversion", "biosvendor", "biosreleasedate", "boardname", "productname", "manufacturer",
        "serialnumber", "uuid", "efi", "efi-secure-boot",
    ], hardware::firmware),
    (&["localhost", "fqdn", "host", "domain", "fqdns", "fqdn_ip4", "fqdn_ip6"], names::own),
    (&["dns"], names::resolver),
    (&[
        "ipv4", "ipv6", "ip_interfaces", "ip4_interfaces", "ip6_interfaces", "hwaddr_interfaces",
    ], interfaces::addresses),
    (&["ip_gw", "ip4_gw", "ip6_gw"], interfaces::gateways),
    (&["username", "groupname", "uid", "gid", "pid"], process::identity),
    (&["pythonexecutable"], process::python),
    (&["pythonpath", "saltpath"], process::salt_folders),
    (&["cwd", "path", "systempath", "shell"], process::environment),
    (&["locale_info"], process::locale),
];

/// Returns the grains of this machine, for the minion `id`.
pub fn core(host: &Host, id: &str) -> Arc<dyn LazyEntries> {
    let machine = Machine { host: host.clone(), id: id.to_owned(), gathered: Default::default() };
    // These read nothing, and a template that is rendered ahead could not gather them.
    machine.group(0);
    Arc::new(machine)
}

/// The source of the core grains, which gathers each group when it is first needed.
struct Machine {
    host: Host,
    id: String,
    gathered: [OnceLock<Map>; GROUPS.len()],
}

impl Machine {
    fn group(&self, index: usize) -> &Map {
        self.gathered[index].get_or_init(|| {
            ahead::needs_turn();
            GROUPS[index].1(self)
        })
    }

    /// Returns a grain of another group, as text.
    fn grain(&self, key: &str) -> String {
        self.get(key).map(|value| value.to_string()).unwrap_or_default()
    }

    /// Reads a file as text. A file that is absent or unreadable only means that a grain is
    /// unknown.
    fn file(&self, path: impl AsRef<std::path::Path>) -> Option<String> {
        self.host.read_lossy(path).ok().flatten().map(|text| text.trim().to_owned())
    }

    fn text(&self, path: impl AsRef<std::path::Path>) -> String {
        self.file(path).unwrap_or_default()
    }
}

impl LazyEntries for Machine {
    fn get(&self, key: &str) -> Option<Value> {
        self.group(GROUPS.iter().position(|(keys, _)| keys.contains(&key))?).get(key)
    }

    fn all(&self) -> Entries {
        (0..GROUPS.len()).flat_map(|index| self.group(index).entries()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_grain_can_be_asked_for_by_name() {
        let grains = core(&Host::new(), "m1");
        for (key, value) in grains.all() {
            assert_eq!(grains.get(key.as_str().unwrap()), Some(value), "{key}");
        }
        assert_eq!(grains.get("kernel").unwrap(), "Linux");
        assert_eq!(grains.get("server_id").unwrap(), Value::from(890_885_657));
    }

    #[test]
    fn only_the_group_that_is_asked_for_is_gathered() {
        let machine = Machine { host: Host::new(), id: "m1".into(), gathered: Default::default() };
        assert!(machine.get("roles").is_none() && machine.get("os").is_some());
        assert_eq!(machine.gathered.iter().filter_map(OnceLock::get).count(), 1);
    }
}
