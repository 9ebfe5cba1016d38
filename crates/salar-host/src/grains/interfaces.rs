//! Network interfaces and default routes.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use salar_data::{Map, Value, map};

use super::Machine;
use crate::sys;

pub(super) fn addresses(machine: &Machine) -> Map {
    let mut interfaces: Vec<(String, Vec<IpAddr>)> = Vec::new();
    for sys::InterfaceAddress { label, address, .. } in sys::interface_addresses() {
        // `eth0:1` is a label on an address of `eth0`.
        let name = label.split(':').next().unwrap_or_default();
        match interfaces.iter_mut().find(|(known, _)| known == name) {
            Some((_, addresses)) => addresses.extend(address),
            None => interfaces.push((name.to_owned(), Vec::from_iter(address))),
        }
    }
    let listed = |addresses: &[IpAddr], wanted: fn(&IpAddr) -> bool| -> Value {
        addresses.iter().copied().filter(wanted).map(|address| address.to_string()).collect()
    };
    let by_name = |wanted| -> Map {
        interfaces.iter().map(|(name, addresses)| (name, listed(addresses, wanted))).collect()
    };
    let all: BTreeSet<_> =
        interfaces.iter().flat_map(|(_, addresses)| addresses).copied().collect();
    let all = Vec::from_iter(all);
    let hardware = interfaces.iter().filter_map(|(name, _)| {
        let address = machine.file(format!("/sys/class/net/{name}/address"))?;
        (!address.is_empty()).then_some((name, address))
    });
    map! {
        "hwaddr_interfaces" => hardware.collect::<Map>(),
        "ip_interfaces" => by_name(|_| true),
        "ip4_interfaces" => by_name(IpAddr::is_ipv4),
        "ip6_interfaces" => by_name(IpAddr::is_ipv6),
        "ipv4" => listed(&all, IpAddr::is_ipv4),
        "ipv6" => listed(&all, IpAddr::is_ipv6),
    }
}

pub(super) fn gateways(machine: &Machine) -> Map {
    let ipv4 = machine.text("/proc/net/route").lines().find_map(default_ipv4);
    let ipv6 = machine.text("/proc/net/ipv6_route").lines().find_map(default_ipv6);
    // A route with no gateway, as over a point-to-point link, is just `True`.
    let grain = |gateway: Option<IpAddr>| match gateway {
        Some(address) if !address.is_unspecified() => address.to_string().into(),
        _ => Value::from(gateway.is_some()),
    };
    map! { "ip_gw" => ipv4.or(ipv6).is_some(), "ip4_gw" => grain(ipv4), "ip6_gw" => grain(ipv6) }
}

fn default_ipv4(route: &str) -> Option<IpAddr> {
    match route.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "00000000", gateway, _, _, _, _, "00000000", ..] => {
            Some(Ipv4Addr::from(u32::from_str_radix(gateway, 16).ok()?.to_ne_bytes()).into())
        }
        _ => None,
    }
}

fn default_ipv6(route: &str) -> Option<IpAddr> {
    match route.split_whitespace().collect::<Vec<_>>()[..] {
        [_, "00", _, _, gateway, .., device] if device != "lo" => {
            Some(Ipv6Addr::from_bits(u128::from_str_radix(gateway, 16).ok()?).into())
        }
        _ => None,
    }
}
