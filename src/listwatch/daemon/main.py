"""The daemon's parts, wired together."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from listwatch.config.loading import Config
from listwatch.config.settings import Settings
from listwatch.crawl.crawler import Crawler
from listwatch.daemon import systemd
from listwatch.daemon.monitoring import Health, Metrics
from listwatch.daemon.process import descriptors_for_crawls
from listwatch.daemon.reloading import ConfigWatch
from listwatch.daemon.runner import CrawlRunner, jobs_in
from listwatch.daemon.scheduler import Scheduler
from listwatch.errors import StoreError, StoreUnavailable
from listwatch.model.alert import Alert
from listwatch.model.report import CrawlReport
from listwatch.notify.notifier import Notifier
from listwatch.notify.outage import announce_outages
from listwatch.present.alerts import summary
from listwatch.service.judging import Judging
from listwatch.service.upkeep import apply_retention
from listwatch.service.workspace import Workspace
from listwatch.store.database import Database
from listwatch.text.strings import counted, printable
from listwatch.version import __version__

log = logging.getLogger(__name__)

_LONGEST_RETRY = 30
_DAY = 86400

_Result = TypeVar("_Result")


class Daemon:
    """Runs the scheduler, the notifier, upkeep and the web server, for which it is the `Control`."""

    def __init__(self, database: Database, directory: Path, config: Config) -> None:
        self._database = database
        self._directory = directory
        self._config = config
        self._workspace = Workspace(database, lambda: self._config)
        self._metrics = Metrics()
        judging = Judging(database, lambda: self._config.settings.alerts, self._alerted)
        self._crawler = Crawler(database, self._metrics, around_crawl=judging)
        runner = CrawlRunner(database, self._crawler, self._finished)
        self._scheduler = Scheduler(database, runner, self._metrics.pages_read, descriptors_for_crawls())
        self._health = Health(database, self._scheduler)
        self._news = asyncio.Event()
        #: The tasks that are started anew when listwatch.toml changes.
        self._background: list[asyncio.Task[None]] = []

    def crawl_now(self, name: str) -> bool:
        return self._scheduler.crawl_now(name)

    def accept_removals(self, name: str) -> bool:
        return self._scheduler.accept_removals(name)

    def progress(self, name: str) -> Literal["waiting", "crawling"] | None:
        if self._scheduler.is_waiting(name):
            return "waiting"
        return "crawling" if name in self._scheduler.crawling else None

    def unhealthy(self) -> str | None:
        return self._health.problem()

    async def metrics(self) -> bytes:
        from listwatch.web.metrics import index_metrics

        own = self._metrics.exposition(self._scheduler.crawling)
        try:
            return own + await index_metrics(self._workspace)
        except StoreError:
            return own

    async def run(self, listen: tuple[str, int] | None, watch: ConfigWatch, reload: asyncio.Event) -> None:
        """Run the daemon until the task is cancelled."""
        async with AsyncExitStack() as stack:
            if listen:
                from listwatch.web.server import serving

                web = serving(self._workspace, listen, control=self)
                log.info("listening on %s", await stack.enter_async_context(web))
            await waiting_out(StoreUnavailable, Notifier(self._database, self._config.settings).register)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._scheduler.run())
                tasks.create_task(self._health.run())
                tasks.create_task(
                    announce_outages(lambda: self._config.settings, lambda: self._health.outage(jobs_in(self._config)))
                )
                await self._apply(self._config, tasks, f"listwatch {__version__} started on {self._database.location}")
                while True:
                    await watch.changed(reload)
                    systemd.notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
                    await self._apply(await watch.reloaded(self._config), tasks, "reloaded")

    async def _apply(self, config: Config, tasks: asyncio.TaskGroup, news: str) -> None:
        settings = config.settings
        notifier = Notifier(self._database, settings)
        # Before any crawl under the new configuration, or a new target would miss it.
        await waiting_out(StoreError, notifier.register)
        # Stopping a delivery midway repeats its message, so they are left alone when only sources changed.
        if not self._background or settings != self._config.settings:
            for task in self._background:
                task.cancel()
            await asyncio.gather(*self._background, return_exceptions=True)
            jobs = (partial(notifier.run, self._news), partial(_keep_pruned, self._database, settings))
            self._background = [tasks.create_task(waiting_out(Exception, job)) for job in jobs]
        self._config = config
        self._crawler.share_hosts(config.sources.values())
        self._crawler.failing_after = settings.failing_after
        self._scheduler.configure(config)
        _log_faults(config)
        status = f"watching {counted(len(jobs_in(config)), 'source')}"
        log.info("%s: %s in %s", news, status, self._directory)
        systemd.notify("READY=1", f"STATUS={status}")

    def _alerted(self, alert: Alert) -> None:
        level, fields = (
            logging.WARNING if alert.level == "high" else logging.INFO,
            {"source": alert.source, "alert": alert.id},
        )
        log.log(level, "%s: %s", alert.source, printable(summary(alert)), extra={"fields": fields})
        self._news.set()

    def _finished(self, report: CrawlReport) -> None:
        self._metrics.finished(report)
        self._news.set()


async def waiting_out(kind: type[Exception], work: Callable[[], Awaitable[_Result]]) -> _Result:
    """Do `work` again and again until it ends without that kind of error."""
    retrying = AsyncRetrying(
        retry=retry_if_exception_type(kind), wait=wait_exponential(0.5, max=_LONGEST_RETRY), before_sleep=_log_retry
    )
    async for attempt in retrying:
        with attempt:
            result = await work()
    return result


def _log_retry(state: RetryCallState) -> None:
    error = state.outcome.exception() if state.outcome else None
    unexpected = None if isinstance(error, StoreError) else error
    log.error("%s; trying again in %g s", error, state.upcoming_sleep, exc_info=unexpected)


async def _keep_pruned(database: Database, settings: Settings) -> None:
    while True:
        if pruned := await apply_retention(database, settings):
            log.info("pruned %s and %s", counted(pruned.versions, "old version"), counted(pruned.releases, "release"))
        await asyncio.sleep(_DAY)


def _log_faults(config: Config) -> None:
    for problem in config.problems:
        log.error("%s (the last good settings stay in force)", problem)
    for name, problems in config.broken.items():
        outcome = "its last good version stays in force" if name in config.sources else "it is not crawled"
        for problem in problems:
            log.error("%s (%s)", problem, outcome, extra={"fields": {"source": name}})
    for warning in (*config.unusable.values(), *config.warnings):
        log.warning("%s", warning)
