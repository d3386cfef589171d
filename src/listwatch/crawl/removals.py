"""Deciding which departures are recorded as removals now, and which must be confirmed first."""

from collections import Counter
from collections.abc import Sequence

from listwatch.crawl.departures import Departure, Scope, Survey
from listwatch.crawl.plan import PathFilter
from listwatch.model.entry import Change, is_release, package_of
from listwatch.model.frontier import SCOPE, Absence, State
from listwatch.store.write.crawls import Crawl, CrawlTransaction

#: Fewer entries or listings than this cannot collapse.
COLLAPSE_FLOOR = 20


class Removals:
    def __init__(self, crawl: Crawl, transaction: CrawlTransaction, path_filter: PathFilter) -> None:
        self._crawl = crawl
        self._transaction = transaction
        self._path_filter = path_filter

    async def settle(self, *, accept: bool) -> bool:
        """Record the crawl's removals. Returns False if paged lists were put back in the frontier instead."""
        number = self._crawl.report.id
        survey = Survey(self._transaction, number)
        scopes = await survey.shrunk_scopes()
        await self._learn_from(survey.read_in_part)
        if not scopes:
            return True
        waiting = self._leave_out_unselected(scopes)
        if not self._crawl.rereading and self._read_again([it for it in scopes if it.is_paged and _removes(it)]):
            return False
        ready = [(scope, it) for scope in scopes for it in scope.departures if self._is_certain(scope, it)]
        unconfirmed = [it for scope, it in ready if not accept and it.member not in scope.absence.held]
        held = await self._collapsing(unconfirmed)
        self._crawl.report.held = sum(len(it.entries) for it in held)
        held_ids = set(map(id, held))
        going = [(scope, it) for scope, it in ready if id(it) not in held_ids]
        await self._remove(going)
        done = [it for _, it in going if id(it) not in waiting]
        self._tidy(scopes, done, held_ids)
        # Should such a directory return unchanged, what was removed from it must be found again.
        self._transaction.pages.force_refetch([key for _, it in going if id(it) in waiting for key in it.scopes])
        return True

    async def _learn_from(self, read_in_part: Sequence[int]) -> None:
        """Scopes that were not read whole lose nothing, but what was read of them still counts."""
        pages, number = self._transaction.pages, self._crawl.report.id
        if not read_in_part:
            return
        if self._crawl.report.changed:
            # A row that changed may have slid here from a page that was not read, and may slide back.
            pages.force_refetch_unread(read_in_part, number)
        absences = {key: it for key, it in (await pages.absences(read_in_part)).items() if it.held}
        for key, records in (await pages.in_scopes(absences)).items():
            read = [page.id for page in records if page.crawl == number and page.state == State.READ]
            for content in (await pages.contents(read)).values():
                absences[key].held -= content.members
        pages.save_absences(absences)

    def _leave_out_unselected(self, scopes: Sequence[Scope]) -> set[int]:
        """What `include` and `exclude` leave out is not removed; it waits until they let it in again."""
        waiting = set()
        for departure in (it for scope in scopes for it in scope.departures if self._path_filter):
            kept = [entry for entry in departure.entries if self._path_filter.keeps(entry)]
            if len(kept) < len(departure.entries):
                departure.entries = kept
                waiting.add(id(departure))
        return waiting

    def _read_again(self, scopes: Sequence[Scope]) -> bool:
        """Rows slide from page to page while a list is read, so one pass may miss a row that is still there."""
        number = self._crawl.report.id
        for scope in scopes:
            scope.absence.first_pass, scope.absence.first_pass_of = scope.absence.missing, number
        self._transaction.pages.save_absences({scope.key: scope.absence for scope in scopes})
        self._transaction.pages.read_again([scope.key for scope in scopes], number)
        self._crawl.rereading = bool(scopes)
        self._transaction.save_progress()
        return bool(scopes)

    def _is_certain(self, scope: Scope, departure: Departure) -> bool:
        absence = scope.absence
        if absence.first_pass_of == self._crawl.report.id:
            return not departure.in_doubt and departure.member in absence.first_pass
        return not departure.in_doubt and not (scope.is_paged and departure.entries)

    async def _collapsing(self, departures: Sequence[Departure]) -> list[Departure]:
        """Those that take part in removing over half of a listing, or over half of the source's listings."""
        entries, started = self._transaction.entries, self._transaction.started
        ending = {id(it): _listings_ended(it) for it in departures}
        shrinking = Counter(entry.listing for it in departures for entry in it.entries)
        ended = set().union(*ending.values())
        # A listing that goes whole, because it is no longer linked, counts as one listing and not as its entries.
        large = [name for name, count in shrinking.items() if count * 2 > COLLAPSE_FLOOR and name not in ended]
        sizes = await entries.count_before(large, started)
        collapsed = {name for name in large if _is_collapse(shrinking[name], sizes[name])}
        if len(ended) * 2 > COLLAPSE_FLOOR and _is_collapse(len(ended), await entries.count_listings_before(started)):
            collapsed |= ended
        # Even a few such listings are a collapse if they are most of what the source holds.
        if unlinked := {name for name in ended if not package_of(name)}:
            total = await entries.count() - self._crawl.report.added
            collapsed |= unlinked if _is_collapse(sum(shrinking[name] for name in unlinked), total) else set()
        return [it for it in departures if any(entry.listing in collapsed for entry in it.entries)]

    async def _remove(self, going: Sequence[tuple[Scope, Departure]]) -> None:
        changes = {
            entry.identity: Change("removed", entry, mutated=entry.kind == "file" and scope.pages[0].link.immutable)
            for scope, departure in going
            for entry in departure.entries
        }
        await self._transaction.log(list(changes.values()))

    def _tidy(self, scopes: Sequence[Scope], done: Sequence[Departure], held: set[int]) -> None:
        pages, settled = self._transaction.pages, set(map(id, done))
        absences = {
            scope.key: Absence(
                missing={it.member for it in scope.departures if id(it) not in settled},
                held={it.member for it in scope.departures if id(it) in held},
            )
            for scope in scopes
        }
        pages.save_absences(absences | {key: Absence() for it in done for key in it.scopes})
        pages.clear_dropped([page.id for scope in scopes for page in scope.pages if page.has_dropped])
        pages.delete([page.id for scope in scopes for page in scope.stale] + [n for it in done for n in it.pages])
        # Only a fresh look can confirm a collapse, or fill in a release that is listed again.
        pages.force_refetch(
            [key for key, it in absences.items() if it.held] + [key for it in done for key in it.delisted]
        )


def _removes(scope: Scope) -> bool:
    return any(departure.entries and not departure.in_doubt for departure in scope.departures)


def _listings_ended(departure: Departure) -> set[str]:
    listing, kind, section = departure.member
    unlinked = kind == SCOPE and listing and not section
    return {
        entry.listing
        for entry in departure.entries
        if is_release(entry.identity) or (unlinked and not package_of(entry.listing))
    }


def _is_collapse(going: int, total: int) -> bool:
    return total >= COLLAPSE_FLOOR and going * 2 > total
