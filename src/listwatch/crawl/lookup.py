"""Reading one package that a source does not name, through that source, without storing anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from listwatch.crawl.plan import Plan
from listwatch.crawl.reading import Reader
from listwatch.errors import FetchError, PageError
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.compare import compare
from listwatch.model.entry import Entry, Identity
from listwatch.model.frontier import PageRecord
from listwatch.model.page import Link
from listwatch.model.report import CrawlReport
from listwatch.text.times import now


@dataclass(slots=True)
class FoundPackage:
    #: The artefact that was read, and its entries.
    listing: str
    entries: list[Entry]
    #: What the package's own page lists: the `release` entries of all its versions, and any `status` entries.
    listed: list[Entry] = field(default_factory=list)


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
        entries, updates, links, problems = await self._page(replace(link, if_missing="skip"))
        # A listing that has no page of its own is worth reading only if the package's page says what it holds.
        listings = [it.listing for it in links if it.listing] or [
            it.listing for it in entries.values() if it.package and it.kind != "release"
        ]
        if not listings and (problems or not any(it.kind == "release" for it in entries.values())):
            raise PageError(
                "; ".join(problems) or ("no version of it fits" if links else "the registry does not have it")
            )
        listing = choose(sorted(set(listings or [it.listing for it in entries.values() if it.kind == "release"])))
        listed = [it for it in (*entries.values(), *updates) if it.kind in ("release", "status")]
        for link in [it for it in links if it.listing == listing]:
            contents, _, _, problems = await self._page(link, whole=True)
            for identity, entry in contents.items():
                entries[identity] = compare(entries[identity], entry)[0] if identity in entries else entry
        return FoundPackage(listing, [it for it in entries.values() if it.listing == listing], listed)

    async def _page(
        self, link: Link, *, whole: bool = False
    ) -> tuple[dict[Identity, Entry], list[Entry], list[Link], list[str]]:
        outcome = await self._reader.read(PageRecord(0, link, 0), [])
        if outcome.last_read is None:
            raise FetchError(str(outcome.failure))
        if whole and outcome.last_read.problems:
            raise FetchError("; ".join(outcome.last_read.problems))
        problems = outcome.last_read.problems + outcome.last_read.unmet
        return outcome.entries or {}, list(outcome.updates.values()), outcome.links, problems
