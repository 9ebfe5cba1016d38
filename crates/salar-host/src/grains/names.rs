//! The machine's names, and its name servers.

use std::net::IpAddr;

use salar_data::net::{self, Network};
use salar_data::{List, Map, Value, map};

use super::Machine;

/// Gathers the grains of the machine's names from its node name and `/etc/hosts`.
pub(super) fn own(machine: &Machine) -> Map {
    names_in(&machine.text("/etc/hosts"), &machine.grain("nodename"))
}

fn names_in(hosts: &str, hostname: &str) -> Map {
    let entries = |name: &str| -> Vec<(IpAddr, String)> {
        let entry = |line| match words(line)[..] {
            [address, ref names @ ..]
                if names.iter().any(|known| known.eq_ignore_ascii_case(name)) =>
            {
                Some((net::parse_address(address)?, names[0].to_owned()))
            }
            _ => None,
        };
        hosts.lines().filter_map(entry).collect()
    };
    let fqdn = entries(hostname).into_iter().next().map_or(hostname.to_owned(), |(_, name)| name);
    let (host, domain) = fqdn.split_once('.').unwrap_or((&fqdn, ""));
    let (ipv4, ipv6) = (List::new(), List::new());
    for (address, _) in entries(&fqdn) {
        add(if address.is_ipv4() { &ipv4 } else { &ipv6 }, address.to_string());
    }
    map! {
        "localhost" => hostname,
        "fqdn" => &fqdn,
        "host" => host,
        "domain" => domain,
        "fqdns" => List::new(),
        "fqdn_ip4" => ipv4,
        "fqdn_ip6" => ipv6,
    }
}

pub(super) fn resolver(machine: &Machine) -> Map {
    let text = machine
        .file("/run/systemd/resolve/resolv.conf")
        .or_else(|| machine.file("/etc/resolv.conf"));
    text.iter().map(|text| ("dns", resolver_settings(text))).collect()
}

fn resolver_settings(text: &str) -> Map {
    let [all, ipv4, ipv6, sortlist, options] = std::array::from_fn(|_| List::new());
    let (mut domain, mut search) = ("", List::new());
    for line in text.lines() {
        match words(line)[..] {
            ["nameserver", server, ..] => {
                if let Some(address) = net::parse_address(server) {
                    add(&all, server);
                    add(if address.is_ipv4() { &ipv4 } else { &ipv6 }, server);
                }
            }
            ["domain", name, ..] => domain = name,
            ["search", ref names @ ..] => search = names.iter().copied().collect(),
            ["options", first, ..] => add(&options, first),
            ["sortlist", ref networks @ ..] => {
                for network in networks.iter().filter_map(|network| with_natural_mask(network)) {
                    add(&sortlist, format!("{}/{}", network.first(), network.netmask()));
                }
            }
            _ => {}
        }
    }
    map! {
        "nameservers" => all,
        "ip4_nameservers" => ipv4,
        "ip6_nameservers" => ipv6,
        "sortlist" => sortlist,
        "domain" => domain,
        "search" => search,
        "options" => options,
    }
}

/// Parses a network. An IPv4 address with no mask gets that of its class.
fn with_natural_mask(text: &str) -> Option<Network> {
    match net::parse_address(text) {
        Some(IpAddr::V4(address)) => {
            Network::new(address.into(), 8 + 8 * address.to_bits().leading_ones().min(2))
        }
        _ => Network::parse_strict(text),
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split(['#', ';']).next().unwrap_or_default().split_whitespace().collect()
}

fn add(list: &List, value: impl Into<Value>) {
    let value = value.into();
    if !list.contains(&value) {
        list.push(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_full_name_comes_from_the_hosts_file() {
        let grains = names_in("# 1.1.1.1 old web\n10.0.0.1 web.example.org web\n", "web");
        let shown = ["fqdn", "domain", "fqdn_ip4"].map(|key| grains.get(key).unwrap().to_string());
        assert_eq!(shown, ["web.example.org", "example.org", "['10.0.0.1']"]);
        assert_eq!(names_in("", "a.b").get("host").unwrap(), "a");
    }

    #[test]
    fn name_servers_are_sorted_by_family() {
        let dns =
            resolver_settings("nameserver ::1\nnameserver 10.0.0.1 # main\nsortlist 130.1.2.3");
        let shown = ["ip4_nameservers", "sortlist"].map(|key| dns.get(key).unwrap().to_string());
        assert_eq!(shown, ["['10.0.0.1']", "['130.1.0.0/255.255.0.0']"]);
    }
}
