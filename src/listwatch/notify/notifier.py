"""Delivering to every target: in order and at least once, since a position moves only after its message is taken."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from listwatch.config.settings import NotifyTarget, Settings
from listwatch.errors import Busy, ListwatchError, QueryError
from listwatch.model.report import StuckTarget, TargetStatus
from listwatch.notify.delivery import Delivery
from listwatch.notify.outbox import Outbox, is_due, news_query
from listwatch.notify.senders import Undelivered
from listwatch.store.database import Database, Lease
from listwatch.store.targets import (
    LastError,
    TargetPosition,
    crashing_sources,
    finished_crawls,
    last_error,
    log_end,
    positions,
    register_targets,
    save_error,
    save_position,
    set_aside_counts,
    starting_positions,
)
from listwatch.text.strings import counted, printable
from listwatch.text.times import now, rfc3339

log = logging.getLogger(__name__)

_POLL = 3
#: Seconds that the changes of a crawl still under way may wait, so that a short crawl makes one message.
_GATHERING = 30
#: Seconds for which crawls wait for the delivery of what an earlier run left.
_HEAD_START = 10
_LONGEST_BACK_OFF = 60
#: Unclean exits in a row from which a source is failing. Those that ran beside the culprit have two as well.
_CRASHES = 3
#: A crawl that ended this long ago has been delivered by any process that delivers at all.
_OVERDUE = timedelta(hours=1)


class Notifier:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._alarms = {target.name: asyncio.Event() for target in settings.notify}
        self._tried = {target.name: asyncio.Event() for target in settings.notify}
        self._finishing = asyncio.Event()
        #: Where a target is stored to be and where it really is, after a write failed. Else its message would repeat.
        self._unsaved: dict[str, tuple[TargetPosition, TargetPosition]] = {}
        self._is_logging = False
        self._set_aside: list[str] = []

    async def register(self) -> None:
        """Give new targets their place in the log. Call it before crawling, or they would miss that crawl."""
        await register_targets(self._database, target_names(self._settings))

    def wake(self) -> None:
        """Say that a crawl has finished, or that there is other news that should not wait for the next poll."""
        for alarm in self._alarms.values():
            alarm.set()

    async def deliver(self) -> list[str]:
        """Send each target all that it is due, and return what went wrong."""
        return self._troubles(await asyncio.gather(*map(self._attempt, self._settings.notify)))

    async def run(self, wake: asyncio.Event) -> None:
        """Deliver for ever, and log what goes wrong. Set `wake` when a crawl has finished."""
        self._is_logging = True
        async with asyncio.TaskGroup() as tasks:
            for target in self._settings.notify:
                tasks.create_task(self._serve(target))
            while await wake.wait():
                wake.clear()
                self.wake()

    @asynccontextmanager
    async def delivering(self) -> AsyncIterator[list[str]]:
        """Deliver before, during and after a block of crawls. The list is filled at the end with what went wrong."""
        await self.register()
        tasks, troubles = [asyncio.create_task(self._serve(target)) for target in self._settings.notify], list[str]()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEAD_START):
                    for tried in self._tried.values():
                        await tried.wait()
            try:
                yield troubles
            except Exception:
                await self._finish(tasks)
                raise
            troubles += await self._finish(tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _finish(self, tasks: list[asyncio.Task[str | None]]) -> list[str]:
        self._finishing.set()
        self.wake()
        failures = await asyncio.gather(*tasks)
        return self._troubles([it and f"{it}. Its messages wait for the next run." for it in failures])

    def _troubles(self, failures: list[str | None]) -> list[str]:
        set_aside, self._set_aside = self._set_aside, []
        return [*self._settings.disabled_targets.values(), *filter(None, failures), *set_aside]

    async def _serve(self, target: NotifyTarget) -> str | None:
        """Deliver until told to finish, and return what went wrong in the last attempt."""
        alarm, failures, last_sent = self._alarms[target.name], 0, None
        while True:
            alarm.clear()
            is_last = self._finishing.is_set()
            is_recent = last_sent is not None and time.monotonic() - last_sent < _GATHERING
            gathering = is_recent and not failures and not is_last
            failure = await self._attempt(target, gathering=gathering)
            self._tried[target.name].set()
            if is_last:
                return failure
            if failure:
                self._log(logging.INFO if failures else logging.WARNING, f"{failure}; trying again")
                await _wait(self._finishing, min(2**failures / 2, _LONGEST_BACK_OFF))
                failures = min(failures + 1, 10)
                continue
            if failures:
                self._log(logging.INFO, f"the target {target.name} takes messages again")
            failures, last_sent = 0, last_sent if gathering else time.monotonic()
            await _wait(alarm, _POLL)

    def _log(self, level: int, line: str) -> None:
        if self._is_logging:
            log.log(level, "%s", printable(line))

    async def _attempt(self, target: NotifyTarget, *, gathering: bool = False) -> str | None:
        """Returns what went wrong, if anything."""
        try:
            start, end, crashing, error = await self._span(target)
            if is_due(start, end, crashing, gathering=gathering):
                # An error that is dated in the future means that the clock was set back, and its pause is void.
                if error.at and error.retry_at and error.at <= now() < error.retry_at:
                    raise Undelivered(f"{error.reason}, and asked for no messages until {rfc3339(error.retry_at)}")
                async with self._database.lease(f"target {target.name}") as lease:
                    await self._catch_up(target, lease)
        except Busy:
            # Another process is delivering to it.
            return None
        except ListwatchError as fault:
            return f"the target {target.name} was not notified: {fault}"
        return None

    async def _catch_up(self, target: NotifyTarget, lease: Lease) -> None:
        start, end, crashing, error = await self._span(target)
        if target.name in self._unsaved and self._unsaved[target.name][0] == start:
            start = self._unsaved[target.name][1]
            await save_position(self._database, lease, target.name, start)
        self._unsaved.pop(target.name, None)
        delivery = Delivery(self._database, lease, target, self._settings.failing_after, error.failures)
        try:
            await delivery.run(start, end, crashing)
        except (Undelivered, QueryError) as fault:
            pause = fault.pause if isinstance(fault, Undelivered) else None
            await save_error(self._database, lease, target.name, str(fault), pause)
            raise
        finally:
            if delivery.unsaved:
                self._unsaved[target.name] = delivery.saved, delivery.unsaved
            if refused := delivery.set_aside:
                line = f"the target {target.name} refused {counted(len(refused), 'message')} ({refused[0].error})"
                line += ": see `listwatch set-aside`"
                self._log(logging.WARNING, line)
                self._set_aside += [] if self._is_logging else [line]

    async def _span(self, target: NotifyTarget) -> tuple[TargetPosition, TargetPosition, dict[str, int], LastError]:
        """The target's position, the log's end, the sources that keep crashing the process, and the last error."""
        async with self._database.read() as view:
            start, end = (await positions(view, [target.name])).get(target.name), await log_end(view)
            crashing, error = (
                await crashing_sources(view, _least_crashes(self._settings)),
                await last_error(view, target.name),
            )
        if start is None:
            await self.register()
            return await self._span(target)
        return start, end, crashing, error


def _least_crashes(settings: Settings) -> int:
    return max(settings.failing_after, _CRASHES)


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        # Not `wait_for`, which in Python 3.11 drops a cancellation that comes together with the event.
        async with asyncio.timeout(seconds):
            await event.wait()


def target_names(settings: Settings) -> list[str]:
    """The names of all targets, also those that are off for want of a variable: changes wait for them too."""
    return [*(target.name for target in settings.notify), *settings.disabled_targets]


async def target_statuses(database: Database, settings: Settings) -> list[TargetStatus]:
    """The backlog and last error of each configured target, and of any other that has messages set aside."""
    async with database.read() as view:
        set_aside, end = await set_aside_counts(view), await log_end(view)
        names = list(dict.fromkeys([*target_names(settings), *sorted(set_aside)]))
        known = await starting_positions(view, target_names(settings))
        crashing = await crashing_sources(view, _least_crashes(settings))
        errors = {name: await last_error(view, name) for name in names}
    targets, statuses = {target.name: target for target in settings.notify}, []
    for name, error in errors.items():
        status = TargetStatus(name, set_aside=set_aside.get(name, 0), last_error=error.reason, last_error_at=error.at)
        statuses.append(status)
        if name not in targets and name not in settings.disabled_targets:
            status.state = "removed"
            continue
        try:
            # The query of a target that is off is not at hand, so all news counts.
            outbox = Outbox(database, targets.get(name) or NotifyTarget(name, ""), settings.failing_after)
            status.changes, status.events = await outbox.backlog(known[name], end, crashing)
        except QueryError as fault:
            status.state, status.last_error = "failing", f"its query cannot be used: {fault}"
            continue
        if name in settings.disabled_targets:
            status.state, status.last_error = "disabled", settings.disabled_targets[name]
        elif status.changes or status.events:
            status.state = "failing" if error.failures else "behind"
        elif status.set_aside:
            status.state = "refused"
    return statuses


async def stuck_targets(database: Database, settings: Settings) -> list[StuckTarget]:
    """The targets that need a person. No backlog is counted, so the log's length does not matter."""
    async with database.read() as view:
        set_aside, end = await set_aside_counts(view), await log_end(view)
        names = list(dict.fromkeys([*target_names(settings), *sorted(set_aside)]))
        known, errors = await positions(view, names), {name: await last_error(view, name) for name in names}
    targets, stuck = {target.name: target for target in settings.notify}, []
    for name, error in errors.items():
        unheard = await finished_crawls(database, known.get(name, end).last_finish, end.last_finish, 1)
        since = unheard[0].report.finished if unheard else None
        if name in settings.disabled_targets:
            state, reason = "disabled", settings.disabled_targets[name]
        elif name not in targets:
            state, reason, since = "removed", "it is no longer in listwatch.toml", None
        elif fault := _query_fault(targets[name]):
            state, reason = "failing", fault
        elif error.failures:
            state, reason = "failing", error.reason or ""
        elif since and since < now() - _OVERDUE:
            state, reason = "behind", "no daemon or crawl is delivering to it"
        elif name in set_aside:
            state, reason, since = "refused", "", None
        else:
            continue
        stuck.append(StuckTarget(name, state, reason, since, set_aside.get(name, 0)))
    return stuck


def _query_fault(target: NotifyTarget) -> str | None:
    try:
        news_query(target)
    except QueryError as fault:
        return f"its query cannot be used: {fault}"
    return None
