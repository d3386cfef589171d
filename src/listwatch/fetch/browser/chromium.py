"""The one Chromium of a process. It starts when a page is first drawn, and ends with the last crawl that used it."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import ClassVar
from weakref import WeakKeyDictionary

import psutil
from playwright.async_api import Browser, BrowserContext, Playwright, async_playwright
from playwright.async_api import Error as BrowserError

from listwatch.errors import PageError

#: The most memory that one of the browser's processes may hold, in bytes.
MAX_MEMORY = 1024**3

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")
_TABS = 2
_MEMORY_CHECKS = 0.1
_CLOSING_SECONDS = 10
#: The browser has no network of its own, so whatever escapes interception (a WebSocket, WebRTC, a prefetch) fails.
_NO_NETWORK = (
    # This holds for addresses that are written out, too.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://no-network.invalid",
    "--proxy-bypass-list=<-loopback>",
    # Chrome and its headless shell spell this differently.
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
#: Our environment holds the sources' secrets, so the browser gets no more of it than this.
_INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR")


class Chromium:
    _of_loop: ClassVar[WeakKeyDictionary[asyncio.AbstractEventLoop, "Chromium"]] = WeakKeyDictionary()

    def __init__(self) -> None:
        self._users = 0
        self._starting = asyncio.Lock()
        self._room = asyncio.Semaphore(_TABS)
        self._driver: Playwright | None = None
        self._browser: Browser | None = None
        #: How many processes were ended for holding more than `MAX_MEMORY`.
        self.overgrown = 0

    @classmethod
    def acquire(cls) -> "Chromium":
        """The event loop's browser. The caller must `release` it."""
        shared = cls._of_loop.setdefault(asyncio.get_running_loop(), cls())
        shared._users += 1
        return shared

    async def release(self) -> None:
        self._users -= 1
        if not self._users:
            del self._of_loop[asyncio.get_running_loop()]
            async with self._starting:
                await self._stop()

    @asynccontextmanager
    async def new_profile(self, user_agent: str) -> AsyncIterator[BrowserContext]:
        """A context that shares nothing with any other, as soon as there is room for one. Raises PageError."""
        async with self._room:
            browser = await self._running()
            context = await browser.new_context(
                user_agent=user_agent,
                service_workers="block",
                accept_downloads=False,
                # A page that formats times must not change with the machine that draws it.
                locale="en-US",
                timezone_id="UTC",
            )
            watching = asyncio.create_task(self._watch_memory(browser))
            try:
                yield context
            finally:
                with suppress(BrowserError, TimeoutError):
                    await asyncio.wait_for(context.close(), _CLOSING_SECONDS)
                watching.cancel()

    async def _running(self) -> Browser:
        async with self._starting:
            if self._browser is None or not self._browser.is_connected():
                await self._stop()
                self._browser = await self._launch()
            return self._browser

    async def _launch(self) -> Browser:
        program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
        if program is None:
            raise PageError("render = true needs Chromium: install it, so that `chromium` is on the PATH")
        try:
            self._driver = await async_playwright().start()
            return await self._driver.chromium.launch(
                executable_path=program,
                args=_NO_NETWORK,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                # Chromium refuses to use its sandbox as root.
                chromium_sandbox=os.geteuid() != 0,
                handle_sigint=False,
                handle_sighup=False,
            )
        except Exception as error:
            # Where its driver cannot run, Playwright raises a bare Exception.
            reason = "its sandbox is not available" if "sandbox" in str(error).lower() else first_line(error)
            raise PageError(f"{program} did not start: {reason}; see docs/render.md") from None

    async def _stop(self) -> None:
        browser, driver, self._browser, self._driver = self._browser, self._driver, None, None
        if browser:
            with suppress(BrowserError, TimeoutError):
                await asyncio.wait_for(browser.close(), _CLOSING_SECONDS)
        if driver:
            await driver.stop()

    async def _watch_memory(self, browser: Browser) -> None:
        """End any process that outgrows the limit. A limit on the scripts' heap would not cover buffers or the DOM."""
        with suppress(BrowserError):
            session = await browser.new_browser_cdp_session()
            try:
                while True:
                    await asyncio.sleep(_MEMORY_CHECKS)
                    for found in (await session.send("SystemInfo.getProcessInfo"))["processInfo"]:
                        self._end_if_overgrown(found["id"])
            finally:
                await session.detach()

    def _end_if_overgrown(self, pid: int) -> None:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            # A browser in a container of its own numbers its processes differently.
            if process.memory_info().rss > MAX_MEMORY and psutil.Process() in process.parents():
                self.overgrown += 1
                process.kill()


def first_line(error: Exception) -> str:
    """Playwright's messages go on with a log."""
    return str(error).strip().partition("\n")[0][:200]
