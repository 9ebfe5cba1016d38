mod addresses;
mod arithmetic;
mod interfaces;
mod peers;
mod routes;

use addresses::{HwAddr, InSubnet, Interface, InterfaceIp, Interfaces, IpAddrs, Name, Subnets};
use arithmetic::{CalcNet, ConvertCidr, IpInSubnet, IsLoopback, IsPrivate, ReverseIp};
use salar_engine::{Module, function};

pub const MODULE: Module =
    Module::new("network", "This machine's interfaces and routes, and sums with addresses.")
        .functions(&[
            function::<peers::ActiveTcp>("active_tcp").reads(),
            function::<peers::Neighbours<false>>("arp").reads(),
            function::<CalcNet>("calc_net").pure(),
            function::<peers::Connect>("connect").reads(),
            function::<ConvertCidr>("convert_cidr").pure(),
            function::<routes::Routes<true>>("default_route").reads(),
            function::<peers::Dig>("dig").reads(),
            function::<peers::Fqdns>("fqdns").reads(),
            function::<Name<true>>("get_fqdn").reads(),
            function::<Name<false>>("get_hostname").reads(),
            function::<routes::GetRoute>("get_route").reads(),
            function::<HwAddr>("hw_addr").reads(),
            function::<HwAddr>("hwaddr").reads(),
            function::<peers::IfaceStartsWith>("ifacestartswith").reads(),
            function::<InSubnet>("in_subnet").reads(),
            function::<Interface>("interface").reads(),
            function::<InterfaceIp>("interface_ip").reads(),
            function::<Interfaces>("interfaces").reads(),
            function::<IpAddrs<4>>("ip_addrs").reads(),
            function::<IpAddrs<6>>("ip_addrs6").reads(),
            function::<IpInSubnet>("ip_in_subnet").pure(),
            function::<peers::Neighbours<false>>("ip_neighs").reads(),
            function::<peers::Neighbours<true>>("ip_neighs6").reads(),
            function::<peers::IpNetworks<false>>("ip_networks").reads(),
            function::<peers::IpNetworks<true>>("ip_networks6").reads(),
            function::<IpAddrs<4>>("ipaddrs").reads(),
            function::<IpAddrs<6>>("ipaddrs6").reads(),
            function::<peers::IpHexVal>("iphexval").pure(),
            function::<peers::Neighbours<false>>("ipneighs").reads(),
            function::<peers::Neighbours<true>>("ipneighs6").reads(),
            function::<IsLoopback>("is_loopback").pure(),
            function::<IsPrivate>("is_private").pure(),
            function::<peers::Netstat>("netstat").reads(),
            function::<peers::Ping>("ping").reads(),
            function::<ReverseIp>("reverse_ip").pure(),
            function::<routes::Routes<false>>("routes").reads(),
            function::<Subnets<4>>("subnets").reads(),
            function::<Subnets<6>>("subnets6").reads(),
            function::<peers::Wol>("wol"),
        ]);
