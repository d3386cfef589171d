"""The writer of a quick crawl. It commits pages as any writer does, but follows only the links that promise news."""

from collections.abc import Callable, Iterable, Sequence
from typing import cast

from listwatch.crawl.frontier import FoundLink, attach, by_page_key, continues_list, new_pages, renew_link
from listwatch.crawl.plan import Plan
from listwatch.crawl.quick.learning import heed_stamp, is_left_to_complete_crawls
from listwatch.crawl.read.outcome import Outcome
from listwatch.crawl.write.writer import PageReading, Writer
from listwatch.model.frontier import PageRecord, State, scope_key
from listwatch.model.page import Link
from listwatch.store.write.crawls import CrawlTransaction
from listwatch.store.write.quick_crawls import QuickCrawl
from listwatch.store.write.quick_pages import QuickPages


class QuickWriter(Writer):
    def __init__(self, plan: Plan, crawl: QuickCrawl, allows: Callable[[Link], bool]) -> None:
        super().__init__(plan, crawl, allows)
        self._turn = crawl.quick_turn
        #: By id, the pages that were read because another page told of news there.
        self.announced: set[int] = set()
        #: The pages whose stamps changed in this crawl. One that was handed out before then does not know.
        self._restamped: set[int] = set()
        #: The outcomes of the pages that were picked and are not there, and the links of each page that was read.
        self._vanished: list[Outcome] = []
        self._links_of: dict[int, list[Link]] = {}

    async def enqueue_start(self, pages: QuickPages) -> int:
        """Make the start pages due, and return their number."""
        links = by_page_key(map(FoundLink, self._plan.start.links))
        start = [page for page in (await pages.by_key(links)).values() if not is_left_to_complete_crawls(page)]
        pages.make_due(page.id for page in start)
        return len(start)

    def fail_dangling(self, pages: QuickPages) -> None:
        """Count as failed the pages that are not there although their parents, read just now, still link them."""
        dangling = []
        for outcome in self._vanished:
            page = outcome.page
            if any(link.url == page.link.url for link in self._links_of.get(page.parent, ())):
                page.problem, page.forecast.is_candidate = outcome.failure, True
                if page.state != State.PENDING:
                    page.state = State.FAILED
                dangling.append(page)
        pages.save_read(dangling)

    async def _follow_links(self, transaction: CrawlTransaction, readings: Sequence[PageReading]) -> int:
        pages = cast(QuickPages, transaction.pages)
        pages.make_due(it.outcome.page.parent for it in readings if _has_vanished(it.outcome))
        parsed = [reading for reading in readings if reading.changes]
        await self._forget_first_pass(pages, parsed)

        promising: list[FoundLink] = []
        for reading in parsed:
            news = reading.links
            found_links = self._links_to_follow(reading, [*news.new, *news.restamped, *news.altered])
            promising += [found for found in found_links if not continues_list(found)]
        led_on = await self._enqueue(pages, promising, parsed, whatever_the_stamp=False)

        # Rows slide from page to page, so a link that is new on its page may be no news for the list.
        parents = {found.parent.id for found in led_on if found.parent}
        onward: list[FoundLink] = []
        for reading in parsed:
            page = reading.outcome.page
            if page.id in parents or (reading.changes and reading.changes.has_news):
                links = reading.outcome.links
            else:
                # Rows may slide to a next page that we do not know yet, and must not be taken for gone.
                links = reading.links.new if reading.before or page.is_head else []
            onward += self._links_to_follow(reading, [link for link in links if link.scope == page.link.scope])
        return len(led_on) + len(await self._enqueue(pages, onward, parsed, whatever_the_stamp=True))

    async def _enqueue(
        self,
        pages: QuickPages,
        found_links: Iterable[FoundLink],
        readings: Sequence[PageReading],
        *,
        whatever_the_stamp: bool,
    ) -> list[FoundLink]:
        """Make due the pages that are unknown, or known under another link. Returns the links to them."""
        # What lies below a page that has waited since an earlier turn does not overtake the news of this one.
        turns = {reading.outcome.page.id: reading.was_due for reading in readings}
        first = by_page_key(found_links)
        known = await pages.by_key(first)
        followed = [found for key, found in first.items() if key not in known]
        added = await new_pages(pages, followed, self._report.id, self._plan.rules_hash)
        for page in added:
            page.state, page.forecast.due = State.PARTIAL, turns[page.parent]
        renewed = []
        for key, page in known.items():
            found = first[key]
            is_restamped = page.link.stamp != found.link.stamp
            renew_link(page, found.link)
            has_returned = self._was_left_out(page, found)
            if not (whatever_the_stamp or is_restamped or has_returned or page.read_at is None):
                continue
            if has_returned:
                page.crawl = self._report.id
            if has_returned or (continues_list(found) and not page.is_head):
                attach(page, found)
            renewed.append(page)
            if is_restamped:
                self._restamped.add(page.id)
            if page.id in self._turn.tried:
                if is_restamped:
                    heed_stamp(page.forecast, self._turn.number + 1)
            elif not is_left_to_complete_crawls(page):
                heed_stamp(page.forecast, turns[found.parent.id] if found.parent else self._turn.number)
                followed.append(found)
        await pages.add(added)
        pages.save_linked(renewed)
        return followed

    def _was_left_out(self, page: PageRecord, found: FoundLink) -> bool:
        """Whether a complete crawl found no link to this page, which is now linked again.

        The last complete crawl may not have reached it, so that it is no longer watched. Or the unfinished one has
        found its list to end before it, and would delete it.
        """
        if page.crawl < self._turn.base:
            return True
        if found.parent is None or not continues_list(found):
            return False
        return page.crawl < self._turn.unfinished <= found.parent.crawl

    async def _forget_first_pass(self, pages: QuickPages, readings: Sequence[PageReading]) -> None:
        """A complete crawl removes from a list what two passes lacked. A row that we saw slide away proves nothing."""
        shrunk = [(it.outcome.page, it.changes.lost) for it in readings if it.changes and it.changes.lost]
        if not shrunk or not self._turn.unfinished:
            return
        absences = await pages.absences([scope_key(page.link.scope) for page, _ in shrunk])
        for page, lost in shrunk:
            absences[scope_key(page.link.scope)].first_pass -= lost
        pages.save_absences(absences)

    def _note_reading(self, reading: PageReading, transaction: CrawlTransaction) -> None:
        outcome, page = reading.outcome, reading.outcome.page
        state = page.state
        is_overtaken = page.id in self._restamped and not page.is_announced
        is_announced = page.is_announced or is_overtaken
        if _has_vanished(outcome) and not is_announced:
            # The page that linked it is read next, and tells whether it has gone: see `fail_dangling`.
            page.forecast.due, page.forecast.is_candidate, page.problem = 0, False, None
            self._turn.tried[page.id] = page
            self._vanished.append(outcome)
            return
        if outcome.last_read:
            self._links_of[page.id] = outcome.links
        super()._note_reading(reading, transaction)
        self._turn.tried[page.id] = page
        if is_announced:
            self.announced.add(page.id)
        if outcome.last_read is None or is_overtaken:
            page.forecast.due = self._turn.number + 1
        if self._is_owed_to_complete_crawl(page, state):
            page.state = State.PENDING

    def _is_owed_to_complete_crawl(self, page: PageRecord, state_before: State) -> bool:
        """Whether the unfinished complete crawl must still read the page, so as to follow all its links."""
        has_recovered = state_before == State.FAILED and page.state != State.FAILED
        return state_before == State.PENDING or (has_recovered and page.crawl == self._turn.unfinished)


def _has_vanished(outcome: Outcome) -> bool:
    return outcome.is_missing and bool(outcome.page.parent)
