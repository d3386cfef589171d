"""Removals from a package repository, where several indexes may list one build, and a version replaces another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from listwatch.batching import batches
from listwatch.crawl.departures import Departure, Scope
from listwatch.ecosystems.releases import successor_of
from listwatch.model.entry import REPLACED_BY, Change, Entry, is_release
from listwatch.model.frontier import PageRecord, scope_key
from listwatch.model.members import PASSED, SCOPE, Member, Members
from listwatch.model.report import CrawlReport
from listwatch.store.write.crawls import CrawlTransaction
from listwatch.text.purl import is_repository_build, parse_purl, project_of

#: Slice numbers whose pages are held in memory together.
_SLICES_LOADED = 16
#: Of the builds that one crawl delists, so many raise an alert.
_MOST_WITHDRAWALS = 500


class SharedBuilds:
    """Only slices with one number can list the same package, so no others are loaded."""

    def __init__(self, transaction: CrawlTransaction, crawl: CrawlReport) -> None:
        self._transaction = transaction
        self._started = crawl.started or transaction.at
        #: For each build that leaves: the releases of its package in the index that it leaves, and in the others.
        self._beside: dict[str, tuple[set[str], set[str]]] = {}

    async def spare_those_listed_elsewhere(self, scopes: Sequence[Scope], watched_since: int) -> None:
        """Take out of the departures what another index still lists, or did when it was last read."""
        leaving = [(scope, it) for scope in scopes for it in scope.departures if _has_builds(it)]
        if not leaving:
            return
        pages = {page.id: page for page in await self._transaction.pages.all_pages()}
        by_slice = defaultdict[int, list[tuple[PageRecord, Departure]]](list)
        for scope, departure in leaving:
            own = [pages[number] for number in departure.pages] if departure.member[1] == SCOPE else scope.pages
            for page in own:
                if page.link.slice is not None:
                    by_slice[page.link.slice].append((page, departure))
        going = {number for _, departure in leaving for number in departure.pages}
        staying = defaultdict[int | None, list[PageRecord]](list)
        unwatched: list[PageRecord] = []
        for page in pages.values():
            if page.link.slice in by_slice and page.id not in going:
                is_watched = _is_watched(page, pages, watched_since)
                (staying[page.link.slice] if is_watched else unwatched).append(page)
        # Should the options let such an index in again, what it shared with the others must be found anew.
        self._transaction.pages.force_refetch([scope_key(page.link.scope) for page in unwatched])
        for numbers in batches([number for number in by_slice if number in staying], _SLICES_LOADED):
            contents = await self._transaction.pages.contents(page.id for it in numbers for page in staying[it])
            for number in numbers:
                self._spare(by_slice[number], {page.id: contents[page.id].members for page in staying[number]})

    def _spare(self, leaving: list[tuple[PageRecord, Departure]], listed: dict[int, Members]) -> None:
        releases = defaultdict[str, list[tuple[int, str]]](list)
        for page_id, members in listed.items():
            for listing in members.listings_with("release"):
                releases[project_of(listing)].append((page_id, listing))
        for page, departure in leaving:
            for members in listed.values():
                departure.identities.difference_update(_listed_of(departure.identities, members))
            for listing, _, _ in filter(is_release, departure.identities):
                for page_id, other in releases.get(project_of(listing), ()):
                    self._beside.setdefault(listing, (set(), set()))[page_id != page.id].add(other)

    async def mark_replaced(self, departures: Sequence[Departure]) -> None:
        """Name the successor in each release that has one: a later version in its own index, or one new in another.

        A later version that another suite has had all along replaces nothing.
        """
        elsewhere = {listing for _, others in self._beside.values() for listing in others}
        stored = await self._transaction.entries.current([(listing, "release", listing) for listing in elsewhere])
        new = {entry.listing for entry in stored.values() if entry.first_seen and entry.first_seen >= self._started}
        for departure in departures:
            for entry in departure.entries:
                if entry.listing in self._beside and entry.kind == "release":
                    own, others = self._beside[entry.listing]
                    _name_successor(entry, own | (others & new))


def withdrawals_past_limit(removals: Iterable[Change]) -> set[str]:
    """The builds that go without a successor, but for the first few hundred. A closed suite has tens of thousands."""
    releases = (change.entry for change in removals if change.entry.kind == "release")
    delisted = [it.listing for it in releases if is_repository_build(it.listing) and REPLACED_BY not in it.attrs]
    return set(sorted(delisted)[_MOST_WITHDRAWALS:])


def _has_builds(departure: Departure) -> bool:
    return any(is_repository_build(listing) for listing, _, _ in departure.identities)


def _listed_of(identities: set[Member], members: Members) -> list[Member]:
    """Those of the identities that are among the members. Either may be many."""
    fewer, more = (identities, members) if len(identities) < len(members.groups) else (members, identities)
    return [member for member in fewer if member in more and member[1] != PASSED]


def _is_watched(page: PageRecord, pages: dict[int, PageRecord], since: int) -> bool:
    """Whether a crawl has come by the page since then, or was only kept from it by a page above that failed."""
    while page.crawl < since:
        if (parent := pages.get(page.parent)) is None:
            return False
        if parent.crawl >= since:
            return parent.problem is not None
        page = parent
    return True


def _name_successor(release: Entry, candidates: set[str]) -> None:
    if successor := successor_of(release.listing, candidates):
        release.attrs[REPLACED_BY] = parse_purl(successor).full_version
