"""Writing what came of some pages into the transaction that `crawl.loop` has opened, and later commits.

The pages are split into groups in which no two list the same entry. For each group the writer

1. looks the pages' entries up in the index, with a few statements for all of them (`matching`);
2. works out what each page adds, changes and refines (`comparing`), and when to read it next (`crawl.quick.learning`);
3. saves what each page now lists, and its validators;
4. compares new releases with their predecessors (`deltas`), and appends the changes to the log.

The pages that they link join the frontier all at once (`crawl.frontier`), just before the last group's step 4.

What a page has stopped listing is only noted with the page: `crawl.removals` removes it when the crawl ends.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from listwatch.batching import batches, call_aside
from listwatch.crawl.frontier import FoundLink, enqueue
from listwatch.crawl.plan import Plan
from listwatch.crawl.quick.learning import LinkNews, compare_links, is_changing_now, learn, note_times
from listwatch.crawl.read.outcome import Outcome
from listwatch.crawl.releases import Pins
from listwatch.crawl.write.builds import keep_unchanged_packages, set_namesakes_apart
from listwatch.crawl.write.comparing import PageChanges, PageComparer
from listwatch.crawl.write.deltas import KeptReleases, mark_deltas
from listwatch.crawl.write.hindered_pages import why_hindered
from listwatch.crawl.write.matching import PageMatch, match_stored
from listwatch.crawl.write.mutations import mark_returned_artefacts
from listwatch.crawl.write.zone_shifts import ZoneShifts
from listwatch.model.frontier import Content, LastRead, Novelty, PageRecord, State
from listwatch.model.older_formats import ignored_link_header
from listwatch.model.page import Link
from listwatch.store.write.crawls import Crawl, CrawlTransaction
from listwatch.text.times import now

#: A page whose times show the present minute may still be changing, so the next quick crawl reads it again.
#: In a tree that was just unpacked that is true of every page, so at most this many baseline pages are read again.
_MOST_FRESH = 20
#: Links that are put into the frontier together. Each takes some kilobytes of memory on its way there.
_LINKS_AT_ONCE = 10_000


@dataclass(slots=True)
class PageReading:
    """One page's outcome, and how it compares with what was stored."""

    outcome: Outcome
    #: The turn for which the page was due.
    was_due: int
    #: The page's reading before this one.
    before: LastRead | None
    #: The page's novelty before this reading.
    novelty: Novelty
    #: None unless the page was parsed.
    changes: PageChanges | None = None
    links: LinkNews = field(default_factory=LinkNews)


