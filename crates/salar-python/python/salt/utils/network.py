import ipaddress
from typing import Any, List

from _salar.dunders import in_salar


def ip_addrs(**kwargs: Any) -> List[str]:
    return list(in_salar("function", "network.ip_addrs", built_in=True)(**kwargs))


def ip_addrs6(**kwargs: Any) -> List[str]:
    return list(in_salar("function", "network.ip_addrs6", built_in=True)(**kwargs))


def interfaces() -> Any:
    return in_salar("function", "network.interfaces", built_in=True)()


def _version(address: object) -> int:
    try:
        return ipaddress.ip_address(str(address)).version
    except ValueError:
        return 0


def is_ip(ip: object) -> bool:
    return _version(ip) != 0


def is_ipv4(ip: object) -> bool:
    return _version(ip) == 4


def is_ipv6(ip: object) -> bool:
    return _version(ip) == 6


def in_subnet(cidr: str, addr: Any = None) -> bool:
    """Tells whether any of the addresses, by default this machine's, is in a network."""
    try:
        network = ipaddress.ip_network(cidr)
    except ValueError:
        return False
    given = ip_addrs() + ip_addrs6() if addr is None else addr if isinstance(addr, (list, tuple)) else [addr]
    return any(ipaddress.ip_address(each) in network for each in given)
