"""Keeps a public package index from leading the crawl to a private address."""

import socket

from aiohttp.abc import AbstractResolver, ResolveResult

from listwatch.errors import FetchError
from listwatch.fetch.origins import Origin, is_public, literal_address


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
