"""What every request is answered from: the index, the web's settings, and a daemon's controls."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal, Protocol

from aiohttp import web

from listwatch.config.settings import WebSettings
from listwatch.errors import DeadlineExceeded
from listwatch.service.browsing import rationed
from listwatch.service.comparing import LargeRequests
from listwatch.service.workspace import Workspace


class Control(Protocol):
    def crawl_now(self, name: str) -> bool:
        """Crawl a source as soon as possible. False if the daemon does not schedule it."""

    def accept_removals(self, name: str) -> bool:
        """As `crawl_now`, and that crawl records those held removals that are still missing."""

    def progress(self, name: str) -> Literal["waiting", "crawling"] | None:
        """Whether a crawl that was asked for has yet to start, or else whether one is running."""

    def unhealthy(self) -> str | None:
        """Why the daemon cannot do its work; None while it can."""

    async def metrics(self) -> bytes:
        """The Prometheus text exposition."""


class Site:
    def __init__(self, workspace: Workspace, control: Control | None, host: str) -> None:
        self.workspace = rationed(workspace, lambda: self.settings.query_timeout)
        self.large_requests = LargeRequests()
        #: Held while a refused message is sent again.
        self.resending = asyncio.Lock()
        self.config = workspace.config
        self.control = control
        #: What the server listens on.
        self.host = host
        self._settings = self.config().settings.web

    @property
    def settings(self) -> WebSettings:
        """The last web settings that could be read: a typing error in listwatch.toml must not take the token away."""
        config = self.config()
        if config.settings.web.token or not config.problems:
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


SITE = web.AppKey("site", Site)


def site_of(request: web.Request) -> Site:
    return request.app[SITE]
