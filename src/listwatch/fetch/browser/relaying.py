"""Answering the requests of a page that is being drawn: which are passed to the fetcher, and which are blocked."""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Protocol

from playwright.async_api import Error as BrowserError
from playwright.async_api import Request, Route

from listwatch.errors import Barred, ListwatchError, PageError
from listwatch.fetch.browser.traffic import Traffic, shown_address
from listwatch.fetch.transport import Response
from listwatch.model.page import Link, Page
from listwatch.text.sizes import format_size
from listwatch.text.urls import resolve

MAX_REQUESTS = 500

#: What can change a page's text. Images, fonts, media and beacons cannot.
_NEEDED = ("script", "xhr", "fetch")
_METHODS = ("GET", "HEAD", "POST")
#: The browser's word on itself and on the connection is not passed on. Nor are cookies: we answer no bot challenge.
_UNSENT = re.compile(r"sec-.*|cookie|host|connection|content-length|accept|range|if-.*|proxy-.*|transfer-encoding")
#: The body has been decoded, and the other headers could make the browser act.
_PASSED_BACK = re.compile(r"content-type|link|etag|last-modified|x-.*", re.IGNORECASE)
_BLOCKED_NOTED = 100
_MOST_BLOCKED = 5000


class Relayer(Protocol):
    """The part of the fetcher that a page's requests go through."""

    def allows(self, link: Link) -> bool: ...

    async def relay(self, link: Link, method: str, headers: Mapping[str, str], body: bytes | None) -> Response: ...


class PageRequests:
    def __init__(self, page: Page, fetcher: Relayer, skipped: Sequence[str], limit: int) -> None:
        """`skipped` are patterns of addresses not to ask for. `limit` is the most bytes to take in all."""
        self._page = page
        self._fetcher = fetcher
        self._skipped = skipped
        self._limit = limit
        self._has_document = False
        self._count = self._size = 0
        self._answers: dict[tuple[str, str, bytes | None], asyncio.Task[Response | None]] = {}
        self._is_closed = False
        #: When the fetcher last answered, by the monotonic clock.
        self.last_answer = time.monotonic()
        #: Why each address was not asked for, as the user is shown it.
        self.blocked: dict[str, str] = {}
        self.traffic = Traffic()
        #: Why the page cannot be taken, once that is known.
        self.failure: str | None = None

    @property
    def are_under_way(self) -> bool:
        return not all(answer.done() for answer in self._answers.values())

    async def close(self) -> None:
        """Give up the requests that still wait for their turn or their answer."""
        self._is_closed = True
        for answer in self._answers.values():
            answer.cancel()
        await asyncio.gather(*self._answers.values(), return_exceptions=True)

    async def answer(self, route: Route) -> None:
        request = route.request
        # The tab may have been closed meanwhile.
        with suppress(BrowserError):
            if request.resource_type == "document":
                await self._answer_navigation(route)
            elif request.resource_type == "stylesheet":
                # Some pages wait for their styles.
                await route.fulfill(content_type="text/css", body="")
            elif request.resource_type in _NEEDED and (response := await self._relay(request)):
                headers = {name: value for name, value in response.headers.items() if _PASSED_BACK.fullmatch(name)}
                await route.fulfill(status=response.status, headers=headers, body=response.body)
            else:
                if request.resource_type == "eventsource":
                    self.block(request.url, "an event stream")
                await route.abort("blockedbyclient")

    def block(self, url: str, reason: str) -> None:
        if len(self.blocked) < _BLOCKED_NOTED:
            self.blocked.setdefault(shown_address(url), reason)
        if self._is_skipped(url):
            return
        if len(self.traffic.blocked) < _MOST_BLOCKED:
            self.traffic.blocked.setdefault(url, reason)
        else:
            self.failure = self.failure or f"over {_MOST_BLOCKED} requests are blocked, such as {shown_address(url)}"

    def _is_skipped(self, url: str) -> bool:
        address = resolve("", url) or url
        return any(fnmatchcase(address, f"*{pattern}*") for pattern in self._skipped)

    async def _answer_navigation(self, route: Route) -> None:
        """The first is to the page itself. Any other may start a download, and a 204 leaves the page where it is."""
        if self._has_document:
            self.block(route.request.url, "a frame, or a move to another page")
            await route.fulfill(status=204)
        else:
            self._has_document = True
            await route.fulfill(content_type="text/html; charset=utf-8", body=self._page.text)

    async def _relay(self, request: Request) -> Response | None:
        """None if the request is blocked or fails."""
        link = Link(resolve("", request.url) or request.url, accept=request.headers.get("accept", "*/*"))
        if reason := self._why_blocked(request, link):
            self.block(request.url, reason)
            return None
        # A page that polls gets the same answer again, and so comes to rest.
        key = request.method, link.url, request.post_data_buffer
        if key not in self._answers:
            if self._is_closed or self.failure:
                return None
            self._answers[key] = asyncio.create_task(self._answer_to(request, link))
        await asyncio.wait([answer := self._answers[key]])
        return None if answer.cancelled() else answer.result()

    async def _answer_to(self, request: Request, link: Link) -> Response | None:
        try:
            return await self._fetch(request, link)
        except Barred:
            self.block(request.url, "barred by robots.txt")
        except ListwatchError as error:
            self.failure = self.failure or f"its script's request for {shown_address(link.url)}: {error}"
        finally:
            self.last_answer = time.monotonic()
        return None

    def _why_blocked(self, request: Request, link: Link) -> str | None:
        if not self._fetcher.allows(link):
            return "its host is not in allow_hosts"
        if self._is_skipped(request.url):
            return "named by render_skip"
        return None if request.method in _METHODS else f"a {request.method} request"

    async def _fetch(self, request: Request, link: Link) -> Response:
        self._count += 1
        if self._count > MAX_REQUESTS:
            raise PageError(f"the page makes over {MAX_REQUESTS} requests")
        headers = {name: value for name, value in request.headers.items() if not _UNSENT.fullmatch(name)}
        response = await self._fetcher.relay(link, request.method, headers, request.post_data_buffer)
        self._size += len(response.body)
        if self._size > self._limit:
            raise PageError(f"the page loads more than max_page_size ({format_size(self._limit)}) in all")
        self.traffic.answered.add(request.url)
        return response
