"""What a diff asks of registries: the releases that the index lacks, and the contents of files."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from listwatch.diff.patching import PatchSide
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.registries import Registry, is_same_registry
from listwatch.errors import PageError
from listwatch.model.entry import Entry
from listwatch.model.patch import FileContents
from listwatch.registry.artefacts import GONE, read_archive_files, read_loose_files, read_package_files
from listwatch.registry.choosing import Registries
from listwatch.registry.client import RegistryClient, RegistryPackage, open_registry
from listwatch.registry.pool import NoSuchPackage, RegistryPool
from listwatch.registry.sources import package_type, public_registry, reads_registry
from listwatch.store.browse.releases import CrawledSource, ReleaseReader
from listwatch.store.database import Database
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.urls import host_of


class ReleaseFetcher:
    """Asks for a package where its source asked, and for any other at the registry that is chosen for it.

    `crawled` has the sources of the index, of which some may have no source file. With `only_sources`, no registry is
    asked that is not a source's.
    """

    def __init__(
        self,
        registries: Registries,
        database: Database | None,
        crawled: Mapping[str, CrawledSource],
        pool: RegistryPool,
        opened: AsyncExitStack,
        only_sources: bool,
    ) -> None:
        self._registries, self._crawled, self._pool, self._opened = registries, crawled, pool, opened
        self._database, self._only_sources = database, only_sources
        self._clients: dict[str, RegistryClient] = {}
        self._opening = asyncio.Lock()
        self._packages: dict[tuple[Purl, str], RegistryPackage] = {}

    async def package(self, release: Purl, sources: Sequence[str] = ()) -> RegistryPackage:
        """`sources` are those that list the project. Raises NoSuchPackage or another PageError."""
        is_given = self._registries.is_given(release.type)
        source = next((name for name in sources if not is_given and self._asks_registry(name, release)), "")
        if (release, source) not in self._packages:
            self._packages[release, source] = await self._ask(release, source)
        return self._packages[release, source]

    def side(self, listing: str, entries: Sequence[Entry]) -> PatchSide:
        """One artefact, given all its entries."""
        artefact = next((entry for entry in entries if entry.kind == "release"), None)
        return PatchSide(listing, entries, partial(self._read, parse_purl(listing), artefact))

    async def _ask(self, release: Purl, source: str) -> RegistryPackage:
        if source not in self._registries.config.sources:
            registry = await self._pool.locate(release, self._registries_of(release, source))
            await self._keep_private(release, registry.url)
            return (await self._pool.find([registry], release))[1]
        client = await self._client(source, release)
        if not client.reads_package(release.name):
            await self._keep_private(release, client.registry_of(release.name))
        if package := await client.package(release.name, [release.version or ""]):
            return package
        raise NoSuchPackage(f"{client.registry_of(release.name)} does not have the package")

    async def _keep_private(self, release: Purl, registry: str) -> None:
        """Raises PageError if `registry` is the public one, and the index has the package only from elsewhere.

        The source file that named the package's own registry may have been edited or deleted since.
        """
        is_public = bool(registry) and is_same_registry(registry, public_registry(release.type))
        if not is_public or self._database is None or self._registries.is_given(release.type):
            return
        async with self._database.read() as view:
            reader = ReleaseReader(view, self._database.dialect)
            addresses = await reader.download_addresses(str(release.project), release.type)
        rules = ecosystem_of(release.type).registries
        if addresses and not any(map(rules.is_public_download, addresses)):
            option = "--" + rules.option.replace("_", "-")
            raise PageError(
                f"it was indexed from {host_of(addresses[0])} and may be private, so the public registry "
                f"is not asked: give {option}"
            )

    async def _read(self, purl: Purl, artefact: Entry | None, files: Sequence[Entry]) -> FileContents:
        source = files[0].source
        if all(file.url for file in files):
            return await read_loose_files(await self._client(source, purl), files)
        if package_type(purl.type) is None:
            raise PageError(f"the archives of {purl.type} packages are not opened")
        if artefact is None:
            raise PageError("its source gives no address for it")
        if source in self._crawled and not package_type(self._crawled[source].type) and artefact.url:
            # The source only describes releases, and links to where they are.
            return await read_archive_files(await self._client(source, purl), artefact.url, artefact, files)
        try:
            package = await self.package(purl.release, [source, artefact.source])
        except NoSuchPackage:
            raise PageError(GONE) from None
        return await read_package_files(package, artefact, files)

    def _asks_registry(self, source: str, release: Purl) -> bool:
        if configured := self._registries.config.sources.get(source):
            return configured.type == release.type and reads_registry(configured)
        return source in self._crawled and self._crawled[source].type == release.type

    def _registries_of(self, release: Purl, source: str) -> list[Registry]:
        """For a source without a file: the address that it was crawled at, or else the installer's registries."""
        extractor = package_type(release.type)
        url = self._crawled[source].url if self._asks_registry(source, release) else None
        if url and extractor and url != extractor.public_registry():
            return [self._registries.settings(release.type).log_in(Registry.at(url, f"the address of {source}"))]
        if self._only_sources and not url:
            raise PageError("no source reads it from a registry, and the server asks no other: run `listwatch diff`")
        return self._registries.registries_for(release)

    async def _client(self, source: str, release: Purl) -> RegistryClient:
        if (configured := self._registries.config.sources.get(source)) is None:
            return await self._pool.client_at(self._registries_of(release, source)[0], release)
        async with self._opening:
            if source not in self._clients:
                self._clients[source] = await self._opened.enter_async_context(open_registry(configured))
        return self._clients[source]


@asynccontextmanager
async def open_fetcher(
    registries: Registries, database: Database | None, *, only_sources: bool = False
) -> AsyncIterator[ReleaseFetcher]:
    crawled: dict[str, CrawledSource] = {}
    if database:
        async with database.read() as view:
            crawled = await ReleaseReader(view, database.dialect).sources()
    async with RegistryPool(registries) as pool, AsyncExitStack() as opened:
        yield ReleaseFetcher(registries, database, crawled, pool, opened, only_sources)
