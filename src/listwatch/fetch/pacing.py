"""When a crawl's next request may start: its host's budget in this process, its rate, Crawl-delay and Retry-After."""

import asyncio
import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache

from listwatch.config.source import Source
from listwatch.fetch.origins import OriginPolicy, is_loopback
from listwatch.model.budget import LONGEST_WAIT, HostBudget, long_pause
from listwatch.text.times import now

#: A pause of more seconds than this is taken for a mistake.
_ABSURD = 86400
_GO_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{1,20})?"
_GO_PART = rf"({_NUMBER})({'|'.join(_GO_UNITS)})"


@dataclass(slots=True)
class _Host:
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_start: float = -math.inf
    last_interval: float = 0
    paused_until: float = -math.inf


class LocalBudget:
    """The `HostBudget` of one process. `wait` raises FetchError rather than sit out a pause over `LONGEST_WAIT`."""

    def __init__(self) -> None:
        self._hosts: defaultdict[str, _Host] = defaultdict(_Host)

    async def wait(self, host: str, interval: float) -> None:
        state = self._hosts[host]
        async with state.queue:
            while True:
                moment = time.monotonic()
                if state.paused_until - moment > LONGEST_WAIT:
                    raise long_pause(host, state.paused_until - moment)
                # The last request's interval counts too: its source may know a Crawl-delay that this one does not.
                start = max(state.last_start + max(interval, state.last_interval), state.paused_until)
                if start <= moment:
                    break
                await asyncio.sleep(start - moment)
            state.last_start, state.last_interval = moment, interval

    async def pause(self, host: str, seconds: float) -> None:
        state = self._hosts[host]
        state.paused_until = max(state.paused_until, time.monotonic() + seconds)


def budget_host(host: str) -> str:
    """The name under which a host's budget is kept: one for all its ports and its www. twin."""
    return host.rstrip(".").removeprefix("www.")


def interval_for(source: Source, host: str) -> float:
    """The seconds between requests to `host` that the source's `rate` asks for."""
    if source.rate is None:
        return 0 if is_loopback(host) else 1 / getattr(source.options, "default_rate", 1)
    return 1 / source.rate if source.rate else 0


def strictest_sources(pairs: Iterable[tuple[Source, list[str]]]) -> dict[str, Source]:
    """For each host that these sources and their origins name, the source that sets the lowest `rate` for it.

    A default rate is not set by anyone, and binds no other source.
    """
    strictest: dict[str, Source] = {}
    for source, origins in pairs:
        if source.rate:
            for host in map(budget_host, OriginPolicy(origins, source.allow_hosts).hosts):
                if host not in strictest or interval_for(source, host) > interval_for(strictest[host], host):
                    strictest[host] = source
    return strictest


def strictest_rates(pairs: Iterable[tuple[Source, list[str]]]) -> dict[str, float]:
    """For each host for which one of these sources sets a `rate`, the longest interval that any of them asks for."""
    return {host: interval_for(source, host) for host, source in strictest_sources(pairs).items()}


def _default_lanes(host: str) -> tuple[str, str]:
    """The names of two further budgets of a host: for the pages, and the API calls, that go at their default rates."""
    return f"{host} (pages)", f"{host} (API calls)"


class Pacer:
    """Spaces one crawl's requests to each host, within the budget that all crawls share."""

    def __init__(self, source: Source, budget: HostBudget, intervals: Mapping[str, float]) -> None:
        self._source = source
        self._budget = budget
        self._intervals = intervals
        self._crawl_delays: dict[str, float] = {}
        self._paused_until: dict[str, float] = {}
        self._waiting: dict[asyncio.Timeout, str] = {}

    def slow_down(self, host: str, crawl_delay: float) -> None:
        host = budget_host(host)
        self._crawl_delays[host] = max(self._crawl_delays.get(host, 0), crawl_delay)

    def interval(self, host: str) -> float:
        """The least time between two requests to the host, by all that is known so far."""
        host = budget_host(host)
        return max(interval_for(self._source, host), self._interval_for_all(host))

    async def wait(self, host: str) -> None:
        """Return when a request may start. Raises FetchError while the host's pause is too long to sit out."""
        host = budget_host(host)
        if self._pause_left(host) > LONGEST_WAIT:
            raise long_pause(host, self._pause_left(host))
        own, for_all = interval_for(self._source, host), self._interval_for_all(host)
        patience = asyncio.timeout(None)
        try:
            async with patience:
                self._waiting[patience] = host
                if self._source.rate is not None or own <= for_all:
                    await self._budget.wait(host, max(own, for_all))
                    return
                # Sources at the same default rate share it, and leave the others theirs.
                pages, calls = _default_lanes(host)
                await self._budget.wait(pages if own >= 1 else calls, own)
                if for_all:
                    await self._budget.wait(host, for_all)
        except TimeoutError:
            if not patience.expired():
                raise
            raise long_pause(host, self._pause_left(host)) from None
        finally:
            del self._waiting[patience]

    async def pause(self, host: str, seconds: float) -> None:
        host = budget_host(host)
        self._paused_until[host] = time.monotonic() + max(seconds, self._pause_left(host))
        if seconds > LONGEST_WAIT:
            # Whatever the budget, it must not hold this crawl's waiting requests for hours.
            for patience, awaited in self._waiting.items():
                if awaited == host and patience.when() is None:
                    patience.reschedule(0)
        await self._budget.pause(host, seconds)
        if not is_loopback(host):
            for lane in _default_lanes(host):
                await self._budget.pause(lane, seconds)

    def _interval_for_all(self, host: str) -> float:
        return max(self._intervals.get(host, 0), self._crawl_delays.get(host, 0))

    def _pause_left(self, host: str) -> float:
        return self._paused_until.get(host, 0) - time.monotonic()


def requested_pause(headers: Mapping[str, str]) -> float | None:
    """The seconds in Retry-After, LeakIX's x-limited-for or a spent quota. None if unreadable, past or absurd."""
    asked = (_retry_after(headers), quota_pause(headers), _go_duration(headers.get("x-limited-for", "")))
    return max((seconds for seconds in asked if seconds is not None and 0 <= seconds <= _ABSURD), default=None)


def quota_pause(headers: Mapping[str, str]) -> float | None:
    """The seconds until a quota of requests is renewed, if the headers say that none is left, as a forge's do."""
    for name in ("X-RateLimit", "RateLimit"):
        if headers.get(f"{name}-Remaining") == "0" and re.fullmatch(_NUMBER, reset := headers.get(f"{name}-Reset", "")):
            # Forges give a Unix time, and other APIs the seconds to wait.
            seconds = float(reset)
            if seconds > _ABSURD:
                seconds -= (http_date(headers.get("Date")) or now()).timestamp()
            return seconds if 0 <= seconds <= _ABSURD else None
    return None


# Many answers in a row have one `Date`, and `Last-Modified` is read twice.
@lru_cache(maxsize=64)
def http_date(text: str | None) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text or "")
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(_NUMBER, value):
        return float(value)
    until = http_date(value)
    # The server's own clock, so that a skewed one does not lengthen or cancel the pause.
    return (until - (http_date(headers.get("Date")) or now())).total_seconds() if until else None


def _go_duration(text: str) -> float | None:
    if not re.fullmatch(f"(?:{_GO_PART})+", text.strip()):
        return None
    return sum(float(number) * _GO_UNITS[unit] for number, unit in re.findall(_GO_PART, text))
