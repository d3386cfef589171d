"""One crawl of one source, from claiming it to its report."""

from collections.abc import Iterable
from contextlib import nullcontext

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_exponential

from listwatch.config.source import INGESTED, Source
from listwatch.crawl.frontier import FoundLink, enqueue
from listwatch.crawl.loop import Loop, Watcher
from listwatch.crawl.plan import Plan, origins_of, plan_for
from listwatch.crawl.reading import Reader, TimeSlicer
from listwatch.crawl.removals import Removals
from listwatch.crawl.writer import Writer
from listwatch.errors import ListwatchError, StoreUnavailable, UsageError
from listwatch.fetch.fetcher import Fetcher
from listwatch.fetch.pacing import LocalBudget, strictest_rates
from listwatch.model.report import CrawlReport, Problem
from listwatch.store.database import Database, Lease
from listwatch.store.write.crawls import begin_crawl, lease_source, source_type
from listwatch.text.times import now

_FULL = "+full"
#: Seconds for which a database that cannot be reached is waited out.
_PATIENCE = 300
_LONG_SLICE = 0.008


class Crawler:
    """Crawls sources into one index. Crawls may run side by side, and share each host's budget."""

    def __init__(self, database: Database, watcher: Watcher | None = None, *, owns_loop: bool = False) -> None:
        """`owns_loop` says that nothing else on the event loop, such as a web server, needs to answer quickly."""
        self._database = database
        self._watcher = watcher
        self._slicer = TimeSlicer(_LONG_SLICE if owns_loop else 0)
        self.budget = database.host_budget() or LocalBudget()
        self._intervals: dict[str, float] = {}

    def share_hosts(self, sources: Iterable[Source]) -> None:
        """Keep to the strictest rate that any of these sources sets for a host, whichever of them is crawled."""
        intervals = strictest_rates((source, origins_of(source)) for source in sources)
        self._intervals.clear()
        self._intervals.update(intervals)

    async def crawl(
        self, source: Source, *, full: bool = False, accept_removals: bool = False, lease: Lease | None = None
    ) -> CrawlReport:
        """Crawl the source, or resume its interrupted crawl. Raises Busy if another process is at it.

        `lease` is the source's, if the caller holds it already.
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
        return await retrying(self._crawl, plan, full, accept_removals, lease)

    async def record_failure(
        self, name: str, reason: str, kind: str = "", *, lease: Lease | None = None
    ) -> CrawlReport:
        """Record a crawl that could not start, so that `status` and notifications tell of it."""
        async with nullcontext(lease) if lease else lease_source(self._database, name) as held:
            crawl = await begin_crawl(self._database, held, name, kind, None, [""])
            async with crawl.transaction() as transaction:
                await transaction.finish([Problem("", reason)])
        return crawl.report

    async def _crawl(self, plan: Plan, full: bool, accept_removals: bool, held: Lease | None) -> CrawlReport:
        source = plan.source
        if await source_type(self._database, source.name) == INGESTED:
            raise UsageError(f"{source.name} holds ingested pages: rename the source file, or `forget` the source")
        fingerprints = [plan.fingerprint + _FULL] if full else [plan.fingerprint, plan.fingerprint + _FULL]
        url = getattr(source.options, "url", None) or next(iter(plan.origins), None)
        async with (
            nullcontext(held) if held else lease_source(self._database, source.name) as lease,
            Fetcher(source, plan.origins, self.budget, intervals=self._intervals) as fetcher,
        ):
            crawl = await begin_crawl(self._database, lease, source.name, source.type, url, fingerprints)
            async with crawl.transaction() as transaction:
                await enqueue(transaction.pages, map(FoundLink, plan.start.links), crawl.report.id)
            full = crawl.fingerprint.endswith(_FULL)
            reader = Reader(plan, fetcher, crawl.report.started or now(), full=full, slicer=self._slicer)
            while crawl.report.finished is None:
                await Loop(plan, crawl, reader, Writer(plan, crawl, fetcher.allows), self._watcher).run()
                async with crawl.transaction() as transaction:
                    if await Removals(crawl, transaction, plan.path_filter).settle(accept=accept_removals):
                        await transaction.finish([Problem("", reason) for reason in plan.start.problems])
        return crawl.report


def is_as_crawled(source: Source, fingerprint: str) -> bool:
    """Whether the crawl that has this fingerprint was made with the source's present options."""
    try:
        return plan_for(source).fingerprint == fingerprint.removesuffix(_FULL)
    except ListwatchError:
        return not fingerprint
