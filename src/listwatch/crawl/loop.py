"""One pass of a crawl: workers read pages from the frontier, and one writer commits several at a time."""

import asyncio
import time
from collections.abc import Callable, Set
from contextlib import suppress
from itertools import count
from typing import Protocol

from listwatch.crawl.dispatch import Dispatcher
from listwatch.crawl.plan import Plan
from listwatch.crawl.read.outcome import Outcome
from listwatch.crawl.read.reading import Reader
from listwatch.crawl.write.writer import Writer
from listwatch.errors import raise_first
from listwatch.model.frontier import PageRecord
from listwatch.model.page import Link
from listwatch.model.report import CrawlReport
from listwatch.store.write.crawls import Crawl, CrawlTransaction
from listwatch.store.write.pages import Task

#: Pages taken from the frontier and not yet committed.
_WINDOW = 256
#: No page is begun once this many entries were read since the writer last made room. In a large index a commit
#: rewrites much of each random index whatever its size, so a writer that falls behind needs large transactions.
_BACKLOG = 20_000
#: Seconds after which a transaction takes in no more pages. Other sources and nodes are waiting for it.
_LONGEST_TRANSACTION = 0.5


class Watcher(Protocol):
    """Follows a crawl, for a progress display or for metrics."""

    def page_read(self, source: str, outcome: str, seconds: float) -> None:
        """A page was read; `outcome` is parsed, unchanged, skipped or failed."""

    def committed(self, report: CrawlReport, waiting: int) -> None:
        """Pages were committed; `waiting` is how many this run has found and not yet committed."""


class Interludes(Protocol):
    """Other work on the source, for which a pass pauses now and then: its quick crawls."""

    def seconds_left(self) -> float:
        """The time until the next is due."""

    async def run(self, busy: Set[int]) -> Set[int]:
        """Do it, leaving alone the `busy` pages, which are being read. Returns the ids of the pages that it altered."""


