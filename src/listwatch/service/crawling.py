"""Crawling once what a user names, and ingesting saved pages."""

import asyncio
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.crawl.crawler import Crawler
from listwatch.crawl.ingest import Ingested, ingest
from listwatch.errors import Busy, PageError, UsageError, raise_first
from listwatch.model.alert import Alert
from listwatch.model.report import CrawlReport, Problem, SourceStatus
from listwatch.notify.notifier import Notifier
from listwatch.present.timeline import Line
from listwatch.service.judging import Judging
from listwatch.service.targets import clean_address, is_address, named_source, source_at, start_of
from listwatch.service.upkeep import apply_retention
from listwatch.service.workspace import Locations, Workspace
from listwatch.store.browse.sources import source_statuses
from listwatch.store.database import Database
from listwatch.text.strings import printable
from listwatch.text.times import now, to_millis

SOURCES_AT_ONCE = 16
#: The most changes of one crawl that are read back to be told by package.
_MOST_FOLDED = 50_000


class CrawlObserver:
    """Is told how crawls go, and ignores it. The terminal's progress display overrides the methods."""

    def running(self) -> AbstractContextManager[None]:
        """Entered around all the crawls."""
        return nullcontext()

    def crawling(self, source: str) -> AbstractContextManager[None]:
        """Entered around the crawl of one source."""
        return nullcontext()

    def page_read(self, source: str, outcome: str, seconds: float) -> None: ...

    def committed(self, report: CrawlReport, waiting: int) -> None: ...

    def finished(self, report: CrawlReport, updates: Sequence[Line] = ()) -> None:
        """`updates` has a line for each package that has changed in a repository."""

    def say(self, line: str) -> None: ...


@dataclass(slots=True)
class CrawlOutcome:
    #: One for each target, in their order; or Busy, where another process is crawling the source.
    results: list[CrawlReport | Busy]
    #: Why each notification target that failed did so.
    undelivered: Sequence[str] = ()
    #: The alerts that the crawls raised or added to.
    alerts: Sequence[Alert] = ()

    @property
    def ok(self) -> bool:
        return not self.undelivered and all(isinstance(it, CrawlReport) and it.ok for it in self.results)


def checked_targets(config: Config, targets: Sequence[str]) -> list[str]:
    """Source names and clean addresses, by default every enabled source. Raises for a wrong one, fetching nothing."""
    for target in targets:
        if not is_address(target) and target not in config.unusable:
            named_source(config, target)
    given = [clean_address(target) if is_address(target) else target for target in targets]
    return given or [*(name for name, source in config.sources.items() if source.enabled), *config.unusable]


async def crawl(
    workspace: Workspace,
    config: Config,
    targets: Sequence[str],
    observer: CrawlObserver,
    *,
    full: bool = False,
    quick: bool = False,
    accept_removals: bool = False,
    notify: bool = False,
    owns_loop: bool = False,
    trust_project: bool = False,
) -> CrawlOutcome:
    """Crawl checked targets. One that cannot be crawled is reported, and keeps no other from its crawl.

    A caller that `owns_loop` has them crawled side by side. Any other shares its event loop, and gets one at a time.
    With `notify` it stands in for the daemon: it delivers before, during and after the crawls, then applies retention.
    """
    if quick and (full or accept_removals):
        raise UsageError("a quick crawl neither reads every page nor confirms removals: ask for one or the other")
    database = workspace.database
    notifier, raised = Notifier(database, config.settings), dict[int, Alert]()

    def alerted(alert: Alert) -> None:
        raised[alert.id] = alert
        notifier.wake()

    judging = Judging(database, lambda: config.settings.alerts, alerted)
    crawler = Crawler(database, observer, around_crawl=judging)
    crawler.failing_after = config.settings.failing_after
    slots = asyncio.Semaphore(SOURCES_AT_ONCE if owns_loop else 1)

    async def in_turn(source: Source) -> CrawlReport | Busy:
        async with slots:
            result = await crawl_source(
                crawler, observer, source, full=full, quick=quick, accept_removals=accept_removals
            )
        notifier.wake()
        return result

    async with notifier.delivering() if notify else nullcontext(list[str]()) as undelivered:
        known = await source_statuses(database, problems=0) if any(map(is_address, targets)) else []
        indexed = {it.name: it for it in known}
        found = [await _resolve(config, crawler, observer, target, indexed, trust_project) for target in targets]
        sources = {it.name: it for it in found if isinstance(it, Source)}
        crawler.share_hosts([*config.sources.values(), *sources.values()])
        with observer.running():
            try:
                async with asyncio.TaskGroup() as tasks:
                    crawls = {name: tasks.create_task(in_turn(source)) for name, source in sources.items()}
            except ExceptionGroup as errors:
                raise_first(errors)
    if notify:
        await apply_retention(database, config.settings)
    results = [crawls[it.name].result() if isinstance(it, Source) else it for it in found]
    return CrawlOutcome(results, undelivered, list(raised.values()))


