//! The addresses by which an instance is reached.

use salar_data::{Result, Value};

use crate::client::{Description, Instance, items, section, text};

/// The addresses of the interface by which an instance is reached.
#[derive(Debug, Default, PartialEq)]
pub struct Addresses {
    pub interface: Option<String>,
    pub ipv4: Option<String>,
    pub ipv6: Option<String>,
    pub has_global_ipv6: bool,
    pub mac: Option<String>,
}

impl Addresses {
    /// Asks for the addresses of `user.access_interface`, or else of the first interface,
    /// preferring one that has an end on the host.
    pub fn of(instance: &Instance, found: &Description) -> Result<Self> {
        let chosen = text(&section(&found.0, "expanded_config").into(), "user.access_interface");
        Ok(Self::choose(&instance.state()?, &chosen))
    }

    fn choose(state: &Value, chosen: &str) -> Self {
        let interfaces = section(state, "network").entries();
        let interfaces = interfaces.iter().map(|(name, interface)| (name.to_str(), interface));
        let candidates = interfaces.filter(|(name, interface)| match chosen {
            "" => text(interface, "type") != "loopback" && name.as_str() != "lo",
            chosen => name.as_str() == chosen,
        });
        // One that the instance made for itself, such as `docker0`, has no end on the host.
        let first = candidates.min_by_key(|(name, interface)| {
            (text(interface, "host_name").is_empty(), name.to_string())
        });
        let Some((name, interface)) = first else { return Self::default() };
        let all = items(interface, "addresses");
        let find = |family: &str, scope: &str| {
            let fits = |it: &&Value| text(it, "family") == family && text(it, "scope") == scope;
            all.iter().find(fits).map(|it| text(it, "address"))
        };
        Self {
            interface: Some(name.to_string()),
            ipv4: find("inet", "global"),
            ipv6: find("inet6", "global").or_else(|| find("inet6", "link")),
            has_global_ipv6: find("inet6", "global").is_some(),
            mac: Some(text(interface, "hwaddr")).filter(|mac| !mac.is_empty()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_attached_interface_and_a_global_address_are_preferred() {
        let state = salar_data::yaml::load_str(
            "network:
              lo: {type: loopback}
              eth1: {host_name: b, addresses: [{family: inet6, scope: link, address: 'fe80::2'}]}
              docker0: {host_name: ''}
              eth0:
                host_name: a
                addresses:
                - {family: inet6, scope: link, address: 'fe80::1'}
                - {family: inet6, scope: global, address: 'fd00::1'}",
        )
        .unwrap();
        let ipv6 = |chosen| Addresses::choose(&state, chosen).ipv6;
        assert_eq!(ipv6("").as_deref(), Some("fd00::1"));
        assert_eq!(ipv6("eth1").as_deref(), Some("fe80::2"));
        assert_eq!(Addresses::choose(&state, "eth9"), Addresses::default());
    }
}
