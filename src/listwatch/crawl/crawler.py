"""One crawl of one source: workers read pages from the frontier, and one writer commits them in groups."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from itertools import count
from typing import Protocol

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_exponential

from listwatch.config.source import INGESTED, Source
from listwatch.crawl.departures import Confirmation, count_held
from listwatch.crawl.dispatch import Dispatcher, Task
from listwatch.crawl.frontier import FoundLink, enqueue
from listwatch.crawl.plan import Plan, origins_of, plan_for
from listwatch.crawl.read.outcome import Outcome
from listwatch.crawl.read.reading import Reader
from listwatch.crawl.releases import Pins, load_history
from listwatch.crawl.removals import Removals
from listwatch.crawl.write.writer import Writer
from listwatch.errors import ListwatchError, StoreUnavailable, UsageError
from listwatch.fetch.fetcher import Fetcher
from listwatch.fetch.pacing import LocalBudget, strictest_rates
from listwatch.model.report import CrawlReport, Problem
from listwatch.store.database import Database, Lease
from listwatch.store.write.crawls import Crawl, CrawlTransaction, begin_crawl, lease_source, source_type

_FULL = "+full"
#: Seconds for which a database that cannot be reached is waited out.
_PATIENCE = 300
#: Pages taken from the frontier and not yet committed.
_WINDOW = 256
#: Workers pause once they have read this many entries since the writer last made room. In a large index a commit
#: rewrites much of each random index whatever its size, so a writer that falls behind needs large groups.
_BACKLOG = 20_000
#: Seconds after which a transaction takes in no more pages. Other sources and nodes are waiting for it.
_LONGEST_GROUPING = 0.5


class Watcher(Protocol):
    """Follows a crawl, for a progress display or for metrics."""

    def page_read(self, source: str, outcome: str, seconds: float) -> None:
        """A page was read; `outcome` is parsed, unchanged, skipped or failed."""

    def committed(self, report: CrawlReport, waiting: int) -> None:
        """Pages were committed; `waiting` is how many this run has found and not yet committed."""


#: Entered around each crawl, with the source's lease held. It may fetch too, within the source's limits.
Companion = Callable[[Plan, Fetcher], AbstractAsyncContextManager[None]]


class Crawler:
    """Crawls sources into one index. Crawls may run side by side, and share each host's budget."""

    def __init__(
        self,
        database: Database,
        watcher: Watcher | None = None,
        *,
        companion: Companion = lambda *_: nullcontext(),
    ) -> None:
        self._database = database
        self._watcher = watcher
        self._companion = companion
        self.budget = database.host_budget() or LocalBudget()
        self._intervals: dict[str, float] = {}

    def share_hosts(self, sources: Iterable[Source]) -> None:
        """Keep to the strictest rate that any of these sources sets for a host, whichever of them is crawled."""
        intervals = strictest_rates((source, origins_of(source)) for source in sources)
        self._intervals.clear()
        self._intervals.update(intervals)

    async def crawl(
        self,
        source: Source,
        *,
        full: bool = False,
        accept_removals: bool = False,
        confirm_after: float = 0,
        lease: Lease | None = None,
    ) -> CrawlReport:
        """Crawl the source, or resume its interrupted crawl. Raises Busy if another process is at it.

        Removals are confirmed only once held for `confirm_after` seconds. `lease` is the source's, if the caller
        holds it already.
        """
        try:
            plan = plan_for(source)
        except ListwatchError as error:
            return await self.record_failure(source.name, str(error), source.type, lease=lease)
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(StoreUnavailable),
            wait=wait_exponential(0.25, max=5),
            stop=stop_after_delay(_PATIENCE),
            reraise=True,
        )
        return await retrying(self._crawl, plan, full, Confirmation(accept_removals, confirm_after), lease)

    async def record_failure(
        self, name: str, reason: str, kind: str = "", *, lease: Lease | None = None
    ) -> CrawlReport:
        """Record a crawl that could not start, so that `status` and notifications tell of it."""
        async with nullcontext(lease) if lease else lease_source(self._database, name) as held:
            crawl = await begin_crawl(self._database, held, name, kind, None, [""], has_file=True)
            async with crawl.transaction() as transaction:
                crawl.report.held = count_held((await transaction.pages.holds()).values())
                await transaction.finish([Problem("", reason)])
        return crawl.report

    async def _crawl(self, plan: Plan, full: bool, confirmation: Confirmation, held: Lease | None) -> CrawlReport:
        source = plan.source
        if await source_type(self._database, source.name) == INGESTED:
            raise UsageError(f"{source.name} holds ingested pages: rename the source file, or `forget` the source")
        fingerprints = [it + suffix for it in plan.resumable for suffix in ((_FULL,) if full else ("", _FULL))]
        url = getattr(source.options, "url", None) or next(iter(plan.origins), None)
        async with (
            nullcontext(held) if held else lease_source(self._database, source.name) as lease,
            Fetcher(
                source, plan.origins, self.budget, intervals=self._intervals, credentials=plan.extractor.credentials
            ) as fetcher,
            self._companion(plan, fetcher),
        ):
            crawl = await begin_crawl(
                self._database, lease, source.name, source.type, url, fingerprints, has_file=bool(source.file)
            )
            async with crawl.transaction() as transaction:
                await enqueue(transaction.pages, map(FoundLink, plan.start.links), crawl.report.id, plan.rules)
                await Pins(plan).renew(transaction)
            full = crawl.fingerprint.endswith(_FULL)
            history = partial(load_history, crawl)
            reader = Reader(plan, fetcher, crawl.report, full=full, history=history)
            while crawl.report.finished is None:
                await Loop(plan, crawl, reader, Writer(plan, crawl, fetcher.allows), self._watcher).run()
                async with crawl.transaction() as transaction:
                    if await Removals(crawl, transaction, plan, confirmation).settle():
                        await transaction.finish([Problem("", reason) for reason in plan.start.problems])
        return crawl.report


