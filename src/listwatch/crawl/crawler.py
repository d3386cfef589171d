"""One crawl of one source, complete or quick, from winning its lease to closing its record."""

import math
from collections.abc import Callable, Iterable
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import partial
from typing import NamedTuple

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_exponential

from listwatch.config.settings import Settings
from listwatch.config.source import INGESTED, Source
from listwatch.crawl.departures import Confirmation, count_held
from listwatch.crawl.frontier import FoundLink, enqueue
from listwatch.crawl.loop import Loop, Watcher
from listwatch.crawl.moved_start import StartRefused, must_start_afresh
from listwatch.crawl.plan import Plan, origins_of, plan_for
from listwatch.crawl.quick.crawling import crawl_quickly
from listwatch.crawl.quick.interludes import QuickInterludes, QuickSchedule
from listwatch.crawl.read.reading import Reader
from listwatch.crawl.releases import Pins, load_history
from listwatch.crawl.removals import Removals
from listwatch.crawl.write.retracting import retract
from listwatch.crawl.write.writer import Writer
from listwatch.errors import ListwatchError, StoreUnavailable, UsageError
from listwatch.fetch.fetcher import Fetcher
from listwatch.fetch.pacing import LocalBudget, strictest_rates
from listwatch.model.members import SCOPE
from listwatch.model.report import CrawlReport, Problem
from listwatch.store.database import Database, Lease
from listwatch.store.write.crawls import begin_crawl, lease_source, source_type
from listwatch.store.write.quick_crawls import QuickCrawl, begin_quick_crawl

_FULL = "+full"
#: Seconds for which a database that cannot be reached is waited out.
_PATIENCE = 300
#: Entered around each crawl, with the source's lease held. It may fetch too, within the source's limits.
AroundCrawl = Callable[[Plan, Fetcher], AbstractAsyncContextManager[None]]


class _Wanted(NamedTuple):
    full: bool
    quick: bool
    confirmation: Confirmation
    schedule: QuickSchedule | None


