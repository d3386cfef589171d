"""What every request is answered from: the index, the web tier's share of its readers, and a daemon's controls."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Protocol, cast

from aiohttp import web

from listwatch.config.loading import Config
from listwatch.config.settings import WebSettings
from listwatch.errors import DeadlineExceeded, StoreUnavailable
from listwatch.model.report import SourceStatus
from listwatch.service.status import with_configuration
from listwatch.store.browse.sources import source_statuses
from listwatch.store.database import Database, ReadTransaction


class Control(Protocol):
    def crawl_now(self, name: str) -> bool:
        """Crawl a source as soon as possible. False if the daemon does not schedule it."""

    def unhealthy(self) -> str | None:
        """Why the daemon cannot do its work; None while it can."""

    async def metrics(self) -> bytes:
        """The Prometheus text exposition."""


#: Of the database's eight readers. The others are left to the crawl and to notifications.
READERS = 6
#: Of those, how many may be held for longer than `QUICK` seconds. The rest turn over, so light requests get through.
HEAVY_READERS = 3
QUICK = 1.0

_BUSY = "the server is busy with other heavy queries: narrow this one, or try again in a few seconds"


class RationedDatabase:
    """A Database on which no read, however it is asked for, outlasts the deadline or crowds out the others."""

    def __init__(self, database: Database, deadline: Callable[[], float]) -> None:
        self._database = database
        self._deadline = deadline
        self._slots = asyncio.Semaphore(READERS)
        self._heavy: set[asyncio.Timeout] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._database, name)

    @asynccontextmanager
    async def read(self, deadline: float | None = None) -> AsyncIterator[ReadTransaction]:
        longest = self._deadline()
        try:
            async with asyncio.timeout(max(longest, 2 * QUICK)) as turn, self._slots:
                turn.reschedule(None)
                timer = asyncio.get_running_loop().call_later(QUICK, self._keep_or_evict, turn)
                try:
                    async with self._database.read(min(deadline or longest, longest)) as view:
                        yield view
                finally:
                    timer.cancel()
                    self._heavy.discard(turn)
        except TimeoutError:
            raise StoreUnavailable(_BUSY) from None

    def _keep_or_evict(self, turn: asyncio.Timeout) -> None:
        if len(self._heavy) < HEAVY_READERS:
            self._heavy.add(turn)
        else:
            turn.reschedule(0)


class Site:
    def __init__(self, database: Database, config: Callable[[], Config], control: Control | None, host: str) -> None:
        #: Every read on it has the deadline.
        self.database = cast(Database, RationedDatabase(database, lambda: self.settings.query_timeout))
        self.config = config
        self.control = control
        #: What the server listens on.
        self.host = host
        self._settings = config().settings.web

    @property
    def settings(self) -> WebSettings:
        """The last that could be read: a typing error in listwatch.toml must not take the token away."""
        if not (config := self.config()).problems:
            self._settings = config.settings.web
        return self._settings

    @asynccontextmanager
    async def one_deadline(self) -> AsyncIterator[None]:
        """Bound a query that takes many reads."""
        seconds = self.settings.query_timeout
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise DeadlineExceeded(f"the query took over {seconds:g} s: narrow it") from None

    async def statuses(self, *, problems: int = 100) -> list[SourceStatus]:
        return with_configuration(await source_statuses(self.database, problems=problems), self.config())


SITE = web.AppKey("site", Site)


def site_of(request: web.Request) -> Site:
    return request.app[SITE]
