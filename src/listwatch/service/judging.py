"""Judging releases beside the crawl that finds them, so that an alert does not wait for the crawl's end."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from listwatch.alerts.watching.assessor import Assessor
from listwatch.alerts.watching.source import LockedRelease, WatchedSource
from listwatch.crawl.plan import Plan
from listwatch.ecosystems.manifest import Pin
from listwatch.errors import raise_first
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.alert import Alert, RuleLevels
from listwatch.model.entry import package_of
from listwatch.registry.client import RegistryClient
from listwatch.store.database import Database

#: Seconds between looks at the queue. A look that took long is followed by a longer pause, up to the second figure.
_PAUSE, _LONGEST_PAUSE = 0.5, 3


class Judging:
    """A `Crawler`'s `around_crawl`. `levels` gives the [alerts] in force, and `on_alert` hears of each one raised."""

    def __init__(
        self, database: Database, levels: Callable[[], RuleLevels], on_alert: Callable[[Alert], None] = lambda _: None
    ) -> None:
        self._database = database
        self._levels = levels
        self._on_alert = on_alert

    @asynccontextmanager
    async def __call__(self, plan: Plan, fetcher: Fetcher) -> AsyncIterator[None]:
        source = WatchedSource(plan.extractor, plan.start, RegistryClient(plan.source, fetcher), _review_locks)
        assessor = Assessor(self._database, source, self._levels(), self._on_alert)
        ended = asyncio.Event()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(_keep_judging(assessor, ended))
                yield
                ended.set()
        except ExceptionGroup as errors:
            raise_first(errors)
        await assessor.finish()


async def _review_locks(base: Sequence[Pin], new: Sequence[Pin], client: RegistryClient) -> list[LockedRelease]:
    # Most crawls find their lock file as it was, and start faster without this.
    from listwatch.review.reviewer import judge_locks

    releases = []
    for found in await judge_locks(base, new, client):
        # A crawl files its alerts under the registry's spelling of a version, and these must join them.
        package = found.listed_as or str(found.change.purl)
        earlier = [package_of(old) for old, _ in found.compared if old] + [str(it.purl) for it in found.change.before]
        previous = earlier[0] if earlier and found.change.sort != "altered" else None
        releases.append(LockedRelease(package, previous, found.reasons, found.problems, found.is_absent))
    return releases


async def _keep_judging(assessor: Assessor, ended: asyncio.Event) -> None:
    pause = _PAUSE
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(pause):
                await ended.wait()
                return
        began = time.monotonic()
        await assessor.judge_queued()
        pause = min(_PAUSE + time.monotonic() - began, _LONGEST_PAUSE)