class Crawler:
    """Crawls sources into one index. Crawls may run side by side, and share each host's budget."""

    def __init__(
        self,
        database: Database,
        watcher: Watcher | None = None,
        *,
        around_crawl: AroundCrawl = lambda *_: nullcontext(),
    ) -> None:
        self.database = database
        self._watcher = watcher
        self._around_crawl = around_crawl
        self.budget = database.host_budget() or LocalBudget()
        self._intervals: dict[str, float] = {}
        #: As in the settings. A quick crawl that fails as those before it did is recorded only this often.
        self.failing_after = Settings().failing_after

    def share_hosts(self, sources: Iterable[Source]) -> None:
        """Keep to the strictest `rate` that any of these sources sets for a host, whichever of them is crawled."""
        intervals = strictest_rates((source, origins_of(source)) for source in sources)
        self._intervals.clear()
        self._intervals.update(intervals)

    async def crawl(
        self,
        source: Source,
        *,
        full: bool = False,
        quick: bool = False,
        accept_removals: bool = False,
        confirm_after: float = 0,
        lease: Lease | None = None,
        schedule: QuickSchedule | None = None,
    ) -> CrawlReport:
        """Crawl the source, or resume its interrupted crawl. Raises Busy if another process is at it.

        With `quick` it is a quick crawl, if the source has had a complete one under its present options. With a
        `schedule`, a complete crawl pauses for quick ones, and a quick one ends when the next is due.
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
        confirmation = Confirmation(accept_removals, confirm_after)
        return await retrying(self._crawl, plan, _Wanted(full, quick, confirmation, schedule), lease)

    async def record_failure(
        self, name: str, reason: str, kind: str = "", *, lease: Lease | None = None
    ) -> CrawlReport:
        """Record a crawl that could not start, so that `status` and notifications tell of it."""
        async with nullcontext(lease) if lease else lease_source(self.database, name) as held:
            crawl = await begin_crawl(self.database, held, name, kind, None, [""], has_file=True)
            async with crawl.transaction() as transaction:
                crawl.report.held = count_held((await transaction.pages.holds()).values())
                await transaction.finish([Problem("", reason)])
        return crawl.report

    async def _crawl(self, plan: Plan, wanted: _Wanted, held: Lease | None) -> CrawlReport:
        source = plan.source
        if await source_type(self.database, source.name) == INGESTED:
            raise UsageError(f"{source.name} holds ingested pages: rename the source file, or `forget` the source")
        async with (
            nullcontext(held) if held else lease_source(self.database, source.name) as lease,
            Fetcher(
                source, plan.origins, self.budget, intervals=self._intervals, credentials=plan.extractor.credentials
            ) as fetcher,
            self._around_crawl(plan, fetcher),
        ):
            fingerprints = _with_and_without_full(plan.fingerprint)
            if wanted.quick and (quick := await begin_quick_crawl(self.database, lease, source.name, fingerprints)):
                await self._crawl_quickly(plan, fetcher, wanted.schedule, quick)
                return quick.report
            return await self._crawl_completely(plan, fetcher, wanted, lease)

    async def _crawl_quickly(
        self, plan: Plan, fetcher: Fetcher, schedule: QuickSchedule | None, crawl: QuickCrawl
    ) -> None:
        seconds = schedule.interval if schedule else math.inf
        await crawl_quickly(plan, crawl, fetcher, self._watcher, failing_after=self.failing_after, seconds=seconds)

    async def _crawl_completely(self, plan: Plan, fetcher: Fetcher, wanted: _Wanted, lease: Lease) -> CrawlReport:
        source = plan.source
        fingerprints = [it + suffix for it in plan.resumable for suffix in ((_FULL,) if wanted.full else ("", _FULL))]
        url = getattr(source.options, "url", None) or next(iter(plan.origins), None)
        try:
            afresh = await must_start_afresh(self.database, plan, fetcher, may_narrow=wanted.confirmation.accept)
        except StartRefused as refusal:
            return await self.record_failure(source.name, str(refusal), source.type, lease=lease)
        crawl = await begin_crawl(
            self.database, lease, source.name, source.type, url, fingerprints, has_file=bool(source.file)
        )
        async with crawl.transaction() as transaction:
            if afresh:
                await retract(transaction, [("", SCOPE, "")])
            start = [FoundLink(it, has_history=it.role in plan.extractor.history_roles) for it in plan.start.links]
            await enqueue(transaction.pages, start, crawl, plan.rules_hash)
            await Pins(plan).renew(transaction)
        full = crawl.fingerprint.endswith(_FULL)
        reader = Reader(plan, fetcher, crawl.report, full=full, history=partial(load_history, crawl))
        interludes = None
        if wanted.schedule:
            carry_out = partial(self._crawl_quickly, plan, fetcher, wanted.schedule)
            interludes = QuickInterludes(crawl, _with_and_without_full(crawl.fingerprint), wanted.schedule, carry_out)
        earlier_shifts, first_turn = crawl.zone_shifts, crawl.turn
        while crawl.report.finished is None:
            writer = Writer(plan, crawl, fetcher.allows)
            if interludes:
                interludes.shifts = writer.shifts
            await Loop(plan, crawl, reader, writer, self._watcher).run(interludes=interludes)
            async with crawl.transaction() as transaction:
                if await Removals(crawl, transaction, plan, wanted.confirmation).settle():
                    await Pins(plan).list_missing(transaction)
                    await transaction.finish([Problem("", reason) for reason in plan.start.problems])
                    if crawl.zone_shifts and crawl.report.pages:
                        # A shift is forgotten once all pages have shown it: not if a quick crawl met it midway.
                        later = [offset for offset in crawl.zone_shifts if offset not in earlier_shifts]
                        transaction.save_zone_shifts(later if crawl.turn > first_turn else [])
        return crawl.report


def _with_and_without_full(fingerprint: str) -> list[str]:
    """The fingerprints of the complete crawls that a quick one may build on."""
    plain = fingerprint.removesuffix(_FULL)
    return [plain, plain + _FULL]


def is_as_crawled(source: Source, fingerprint: str) -> bool:
    """Whether the crawl that has this fingerprint was made with the source's present options."""
    try:
        return plan_for(source).fingerprint == fingerprint.removesuffix(_FULL)
    except ListwatchError:
        return not fingerprint
