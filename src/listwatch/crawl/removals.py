"""The end of a crawl: load what the rules in `departures` need from the store, and write what they decide."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from listwatch.batching import BATCH, batches, call_aside, map_aside
from listwatch.crawl.departures import (
    COLLAPSE_FLOOR,
    Confirmation,
    Departure,
    Scope,
    Totals,
    count_held,
    decide,
    ended_listings,
    find_departures,
    large_losses,
    lost_packages,
    repeated_row,
)
from listwatch.crawl.plan import Plan
from listwatch.crawl.shared_builds import SharedBuilds, withdrawals_past_limit
from listwatch.crawl.unlinked import PAGES_LOADED, UnlinkedScopes
from listwatch.model.entry import Change, Entry, Identity, is_release
from listwatch.model.frontier import Absence, PageRecord, State
from listwatch.model.members import PASSED
from listwatch.model.tables import ChangeTable
from listwatch.store.write.crawls import Crawl, CrawlTransaction
from listwatch.text.purl import is_repository_build

_LOGGED_AT_ONCE = 20_000


class Removals:
    """The removals of a complete crawl."""

    def __init__(self, crawl: Crawl, transaction: CrawlTransaction, plan: Plan, confirmation: Confirmation) -> None:
        self._crawl = crawl
        self._number = crawl.report.id
        self._transaction = transaction
        self._pages = transaction.pages
        self._plan = plan
        self._confirmation = confirmation
        #: Pages that no crawl has reached since this one list nothing that counts.
        self._watched_since = self._number
        self._builds = SharedBuilds(transaction, crawl.report)

    async def settle(self) -> bool:
        """Record the crawl's removals. Returns False if pages were put back in the frontier instead."""
        read_whole, read_in_part = await self._pages.unsettled_scopes(self._number)
        if read_in_part:
            await self._learn_from(read_in_part)
        if read_whole and not await self._remove_from(read_whole, read_in_part):
            return False
        holds = await self._pages.holds()
        if not read_in_part and not self._plan.start.problems:
            # A crawl that read everything and did not come by a scope has left it out, and will never confirm its hold.
            left_out = holds.keys() - read_whole
            self._pages.save_absences({key: Absence(holds.pop(key).missing) for key in left_out})
        self._crawl.report.held = count_held(holds.values())
        return True

    async def _remove_from(self, read_whole: list[int], read_in_part: list[int]) -> bool:
        scopes = await self._load_scopes(read_whole)
        await self._find_losses(scopes, read_in_part)
        departures = [departure for scope in scopes for departure in scope.departures]
        count = await self._load_entries(departures)
        await self._builds.mark_replaced(departures)
        self._weigh(scopes)
        if not self._crawl.rereading and await self._begin_second_pass(scopes, read_in_part):
            return False
        await self._doubt_unordered_lists([scope for scope in scopes if scope.needs_second_pass])
        totals, at = await self._totals(departures), self._transaction.at
        decision = await call_aside(count, decide, scopes, self._number, totals, self._confirmation, at)
        await self._log(decision.removals.values())
        self._pages.save_absences(decision.absences)
        self._pages.clear_dropped([page.id for scope in scopes for page in scope.pages if page.has_dropped])
        self._pages.delete(decision.deleted_pages)
        self._pages.force_refetch(decision.refetched)
        self._stop_watching(decision.delisted)
        return True

    async def _load_entries(self, departures: list[Departure]) -> int:
        """Give each departure its stored entries, and return how many there are."""
        stored: dict[Identity, Entry] = {}
        shared_attrs: dict[str, dict[str, Any]] = {}
        for batch in batches((identity for it in departures for identity in it.identities), BATCH):
            for identity, entry in (await self._transaction.entries.current(batch)).items():
                # A whole source may be going, so what is in memory already is not held a second time.
                entry.listing, entry.kind, entry.key = identity
                entry.source = self._plan.source.name
                if entry.name == entry.key:
                    entry.name = entry.key
                if entry.kind != "release":
                    entry.attrs = shared_attrs.setdefault(repr(entry.attrs), entry.attrs)
                stored[identity] = entry
        await map_aside(lambda departure: departure.take(stored, self._plan.path_filter.keeps), departures)
        return len(stored)

    async def _log(self, removals: Collection[Change]) -> None:
        without_alert = withdrawals_past_limit(removals)
        for for_alerts in (True, False):
            changes = (it for it in removals if (it.entry.listing not in without_alert) == for_alerts)
            for batch in batches(changes, _LOGGED_AT_ONCE):
                await self._transaction.log([ChangeTable.of(batch)], for_alerts=for_alerts)
                await self._transaction.written()

    async def _find_losses(self, scopes: list[Scope], read_in_part: list[int]) -> None:
        """Fill in the identities that go with each departure."""
        await self._unlinked_scopes(read_in_part).add_to_departures(scopes)
        await self._builds.spare_those_listed_elsewhere(scopes, self._watched_since)
        await self._spare_releases_listed_elsewhere([departure for scope in scopes for departure in scope.departures])

    def _weigh(self, scopes: list[Scope]) -> None:
        """Put in doubt what is not to be removed yet, now that the departures have their entries."""

    def _stop_watching(self, scopes: list[int]) -> None:
        """Have quick crawls leave these scopes alone. They do so anyway if a complete crawl has not reached them."""

    def _has_reached(self, page: PageRecord) -> bool:
        return page.crawl == self._number

    def _unlinked_scopes(self, read_in_part: list[int]) -> UnlinkedScopes:
        return UnlinkedScopes(self._crawl, self._pages, read_in_part)

    async def _learn_from(self, read_in_part: list[int]) -> None:
        """Scopes that were not read whole lose nothing, but what they were seen to list is held no longer."""
        if self._crawl.report.changed:
            # A row that changed may have slid here from a page that was not read, and may slide back.
            self._pages.force_refetch_unread(read_in_part, self._number)
        holds = await self._pages.holds()
        absences = {key: holds[key] for key in read_in_part if key in holds}
        for key, pages in (await self._pages.in_scopes(absences)).items():
            read = [page.id for page in pages if page.crawl == self._number and page.state == State.READ]
            for content in (await self._pages.contents(read)).values():
                absences[key].held -= content.members
                absences[key].held_entries -= content.members
        self._pages.save_absences(absences)

    async def _load_scopes(self, keys: list[int]) -> list[Scope]:
        absences = await self._pages.absences(keys)
        scopes = []
        for key, pages in (await self._pages.in_scopes(keys)).items():
            reached = [page for page in pages if self._has_reached(page)]
            scopes.append(Scope(key, reached, [page for page in pages if not self._has_reached(page)], absences[key]))
        for batch in batches(scopes, PAGES_LOADED):
            contents = await self._pages.contents(page.id for it in batch for page in (*it.pages, *it.unreached))
            for scope in batch:
                listed = [contents[page.id] for page in (*scope.pages, *scope.unreached)]
                size = sum(len(it.members) + len(it.dropped) for it in listed) + len(scope.absence.missing)
                scope.departures = await call_aside(size, find_departures, scope, contents)
                if scope.pages[0].link.role == self._plan.extractor.package_list_role:
                    for departure in scope.departures:
                        departure.is_package = True
        return scopes

    async def _spare_releases_listed_elsewhere(self, departures: list[Departure]) -> None:
        """A release's own page lists its release entry too, so that entry can pass from one scope to another."""
        leaving = {identity[0] for it in departures for identity in it.identities if is_release(identity)}
        leaving = {listing for listing in leaving if not is_repository_build(listing)}
        if not leaving:
            return
        going = {page for departure in departures for page in departure.pages}
        pages = [it for it in await self._pages.reached_outside_releases(self._watched_since) if it not in going]
        listed: set[str] = set()
        for batch in batches(pages, PAGES_LOADED):
            for content in (await self._pages.contents(batch)).values():
                listed.update(m[0] for m in content.members if m[1] in ("release", PASSED) and m[0] in leaving)
        for departure in departures:
            departure.identities = {it for it in departure.identities if not is_release(it) or it[0] not in listed}

    async def _begin_second_pass(self, scopes: list[Scope], read_in_part: list[int]) -> bool:
        """Put back in the frontier the scopes in which one pass may have missed something. Returns whether any are."""
        paged = [scope for scope in scopes if scope.needs_second_pass]
        again = (await self._scopes_a_link_may_have_moved_to(scopes)).difference(read_in_part)
        again.update(scope.key for scope in paged)
        if not again:
            return False
        for scope in paged:
            scope.absence.missing = scope.absence.first_pass = {it.member for it in scope.departures}
            scope.absence.first_pass_of = self._number
        self._pages.save_absences({scope.key: scope.absence for scope in paged})
        self._pages.read_again(list(again), self._number)
        self._crawl.rereading = True
        self._transaction.save_progress()
        return True

    async def _scopes_a_link_may_have_moved_to(self, scopes: list[Scope]) -> set[int]:
        """If a followed listing is about to go, the scopes that were read before its link was seen to be gone."""
        departures = (departure for scope in scopes for departure in scope.departures)
        if not any(it.has_followed_listing and it.entries and not it.in_doubt for it in departures):
            return set()
        # Several dropped links may have led to the listing, though it goes with the departure of only one.
        pages = [page for scope in scopes if scope.has_dropped_link for page in scope.pages]
        if all(map(self._was_read_first, pages)):
            return set()
        seen_gone = max(page.read_at or self._transaction.at for page in pages)
        # An answer that the site had begun to send by then may have taken this much longer to arrive.
        delay = timedelta(seconds=self._plan.source.timeout)
        return await self._pages.scopes_read_by(self._number, seen_gone + delay)

    def _was_read_first(self, page: PageRecord) -> bool:
        """Whether it is the source's only start page."""
        return page.is_head and not page.depth and len(self._plan.start.links) == 1

    async def _doubt_unordered_lists(self, paged: list[Scope]) -> None:
        """Remove nothing from a list whose second pass still has a row on two pages, and say so."""
        # A download page may well repeat its latest release beside each page of older ones.
        if self._confirmation.accept or self._plan.extractor.replaces_entries:
            return
        for scope in paged:
            contents = await self._pages.contents(page.id for page in scope.pages)
            size = sum(len(content.members) for content in contents.values())
            if (key := await call_aside(size, repeated_row, scope, contents)) is None:
                continue
            for departure in scope.departures:
                departure.in_doubt = True
            first = min(scope.pages, key=lambda page: (not page.is_head, page.id))
            first.problem = (
                f"the row {key[:200]!r} is on two pages, so others may be on none, and nothing was removed: ask the "
                "site for a fixed order in `url`, or crawl with --accept-removals"
            )
            self._pages.save_read([first])

    async def _totals(self, departures: list[Departure]) -> Totals:
        entries = self._transaction.entries
        packages = await entries.count_packages_before(self._number) if len(lost_packages(departures)) > 1 else 0
        if sum(len(it.entries) for it in departures) * 2 <= COLLAPSE_FLOOR:
            return Totals(packages=packages)
        # Counting listings reads through the whole source, which an everyday update need not wait for.
        are_many_ended = len(ended_listings(departures)) * 2 > COLLAPSE_FLOOR
        return Totals(
            packages=packages,
            entries=await entries.count() - self._crawl.report.added,
            listings=await entries.count_listings_before(self._number) if are_many_ended else 0,
            by_listing=await entries.count_before(large_losses(departures), self._number),
            replacements=self._crawl.report.added if self._plan.extractor.replaces_entries else 0,
        )
