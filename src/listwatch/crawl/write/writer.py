"""Committing what came of a group of pages, all in one transaction. For each group the writer

1. looks the pages' entries up in the index, with a few statements for all of them (`matching`);
2. works out what each page adds, changes and refines (`comparing`);
3. saves what each page now lists, and its validators;
4. puts the pages that they link into the frontier (`crawl.frontier`);
5. compares new releases with their predecessors (`deltas`), and appends the changes to the log.

It removes nothing. What a page has stopped listing is noted with the page, for `crawl.removals`.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence, Set
from contextlib import asynccontextmanager

from listwatch.crawl.frontier import FoundLink, enqueue
from listwatch.crawl.plan import Plan
from listwatch.crawl.read.outcome import Outcome
from listwatch.crawl.releases import Pins
from listwatch.crawl.write.comparing import PageChanges, PageComparer
from listwatch.crawl.write.deltas import mark_deltas
from listwatch.crawl.write.matching import PageMatch, match_stored
from listwatch.crawl.write.mutations import mark_returned_artefacts
from listwatch.model.frontier import Content, Novelty, PageRecord, State
from listwatch.model.members import Member
from listwatch.model.older_formats import ignored_link_header
from listwatch.model.page import Link
from listwatch.store.write.crawls import Crawl, CrawlTransaction


class Writer:
    def __init__(self, plan: Plan, crawl: Crawl, allows: Callable[[Link], bool]) -> None:
        """`allows` says whether a link stays within the source's origins."""
        self._plan = plan
        self._report = crawl.report
        self._allows = allows
        self._pins = Pins(plan)
        self._comparer = PageComparer(plan, crawl.report)

    @asynccontextmanager
    async def committing(self, transaction: CrawlTransaction, outcomes: Sequence[Outcome]) -> AsyncIterator[int]:
        """Write the outcomes, and yield how many pages their links added to the frontier.

        The entries are written on leaving, so that reading the frontier meanwhile does not wait for them.
        """
        found_links: list[FoundLink] = []
        unlogged: list[PageChanges] = []
        for group in _without_overlap(outcomes):
            await self._log(transaction, unlogged)
            unlogged, links = await self._save_pages(transaction, group)
            found_links += links
        yield await enqueue(transaction.pages, found_links, self._report.id, self._plan.rules)
        await self._log(transaction, unlogged)
        transaction.save_progress()

    async def _save_pages(
        self, transaction: CrawlTransaction, outcomes: list[Outcome]
    ) -> tuple[list[PageChanges], list[FoundLink]]:
        """Compare and save the pages. Returns their changes, which are yet to be logged, and the links to follow."""
        matches = {
            it.page.id: PageMatch(it.entries, bool(it.page.last_read)) for it in outcomes if it.entries is not None
        }
        stored = await transaction.pages.contents(number for number, match in matches.items() if match.is_known)
        await match_stored(transaction.entries, list(matches.values()))
        updated = await transaction.entries.current([identity for it in outcomes for identity in it.updates])
        unlogged, contents, found_links = [], {}, list[FoundLink]()
        for outcome in outcomes:
            page, seen, listed_before = outcome.page, outcome.last_read, None
            if seen and (match := matches.get(page.id)):
                old = stored.get(page.id) or Content()
                if reason := await self._comparer.why_stale(outcome, seen, match, old):
                    self._note_reading(Outcome(page, reason), transaction)
                    continue
                changes = await self._comparer.compare(transaction, outcome, seen, match, old, updated)
                unlogged.append(changes)
                if outcome.links != outcome.stored_links or changes.content != stored.get(page.id):
                    contents[page.id] = (outcome.links, changes.content)
                page.has_dropped, listed_before = bool(changes.content.dropped), changes.listed_before
            found_links += self._links_to_follow(outcome, listed_before)
            self._note_reading(outcome, transaction)
        transaction.pages.save_read([outcome.page for outcome in outcomes])
        await transaction.pages.save_contents(contents)
        return unlogged, found_links

    async def _log(self, transaction: CrawlTransaction, pages: list[PageChanges]) -> None:
        released = [added for page in pages for added in page.released]
        if released:
            await mark_deltas(transaction.entries, released, transaction.crawl_id)
            await mark_returned_artefacts(transaction, released)
        await transaction.entries.refine([entry for page in pages for entry in page.refined])
        await transaction.log([table for page in pages for table in page.changes])
        self._pins.mark_new(transaction, (added.entries.listing[0] for added in released))

    def _links_to_follow(self, outcome: Outcome, listed_before: Set[Member] | None) -> Iterator[FoundLink]:
        page = outcome.page
        # Under other patterns, a next page at a new address cannot tell news from what was only left out.
        is_refiltered = page.last_read is not None and page.last_read.rules != self._plan.rules
        for link in outcome.links:
            if self._follows(page, link):
                was_left_out = is_refiltered and link.scope == page.link.scope
                was_overlooked = link.by_header and ignored_link_header(page.last_read)
                novelty = Novelty.BASELINE if was_left_out or was_overlooked else page.novelty
                yield FoundLink(link, page, novelty, listed_before)

    def _follows(self, page: PageRecord, link: Link) -> bool:
        # A next page on another origin is followed so that it fails: the list was not read whole.
        return link.scope == page.link.scope or (self._plan.path_filter.enters(link.path) and self._allows(link))

    def _note_reading(self, outcome: Outcome, transaction: CrawlTransaction) -> None:
        """Bring the page's record, and the crawl's counts, up to date with the outcome."""
        page, last_read, report = outcome.page, outcome.last_read, self._report
        if last_read is None:
            page.state, page.problem = State.FAILED, outcome.failure
            report.failed += 1
            return
        if not page.was_fetched_by(report.id):
            report.pages += 1
            report.unchanged += outcome.entries is None
        page.last_read, page.problem = last_read, "; ".join(last_read.problems + last_read.unmet) or None
        page.state = State.FAILED if last_read.problems else State.READ if last_read.complete else State.PARTIAL
        if outcome.fetched:
            page.read_at, last_read.crawl = transaction.at, report.id
        if last_read.complete:
            page.novelty = Novelty.READ_BEFORE


def _without_overlap(outcomes: Sequence[Outcome]) -> Iterator[list[Outcome]]:
    """The outcomes, in groups in which no entry is listed twice, so that each comparison is against what is stored."""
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
