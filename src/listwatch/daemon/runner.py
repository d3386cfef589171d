"""One scheduled crawl: win the source's lease, see that it is still due, crawl it, and set its next run."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.crawl.crawler import Crawler, is_as_crawled
from listwatch.crawl.quick.interludes import QuickSchedule
from listwatch.daemon import schedule
from listwatch.errors import Busy, ListwatchError, StoreError
from listwatch.model.report import CrawlReport
from listwatch.store.database import Database, Lease
from listwatch.store.schedule import ScheduleState, fruitless_crawls, save_schedule_state, schedule_states
from listwatch.store.write.crawls import lease_source

log = logging.getLogger(__name__)

_PROBLEMS_LOGGED = 3
#: Seconds between the failed crawls of a source that lacks a secret, unless `every` under [defaults] is shorter.
_UNUSABLE_EVERY = 300.0


@dataclass(frozen=True, slots=True)
class Unusable:
    """A source that lacks a secret. Its crawls are recorded as failed, so that notifications tell of it."""

    name: str
    reason: str
    every: schedule.Every


Job = Source | Unusable


def jobs_in(config: Config) -> dict[str, Job]:
    every = min(config.settings.defaults.get("every", (_UNUSABLE_EVERY,))[0], _UNUSABLE_EVERY)
    jobs: dict[str, Job] = {name: Unusable(name, reason, (every, every)) for name, reason in config.unusable.items()}
    return jobs | {name: source for name, source in config.sources.items() if source.enabled}


def quick_interval(job: Job) -> float | None:
    return job.quick_interval if isinstance(job, Source) else None


def was_edited(job: Job, state: ScheduleState) -> bool:
    """Whether the source's latest crawl was made with other options."""
    if state.fingerprint is None:
        return False
    return not is_as_crawled(job, state.fingerprint) if isinstance(job, Source) else bool(state.fingerprint)


class CrawlRunner:
    def __init__(self, database: Database, crawler: Crawler, on_report: Callable[[CrawlReport], None]) -> None:
        self._database = database
        self._crawler = crawler
        self._on_report = on_report
        #: For each source, the removals that its last crawl held and the problems that it met.
        self._troubles: dict[str, tuple[object, ...]] = {}

    async def run(
        self,
        job: Job,
        *,
        even_if_early: bool,
        confirm: bool = False,
        only_quick: bool = False,
        on_start: Callable[[ScheduleState, bool], None],
    ) -> ScheduleState:
        """Crawl the source if it is due, and return its schedule afterwards. Raises Busy or StoreError.

        With `confirm`, the crawl records what is held and still missing, however early it comes. If no complete crawl
        is due, or with `only_quick`, a quick one is made if that is due. `on_start` is told whether it is quick.
        """
        async with lease_source(self._database, job.name) as lease:
            state = (await schedule_states(self._database, job.name)).get(job.name, ScheduleState())
            if lease.abandoned and (state.is_unfinished or state.is_quick_unfinished):
                state = await self._count_crash(job.name, lease, state)
            is_early = schedule.due_at(state) > time.time()
            quick = only_quick or (is_early and not even_if_early)
            if quick and schedule.quick_due_at(state, quick_interval(job), time.time()) > time.time():
                return state
            on_start(state, quick)
            confirm_after = 0 if confirm else schedule.confirm_after(job.every, is_early=is_early)
            report = await self._crawl(job, replace(lease, abandoned=False), state, confirm_after, quick=quick)
            if not report.quick:
                await save_schedule_state(self._database, lease, job.name, await self._after(job, state, report))
            state = (await schedule_states(self._database, job.name)).get(job.name, state)
        self._finished(report)
        return state

    def _finished(self, report: CrawlReport) -> None:
        # A quick crawl that finds what the one before it found is not worth a line.
        trouble = (report.held, *report.problems)
        is_routine = report.quick and not report.has_changes and self._troubles.get(report.source, (0,)) == trouble
        self._troubles[report.source] = trouble
        _log_report(report, is_routine=is_routine)
        self._on_report(report)

    async def _count_crash(self, name: str, lease: Lease, state: ScheduleState) -> ScheduleState:
        state = replace(state, crashes=state.crashes + 1)
        if state.crashes >= schedule.SUSPECT:
            wait = schedule.wait_after_crashes(state.crashes)
            state = replace(state, next_run=time.time() + wait)
            message = "%s: the process died during its last %d crawls; trying again in %.0f s"
            log.error(message, name, state.crashes, wait, extra={"fields": {"source": name}})
        await save_schedule_state(self._database, lease, name, state)
        return state

    async def _crawl(
        self, job: Job, lease: Lease, state: ScheduleState, confirm_after: float, *, quick: bool
    ) -> CrawlReport:
        if isinstance(job, Unusable):
            return await self._crawler.record_failure(job.name, job.reason, lease=lease)
        quick_schedule = None
        if interval := job.quick_interval:
            first_in = schedule.first_interlude_in(state, interval, time.time())
            quick_schedule = QuickSchedule(first_in, interval, self._finished)
        try:
            return await self._crawler.crawl(
                job, quick=quick, confirm_after=confirm_after, lease=lease, schedule=quick_schedule
            )
        except (Busy, StoreError):
            raise
        except ListwatchError as error:
            reason = str(error)
        except Exception as error:
            log.exception("%s: the crawl met a fault in listwatch or a plug-in", job.name)
            reason = f"the crawl ended with an unexpected {type(error).__name__}; the daemon's log has the details"
        return await self._crawler.record_failure(job.name, reason, job.type, lease=lease)

    async def _after(self, job: Job, before: ScheduleState, report: CrawlReport) -> ScheduleState:
        period = schedule.next_period(job.every, before.period, report)
        fruitless = 0 if report.pages else await fruitless_crawls(self._database, job.name, schedule.FULL_BACK_OFF)
        # Not from `report.finished`, which PostgreSQL keeps from going back when the clock does.
        return ScheduleState(time.time() + schedule.wait_after_crawl(period, fruitless), period)


def _log_report(report: CrawlReport, *, is_routine: bool) -> None:
    counts = ("pages", "unchanged", "failed", "added", "baseline", "changed", "removed", "held")
    fields = {"source": report.source, "crawl": report.id} | {name: getattr(report, name) for name in counts}
    summary = f"{'resumed; ' if report.resumed else ''}{report.summary()}"
    if report.quick:
        fields["quick"] = True
    if is_routine:
        log.debug("%s: %s", report.source, summary, extra={"fields": fields})
        return
    log.log(logging.INFO if report.ok else logging.WARNING, "%s: %s", report.source, summary, extra={"fields": fields})
    for problem in report.problems[:_PROBLEMS_LOGGED]:
        log.warning("%s: %s", report.source, problem, extra={"fields": {"source": report.source}})
