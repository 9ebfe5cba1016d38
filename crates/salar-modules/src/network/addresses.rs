use std::collections::BTreeSet;

use salar_data::net::{self, Network};
use salar_data::{Arguments, Result, Value, bail, error, glob};
use salar_engine::{Call, Function};

use super::arithmetic::{Net, alone, spelt};
use super::interfaces;
use crate::support::arguments::Several;

/// Returns the addresses of one IP version on the interfaces that `patterns` match, or on all.
fn networks(version: u32, patterns: &Several<String>) -> impl Iterator<Item = Network> {
    let chosen = |name: &str| {
        patterns.0.is_empty() || patterns.0.iter().any(|pattern| glob::matches(pattern, name))
    };
    let assigned = interfaces::assigned().into_iter().filter(move |one| chosen(&one.interface));
    assigned.map(|one| one.network).filter(move |network| network.version() == version)
}

/// Return this machine's IPv4 addresses, or with a name that ends in 6 its IPv6 ones, sorted.
#[derive(Arguments)]
pub struct IpAddrs<const VERSION: u32> {
    /// Only those of these interfaces. Globs work.
    #[arg(default)]
    interface: Several<String>,
    /// Also the loopback addresses.
    #[arg(default)]
    include_loopback: bool,
    /// Only those in this network.
    cidr: Option<Net>,
    /// Only the `public` or the `private` ones.
    r#type: Option<String>,
}

impl<const VERSION: u32> Function for IpAddrs<VERSION> {
    fn call(self, _: &Call) -> Result<Value> {
        let private = match self.r#type.as_deref() {
            None => None,
            Some(kind @ ("public" | "private")) => Some(kind == "private"),
            Some(other) => bail!("`type` is `{other}`, not public or private"),
        };
        let mut addresses: BTreeSet<_> =
            networks(VERSION, &self.interface).map(Network::address).collect();
        addresses.retain(|address| {
            (self.include_loopback || !address.is_loopback())
                && self.cidr.as_ref().is_none_or(|Net(network)| network.contains(*address))
                && private.is_none_or(|private| {
                    alone(*address).is_some_and(Network::is_private) == private
                })
        });
        Ok(addresses.into_iter().map(net::format_address).collect())
    }
}

/// Return the IPv4 networks that this machine is in, or with `subnets6` the IPv6 ones.
#[derive(Arguments)]
pub struct Subnets<const VERSION: u32> {
    /// Only those of these interfaces.
    #[arg(default)]
    interfaces: Several<String>,
}

impl<const VERSION: u32> Function for Subnets<VERSION> {
    fn call(self, _: &Call) -> Result<Value> {
        let mut all: Vec<_> = networks(VERSION, &self.interfaces)
            .filter(|network| !network.address().is_loopback())
            .collect();
        all.sort_by_key(|network| (network.first(), network.prefix()));
        all.dedup_by_key(|network| (network.first(), network.prefix()));
        Ok(all.into_iter().map(spelt).collect())
    }
}

/// Return whether this machine has an address in a network. Loopback addresses do not count.
#[derive(Arguments)]
pub struct InSubnet {
    /// The network.
    cidr: Net,
}

impl Function for InSubnet {
    fn call(self, _: &Call) -> Result<Value> {
        let mut addresses = interfaces::assigned().into_iter().map(|one| one.network.address());
        Ok(addresses.any(|address| !address.is_loopback() && self.cidr.0.contains(address)).into())
    }
}

/// Return every interface with its state and its addresses.
#[derive(Arguments)]
pub struct Interfaces;

impl Function for Interfaces {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(interfaces::describe(cx.host).into())
    }
}

/// Return the IPv4 addresses of an interface, each with its netmask, broadcast address and label.
#[derive(Arguments)]
pub struct Interface {
    /// Its name.
    iface: String,
}

impl Interface {
    fn field(&self, cx: &Call, key: &str) -> Result<Value> {
        let interface = interfaces::describe(cx.host).get(&self.iface);
        Ok(interface
            .ok_or_else(|| error!("there is no interface `{}`", self.iface))?
            .get(key)
            .unwrap_or_else(|| "".into()))
    }
}

impl Function for Interface {
    fn call(self, cx: &Call) -> Result<Value> {
        self.field(cx, "inet")
    }
}

/// Return the first IPv4 address of an interface.
#[derive(Arguments)]
pub struct InterfaceIp {
    #[arg(flatten)]
    interface: Interface,
}

impl Function for InterfaceIp {
    fn call(self, cx: &Call) -> Result<Value> {
        let addresses = self.interface.field(cx, "inet")?.one_or_many();
        Ok(addresses.first().and_then(|first| first.get("address")).unwrap_or_else(|| "".into()))
    }
}

/// Return the hardware address of an interface.
#[derive(Arguments)]
pub struct HwAddr {
    #[arg(flatten)]
    interface: Interface,
}

impl Function for HwAddr {
    fn call(self, cx: &Call) -> Result<Value> {
        self.interface.field(cx, "hwaddr")
    }
}

/// Return the host's name as it is now, or with `get_fqdn` its full name, from `/etc/hosts`.
#[derive(Arguments)]
pub struct Name<const FULL: bool>;

impl<const FULL: bool> Function for Name<FULL> {
    fn call(self, cx: &Call) -> Result<Value> {
        Ok(salar_host::grains::core(cx.host, "").get(if FULL { "fqdn" } else { "nodename" }).into())
    }
}
