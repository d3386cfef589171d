"""Whether the scheduler and the writer still answer, for systemd's watchdog and /healthz."""

import asyncio
import logging
import time

from listwatch.daemon import systemd
from listwatch.daemon.scheduler import Scheduler
from listwatch.errors import StoreError
from listwatch.store.database import Database

log = logging.getLogger(__name__)

#: Seconds between checks, unless the watchdog needs more of them; and how long a part may take to answer.
_EVERY = 5.0
_STUCK = 60.0


class Health:
    def __init__(self, database: Database, scheduler: Scheduler) -> None:
        self._database = database
        self._scheduler = scheduler
        self._watchdog = systemd.watchdog_seconds()
        #: The part that has been asked and has not answered, and since when.
        self._asking: tuple[str, float] | None = None
        self._is_cut_off = False

    def problem(self) -> str | None:
        if self._asking:
            part, since = self._asking
            if (waited := time.monotonic() - since) > min(_STUCK, self._watchdog or _STUCK):
                return f"the {part} has not answered for {waited:.0f} s"
        return "the database cannot be written to" if self._is_cut_off else None

    async def run(self) -> None:
        while True:
            self._asking = "scheduler", time.monotonic()
            await self._scheduler.come_round()
            self._asking = "writer", time.monotonic()
            await self._try_writer()
            self._asking = None
            if self._watchdog:
                systemd.notify("WATCHDOG=1")
            await asyncio.sleep(min(_EVERY, self._watchdog / 4) if self._watchdog else _EVERY)

    async def _try_writer(self) -> None:
        """An error is an answer too: restarting the daemon would not bring a database back."""
        try:
            async with self._database.write() as transaction:
                await transaction.fetch("SELECT 1")
        except StoreError as error:
            if not self._is_cut_off:
                log.error("%s; waiting for the database", error)
            self._is_cut_off = True
        else:
            if self._is_cut_off:
                log.info("the database is back")
            self._is_cut_off = False
