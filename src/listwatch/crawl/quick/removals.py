"""What a quick crawl removes: what has left a scope that is one page, which it read. The rest waits."""

import math
from collections.abc import Set

from listwatch.crawl.departures import COLLAPSE_FLOOR, Confirmation, Scope, count_held
from listwatch.crawl.plan import Plan
from listwatch.crawl.removals import Removals
from listwatch.crawl.unlinked import LostLink, UnlinkedScopes
from listwatch.model.entry import is_release
from listwatch.model.frontier import PageRecord, State, scope_key
from listwatch.store.write.quick_crawls import QuickCrawl, QuickTransaction
from listwatch.text.purl import is_repository_build


class QuickRemovals(Removals):
    def __init__(self, crawl: QuickCrawl, transaction: QuickTransaction, plan: Plan, announced: Set[int]) -> None:
        """`announced` has the ids of the pages that were read because their stamps had changed."""
        super().__init__(crawl, transaction, plan, Confirmation(after=math.inf))
        self._turn = crawl.quick_turn
        self._quick_pages = transaction.pages
        self._announced = announced
        self._watched_since = self._turn.base

    async def settle_quickly(self, *, is_cut_short: bool) -> None:
        read = [page for page in self._turn.tried.values() if page.was_fetched_by(self._number)]
        keys = {scope_key(page.link.scope): page for page in read}
        if self._crawl.report.changed:
            # A row that changed may have slid here from a page that was not read, and may slide back.
            self._pages.force_refetch_unread(list(keys), self._number)
        absences = await self._pages.absences(list(keys))
        shrunk = [key for key, page in keys.items() if page.has_dropped or absences[key].missing]
        # Losses that are spread over many pages may add up to a collapse, so they are weighed together.
        if shrunk and not is_cut_short and await self._quick_pages.count_shrunk(self._turn.tried) < COLLAPSE_FLOOR:
            scopes = await self._pages.in_scopes(shrunk)
            if read_whole := [key for key, pages in scopes.items() if self._is_read_whole(pages)]:
                await self._remove_from(read_whole, [])
        self._crawl.report.held = count_held((await self._pages.holds()).values())

    def _is_read_whole(self, scope: list[PageRecord]) -> bool:
        page, *others = scope
        read = page.last_read
        return not others and read is not None and read.complete and not read.problems and page.state != State.FAILED

    def _stop_watching(self, scopes: list[int]) -> None:
        self._quick_pages.unwatch(scopes)

    def _has_reached(self, page: PageRecord) -> bool:
        return page.id in self._turn.tried

    def _unlinked_scopes(self, read_in_part: list[int]) -> UnlinkedScopes:
        return QuickUnlinkedScopes(self._crawl, self._pages, read_in_part)

    async def _find_losses(self, scopes: list[Scope], read_in_part: list[int]) -> None:
        await super()._find_losses(scopes, read_in_part)
        going = {number for scope in scopes for departure in scope.departures for number in departure.pages}
        # The page of a release's own files lists no other release.
        others = (page for page in self._turn.tried.values() if page.id not in going and not page.link.immutable)
        has_failures = any(page.problem for page in others)
        for scope in scopes:
            for departure in scope.departures:
                # A release may have passed to a page that could not be read.
                may_have_moved = (is_release(it) or is_repository_build(it[0]) for it in departure.identities)
                departure.in_doubt |= has_failures and any(may_have_moved)

    def _weigh(self, scopes: list[Scope]) -> None:
        """A page that shows nothing though its stamp has stayed may be one of many, as when a disk is not mounted."""
        for scope in scopes:
            [page] = scope.pages
            is_empty = not (page.last_read and page.last_read.has_items)
            if is_empty and page.id not in self._announced and not scope.is_emptied:
                for departure in scope.departures:
                    departure.in_doubt = True


class QuickUnlinkedScopes(UnlinkedScopes):
    """A quick crawl reads few pages, so that it has not reached a scope does not show that nothing links it."""

    _crawl: QuickCrawl

    def _is_linked_elsewhere(self, link: LostLink, pages: list[PageRecord]) -> bool:
        if link.is_to_release:
            return False
        if link.departure.is_package:
            # Only the list and the start links lead to a package's page, and every quick crawl reads those.
            return any(page.id in self._crawl.quick_turn.tried and not page.parent for page in pages)
        # Only a directory's parent can link it. Any other page may be linked by one that this crawl has not read.
        if any(page.link.path for page in pages):
            return False
        link.departure.in_doubt = True
        return True
