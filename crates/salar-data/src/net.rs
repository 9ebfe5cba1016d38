//! IP addresses and networks, as Python's `ipaddress` reads and classifies them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// An address with a prefix length. It is Python's interface when the address has host bits, and
/// Python's address when the prefix is as long as it can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Network {
    address: IpAddr,
    prefix: u32,
}

/// Parses an address with no prefix. The zone of an IPv6 address, as in `fe80::1%eth0`, is dropped.
pub fn parse_address(text: &str) -> Option<IpAddr> {
    match text.split_once('%') {
        Some((_, zone)) if zone.is_empty() || zone.contains(['%', '/']) => None,
        Some((address, _)) => address.parse().ok().map(IpAddr::V6),
        None => text.parse().ok(),
    }
}

pub fn to_number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl From<IpAddr> for Network {
    fn from(address: IpAddr) -> Self {
        Self { address, prefix: if address.is_ipv4() { 32 } else { 128 } }
    }
}

impl Network {
    pub fn new(address: IpAddr, prefix: u32) -> Option<Self> {
        (prefix <= Self::from(address).prefix).then_some(Self { address, prefix })
    }

    /// Reads `address`, `address/length` or `address/mask`, and keeps any host bits.
    pub fn parse(text: &str) -> Option<Self> {
        let Some((address, suffix)) = text.split_once('/') else {
            return parse_address(text).map(Self::from);
        };
        let address = parse_address(address)?;
        if suffix.bytes().all(|byte| byte.is_ascii_digit()) {
            return Self::new(address, suffix.parse().ok()?);
        }
        let mask = suffix.parse::<Ipv4Addr>().ok().filter(|_| address.is_ipv4())?.to_bits();
        let contiguous = |mask: &u32| mask.leading_ones() == mask.count_ones();
        Self::new(address, [mask, !mask].into_iter().find(contiguous)?.count_ones())
    }

    /// Works like [`Network::parse`], but refuses host bits, as Python's `ip_network` does.
    pub fn parse_strict(text: &str) -> Option<Self> {
        Self::parse(text).filter(|network| network.address == network.first())
    }

    pub fn address(self) -> IpAddr {
        self.address
    }

    pub fn prefix(self) -> u32 {
        self.prefix
    }

    /// Returns the IP version: 4 or 6.
    pub fn version(self) -> u32 {
        if self.address.is_ipv4() { 4 } else { 6 }
    }

    /// Returns how many bits are left for hosts. There are two to the power of this many addresses.
    pub fn host_bits(self) -> u32 {
        Self::from(self.address).prefix - self.prefix
    }

    fn host_mask(self) -> u128 {
        u128::MAX.checked_shr(128 - self.host_bits()).unwrap_or(0)
    }

    fn same_family(self, number: u128) -> IpAddr {
        match self.address {
            IpAddr::V4(_) => Ipv4Addr::from_bits(number as u32).into(),
            IpAddr::V6(_) => Ipv6Addr::from_bits(number).into(),
        }
    }

    /// Returns this network without its host bits.
    pub fn network(self) -> Self {
        Self { address: self.first(), ..self }
    }

    pub fn first(self) -> IpAddr {
        self.same_family(to_number(self.address) & !self.host_mask())
    }

    /// Returns the broadcast address.
    pub fn last(self) -> IpAddr {
        self.same_family(to_number(self.address) | self.host_mask())
    }

    pub fn netmask(self) -> IpAddr {
        self.same_family(!self.host_mask())
    }

    pub fn contains(self, address: IpAddr) -> bool {
        (self.first()..=self.last()).contains(&address)
    }

    /// Returns the addresses that hosts can have. There may be far too many to collect.
    pub fn hosts(self) -> impl Iterator<Item = IpAddr> {
        let reserved = u128::from(self.host_bits() > 1);
        let broadcast = if self.address.is_ipv4() { reserved } else { 0 };
        (to_number(self.first()) + reserved..=to_number(self.last()) - broadcast)
            .map(move |number| self.same_family(number))
    }

    fn is_within(self, blocks: &str) -> bool {
        let holds = |block: Self| block.contains(self.first()) && block.contains(self.last());
        blocks.split_whitespace().filter_map(Self::parse).any(holds)
    }

    pub fn is_private(self) -> bool {
        if let IpAddr::V6(address) = self.address
            && let Some(mapped) = address.to_ipv4_mapped().filter(|_| self.host_bits() == 0)
        {
            return Self::from(IpAddr::V4(mapped)).is_private();
        }
        self.is_within(
            "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 \
             192.0.0.170/31 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 \
             203.0.113.0/24 240.0.0.0/4 \
             ::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10",
        )
    }

    /// Tells whether the network is public. The block of carrier-grade NAT is neither private nor
    /// global.
    pub fn is_global(self) -> bool {
        !self.is_private() && !self.is_within("100.64.0.0/10")
    }

    pub fn is_loopback(self) -> bool {
        self.is_within("127.0.0.0/8 ::1")
    }

    pub fn is_link_local(self) -> bool {
        self.is_within("169.254.0.0/16 fe80::/10")
    }

    pub fn is_site_local(self) -> bool {
        self.is_within("fec0::/10")
    }

    pub fn is_multicast(self) -> bool {
        self.is_within("224.0.0.0/4 ff00::/8")
    }

    pub fn is_unspecified(self) -> bool {
        self.is_within("0.0.0.0 ::")
    }

    pub fn is_reserved(self) -> bool {
        self.is_within(
            "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9",
        )
    }
}

/// Formats an address as Python does: an IPv4 address inside an IPv6 one is in hex too.
pub fn format_address(address: IpAddr) -> String {
    match address {
        IpAddr::V6(inner) if inner.to_ipv4_mapped().is_some() => {
            let [.., high, low] = inner.segments();
            format!("::ffff:{high:x}:{low:x}")
        }
        _ => address.to_string(),
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", format_address(self.address), self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn network(text: &str) -> Network {
        Network::parse(text).unwrap()
    }

    #[test]
    fn reads_lengths_and_masks() {
        for text in ["10.1.2.3/24", "10.1.2.3/255.255.255.0", "10.1.2.3/0.0.0.255"] {
            assert_eq!(network(text).network().to_string(), "10.1.2.0/24");
            assert_eq!(Network::parse_strict(text), None);
        }
        for text in
            ["10.01.0.0", "10.0.0.0/33", "10.0.0.0/", "10.0.0.0/255.0.255.0", "::/255.0.0.0"]
        {
            assert_eq!(Network::parse(text), None, "{text}");
        }
    }

    #[test]
    fn families_do_not_mix() {
        assert!(network("::/0").contains(parse_address("fe80::1%eth0").unwrap()));
        assert!(!network("::/0").contains(parse_address("1.2.3.4").unwrap()));
    }

    #[test]
    fn classifies_and_lists() {
        let shared = network("100.64.0.1");
        assert!(!shared.is_private() && !shared.is_global());
        assert!(network("172.31.0.0/16").is_private() && network("::1").is_loopback());
        let counts = ["10.0.0.0/30", "10.0.0.0/31", "10.0.0.0", "::/126"]
            .map(|text| network(text).hosts().count());
        assert_eq!(counts, [2, 2, 1, 3]);
    }
}
