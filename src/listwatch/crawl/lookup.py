"""Reading single packages through a source, outside its crawls and without recording anything."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from listwatch.crawl.plan import Plan
from listwatch.crawl.read.reading import Reader
from listwatch.errors import FetchError, PageError
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.compare import compare
from listwatch.model.entry import Entry
from listwatch.model.frontier import PageRecord
from listwatch.model.page import Link
from listwatch.model.report import CrawlReport
from listwatch.store.artefact_cache import ArtefactCache
from listwatch.text.times import now
from listwatch.version import __version__

#: The keys under which a link to a published file has the digests that its registry gives.
_DIGESTS = ("integrity", "sha256", "sha1")


@dataclass(slots=True)
class FoundPackage:
    #: The artefact that was read, and its entries.
    listing: str
    entries: list[Entry]
    #: What the package's own page lists: the `release` entries of all its versions, and any `status` entries.
    listed: list[Entry] = field(default_factory=list)


@dataclass(slots=True)
class PackagePage:
    """What one page gave: a package's own, or that of one of its artefacts."""

    entries: list[Entry]
    links: list[Link] = field(default_factory=list)
    #: The releases that it shows, but that were not asked for.
    others: list[Entry] = field(default_factory=list)
    #: Why it was not read whole, and what was asked of it in vain.
    problems: list[str] = field(default_factory=list)
    unmet: list[str] = field(default_factory=list)

    @property
    def listed(self) -> list[Entry]:
        """The `release` entries of all versions, and any `status` entries."""
        return [it for it in (*self.entries, *self.others) if it.kind in ("release", "status")]

    def artefact(self, listing: str, pages: Sequence["PackagePage"]) -> list[Entry]:
        """All entries of one listing, given the pages that this one links for it."""
        found = {it.identity: it for it in self.entries if it.listing == listing}
        for entry in (it for page in pages for it in page.entries if it.listing == listing):
            found[entry.identity] = compare(found[entry.identity], entry)[0] if entry.identity in found else entry
        return list(found.values())


class PackageReader:
    def __init__(self, plan: Plan, fetcher: Fetcher) -> None:
        self._extractor = plan.extractor
        self._reader = Reader(plan, fetcher, CrawlReport(plan.source.name, started=now()), full=True)

    async def read(self, name: str, spec: str, choose: Callable[[Sequence[str]], str]) -> FoundPackage:
        """The release that an installer takes for `spec`. `choose` picks one of its listings.

        Raises FetchError if a page could not be read, and PageError if there is no such release.
        """
        link = self._extractor.lookup(name, spec)
        if link is None:
            raise PageError("this source does not look it up")
        page = await self.page(replace(link, if_missing="skip"))
        problems, releases = page.problems + page.unmet, [it.listing for it in page.entries if it.kind == "release"]
        # A listing that has no page of its own is worth reading only if the package's page says what it holds.
        listings = [it.listing for it in page.links if it.listing] or [
            it.listing for it in page.entries if it.package and it.kind != "release"
        ]
        if not listings and (problems or not releases):
            raise PageError(
                "; ".join(problems) or ("no version of it fits" if page.links else "the registry does not have it")
            )
        listing = choose(sorted(set(listings or releases)))
        contents = [await self.page(it) for it in page.links if it.listing == listing]
        if problems := [problem for it in contents for problem in it.problems]:
            raise FetchError("; ".join(problems))
        return FoundPackage(listing, page.artefact(listing, contents), page.listed)

    async def page(self, link: Link) -> PackagePage:
        """Raises FetchError."""
        outcome = await self._reader.read(PageRecord(0, link, 0), [])
        if (read := outcome.last_read) is None:
            raise FetchError(str(outcome.failure))
        entries = list(outcome.entries or ())
        return PackagePage(entries, outcome.links, list(outcome.updates.values()), read.problems, read.unmet)


class CachingReader(PackageReader):
    """Reads as many pages at once as the source allows, and a published file once for each digest that it has."""

    def __init__(self, plan: Plan, fetcher: Fetcher, cache: ArtefactCache | None) -> None:
        super().__init__(plan, fetcher)
        self._cache = cache
        self._rules = plan.rules
        self._slots = asyncio.Semaphore(plan.source.concurrency)

    async def page(self, link: Link) -> PackagePage:
        cache = self._cache if link.immutable and any(map(link.data.get, _DIGESTS)) else None
        key = hashlib.sha256(ascii((__version__, self._rules, link.url, link.listing, link.data)).encode()).hexdigest()
        if cache and (entries := await cache.get(key)) is not None:
            return PackagePage(entries)
        async with self._slots:
            page = await super().page(link)
        if cache and not page.problems:
            cache.add(key, page.entries)
        return page
