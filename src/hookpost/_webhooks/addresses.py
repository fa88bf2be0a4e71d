"""Which IP addresses a webhook may reach.

The ranges are listed here because `ipaddress.is_global` differs between Python versions, and
admits multicast and the IPv6 forms of private IPv4 addresses.
"""

from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import attrs

from hookpost._values import checks
from hookpost.errors import InvalidInputError

Network = IPv4Network | IPv6Network

_NOT_PUBLIC = tuple(
    ip_network(network)
    for network in (
        "0.0.0.0/8",  # this host
        "10.0.0.0/8",  # private
        "100.64.0.0/10",  # carrier NAT
        "127.0.0.0/8",  # loopback
        "168.63.129.16/32",  # Azure's host services
        "169.254.0.0/16",  # link-local, with cloud metadata
        "172.16.0.0/12",  # private
        "192.0.0.0/24",  # protocol assignments
        "192.0.2.0/24",  # documentation
        "192.88.99.0/24",  # 6to4 relays
        "192.168.0.0/16",  # private
        "198.18.0.0/15",  # benchmarking
        "198.51.100.0/24",  # documentation
        "203.0.113.0/24",  # documentation
        "224.0.0.0/3",  # multicast, reserved and broadcast
        "2001::/23",  # protocol assignments, with Teredo
        "2001:db8::/32",  # documentation
        "3fff::/20",  # documentation
    )
)
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return _is_public(IPv4Address(address.packed[-4:]))
        if address.sixtofour is not None:
            return _is_public(address.sixtofour)
        if address not in _GLOBAL_UNICAST:
            return False
    return not any(address in network for network in _NOT_PUBLIC)


def _check_networks(value: object) -> tuple[Network, ...]:
    given = [value] if isinstance(value, Network) else checks.items(value, "allow_networks", 1000)
    try:
        return tuple(ip_network(str(network).strip()) for network in given)
    except ValueError as error:
        raise InvalidInputError(
            "allow_networks", f'must list ranges such as "10.0.0.0/8": {str(error)[:200]}'
        ) from None


def _check_allow_http(value: object) -> bool:
    return checks.flag(value, "allow_http")


@attrs.frozen
class AddressPolicy:
    allow_http: bool = attrs.field(converter=_check_allow_http)
    allow_networks: tuple[Network, ...] = attrs.field(converter=_check_networks)

    def admits(self, text: str) -> bool:
        address = ip_address(text)
        if isinstance(address, IPv6Address) and address.ipv4_mapped is not None:
            address = address.ipv4_mapped
        return any(address in network for network in self.allow_networks) or _is_public(address)
