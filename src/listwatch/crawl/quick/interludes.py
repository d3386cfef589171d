"""The quick crawls for which a complete one pauses. They share its lease and its fetcher, and so its rate."""

import time
from collections.abc import Awaitable, Callable, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from listwatch.crawl.write.zone_shifts import ZoneShifts
from listwatch.model.report import CrawlReport
from listwatch.store.write.crawls import Crawl
from listwatch.store.write.quick_crawls import QuickCrawl, begin_quick_crawl


class QuickSchedule(NamedTuple):
    """When the daemon wants a source's quick crawls, in seconds, and who hears of those within a complete crawl."""

    first_in: float
    interval: float
    on_report: Callable[[CrawlReport], None]


class QuickInterludes:
    def __init__(
        self,
        complete: Crawl,
        fingerprints: Sequence[str],
        schedule: QuickSchedule,
        carry_out: Callable[[QuickCrawl], Awaitable[None]],
    ) -> None:
        self._complete = complete
        self._fingerprints = fingerprints
        self._interval = schedule.interval
        self._carry_out = carry_out
        self._on_report = schedule.on_report
        #: What the complete crawl's writer knows of shifts of time zone.
        self.shifts: ZoneShifts | None = None
        self._due = time.monotonic() + schedule.first_in

    def seconds_left(self) -> float:
        return self._due - time.monotonic()

    async def run(self, busy: Set[int]) -> Set[int]:
        complete, began = self._complete, time.monotonic()
        lease = replace(complete.lease, abandoned=False)
        crawl = await begin_quick_crawl(
            complete.database, lease, complete.report.source, self._fingerprints, is_interlude=True
        )
        assert crawl is not None
        crawl.quick_turn.busy = frozenset(busy)
        await self._carry_out(crawl)
        complete.turn = crawl.turn
        if self.shifts:
            self.shifts.add_known(crawl.zone_shifts)
        # However long quick crawls take, the complete one gets on.
        self._due = max(began + self._interval, time.monotonic() + self._interval / 2)
        self._on_report(crawl.report)
        return crawl.quick_turn.altered
