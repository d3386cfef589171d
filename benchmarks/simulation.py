"""A clock that skips waits, so that the real daemon lives through days in minutes."""

import asyncio
import selectors
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from unittest.mock import patch

import aiosqlite


class _SkippingSelector(selectors.DefaultSelector):
    """Where its event loop would sleep and no thread is at work, it moves the clock on. Work takes its real time."""

    skipped = 0.0
    _jobs = 0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if self._jobs or not timeout:
            return super().select(timeout)
        if not (events := super().select(0)):
            self.skipped += timeout
        return events

    def counting(self, hand_over: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
        """Wraps a function that hands work to a thread."""

        async def counted(*arguments: object, **keywords: object) -> object:
            self._jobs += 1
            try:
                return await hand_over(*arguments, **keywords)
            finally:
                self._jobs -= 1

        return counted


@contextmanager
def simulation(**patches: object) -> Iterator[Callable[[], asyncio.AbstractEventLoop]]:
    """Yields what makes the event loop. `patches` are further replacements, by their dotted names."""
    selector, wall, monotonic = _SkippingSelector(), time.time, time.monotonic

    class Calendar(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.fromtimestamp(time.time(), zone)

    replacements = {
        "time.time": lambda: wall() + selector.skipped,
        "time.monotonic": lambda: monotonic() + selector.skipped,
        "listwatch.text.times.datetime": Calendar,
        "asyncio.to_thread": selector.counting(asyncio.to_thread),
        "aiosqlite.Connection._execute": selector.counting(aiosqlite.Connection._execute),
        "aiosqlite.Connection._connect": selector.counting(aiosqlite.Connection._connect),
        # Loopback is exempt from the default rates.
        "listwatch.fetch.pacing.is_loopback": lambda _: False,
    }
    with ExitStack() as stack:
        for name, replacement in (replacements | patches).items():
            stack.enter_context(patch(name, replacement))
        yield lambda: asyncio.SelectorEventLoop(selector)