class Loop:
    """The workers and the writer of one pass, which lasts until the frontier is empty."""

    def __init__(self, plan: Plan, crawl: Crawl, reader: Reader, writer: Writer, watcher: Watcher | None) -> None:
        self._source = plan.source
        self._crawl = crawl
        self._reader = reader
        self._writer = writer
        self._watcher = watcher
        #: The pages that wait for a worker, by `_urgency` and then in the order in which they were handed out.
        self._todo: asyncio.PriorityQueue[tuple[tuple[bool, int, bool], int, Task]] = asyncio.PriorityQueue()
        self._numbers = count()
        self._slots = asyncio.Semaphore(plan.source.concurrency)
        allowance = plan.source.max_pages - (0 if crawl.rereading else crawl.report.pages)
        self._dispatcher = Dispatcher(max(_WINDOW, 2 * plan.source.concurrency), allowance)
        self._done: list[Outcome] = []
        #: The ids of pages whose records an interlude has altered while they were being read. They are read again.
        self._outdated: set[int] = set()
        self._backlog = 0
        self._is_whole = True
        self._has_done, self._has_room = asyncio.Event(), asyncio.Event()

    async def run(self, *, interludes: Interludes | None = None, is_over: Callable[[], bool] = lambda: False) -> bool:
        """Once `is_over`, no more pages are begun. Returns False if that or `max_pages` left some in the frontier."""
        try:
            async with asyncio.TaskGroup() as tasks:
                starter = tasks.create_task(self._start_workers(tasks))
                await self._write(interludes, is_over)
                starter.cancel()
        except ExceptionGroup as errors:
            raise_first(errors)
        return self._is_whole

    async def _start_workers(self, tasks: asyncio.TaskGroup) -> None:
        """Give each page a task of its own, `concurrency` at a time.

        So the answers that have come are parsed together, and then the next requests go out together. Workers that
        each went on to another page would alternate between the two, which doubles the cost of a request.
        """
        while True:
            await self._slots.acquire()
            while self._backlog > _BACKLOG:
                self._has_room.clear()
                await self._has_room.wait()
            _, _, (page, stored_links) = await self._todo.get()
            tasks.create_task(self._work(page, stored_links))

    async def _work(self, page: PageRecord, stored_links: list[Link]) -> None:
        began = time.monotonic()
        outcome = await self._reader.read(page, stored_links)
        self._slots.release()
        self._done.append(outcome)
        self._backlog += len(outcome.entries or ())
        self._has_done.set()
        if self._watcher:
            self._watcher.page_read(self._source.name, _name_of(outcome), time.monotonic() - began)

    async def _write(self, interludes: Interludes | None, is_over: Callable[[], bool]) -> None:
        waiting = 0
        while True:
            async with self._crawl.transaction() as transaction:
                waiting += await self._fill_transaction(transaction)
            waiting = max(waiting, len(self._dispatcher.taken))
            if self._watcher:
                self._watcher.committed(self._crawl.report, waiting)
            if self._dispatcher.taken and is_over():
                self._give_back_waiting()
                self._dispatcher.allowance, self._is_whole = 0, False
            if not self._dispatcher.taken:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(interludes.seconds_left() if interludes else None):
                    await self._has_done.wait()
            if interludes and interludes.seconds_left() <= 0:
                self._give_back_waiting()
                busy = set(self._dispatcher.taken)
                self._outdated |= busy & await interludes.run(busy)

    def _give_back_waiting(self) -> None:
        """Return the pages that no worker has begun to the frontier."""
        while not self._todo.empty():
            _, _, (page, _) = self._todo.get_nowait()
            self._dispatcher.give_back(page)

    async def _fill_transaction(self, transaction: CrawlTransaction) -> int:
        """Write what was read, and go on for a while if more is read meanwhile. Returns as `_write_done` does.

        The pages of a list are read one by one, and a commit for each would take longer than all else.
        """
        grown, entries, end = 0, 0, time.monotonic() + _LONGEST_TRANSACTION
        while True:
            entries += sum(len(outcome.entries or ()) for outcome in self._done)
            grown += await self._write_done(transaction)
            # The writes are only queued so far: the workers go on while the database runs them.
            self._backlog = 0
            self._has_room.set()
            if entries >= _BACKLOG or not self._dispatcher.taken:
                return grown
            await transaction.written()
            if not self._done or time.monotonic() > end:
                return grown

    async def _write_done(self, transaction: CrawlTransaction) -> int:
        """Write what was read and hand out more pages. Returns by how many pages the frontier has grown."""
        outcomes = []
        for outcome in self._done:
            if outcome.page.id in self._outdated:
                self._outdated.remove(outcome.page.id)
                self._dispatcher.give_back(outcome.page)
            else:
                outcomes.append(outcome)
        self._done = []
        self._has_done.clear()
        async with self._writer.writing(transaction, outcomes) as found:
            for outcome in outcomes:
                self._dispatcher.written(outcome.page, outcome.links)
            if self._dispatcher.allowance <= 0 and not self._dispatcher.taken:
                self._is_whole = False
                transaction.pages.fail_pending(f"not read: the crawl reached max_pages = {self._source.max_pages}")
            tasks = await self._dispatcher.take(transaction.pages)
        for task in tasks:
            self._todo.put_nowait((_urgency(task[0]), next(self._numbers), task))
        return found - len(outcomes)


def _urgency(page: PageRecord) -> tuple[bool, int, bool]:
    """Later stages go first, since they finish what is begun. Then come the pages that promise news, latest first."""
    return not page.stage, -page.forecast.due, not page.is_announced


def _name_of(outcome: Outcome) -> str:
    if outcome.last_read is None or outcome.last_read.problems or outcome.last_read.unmet:
        return "failed"
    return "parsed" if outcome.entries is not None else "unchanged" if outcome.fetched else "skipped"
