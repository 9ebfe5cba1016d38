use std::net::IpAddr;

use salar_data::net::{self, Network};
use salar_data::{Arguments, FromValue, Result, Value, error, map};
use salar_engine::{Call, Function};

/// A network, or an address with or without a prefix.
pub(super) struct Net(pub Network);

impl FromValue for Net {
    const KIND: &'static str = "network";

    fn from_value(value: Value) -> Result<Self> {
        let text = String::from_value(value)?;
        Network::parse(&text)
            .map(Self)
            .ok_or_else(|| error!("`{text}` is not an IP address or network"))
    }
}

/// Returns the network that holds only this address.
pub(super) fn alone(address: IpAddr) -> Option<Network> {
    Network::new(address, if address.is_ipv4() { 32 } else { 128 })
}

/// Writes a network as its first address and its prefix.
pub(super) fn spelt(network: Network) -> String {
    format!("{}/{}", net::format_address(network.first()), network.prefix())
}

/// Return whether an address is in a network.
#[derive(Arguments)]
pub struct IpInSubnet {
    /// The address, or a list of which one must be.
    ip_addr: Vec<Net>,
    /// The network. As in Salt, what is not one holds no address.
    cidr: String,
}

impl Function for IpInSubnet {
    fn call(self, _: &Call) -> Result<Value> {
        let Some(network) = Network::parse_strict(&self.cidr) else {
            log::error!("`{}` is not a network", self.cidr);
            return Ok(false.into());
        };
        Ok(self.ip_addr.iter().any(|Net(one)| network.contains(one.address())).into())
    }
}

/// Return the network that an address is in.
#[derive(Arguments)]
pub struct CalcNet {
    /// The address, with its prefix unless `netmask` is given.
    ip_addr: String,
    /// A netmask or a prefix length.
    netmask: Option<String>,
}

impl Function for CalcNet {
    fn call(self, _: &Call) -> Result<Value> {
        let text = self
            .netmask
            .map_or(self.ip_addr.clone(), |netmask| format!("{}/{netmask}", self.ip_addr));
        Ok(spelt(Net::from_value(text.into())?.0).into())
    }
}

/// Return the `network`, `netmask` and `broadcast` addresses of a network.
#[derive(Arguments)]
pub struct ConvertCidr {
    /// The network.
    cidr: Net,
}

impl Function for ConvertCidr {
    fn call(self, _: &Call) -> Result<Value> {
        let Net(network) = self.cidr;
        let [first, netmask, last] =
            [network.first(), network.netmask(), network.last()].map(net::format_address);
        Ok(map! { "network" => first, "netmask" => netmask, "broadcast" => last }.into())
    }
}

/// Return whether an address is reserved for private use.
#[derive(Arguments)]
pub struct IsPrivate {
    /// The address.
    ip_addr: Net,
}

impl Function for IsPrivate {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(self.ip_addr.0.is_private().into())
    }
}

/// Return whether an address is a loopback address.
#[derive(Arguments)]
pub struct IsLoopback {
    /// The address.
    ip_addr: Net,
}

impl Function for IsLoopback {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(self.ip_addr.0.is_loopback().into())
    }
}

/// Return the name under which DNS keeps an address's PTR record.
#[derive(Arguments)]
pub struct ReverseIp {
    /// The address.
    ip_addr: Net,
}

impl Function for ReverseIp {
    fn call(self, _: &Call) -> Result<Value> {
        Ok(match self.ip_addr.0.address() {
            IpAddr::V4(address) => {
                address.octets().iter().rev().map(|octet| format!("{octet}.")).collect::<String>()
                    + "in-addr.arpa"
            }
            IpAddr::V6(address) => {
                format!("{:032x}", address.to_bits())
                    .chars()
                    .rev()
                    .flat_map(|digit| [digit, '.'])
                    .collect::<String>()
                    + "ip6.arpa"
            }
        }
        .into())
    }
}
