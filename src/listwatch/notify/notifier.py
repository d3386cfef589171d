"""Delivering to every target: in order and at least once, since a position moves only after its message is taken."""

import asyncio
import logging
import time
from contextlib import suppress

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.errors import Busy, ListwatchError, QueryError
from listwatch.notify.outbox import BATCH, Outbox, news_query
from listwatch.notify.senders import Undelivered, send
from listwatch.store.database import Database
from listwatch.store.search.log import count_changes_by, read_history
from listwatch.store.targets import (
    TargetPosition,
    crashing_sources,
    log_end,
    positions,
    register_targets,
    save_position,
)
from listwatch.text.strings import printable

log = logging.getLogger(__name__)

_POLL = 3
#: Seconds that the changes of a crawl still under way may wait, so that a short crawl makes one message.
_GATHERING = 30
_LONGEST_BACK_OFF = 60
_TOO_LARGE = 413
#: Unclean exits in a row from which a source is failing. Those that ran beside the culprit have two as well.
_CRASHES = 3


class Notifier:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings

    async def register(self) -> None:
        """Start new targets at the log's present end. Call it before crawling, or they would miss that crawl."""
        await register_targets(self._database, target_names(self._settings))

    async def deliver(self) -> list[str]:
        """Send each target all that it is due, and return what went wrong."""
        failures = await asyncio.gather(*(self._attempt(target) for target in self._settings.notify))
        return [*self._settings.disabled_targets.values(), *filter(None, failures)]

    async def run(self, wake: asyncio.Event) -> None:
        """Deliver for ever. Set `wake` when a crawl has finished."""
        alarms = {target.name: asyncio.Event() for target in self._settings.notify}
        async with asyncio.TaskGroup() as tasks:
            for target in self._settings.notify:
                tasks.create_task(self._serve(target, alarms[target.name]))
            while await wake.wait():
                wake.clear()
                for alarm in alarms.values():
                    alarm.set()

    async def _serve(self, target: NotifyTarget, alarm: asyncio.Event) -> None:
        failures, last_sent = 0, time.monotonic()
        while True:
            alarm.clear()
            gathering = not failures and time.monotonic() - last_sent < _GATHERING
            if failure := await self._attempt(target, gathering=gathering):
                log.log(logging.INFO if failures else logging.WARNING, "%s; trying again", printable(failure))
                await asyncio.sleep(min(2**failures / 2, _LONGEST_BACK_OFF))
                failures = min(failures + 1, 10)
                continue
            if failures:
                log.info("the target %s takes messages again", target.name)
            failures, last_sent = 0, last_sent if gathering else time.monotonic()
            with suppress(TimeoutError):
                # Not `wait_for`, which in Python 3.11 drops a cancellation that comes together with the alarm.
                async with asyncio.timeout(_POLL):
                    await alarm.wait()

    async def _attempt(self, target: NotifyTarget, *, gathering: bool = False, batch: int = BATCH) -> str | None:
        """Returns what went wrong, if anything."""
        try:
            start, end, crashing = await self._span(target)
            has_events = start.last_finish < end.last_finish or not start.failing.issuperset(crashing)
            if has_events or (start.last_change < end.last_change and not gathering):
                await self._catch_up(target, batch)
        except Busy:
            # Another process is delivering to it.
            return None
        except ListwatchError as error:
            if isinstance(error, Undelivered) and error.status == _TOO_LARGE and batch > 1:
                return await self._attempt(target, batch=batch // 2)
            return f"the target {target.name} was not notified: {error}"
        return None

    async def _catch_up(self, target: NotifyTarget, batch: int) -> None:
        outbox = Outbox(self._database, target, self._settings.failing_after, batch)
        async with self._database.lease(f"target {target.name}") as lease:
            saved, end, crashing = await self._span(target)
            async for message, position in outbox.steps(saved, end, crashing):
                await send(target, message)
                await save_position(self._database, lease, target.name, saved := position)
            if outbox.position != saved:
                await save_position(self._database, lease, target.name, outbox.position)

    async def _span(self, target: NotifyTarget) -> tuple[TargetPosition, TargetPosition, dict[str, int]]:
        """Where the target stands, where the log ends, and the sources that keep crashing the process."""
        async with self._database.read() as view:
            start, end = (await positions(view, [target.name])).get(target.name), await log_end(view)
            crashing = await crashing_sources(view, max(self._settings.failing_after, _CRASHES))
        if start is None:
            await self.register()
        return start or end, end, crashing


def target_names(settings: Settings) -> list[str]:
    """The names of all targets, also those that are off for want of a variable: changes wait for them too."""
    return [*(target.name for target in settings.notify), *settings.disabled_targets]


async def undelivered(database: Database, settings: Settings) -> dict[str, int]:
    """For each target, how many changes it has yet to be sent."""
    async with database.read() as view:
        known, history = await positions(view, target_names(settings)), await read_history(view)
    counts = {target.name: 0 for target in settings.notify}
    for target in settings.notify:
        after = max(known[target.name].last_change, history.start_id) if target.name in known else history.last_id
        if after < history.last_id and "changes" in target.events:
            with suppress(QueryError):
                by_type = await count_changes_by(database, news_query(target), "change", after=after)
                counts[target.name] = sum(count for _, count in by_type)
    return counts