class Writer:
    """The writer of a complete crawl."""

    def __init__(self, plan: Plan, crawl: Crawl, allows: Callable[[Link], bool]) -> None:
        """`allows` says whether a link stays within the source's origins."""
        self._plan = plan
        self._crawl = crawl
        self._report = crawl.report
        self._allows = allows
        self._pins = Pins(plan)
        self.shifts = ZoneShifts(crawl.report.started or now(), crawl.zone_shifts)
        self._comparer = PageComparer(plan, crawl.report, self.shifts)
        self._fresh = 0
        self._kept_releases: KeptReleases = {}
        self._kept_turn = crawl.turn

    @asynccontextmanager
    async def writing(self, transaction: CrawlTransaction, outcomes: Sequence[Outcome]) -> AsyncIterator[int]:
        """Write the outcomes, and yield how many pages their links added to the frontier.

        Each group's changes are logged before the next group is compared. Those of the last are logged on leaving, so
        that the caller can take more pages from the frontier without waiting behind them.
        """
        readings: list[PageReading] = []
        unlogged: list[PageChanges] = []
        for group in _without_overlap(outcomes):
            await self._log(transaction, unlogged)
            saved = await self._save_pages(transaction, group)
            unlogged = [reading.changes for reading in saved if reading.changes]
            readings += saved
        yield await self._follow_links(transaction, readings)
        await self._log(transaction, unlogged)
        transaction.save_progress()
        if self.shifts.known != self._crawl.zone_shifts:
            transaction.save_zone_shifts(self.shifts.known)

    async def _save_pages(self, transaction: CrawlTransaction, outcomes: list[Outcome]) -> list[PageReading]:
        """Compare the pages with the index, and save what they list. Their changes are yet to be logged."""
        matches = {
            it.page.id: PageMatch(it.entries, bool(it.page.last_read)) for it in outcomes if it.entries is not None
        }
        stored = await transaction.pages.contents(number for number, match in matches.items() if match.is_known)
        await match_stored(transaction.entries, list(matches.values()))
        for outcome in outcomes:
            if outcome.page.link.slice is not None and outcome.page.id in matches:
                await self._complete_slice(transaction, outcome, matches, stored.get(outcome.page.id) or Content())
        updated = await transaction.entries.current([identity for it in outcomes for identity in it.updates])
        readings, contents = [], {}
        for outcome in outcomes:
            page, seen = outcome.page, outcome.last_read
            reading = PageReading(outcome, page.forecast.due, page.last_read, page.novelty)
            if seen and (match := matches.get(page.id)):
                old = stored.get(page.id) or Content()
                if reason := why_hindered(outcome, seen, old) or await self._comparer.why_stale(
                    outcome, seen, match, old
                ):
                    reading.outcome = Outcome(page, reason)
                else:
                    reading.changes = await self._comparer.compare(transaction, outcome, seen, match, old, updated)
                    await call_aside(len(match.entries), self._note_parsed, reading, match, transaction)
                    page.has_dropped = bool(reading.changes.content.dropped)
                    if outcome.links != outcome.stored_links or reading.changes.content != stored.get(page.id):
                        contents[page.id] = (outcome.links, reading.changes.content)
            self._note_reading(reading, transaction)
            readings.append(reading)
        transaction.pages.save_read([outcome.page for outcome in outcomes])
        # Some servers move the stamps of all directories above a change. Those were no false alarms, then.
        found = [it.outcome.page for it in readings if it.was_due and it.changes and it.changes.differs]
        transaction.pages.clear_false_alarms({page.parent for page in found if page.link.stamp})
        await transaction.pages.save_contents(contents)
        return readings

    async def _complete_slice(
        self, transaction: CrawlTransaction, outcome: Outcome, matches: dict[int, PageMatch], old: Content
    ) -> None:
        """For a slice of a repository's index: tell builds of one name apart, and keep those that were not parsed."""
        match = matches[outcome.page.id]
        if await set_namesakes_apart(transaction.pages, outcome, match, old):
            match = matches[outcome.page.id] = PageMatch(match.entries, match.is_known)
            await match_stored(transaction.entries, [match])
        keep_unchanged_packages(outcome, old)

    async def _follow_links(self, transaction: CrawlTransaction, readings: Sequence[PageReading]) -> int:
        """Put the pages that these link into the frontier. Returns how many that adds."""
        found_links = (found for reading in readings for found in self._links_to_follow(reading, reading.outcome.links))
        added = 0
        for batch in batches(found_links, _LINKS_AT_ONCE):
            added += await enqueue(transaction.pages, batch, self._crawl, self._plan.rules_hash)
        return added

    async def _log(self, transaction: CrawlTransaction, pages: list[PageChanges]) -> None:
        """Compare new releases with their predecessors, then write the pages' refinements and changes."""
        released = [added for page in pages for added in page.released]
        if released:
            if self._kept_turn != self._crawl.turn:
                # A quick crawl has written meanwhile.
                self._kept_releases, self._kept_turn = {}, self._crawl.turn
            await mark_deltas(transaction.entries, released, transaction.crawl_id, self._kept_releases)
            await mark_returned_artefacts(transaction, released)
        await transaction.entries.refine([entry for page in pages for entry in page.refined])
        await transaction.log([table for page in pages for table in page.changes])
        self._pins.mark_new(transaction, (added.entries.listing[0] for added in released))

    def _links_to_follow(self, reading: PageReading, links: Iterable[Link]) -> Iterator[FoundLink]:
        page, before = reading.outcome.page, reading.before
        listed_before = reading.changes.listed_before if reading.changes else None
        # Under other patterns, a next page at a new address cannot tell news from what was only left out.
        is_refiltered = before is not None and before.rules != self._plan.rules_hash
        for link in links:
            if self._follows(page, link):
                was_left_out = is_refiltered and link.scope == page.link.scope
                was_overlooked = link.by_header and ignored_link_header(before)
                novelty = Novelty.BASELINE if was_left_out or was_overlooked else reading.novelty
                yield FoundLink(link, page, novelty, listed_before)

    def _follows(self, page: PageRecord, link: Link) -> bool:
        # A next page on another origin is followed so that it fails: the list was not read whole.
        return link.scope == page.link.scope or (self._plan.path_filter.enters(link.path) and self._allows(link))

    def _note_parsed(self, reading: PageReading, match: PageMatch, transaction: CrawlTransaction) -> None:
        """Note what quick crawls learn from a parsed page: its latest times, and its new or restamped links."""
        outcome = reading.outcome
        if not outcome.page.link.immutable:
            note_times(outcome.page, outcome.links, match.entries.modified, transaction.at.timestamp())
        # Stamps that were taken under other options, or by an older extractor, cannot be compared.
        if reading.before and reading.before.options == self._plan.options_hash:
            reading.links = compare_links(outcome.stored_links, outcome.links)
        elif self._report.quick:
            reading.links = LinkNews(new=compare_links(outcome.stored_links, outcome.links).new)

    def _note_reading(self, reading: PageReading, transaction: CrawlTransaction) -> None:
        """Bring the page's record, and the crawl's counts, up to date with the outcome."""
        outcome, report = reading.outcome, self._report
        page, seen = outcome.page, outcome.last_read
        if outcome.answer:
            transaction.keep_answer(page.id, outcome.answer)
        if seen is None:
            page.state, page.problem = State.FAILED, outcome.failure
            if not page.is_announced:
                page.forecast.due = 0
            report.failed += 1
            return
        # The slices of an index are no pages to a user.
        if not page.was_fetched_by(report.id) and page.link.slice is None:
            report.pages += 1
            report.unchanged += outcome.entries is None
        if outcome.fetched:
            self._forecast(reading, seen, transaction)
            page.read_at, seen.crawl = transaction.at, report.id
        else:
            page.forecast.due = 0
        page.last_read, page.problem = seen, "; ".join(seen.problems + seen.unmet) or None
        page.state = State.FAILED if seen.problems else State.READ if seen.complete else State.PARTIAL
        if seen.complete:
            page.novelty = Novelty.READ_BEFORE

    def _forecast(self, reading: PageReading, seen: LastRead, transaction: CrawlTransaction) -> None:
        page, turn = reading.outcome.page, self._crawl.turn
        learn(page, seen, turn, differs=bool(reading.changes and reading.changes.differs), links=reading.links)
        if is_changing_now(page, transaction.at.timestamp()):
            self._fresh += reading.novelty == Novelty.BASELINE
            if reading.novelty != Novelty.BASELINE or self._fresh <= _MOST_FRESH:
                page.forecast.due = turn + 1


def _without_overlap(outcomes: Sequence[Outcome]) -> Iterator[list[Outcome]]:
    """Group the outcomes so that no two pages of a group list the same entry.

    A group is written before the next is compared, so a later page sees what an earlier one said of the entry.
    """
    while outcomes:
        group, later, taken = [], [], defaultdict[tuple[str, str], set[str]](set)
        for outcome in outcomes:
            listed = outcome.members.groups
            if all(taken[it].isdisjoint(keys) for it, keys in listed.items() if it in taken):
                group.append(outcome)
                # Nothing is set against the last, which may be one very large page.
                if outcome is not outcomes[-1]:
                    for it, keys in listed.items():
                        taken[it].update(keys)
            else:
                later.append(outcome)
        yield group
        outcomes = later
