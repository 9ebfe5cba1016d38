//! The interfaces as the kernel lists them, and as Salt describes them.

use salar_data::net::{self, Network};
use salar_data::{List, Map, Value, map};
use salar_host::{Host, InterfaceAddress};

/// `Assigned` is one address of an interface.
pub(super) struct Assigned {
    pub interface: String,
    pub network: Network,
}

fn name(label: &str) -> &str {
    label.split(':').next().unwrap_or_default()
}

fn network(entry: &InterfaceAddress) -> Option<Network> {
    Network::new(entry.address?, net::to_number(entry.netmask?).count_ones())
}

/// Returns the addresses of all the interfaces.
pub(super) fn assigned() -> Vec<Assigned> {
    let one = |entry: InterfaceAddress| {
        Some(Assigned { network: network(&entry)?, interface: name(&entry.label).into() })
    };
    salar_host::interface_addresses().into_iter().filter_map(one).collect()
}

/// Describes the interfaces in Salt's form: for each, `up`, `hwaddr`, and lists under `inet`,
/// `inet6` and `secondary`.
pub(super) fn describe(host: &Host) -> Map {
    let all = Map::new();
    let mut subnets = Vec::new();
    for entry in salar_host::interface_addresses() {
        let name = name(&entry.label);
        let interface =
            all.get(name).and_then(|known| known.as_map().cloned()).unwrap_or_else(|| {
                let interface = map! { "up" => entry.is_up };
                let hardware =
                    host.read_lossy(format!("/sys/class/net/{name}/address")).ok().flatten();
                if let Some(address) = hardware.filter(|address| !address.trim().is_empty()) {
                    interface.insert("hwaddr", address.trim());
                }
                all.insert(name, interface.clone());
                interface
            });
        let Some(network) = network(&entry) else { continue };
        let address = map! { "address" => net::format_address(network.address()) };
        let mut key = "inet6";
        if network.address().is_ipv4() {
            let broadcast = entry.broadcast.map(net::format_address);
            address.update(&map! { "netmask" => network.netmask().to_string(), "broadcast" => broadcast, "label" => &entry.label });
            let subnet = (name.to_owned(), network.first(), network.prefix());
            key = if subnets.contains(&subnet) { "secondary" } else { "inet" };
            if key == "secondary" {
                address.insert("type", "inet");
            }
            subnets.push(subnet);
        } else {
            let scopes = [
                (network.address().is_loopback(), "host"),
                (network.is_link_local(), "link"),
                (network.is_site_local(), "site"),
            ];
            let scope = scopes
                .into_iter()
                .find(|(applies, _)| *applies)
                .map_or("global", |(_, scope)| scope);
            address.update(&map! { "prefixlen" => network.prefix().to_string(), "scope" => scope });
        }
        let list =
            interface.get(key).as_ref().and_then(Value::as_list).cloned().unwrap_or_else(List::new);
        list.push(address);
        interface.insert(key, list);
    }
    all
}
