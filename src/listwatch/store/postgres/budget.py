"""Each host's budget of requests, shared by all nodes and kept on the database's clock.

Nothing is reserved ahead. A node claims a start when it is due, and must make it within a margin that the claim
states; the next is due an interval after that margin. A node that is later, frozen or just busy, claims again.
"""

import asyncio
import math
import time
from collections import defaultdict
from dataclasses import dataclass, field

from listwatch.model.budget import LONGEST_WAIT, long_pause
from listwatch.store.postgres.connections import Connections

#: Seconds for which a host without a rate is not asked about again. Another node's pause takes this long to be seen.
_TRUST = 0.25
_LEAST_MARGIN = 0.002
_PAUSE = """
    INSERT INTO host_budget AS b (host, paused_until) VALUES ($1, extract(epoch FROM clock_timestamp()) + $2::float8)
    ON CONFLICT (host) DO UPDATE SET paused_until = greatest(b.paused_until, excluded.paused_until)
"""


@dataclass(slots=True)
class _SharedHost:
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    free_until: float = -math.inf
    pauses: int = 0


class SharedBudget:
    """A `HostBudget`. `wait` raises FetchError rather than sit out a pause of over `LONGEST_WAIT`."""

    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._hosts: defaultdict[str, _SharedHost] = defaultdict(_SharedHost)
        #: Follows the time that claims take.
        self._margin = 0.02

    async def wait(self, host: str, interval: float) -> None:
        state = self._hosts[host]
        async with state.queue:
            if not interval and time.monotonic() < state.free_until:
                return
            state.free_until, missed = -math.inf, None
            while True:
                asked, margin, pauses = time.monotonic(), self._margin if interval else 0, state.pauses
                [(claim, wait, pause)] = await self._connections.fetch(
                    "SELECT * FROM claim_start($1, $2, $3, $4)", host, interval, margin, missed
                )
                if pause > LONGEST_WAIT:
                    raise long_pause(host, pause)
                if claim is None:
                    await asyncio.sleep(wait)
                elif state.pauses == pauses and self._is_in_time(time.monotonic() - asked, margin):
                    state.free_until = -math.inf if interval else asked + _TRUST
                    return
                missed = claim

    async def pause(self, host: str, seconds: float) -> None:
        state = self._hosts[host]
        state.free_until = -math.inf
        await self._connections.fetch(_PAUSE, host, seconds)
        # A claim that crossed the pause on its way is void.
        state.free_until, state.pauses = -math.inf, state.pauses + 1

    def _is_in_time(self, taken: float, margin: float) -> bool:
        if not margin:
            return True
        self._margin = 2 * margin if taken > margin else max(_LEAST_MARGIN, 0.8 * margin, min(margin, 2 * taken))
        return taken <= margin
