"""Sharing the event loop between a crawl's parsing and all else that runs on it."""

import asyncio
import time

#: Seconds. Pages parse faster back to back, but the writer and the web pages must not wait for every worker's.
_SLICE = 0.002


class Turns:
    def __init__(self) -> None:
        #: When the first turn in this round of the event loop began.
        self._began: float | None = None

    async def wait(self) -> None:
        """Return in a round of the event loop whose slice is not used up."""
        while self._began is not None and time.monotonic() - self._began > _SLICE:  # noqa: ASYNC110 - it lasts one round
            await asyncio.sleep(0)
        if self._began is None:
            self._began = time.monotonic()
            asyncio.get_running_loop().call_soon(self._end_round)

    def _end_round(self) -> None:
        self._began = None
