"""The daemon's health, for systemd's watchdog and /healthz, and its own metrics (the index's are in web/)."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Collection, Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from listwatch.daemon import systemd
from listwatch.daemon.scheduler import Scheduler
from listwatch.errors import StoreError
from listwatch.model.report import CrawlReport
from listwatch.store.database import Database

log = logging.getLogger(__name__)

#: Seconds between checks, unless the watchdog needs more of them; and how long a part may take to answer.
_EVERY = 5.0
_STUCK = 60.0


class Health:
    """Checks that the scheduler and the database's writer still answer."""

    def __init__(self, database: Database, scheduler: Scheduler) -> None:
        self._database = database
        self._scheduler = scheduler
        self._watchdog = systemd.watchdog_seconds()
        self._stuck: str | None = None
        #: When the database last failed after having worked, on the monotonic clock, and its error.
        self._cut_off: tuple[float, str] | None = None

    def problem(self) -> str | None:
        is_unwritable = self._cut_off or self._scheduler.write_fault
        return self._stuck or ("the database cannot be written to" if is_unwritable else None)

    def outage(self, sources: Iterable[str]) -> tuple[str, str] | None:
        """A source that is not watched because the index cannot be written to, and the error. Blips are left out."""
        if self._cut_off and time.monotonic() > self._cut_off[0] + _STUCK:
            return next(((source, self._cut_off[1]) for source in sources), None)
        return self._scheduler.write_fault

    async def run(self) -> None:
        while True:
            await self._ask("scheduler", self._scheduler.wait_for_pass())
            await self._ask("writer", self._try_writer())
            if self._watchdog:
                systemd.notify("WATCHDOG=1")
            await asyncio.sleep(min(_EVERY, self._watchdog / 4) if self._watchdog else _EVERY)

    async def _ask(self, part: str, answer: Awaitable[None]) -> None:
        # In time to be logged before the watchdog ends the process.
        patience = min(_STUCK, self._watchdog / 2) if self._watchdog else _STUCK

        def complain() -> None:
            self._stuck = f"the {part} has not answered for over {patience:g} s"
            log.error("%s", self._stuck)

        alarm = asyncio.get_running_loop().call_later(patience, complain)
        try:
            await answer
        finally:
            alarm.cancel()
        if self._stuck:
            log.info("the %s answers again", part)
        self._stuck = None

    async def _try_writer(self) -> None:
        """An error is an answer too: restarting the daemon would not bring a database back."""
        try:
            async with self._database.write() as transaction:
                await transaction.fetch("SELECT 1")
        except StoreError as error:
            if not self._cut_off:
                log.error("%s; waiting for the database", error)
            self._cut_off = self._cut_off or (time.monotonic(), str(error))
        else:
            if self._cut_off:
                log.info("the database is back")
            self._cut_off = None


_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_CHANGE_TYPES = ("added", "changed", "removed")


class Metrics:
    """Counts what this process does, as its crawls' `Watcher`. No figure is labelled by source."""

    def __init__(self) -> None:
        registry = self._registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._pages = Counter("listwatch_pages", "Pages read, by outcome.", ["outcome"], registry=registry)
        self._changes = Counter("listwatch_changes", "Changes of finished crawls.", ["type"], registry=registry)
        self._crawls = Counter("listwatch_crawls", "Complete crawls, by outcome.", ["outcome"], registry=registry)
        self._quick_crawls = Counter(
            "listwatch_quick_crawls", "Quick crawls, by outcome.", ["outcome"], registry=registry
        )
        self._running = Gauge("listwatch_crawls_running", "Crawls under way.", registry=registry)
        self._seconds = Histogram(
            "listwatch_fetch_seconds",
            "Time to fetch and extract a page, with retries and waits for its host.",
            buckets=_BUCKETS,
            registry=registry,
        )
        self._progress: dict[str, int] = {}
        # A series that appears only with its first event hides that event from rate().
        for counter, labels in (
            (self._pages, ("parsed", "unchanged", "skipped", "failed")),
            (self._changes, (*_CHANGE_TYPES, "baseline")),
            (self._crawls, ("ok", "held", "partial", "failing")),
            (self._quick_crawls, ("ok", "held", "partial", "failing")),
        ):
            for label in labels:
                counter.labels(label)

    def page_read(self, source: str, outcome: str, seconds: float) -> None:
        self._pages.labels(outcome).inc()
        if outcome != "skipped":
            self._seconds.observe(seconds)

    def committed(self, report: CrawlReport, waiting: int) -> None:
        if not report.quick:
            self._progress[report.source] = report.pages

    def pages_read(self, source: str) -> int:
        """How many pages the source's unfinished crawl has read."""
        return self._progress.get(source, 0)

    def finished(self, report: CrawlReport) -> None:
        if not report.quick:
            self._progress.pop(report.source, None)
        counts = (report.added - report.baseline, report.changed, report.removed)
        for label, count in (*zip(_CHANGE_TYPES, counts, strict=True), ("baseline", report.baseline)):
            self._changes.labels(label).inc(max(count, 0))
        outcome = ("partial" if report.pages else "failing") if report.failed else "ok"
        crawls = self._quick_crawls if report.quick else self._crawls
        crawls.labels("held" if report.held else outcome).inc()

    def exposition(self, crawling: Collection[str]) -> bytes:
        self._running.set(len(crawling))
        return generate_latest(self._registry)
