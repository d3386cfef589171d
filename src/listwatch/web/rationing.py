"""The web tier's share of the database's readers."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from listwatch.errors import StoreUnavailable
from listwatch.store.database import Database, Reading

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
    async def read(self, deadline: float | None = None) -> AsyncIterator[Reading]:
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