def is_as_crawled(source: Source, fingerprint: str) -> bool:
    """Whether the crawl that has this fingerprint was made with the source's present options."""
    try:
        return plan_for(source).fingerprint == fingerprint.removesuffix(_FULL)
    except ListwatchError:
        return not fingerprint


class Loop:
    """The workers and the writer of one pass, which lasts until the frontier is empty."""

    def __init__(self, plan: Plan, crawl: Crawl, reader: Reader, writer: Writer, watcher: Watcher | None) -> None:
        self._source = plan.source
        self._crawl = crawl
        self._reader = reader
        self._writer = writer
        self._watcher = watcher
        #: Later stages go first, since they finish what is begun; then the order in which pages were handed out.
        self._todo: asyncio.PriorityQueue[tuple[bool, int, Task]] = asyncio.PriorityQueue()
        self._numbers = count()
        allowance = plan.source.max_pages - (0 if crawl.rereading else crawl.report.pages)
        self._dispatcher = Dispatcher(max(_WINDOW, 2 * plan.source.concurrency), allowance)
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
            _, _, (page, stored_links) = await self._todo.get()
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
                waiting += await self._write_groups(transaction)
            waiting = max(waiting, len(self._dispatcher.taken))
            if self._watcher:
                self._watcher.committed(self._crawl.report, waiting)
            if not self._dispatcher.taken:
                return
            await self._has_done.wait()

    async def _write_groups(self, transaction: CrawlTransaction) -> int:
        """Write what was read, and go on for a while if more is read meanwhile. Returns as `_write_done` does.

        The pages of a list are read one by one, and a commit for each would take longer than all else.
        """
        grown, entries, end = 0, 0, time.monotonic() + _LONGEST_GROUPING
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
        outcomes, self._done = self._done, []
        self._has_done.clear()
        async with self._writer.committing(transaction, outcomes) as found:
            for outcome in outcomes:
                self._dispatcher.committed(outcome.page, outcome.links)
            if self._dispatcher.allowance <= 0 and not self._dispatcher.taken:
                transaction.pages.fail_pending(f"not read: the crawl reached max_pages = {self._source.max_pages}")
            tasks = await self._dispatcher.take(transaction.pages)
        for task in tasks:
            self._todo.put_nowait((not task[0].stage, next(self._numbers), task))
        return found - len(outcomes)


def _name_of(outcome: Outcome) -> str:
    if outcome.last_read is None or outcome.last_read.problems or outcome.last_read.unmet:
        return "failed"
    return "parsed" if outcome.entries is not None else "unchanged" if outcome.fetched else "skipped"
