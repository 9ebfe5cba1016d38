mod addresses;
mod arithmetic;
mod interfaces;
mod routes;

use addresses::{HwAddr, InSubnet, Interface, InterfaceIp, Interfaces, IpAddrs, Name, Subnets};
use arithmetic::{CalcNet, ConvertCidr, IpInSubnet, IsLoopback, IsPrivate, ReverseIp};
use salar_engine::{Module, function};

pub const MODULE: Module = Module {
    name: "network",
    summary: "This machine's interfaces and routes, and sums with addresses.",
    examples: "",
    functions: &[
        function::<CalcNet>("calc_net"),
        function::<ConvertCidr>("convert_cidr"),
        function::<routes::Routes<true>>("default_route"),
        function::<Name<true>>("get_fqdn"),
        function::<Name<false>>("get_hostname"),
        function::<routes::GetRoute>("get_route"),
        function::<HwAddr>("hw_addr"),
        function::<HwAddr>("hwaddr"),
        function::<InSubnet>("in_subnet"),
        function::<Interface>("interface"),
        function::<InterfaceIp>("interface_ip"),
        function::<Interfaces>("interfaces"),
        function::<IpAddrs<4>>("ip_addrs"),
        function::<IpAddrs<6>>("ip_addrs6"),
        function::<IpInSubnet>("ip_in_subnet"),
        function::<IpAddrs<4>>("ipaddrs"),
        function::<IpAddrs<6>>("ipaddrs6"),
        function::<IsLoopback>("is_loopback"),
        function::<IsPrivate>("is_private"),
        function::<ReverseIp>("reverse_ip"),
        function::<routes::Routes<false>>("routes"),
        function::<Subnets<4>>("subnets"),
        function::<Subnets<6>>("subnets6"),
    ],
    states: &[],
};
