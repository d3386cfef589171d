"""What every request is answered from."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import cast

from aiohttp import web

from listwatch.config.health import with_configuration
from listwatch.config.loading import Config
from listwatch.config.settings import WebSettings
from listwatch.errors import DeadlineExceeded
from listwatch.model.report import SourceStatus
from listwatch.store.database import Database
from listwatch.store.status import source_statuses
from listwatch.web.control import Control
from listwatch.web.rationing import RationedDatabase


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
