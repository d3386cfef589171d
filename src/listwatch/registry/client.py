"""Reading single packages and artefacts at one registry, outside any crawl and without recording anything."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple, cast

from listwatch.config.source import Source
from listwatch.crawl.read.extracting import extract_page
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.releases import is_source_archive
from listwatch.errors import FetchError, PageError
from listwatch.extract.packages import PackageExtractor
from listwatch.extract.registry import extractor_class
from listwatch.fetch.fetcher import Fetcher
from listwatch.fetch.origins import origin_of
from listwatch.fetch.pacing import LocalBudget
from listwatch.model.compare import compare
from listwatch.model.entry import Entry
from listwatch.model.page import BodyReader, Extraction, Link, Page
from listwatch.store.artefact_cache import ArtefactCache
from listwatch.text.purl import Purl, parse_purl
from listwatch.version import __version__

#: With this many failures and no answer, the rest would only sit out the same retries.
_FAILURES_TO_GIVE_UP = 8


class FoundPackage(NamedTuple):
    """The artefact that an installer would take for a dependency."""

    listing: str
    entries: list[Entry]
    #: When the package, in any version, first appeared at the registry.
    first_published: datetime | None


@dataclass(frozen=True, slots=True)
class RegistryPackage:
    """What a registry's page says of a package, and the way to the contents of the versions that were asked for."""

    client: "RegistryClient"
    page: Extraction

    @property
    def listed(self) -> list[Entry]:
        """The `release` entries of all its versions, and any `status` entries."""
        return [it for it in (*self.page.entries, *self.page.updates) if it.kind in ("release", "status")]

    @property
    def first_published(self) -> datetime | None:
        """A registry may have dropped the oldest versions, so its own word on the package's age comes first."""
        return self.page.first_published or min((it.modified for it in self.listed if it.modified), default=None)

    def artefacts_of(self, release: Purl) -> list[Entry]:
        """The `release` entry of each artefact that an installer may take for a pin on the release."""
        fits = ecosystem_of(release.type).fits_pin
        releases = (it for it in self.listed if it.kind == "release")
        return [it for it in releases if fits(parse_purl(it.listing).version or "", release.version or "")]

    def address_of(self, listing: str) -> str | None:
        """Where an artefact is fetched from. This is a mirror's address where the mirror passes on its upstream's."""
        linked = (link.url for link in self.page.links if link.listing == listing and not link.inline)
        listed = (it.url for it in self.listed if it.listing == listing and it.kind == "release")
        return next(linked, None) or next(listed, None)

    async def contents(self, listing: str) -> tuple[list[Entry], list[str]]:
        """All entries of one artefact, and why they may not be all. Raises PageError."""
        links = [link for link in self.page.links if link.listing == listing]
        if all(link.inline for link in links) and not is_source_archive(parse_purl(listing)):
            raise PageError("; ".join(self.page.unmet) or "the registry gives no address for it")
        return await self.read_linked(listing)

    async def read_linked(self, listing: str) -> tuple[list[Entry], list[str]]:
        """As `contents`, but content with what the package's page says if it links no archive."""
        found = {entry.identity: entry for entry in self.page.entries if entry.listing == listing}
        problems = []
        for link in self.page.links:
            if link.listing == listing:
                page = await self.client.read(link)
                problems += page.problems
                for entry in (it for it in page.entries if it.listing == listing):
                    known = found.get(entry.identity)
                    found[entry.identity] = compare(known, entry)[0] if known else entry
        return list(found.values()), problems


