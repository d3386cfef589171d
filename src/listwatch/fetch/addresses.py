"""Telling public addresses from loopback, private and link-local ones."""

import socket
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

_NAT64 = IPv6Network("64:ff9b::/96")


@lru_cache(maxsize=1024)
def literal_address(host: str) -> IPv4Address | IPv6Address | None:
    """The address that `host` spells, in any form that the system would connect to. None for a name."""
    try:
        address = ip_address(host.partition("%")[0])
    except ValueError:
        try:
            # Such as 127.1 and 0x7f000001.
            return IPv4Address(socket.inet_aton(host.rstrip(".")))
        except (OSError, ValueError):
            return None
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_public(address: str) -> bool:
    parsed = literal_address(address)
    if parsed is None or (isinstance(parsed, IPv6Address) and parsed.is_site_local):
        return False
    return parsed.is_global and not parsed.is_multicast and not parsed.is_reserved


def is_loopback(host: str) -> bool:
    address = literal_address(host)
    return address.is_loopback if address else host.rstrip(".").rpartition(".")[2] == "localhost"
