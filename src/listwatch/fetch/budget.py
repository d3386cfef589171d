"""Each host's budget of requests, for the crawls of one process."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from listwatch.config.source import Source
from listwatch.fetch.addresses import is_loopback
from listwatch.fetch.origins import OriginPolicy
from listwatch.model.budget import LONGEST_WAIT, long_pause


@dataclass(slots=True)
class _Host:
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_start: float = -math.inf
    last_interval: float = 0
    paused_until: float = -math.inf


class LocalBudget:
    """A `HostBudget`. `wait` raises FetchError rather than sit out a pause of over `LONGEST_WAIT`."""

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
        return 0 if is_loopback(host) else 1
    return 1 / source.rate if source.rate else 0


def strictest_rates(pairs: Iterable[tuple[Source, list[str]]]) -> dict[str, float]:
    """For each host that these sources and their origins name, the longest interval that any of them asks for."""
    intervals: dict[str, float] = {}
    for source, origins in pairs:
        for host in map(budget_host, OriginPolicy(origins, source.allow_hosts).hosts):
            intervals[host] = max(intervals.get(host, 0), interval_for(source, host))
    return intervals