class RegistryClient:
    """Asks the registry of a source. It reads a published file once for each digest, if it is given a cache."""

    def __init__(self, source: Source, fetcher: Fetcher, cache: ArtefactCache | None = None) -> None:
        self.source = source
        self._extractor = extractor_class(source.type)(source.options)
        self._fetcher = fetcher
        self._cache = cache
        self._slots = asyncio.Semaphore(source.concurrency)
        self._failures = 0
        self._has_answered = False

    def registry_of(self, name: str) -> str:
        """The address at which a package is asked for. Raises PageError, as do all other methods."""
        return self._packages.registry_of(name)

    def reads_package(self, name: str) -> bool:
        """Whether the source itself watches the package."""
        return self._packages.reads_package(name)

    def foreign_packages(self) -> set[str]:
        """The packages that the source's own lock file takes from another registry. They must not be asked for."""
        return self._packages.read_manifest().foreign

    async def package(self, name: str, versions: Iterable[str] = ()) -> RegistryPackage | None:
        """A package with all artefacts of these versions. None if the registry does not have it."""
        if self._failures >= _FAILURES_TO_GIVE_UP and not self._has_answered:
            raise PageError(f"{self.registry_of(name)} was not asked: it has failed for every package so far")
        link = self._packages.package_link(name, versions)
        try:
            package = RegistryPackage(self, await self.read(link))
        except PageError as error:
            self._failures += 1
            raise FetchError(f"{self.registry_of(name)} could not be read: {error}") from None
        self._has_answered = True
        if package.page.problems:
            raise PageError("; ".join(package.page.problems))
        return package if package.listed else None

    async def resolve(self, name: str, spec: str, choose: Callable[[Sequence[str]], str]) -> FoundPackage:
        """The release that an installer takes for `spec`. `choose` picks one of its listings.

        Raises FetchError if a page could not be read, and another PageError if there is no such release.
        """
        link = self._extractor.lookup(name, spec)
        if link is None:
            raise PageError("this source does not look it up")
        page = await self.read(link)
        releases = [it.listing for it in page.entries if it.kind == "release"]
        # A listing that has no page of its own is worth reading only if the package's page says what it holds.
        described = [it.listing for it in page.entries if it.package and it.kind != "release"]
        listings = [it.listing for it in page.links if it.listing] or described
        if not listings and (page.problems or page.unmet or not releases):
            absence = "no version of it fits" if page.links else "the registry does not have it"
            raise PageError("; ".join(page.problems + page.unmet) or absence)
        package, listing = RegistryPackage(self, page), choose(sorted(set(listings or releases)))
        entries, problems = await package.read_linked(listing)
        if problems:
            raise FetchError("; ".join(problems))
        return FoundPackage(listing, entries, package.first_published)

    async def download(
        self,
        url: str,
        byte_range: tuple[int, int] | None = None,
        new_reader: Callable[[], BodyReader | None] | None = None,
    ) -> Page:
        """An artefact that the registry lists, or a range of it. `new_reader` takes a large one in as a stream."""
        # A registry that the user named may have a private address, which no other host that it names may.
        is_own = origin_of(url) in map(origin_of, self._extractor.origins())
        link = Link(url, byte_range=byte_range, api=True, any_host=not is_own)
        async with self._slots:
            return cast(Page, await self._fetcher.fetch(link, new_reader=new_reader))

    async def read(self, link: Link) -> Extraction:
        """What one page of the registry lists. Raises FetchError, also for an answer that is not such a page."""
        key = self._cache_key(link)
        if self._cache and key and (entries := await self._cache.get(key)) is not None:
            return Extraction(entries)
        try:
            async with self._slots:
                page = await self._fetcher.fetch(link, new_reader=partial(self._extractor.body_reader, link))
                extracted = await extract_page(self.source, self._extractor, self._fetcher, cast(Page, page))
        except PageError as error:
            raise FetchError(str(error)) from None
        found = replace(extracted.extraction, entries=list(extracted.entries))
        if self._cache and key and not found.problems:
            self._cache.add(key, found.entries)
        return found

    @property
    def _packages(self) -> PackageExtractor:
        if not isinstance(self._extractor, PackageExtractor):
            raise PageError(f"a source of the type {self.source.type} does not ask for packages by name")
        return self._extractor

    def _cache_key(self, link: Link) -> str | None:
        if self._cache is None or (key := self._packages.cache_key(link)) is None:
            return None
        return hashlib.sha256(ascii((__version__, self.source.type, self._extractor.version, key)).encode()).hexdigest()


@asynccontextmanager
async def open_registry(source: Source, cache: ArtefactCache | None = None) -> AsyncIterator[RegistryClient]:
    """A client with connections of its own."""
    extractor = extractor_class(source.type)(source.options)
    async with Fetcher(source, extractor.origins(), LocalBudget(), credentials=extractor.credentials) as fetcher:
        yield RegistryClient(source, fetcher, cache)
