"""Drawing one page: running its scripts until it comes to rest, and taking its HTML as it then stands."""

import asyncio
import time
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from playwright.async_api import BrowserContext
from playwright.async_api import Error as BrowserError
from playwright.async_api import Page as Tab

from listwatch.config.source import Source
from listwatch.errors import PageError
from listwatch.fetch.browser.chromium import MAX_MEMORY, Chromium, first_line
from listwatch.fetch.browser.relaying import PageRequests, Relayer
from listwatch.fetch.browser.traffic import Traffic, shown_address
from listwatch.fetch.identity import USER_AGENT
from listwatch.model.page import DRAWN, Page
from listwatch.text.sizes import format_size

_WATCH = files(__package__).joinpath("watch.js").read_text()
_POLL = 0.05
#: A page is at rest once it has asked for nothing, changed nothing and waited for no timer for this many seconds.
_QUIET = 0.4
#: A clock or a slide show never rests, so this long after its last answer a page is taken as it is.
_LONGEST_RESTLESS = 4


async def draw(
    page: Page, source: Source, fetcher: Relayer, browser: Chromium, skipped: Sequence[str]
) -> tuple[Page, Traffic]:
    """The page as its scripts leave it. It has no validators: the same HTML may draw another list. Raises PageError."""
    requests, overgrown = PageRequests(page, fetcher, skipped, source.max_page_size), browser.overgrown
    try:
        async with browser.new_profile(USER_AGENT) as context, asyncio.timeout(source.timeout):
            markup = await _run(context, page.url, requests, source.max_page_size)
    except TimeoutError:
        raise PageError(
            f"not drawn within {source.timeout:g} s; for a page with many scripts, raise timeout or rate"
        ) from None
    except BrowserError as error:
        is_overgrown = browser.overgrown > overgrown
        reason = f"it took over {format_size(MAX_MEMORY)} of memory" if is_overgrown else first_line(error)
        raise PageError(f"not drawn: {reason}") from None
    finally:
        await requests.close()
    blocked = [f"{url} ({reason})" for url, reason in requests.blocked.items()]
    body = f"<!DOCTYPE html>{markup}".encode("utf-8", "replace")
    drawn = Page(page.link, page.url, body, "text/html; charset=utf-8", next_url=page.next_url, blocked=blocked)
    return drawn, requests.traffic


async def _run(context: BrowserContext, url: str, requests: PageRequests, longest: int) -> str:
    await context.add_init_script(_WATCH)
    await context.route("**/*", requests.answer)
    tab = await context.new_page()
    tab.on("websocket", lambda socket: requests.block(socket.url, "a WebSocket"))
    tab.on("pageerror", lambda error: _note_error(error, requests))
    await tab.goto(url, wait_until="load", timeout=0)
    await _come_to_rest(tab, requests)
    markup = await tab.evaluate("([mark, longest]) => __listwatch.markup(mark, longest)", [DRAWN, longest])
    if not isinstance(markup, str) or len(markup) > longest:
        raise PageError(f"the drawn page is larger than max_page_size ({format_size(longest)}); raise that to read it")
    return markup


def _note_error(error: BrowserError, requests: PageRequests) -> None:
    """Most errors come of blocked trackers. This one comes of a script or of data that is damaged, or an error page."""
    if error.name == "SyntaxError":
        requests.failure = requests.failure or f"a script or its data cannot be read ({first_line(error)})"


async def _come_to_rest(tab: Tab, requests: PageRequests) -> None:
    loaded = changed = time.monotonic()
    changes = None
    while True:
        progress: dict[str, Any] = await tab.evaluate("__listwatch.progress()")
        if bad_data := progress["badData"]:
            requests.failure = requests.failure or f"{shown_address(str(bad_data))} is not valid JSON"
        if requests.failure:
            raise PageError(f"not drawn: {requests.failure}. If the list does not need that, add it to render_skip")
        now = time.monotonic()
        if progress["changes"] != changes or progress["timers"]:
            changes, changed = progress["changes"], now
        answered = max(loaded, requests.last_answer)
        is_at_rest = now - max(changed, answered) > _QUIET or now - answered > _LONGEST_RESTLESS
        if is_at_rest and not requests.are_under_way:
            return
        await asyncio.sleep(_POLL)
