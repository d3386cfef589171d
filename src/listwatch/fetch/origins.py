"""Which origins a crawl may contact, and which of them may see its credentials.

The resolvers keep a public package index from leading the crawl to a private address.
"""

import re
import socket
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address
from typing import NamedTuple
from urllib.parse import urlsplit

from aiohttp.abc import AbstractResolver, ResolveResult

from listwatch.errors import FetchError
from listwatch.text.urls import DEFAULT_PORTS

_NAT64 = IPv6Network("64:ff9b::/96")
_START = re.compile(r"https?://[^/?#]+(?=[/?#])")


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


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        """The host, with its port unless that is the scheme's own."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"

    def upgraded(self) -> "Origin":
        return Origin("https", self.host, 443 if (self.scheme, self.port) == ("http", 80) else self.port)

    def www_twin(self) -> "Origin":
        return self._replace(host=self.host[4:] if self.host.startswith("www.") else f"www.{self.host}")


def origin_of(url: str) -> Origin | None:
    """The origin of an http(s) URL that has a host and no credentials; None for any other."""
    start = _START.match(url)
    return _origin_at(start[0] if start else url)


@lru_cache(maxsize=256)
def _origin_at(url: str) -> Origin | None:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if parts.scheme not in DEFAULT_PORTS or not host or port == 0 or "@" in parts.netloc:
        return None
    return Origin(parts.scheme, host, port or DEFAULT_PORTS[parts.scheme])


class OriginPolicy:
    """The source's origins with their https and www. twins, and its `allow_hosts`. It never steps down to http."""

    def __init__(self, urls: Iterable[str], allow_hosts: Iterable[str]) -> None:
        origins = [origin for url in urls if (origin := origin_of(url))]
        self.first = origins[0] if origins else None
        self._trusted = {self.first, self.first.upgraded()} if self.first else set()
        schemes = {*origins, *(origin.upgraded() for origin in origins)}
        self._own = schemes | {origin.www_twin() for origin in schemes}
        self._listed = {(parts.hostname, parts.port) for parts in (urlsplit(f"//{host}") for host in allow_hosts)}

    @property
    def hosts(self) -> set[str]:
        return {origin.host for origin in self._own} | {host for host, _ in self._listed if host}

    def allows(self, origin: Origin) -> bool:
        return origin in self._own or self.lists(origin)

    def lists(self, origin: Origin) -> bool:
        """Whether `allow_hosts` names the origin. A host without a port stands for all its ports."""
        return (origin.host, None) in self._listed or (origin.host, origin.port) in self._listed

    def trusts(self, origin: Origin) -> bool:
        """Whether the source's credentials and headers go to the origin."""
        return origin in self._trusted


class IndexResolver(AbstractResolver):
    """Resolves names for every connection of a crawl, and so learns whether its index is public."""

    def __init__(self, resolver: AbstractResolver, index: Origin | None) -> None:
        self._resolver = resolver
        self._index = index
        self._public: bool | None = None

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await self._resolver.resolve(host, port, family)
        if self._index and host == self._index.host:
            # Once public, always public: an index must not shed the guard by changing its DNS answer.
            self._public = self._public or any(is_public(result["host"]) for result in found)
        return found

    async def close(self) -> None:
        await self._resolver.close()

    async def index_is_public(self) -> bool:
        """Whether the index is public; true too if that cannot be told, as when only a proxy resolves names."""
        if self._index is None:
            return True
        if literal_address(self._index.host):
            return is_public(self._index.host)
        if self._public is None:
            try:
                await self.resolve(self._index.host, self._index.port)
            except (OSError, ValueError):
                return True
        return self._public is not False


class PublicResolver(AbstractResolver):
    """Gives public addresses only. The connection uses the very answer that was checked."""

    def __init__(self, resolver: AbstractResolver) -> None:
        self._resolver = resolver

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await self._resolver.resolve(host, port, family)
        if public := [result for result in found if is_public(result["host"])]:
            return public
        raise _refusal(host)

    async def close(self) -> None:
        """The resolver within belongs to the caller."""

    async def check(self, origin: Origin, *, proxied: bool) -> None:
        """Refuse what `resolve` will never be asked about: an address written out, or a name handed to a proxy."""
        if literal_address(origin.host):
            addresses = [origin.host]
        elif proxied:
            try:
                addresses = [result["host"] for result in await self._resolver.resolve(origin.host, origin.port)]
            except OSError:
                return
        else:
            return
        if not all(map(is_public, addresses)):
            raise _refusal(origin.host)


def _refusal(host: str) -> FetchError:
    return FetchError(
        f"a public index leads to {host}, which is a private address. If that is meant, add it to allow_hosts"
    )
