"""Asking a registry about the packages that releases come to depend on."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from listwatch.alerts.facts import Lookup, ReleaseFacts
from listwatch.ecosystems.releases import closest
from listwatch.errors import FetchError, PageError
from listwatch.registry.client import RegistryClient
from listwatch.text.purl import parse_purl

_LOOKUPS_AT_ONCE = 8


class DependencyLookups:
    """Looks up new dependencies at one registry, each once. Calling it is the `LookUp` that the judge needs."""

    def __init__(self, client: RegistryClient) -> None:
        self._client = client
        self._slots = asyncio.Semaphore(_LOOKUPS_AT_ONCE)
        self._locks: dict[tuple[str, str], asyncio.Lock] = {}
        self._found: dict[tuple[str, str], Lookup] = {}

    async def __call__(self, name: str, spec: str, dependent: str) -> Lookup:
        async with self._locks.setdefault(key := (name, spec), asyncio.Lock()):
            if key not in self._found:
                async with self._slots:
                    self._found[key] = await self._read(name, spec, partial(closest, dependent))
        return self._found[key]

    async def _read(self, name: str, spec: str, choose: Callable[[Sequence[str]], str]) -> Lookup:
        try:
            found = await self._client.resolve(name, spec, choose)
        except PageError as error:
            return Lookup(problem=str(error), may_pass=isinstance(error, FetchError))
        # The rules ask a dependency for its hooks alone, and a crawl may look up thousands.
        kept = [entry for entry in found.entries if entry.kind in ("release", "hook")]
        return Lookup(ReleaseFacts.from_entries(parse_purl(found.listing), kept), found.first_published)
