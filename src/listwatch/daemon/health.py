"""Whether the scheduler and the writer still answer, for systemd's watchdog and /healthz."""

import asyncio
import logging
from collections.abc import Awaitable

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
        self._stuck: str | None = None
        self._is_cut_off = False

    def problem(self) -> str | None:
        return self._stuck or ("the database cannot be written to" if self._is_cut_off else None)

    async def run(self) -> None:
        while True:
            await self._ask("scheduler", self._scheduler.come_round())
            await self._ask("writer", self._try_writer())
            if self._watchdog:
                systemd.notify("WATCHDOG=1")
            await asyncio.sleep(min(_EVERY, self._watchdog / 4) if self._watchdog else _EVERY)

    async def _ask(self, part: str, answer: Awaitable[None]) -> None:
        # In time to be logged before the watchdog ends the process.
        patience = min(_STUCK, self._watchdog / 2) if self._watchdog else _STUCK

        def complain() -> None:
            self._stuck = f"the {part} has not answered for over {patience:g} s"
            log.error("%s", self._stuck)

        alarm = asyncio.get_running_loop().call_later(patience, complain)
        try:
            await answer
        finally:
            alarm.cancel()
        if self._stuck:
            log.info("the %s answers again", part)
        self._stuck = None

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
