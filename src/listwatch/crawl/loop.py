"""The crawl loop: workers read pages from the frontier, and one writer commits what came of them in groups."""

import asyncio
import time
from typing import Protocol

from listwatch.crawl.plan import Plan
from listwatch.crawl.reading import Outcome, Reader
from listwatch.crawl.writer import Writer
from listwatch.model.frontier import PageRecord
from listwatch.model.page import Link
from listwatch.model.report import CrawlReport
from listwatch.store.write.crawls import Crawl, CrawlTransaction

#: Pages taken from the frontier and not yet committed.
_WINDOW = 256
#: Workers pause once they have read this many entries since the writer last made room. In a large index a commit
#: rewrites much of each random index whatever its size, so a writer that falls behind needs large groups.
_BACKLOG = 20_000


class Watcher(Protocol):
    """Follows a crawl, for a progress display or for metrics."""

    def page_read(self, source: str, outcome: str, seconds: float) -> None:
        """A page was read; `outcome` is parsed, unchanged, skipped or failed."""

    def committed(self, report: CrawlReport, waiting: int) -> None:
        """Pages were committed; `waiting` is how many this run has found and not yet committed."""


class Loop:
    """The workers and the writer of one pass, which lasts until the frontier is empty."""

    def __init__(self, plan: Plan, crawl: Crawl, reader: Reader, writer: Writer, watcher: Watcher | None) -> None:
        self._source = plan.source
        self._crawl = crawl
        self._reader = reader
        self._writer = writer
        self._watcher = watcher
        self._todo: asyncio.Queue[tuple[PageRecord, list[Link]]] = asyncio.Queue()
        #: The stage of each page that is taken and not yet committed.
        self._taken: dict[int, int] = {}
        self._allowance = plan.source.max_pages - (0 if crawl.rereading else crawl.report.pages)
        self._done: list[Outcome] = []
        self._backlog = 0
        self._has_done, self._has_room = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                workers = [tasks.create_task(self._work()) for _ in range(self._source.concurrency)]
                await self._write()
                for worker in workers:
                    worker.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__

    async def _work(self) -> None:
        while True:
            page, stored_links = await self._todo.get()
            while self._backlog > _BACKLOG:
                self._has_room.clear()
                await self._has_room.wait()
            began = time.monotonic()
            outcome = await self._reader.read(page, stored_links)
            self._done.append(outcome)
            self._backlog += len(outcome.entries or ())
            self._has_done.set()
            if self._watcher:
                self._watcher.page_read(self._source.name, _name_of(outcome), time.monotonic() - began)

    async def _write(self) -> None:
        waiting = 0
        while True:
            async with self._crawl.transaction() as transaction:
                waiting += await self._commit_done(transaction)
                # The writes are only queued so far: the workers go on while the database runs them.
                self._backlog = 0
                self._has_room.set()
            waiting = max(waiting, len(self._taken))
            if self._watcher:
                self._watcher.committed(self._crawl.report, waiting)
            if not self._taken:
                return
            await self._has_done.wait()

    async def _commit_done(self, transaction: CrawlTransaction) -> int:
        """Write what was read and hand out more pages. Returns by how many pages the frontier has grown."""
        outcomes, self._done = self._done, []
        self._has_done.clear()
        async with self._writer.committing(transaction, outcomes) as found:
            for outcome in outcomes:
                del self._taken[outcome.page.id]
            pages = await self._take(transaction)
        for page in pages:
            self._todo.put_nowait(page)
        return found - len(outcomes)

    async def _take(self, transaction: CrawlTransaction) -> list[tuple[PageRecord, list[Link]]]:
        room = min(max(_WINDOW, 2 * self._source.concurrency) - len(self._taken), self._allowance)
        if room <= 0:
            if not self._taken:
                transaction.pages.fail_pending(f"not read: the crawl reached max_pages = {self._source.max_pages}")
            return []
        pages = await transaction.pages.pending(room, self._taken)
        stage = min([*self._taken.values(), *(page.stage for page, _ in pages[:1])], default=0)
        pages = [(page, links) for page, links in pages if page.stage <= stage]
        self._taken.update((page.id, page.stage) for page, _ in pages)
        self._allowance -= len(pages)
        return pages


def _name_of(outcome: Outcome) -> str:
    if outcome.last_read is None or outcome.last_read.problems or outcome.last_read.unmet:
        return "failed"
    return "parsed" if outcome.entries is not None else "unchanged" if outcome.fetched else "skipped"
