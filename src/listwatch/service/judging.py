"""Judging releases beside the crawl that finds them, so that an alert does not wait for the crawl's end."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

from listwatch.alerts.assessor import Assessor
from listwatch.alerts.facts import Lookup, ReleaseFacts
from listwatch.crawl.lookup import PackageReader
from listwatch.crawl.plan import Plan
from listwatch.ecosystems.releases import closest
from listwatch.errors import FetchError, PageError
from listwatch.fetch.fetcher import Fetcher
from listwatch.model.alert import Alert, RuleLevels
from listwatch.store.database import Database
from listwatch.text.purl import parse_purl

#: Seconds between looks at the queue. A look that took long is followed by a longer pause, up to the second figure.
_PAUSE, _LONGEST_PAUSE = 0.5, 3
_LOOKUPS_AT_ONCE = 8


class DependencyLookups:
    """Looks up new dependencies through one source, each once. Calling it is the `LookUp` that the rules need."""

    def __init__(self, reader: PackageReader) -> None:
        self._reader = reader
        self._slots = asyncio.Semaphore(_LOOKUPS_AT_ONCE)
        self._locks: dict[tuple[str, str], asyncio.Lock] = {}
        self._found: dict[tuple[str, str], Lookup] = {}

    async def __call__(self, name: str, spec: str, dependent: str) -> Lookup:
        async with self._locks.setdefault(key := (name, spec), asyncio.Lock()):
            if key not in self._found:
                async with self._slots:
                    self._found[key] = await self._read(name, spec, partial(closest, dependent))
        return self._found[key]

    async def _read(self, name: str, spec: str, choose: Callable[[Sequence[str]], str]) -> Lookup:
        try:
            found = await self._reader.read(name, spec, choose)
        except PageError as error:
            return Lookup(problem=str(error), may_pass=isinstance(error, FetchError))
        # The rules ask a dependency for its hooks alone, and a crawl may look up thousands.
        kept = [entry for entry in found.entries if entry.kind in ("release", "hook")]
        times = [entry.modified for entry in found.listed if entry.modified]
        return Lookup(ReleaseFacts.from_entries(parse_purl(found.listing), kept), min(times, default=None))


class Judging:
    """The companion of a `Crawler`. `levels` gives the [alerts] in force, and `on_alert` hears of each one raised."""

    def __init__(
        self, database: Database, levels: Callable[[], RuleLevels], on_alert: Callable[[Alert], None] = lambda _: None
    ) -> None:
        self._database = database
        self._levels = levels
        self._on_alert = on_alert

    @asynccontextmanager
    async def __call__(self, plan: Plan, fetcher: Fetcher) -> AsyncIterator[None]:
        look_up = DependencyLookups(PackageReader(plan, fetcher))
        assessor = Assessor(self._database, plan.source.name, self._levels(), plan.start.pins, look_up, self._on_alert)
        ended = asyncio.Event()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(_keep_judging(assessor, ended))
                yield
                ended.set()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from errors.exceptions[0].__cause__
        await assessor.judge_queued(again=True)
        await assessor.judge_pins()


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
