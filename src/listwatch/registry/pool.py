"""Asking for packages of any type, each at its own registry."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from typing import Self

from listwatch.ecosystems.registries import TRUST_ADVICE, Registry
from listwatch.errors import PageError
from listwatch.registry.choosing import Registries
from listwatch.registry.client import RegistryClient, RegistryPackage, open_registry
from listwatch.store.artefact_cache import ArtefactCache
from listwatch.text.purl import Purl


class NoSuchPackage(PageError):
    """The registry answered that it does not have the package."""


class RegistryPool:
    """Keeps one client for each registry that is asked: `async with RegistryPool(...) as pool`."""

    def __init__(self, registries: Registries, cache: ArtefactCache | None = None) -> None:
        self._registries = registries
        self._cache = cache
        self._clients: dict[tuple[str, Registry], RegistryClient] = {}
        self._opened = AsyncExitStack()
        self._opening = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._opened.aclose()

    async def client_at(self, registry: Registry, purl: Purl) -> RegistryClient:
        """Raises PageError if the registry cannot be asked."""
        if registry.problem:
            raise PageError(registry.problem)
        async with self._opening:
            if (key := (purl.type, registry)) not in self._clients:
                # A source must name some release, but its client is asked for any.
                source = self._registries.source_at(registry, [Purl(purl.type, purl.name, "0.0.0")])
                self._clients[key] = await self._opened.enter_async_context(open_registry(source, self._cache))
        return self._clients[key]

    async def locate(self, purl: Purl, registries: Sequence[Registry] = ()) -> Registry:
        """The registry of a package. It takes requests only if several may have it: these, or else the settings'.

        A name that one of them has may be private, so the last is not chosen for a version that the others lack.
        """
        *extras, last = registries or self._registries.registries_for(purl)
        if not extras:
            return last
        try:
            registry, _ = await self.find(extras, purl)
        except NoSuchPackage:
            return last
        except PageError:
            # It may be there, so no other is asked. Whoever reads it will meet the same fault and report it.
            return extras[0]
        return registry

    async def find(
        self, registries: Sequence[Registry], purl: Purl, other_versions: Iterable[str] = ()
    ) -> tuple[Registry, RegistryPackage]:
        """The package at the first of the registries that has the release, or else at the first that has it at all.

        Raises NoSuchPackage or another PageError. After a failure no further registry is asked.
        """
        versions = [*filter(None, [purl.version]), *other_versions]
        found = []
        for registry in registries:
            client = await self.client_at(registry, purl)
            try:
                package = await client.package(purl.name, versions)
            except PageError as error:
                raise PageError(f"{error}{about_login([registry])}") from None
            if package and (purl.version is None or package.artefacts_of(purl)):
                return registry, package
            if package:
                found.append((registry, package))
        if found:
            return found[0]
        raise NoSuchPackage(f"{registries[-1].url} does not have the package{about_login(registries)}")


def about_login(registries: Sequence[Registry]) -> str:
    """What to add to a failure at these registries, if credentials were kept from one."""
    if not any(it.lacks_login and not it.login for it in registries):
        return ""
    return f". No credentials were sent, since only the checkout's settings ask for them: {TRUST_ADVICE}"