async def crawl_source(
    crawler: Crawler,
    observer: CrawlObserver,
    source: Source,
    *,
    full: bool = False,
    quick: bool = False,
    accept_removals: bool = False,
) -> CrawlReport | Busy:
    try:
        with observer.crawling(source.name):
            report = await crawler.crawl(source, full=full, quick=quick, accept_removals=accept_removals)
    except Busy as error:
        observer.say(f"{source.name}: not crawled, since another crawl of it is already running ({error})")
        return error
    observer.finished(report, await _updates(crawler.database, source, report))
    return report


async def _updates(database: Database, source: Source, report: CrawlReport) -> list[Line]:
    """One update in a repository is many entries, so that their counts say little."""
    news = report.added - report.baseline + report.changed + report.removed
    if not 0 < news <= _MOST_FOLDED:
        return []
    from listwatch.extract.repositories.base import RepositoryOptions
    from listwatch.query import parse_query
    from listwatch.store.browse.timeline import read_timeline
    from listwatch.store.search.log import id_before

    if not isinstance(source.options, RepositoryOptions):
        return []
    query = parse_query(f"crawl:{report.id} baseline:false", changes=True)
    async with database.read() as view:
        after = await id_before(view, to_millis(report.started or now()))
    return (await read_timeline(database, query, limit=0, after=after)).lines


async def _resolve(
    config: Config,
    crawler: Crawler,
    observer: CrawlObserver,
    target: str,
    indexed: dict[str, SourceStatus],
    trust_project: bool,
) -> Source | CrawlReport | Busy:
    """The source that a target means, or why it cannot be crawled. A source made for an address joins `indexed`."""
    if is_address(target):
        try:
            source = await source_at(config, target, crawler.budget, indexed, trust_project=trust_project)
        except PageError as error:
            observer.say(str(error))
            reason = str(error).removeprefix(f"{target}: ")
            return CrawlReport(target, started=now(), finished=now(), failed=1, problems=[Problem(target, reason)])
        indexed[source.name] = SourceStatus(source.name, source.type, start_of(source))
        return source
    if target not in config.unusable:
        return config.sources[target]
    try:
        report = await crawler.record_failure(target, config.unusable[target])
    except Busy as error:
        observer.say(f"{target}: {config.unusable[target]}")
        return error
    observer.finished(report)
    return report


async def ingest_files(locations: Locations, files: Sequence[Path], source: str) -> list[Ingested]:
    """Index saved pages under a source that is never crawled."""
    source = source.strip()
    if not source or printable(source) != source:
        raise UsageError("--source needs a name of printable characters")
    if source in locations.source_names():
        raise UsageError(f"{source} is a crawled source, and saved pages are kept apart: choose another --source")
    async with locations.open() as workspace:
        return await ingest(workspace.database, files, source)
