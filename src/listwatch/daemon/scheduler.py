"""Starting each source's crawl when it is due. What is kept here is a hint: the index decides, under the lease."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from listwatch.config.loading import Config
from listwatch.config.source import Source
from listwatch.daemon import schedule
from listwatch.daemon.runner import CrawlRunner, Job, jobs_in, quick_interval, was_edited
from listwatch.errors import Busy, StoreError, StoreUnavailable
from listwatch.store.database import Database
from listwatch.store.schedule import ScheduleState, activity, bring_forward, clear_crashes, schedule_states

log = logging.getLogger(__name__)

#: Seconds between checks of what other processes have done, and until a busy source is tried again.
_POLL = 2.0
_RETRY = 4.0
#: Seconds by which the clock must have been set back for the schedule to follow it.
_STEP = 2.0
#: Leases sought at once. They queue for the writer, so a daemon that is behind takes on no more.
_CLAIMS = 8
#: Where machines share the index, the pause after a start for each crawl under way, and its bound. The least busy
#: daemon thus wins most of the due sources.
_YIELD, _LONGEST_YIELD = 0.025, 0.2
#: Seconds for which a suspect is the only one let start, and for all of them together. A resumed crawl meets the
#: page that killed it early on.
_PROBATION, _ALL_PROBATIONS = 20.0, 60.0


@dataclass(slots=True)
class _Slot:
    job: Job
    due: float = math.inf
    quick_due: float = math.inf
    crashes: int = 0
    #: Whether the job has been compared with its latest crawl since it was loaded.
    is_checked: bool = False
    #: To be crawled whether due or not.
    is_wanted: bool = False
    #: A person has accepted the held removals, which the next crawl is to confirm.
    is_accepted: bool = False
    not_before: float = 0
    #: Attempts in a row whose results the index could not take, and the last one's error.
    write_faults: int = 0
    write_error: str = ""

    @property
    def complete_start(self) -> float:
        return max(0 if self.is_wanted else self.due, self.not_before)

    @property
    def quick_start(self) -> float:
        return max(self.quick_due, self.not_before)

    @property
    def start(self) -> float:
        return min(self.complete_start, self.quick_start)

    def learn(self, state: ScheduleState) -> None:
        self.due, self.crashes = schedule.due_at(state), state.crashes
        self.quick_due = schedule.quick_due_at(state, quick_interval(self.job), time.time())


@dataclass(slots=True)
class _Running:
    task: asyncio.Task[None]
    descriptors: int
    is_quick: bool
    #: On the monotonic clock.
    probation_ends: float = 0
    is_claiming: bool = True
    #: For a source with crashes to its name: when it was resumed, and the pages that it had read by then.
    resumed: tuple[float, int] | None = None


class Scheduler:
    def __init__(
        self, database: Database, runner: CrawlRunner, pages_read: Callable[[str], int], descriptors: int
    ) -> None:
        """`pages_read` tells how far a source's crawl has come. Crawls together keep within `descriptors`."""
        self._database = database
        self._runner = runner
        self._pages_read = pages_read
        self._descriptors = descriptors
        self._is_shared = database.host_budget() is not None
        self._max_crawls = 0
        self._slots: dict[str, _Slot] = {}
        self._running: dict[str, _Running] = {}
        self._activity: tuple[int, ...] | None = None
        self._next_refresh = self._next_start = 0.0
        self._clock_offset = time.time() - time.monotonic()
        #: Seconds by which the clock has been set back, and the stored schedule not yet.
        self._set_back = 0.0
        self._wake, self._passed = asyncio.Event(), asyncio.Event()

    @property
    def crawling(self) -> list[str]:
        return [name for name, running in self._running.items() if not (running.is_claiming or running.is_quick)]

    @property
    def write_fault(self) -> tuple[str, str] | None:
        """A source whose last crawl could not be written to the index, and the error."""
        return next(((name, slot.write_error) for name, slot in self._slots.items() if slot.write_faults), None)

    def configure(self, config: Config) -> None:
        """Take new settings. A crawl whose source was edited or deleted is stopped, and keeps what it has read."""
        jobs, old = jobs_in(config), self._slots
        self._slots = {
            name: old[name] if name in old and old[name].job == job else _Slot(job, is_wanted=name in old)
            for name, job in jobs.items()
        }
        for name, running in self._running.items():
            if self._slots.get(name) is not old.get(name):
                _stop(running.task)
        self._max_crawls, self._activity, self._next_refresh = config.settings.max_crawls, None, 0
        self._wake.set()

    def crawl_now(self, name: str) -> bool:
        if slot := self._slots.get(name):
            slot.is_wanted, slot.not_before = True, 0
            self._wake.set()
        return slot is not None

    def accept_removals(self, name: str) -> bool:
        if slot := self._slots.get(name):
            slot.is_accepted = True
        return self.crawl_now(name)

    def is_waiting(self, name: str) -> bool:
        return name in self._slots and self._slots[name].is_wanted

    async def wait_for_pass(self) -> None:
        """Returns once the loop has made another pass, which shows that it is not stuck."""
        self._passed.clear()
        self._wake.set()
        await self._passed.wait()

    async def run(self) -> None:
        try:
            while True:
                self._wake.clear()
                self._notice_clock_step()
                if time.monotonic() >= self._next_refresh:
                    self._next_refresh = time.monotonic() + _POLL
                    # The health check reports an outage.
                    with suppress(StoreError):
                        await self._refresh()
                        await self._clear_suspects()
                pause = min(self._start_due(), self._next_refresh - time.monotonic())
                self._passed.set()
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await self._wake.wait()
        finally:
            if tasks := [running.task for running in self._running.values()]:
                for task in tasks:
                    _stop(task)
                await asyncio.wait(tasks)

    def _notice_clock_step(self) -> None:
        offset = time.time() - time.monotonic()
        step, self._clock_offset = self._clock_offset - offset, offset
        if step > _STEP:
            log.warning("the clock was set back by %.0f s, and the schedule with it", step)
            self._set_back += step
            self._activity, self._next_refresh = None, 0
            for slot in self._slots.values():
                slot.not_before -= step

    async def _refresh(self) -> None:
        """Catch up with the index, if anything has happened there."""
        slots, seen = self._slots, await activity(self._database)
        if seen == self._activity:
            return
        known, moves = await schedule_states(self._database), {}
        for name, slot in slots.items():
            state = known.get(name, ScheduleState())
            is_as_before = abs(slot.due - (state.next_run or 0)) < 1
            slot.learn(state)
            if not slot.is_checked:
                slot.is_checked = True
                slot.is_wanted |= slot.due > time.time() and was_edited(slot.job, state)
            latest = schedule.latest_run(slot.job.every, state, time.time())
            if self._set_back and is_as_before:
                latest = min(latest or math.inf, slot.due - self._set_back)
            if latest and slot.due > latest + 1:
                moves[name], slot.due = (slot.due, latest), latest
        if moves:
            await bring_forward(self._database, moves)
        self._set_back = 0
        if slots is self._slots:
            self._activity = seen

    async def _clear_suspects(self) -> None:
        """Reset the crash count of a resumed crawl that makes progress: another source killed the process."""
        for name, running in list(self._running.items()):
            if running.resumed:
                since, pages = running.resumed
                if time.monotonic() > since + _PROBATION and self._pages_read(name) > pages:
                    await clear_crashes(self._database, name)
                    running.resumed = None

    def _start_due(self) -> float:
        """Returns the seconds until there may be more to start, unless a crawl moves on first."""
        now = time.time()
        waiting = [slot for name, slot in self._slots.items() if name not in self._running]
        due = [slot for slot in waiting if slot.start <= now]
        # The longest overdue go first, but in an order of this daemon's own, so that several do not vie for each.
        for slot in sorted(due, key=lambda slot: slot.start + random.random()):
            if time.monotonic() < self._next_start:
                return self._next_start - time.monotonic()
            if slot.crashes >= schedule.SUSPECT and self._is_trying_a_suspect():
                continue
            if slot.complete_start <= now and self._has_room(slot.job, quick=False):
                self._start(slot, quick=False)
            elif slot.quick_start <= now and self._has_room(slot.job, quick=True):
                self._start(slot, quick=True)
        starts = (start for slot in waiting for start in (slot.complete_start, slot.quick_start))
        return min((start for start in starts if start > now), default=math.inf) - now

    def _is_trying_a_suspect(self) -> bool:
        now = time.monotonic()
        return any(running.probation_ends > now for running in self._running.values())

    def _has_room(self, job: Job, *, quick: bool) -> bool:
        """Quick crawls have places of their own, so that news does not wait for other sources' complete crawls."""
        running = self._running.values()
        return not running or (
            sum(it.is_quick == quick for it in running) < (self._max_crawls or math.inf)
            and sum(it.is_claiming for it in running) < _CLAIMS
            and sum(it.descriptors for it in running) + _descriptors_for(job) <= self._descriptors
        )

    def _start(self, slot: _Slot, *, quick: bool) -> None:
        name, now = slot.job.name, time.monotonic()
        task = asyncio.create_task(self._run_job(slot, quick=quick), name=f"crawl {name}")
        task.add_done_callback(partial(self._ended, name))
        running = self._running[name] = _Running(task, _descriptors_for(slot.job), quick)
        if slot.crashes >= schedule.SUSPECT:
            suspects = sum(other.crashes >= schedule.SUSPECT for other in self._slots.values())
            running.probation_ends = now + min(_PROBATION, _ALL_PROBATIONS / suspects)
        if self._is_shared:
            self._next_start = now + min(len(self._running) * _YIELD, _LONGEST_YIELD)

    async def _run_job(self, slot: _Slot, *, quick: bool) -> None:
        name, confirm = slot.job.name, slot.is_accepted

        def started(state: ScheduleState, is_quick: bool) -> None:
            running = self._running[name]
            running.is_claiming, running.is_quick = False, is_quick
            if not is_quick:
                # Removals that were accepted while this crawl sought its lease need another.
                slot.is_wanted = slot.is_accepted = slot.is_accepted and not confirm
                slot.is_checked = True
                running.resumed = (time.monotonic(), state.pages) if state.crashes else None
            self._wake.set()

        wait = _RETRY
        try:
            slot.learn(
                await self._runner.run(
                    slot.job, even_if_early=slot.is_wanted, confirm=confirm, only_quick=quick, on_start=started
                )
            )
            slot.write_faults = 0
            return
        except Busy as error:
            log.debug("%s: not crawled now: %s", name, error)
        except StoreUnavailable as error:
            log.warning("%s: %s; trying again", name, error)
        except StoreError as error:
            # Each attempt may fetch pages that it then cannot store.
            slot.is_wanted |= not quick
            slot.write_faults, slot.write_error = slot.write_faults + 1, str(error)
            wait = max(wait, schedule.wait_after_write_faults(slot.write_faults, slot.job.every))
            log.error("%s: %s; trying again in about %.0f s", name, error, wait)
        except Exception:
            log.exception("%s: its crawl met a fault in listwatch; trying again", name)
        slot.not_before = time.time() + wait * random.uniform(0.75, 1.25)

    def _ended(self, name: str, _: asyncio.Task[None]) -> None:
        # Finding a source taken adds no load, and there may be hundreds of those ahead of one that is free.
        if self._running.pop(name).is_claiming:
            self._next_start = 0
        self._wake.set()


def _stop(task: asyncio.Task[None]) -> None:
    # Cancelled twice, it would not get to give its lease back.
    if not task.cancelling():
        task.cancel()


def _descriptors_for(job: Job) -> int:
    """A crawl's descriptors: its lock file, and for each worker a connection in use and an idle one."""
    return 1 + (2 * job.concurrency if isinstance(job, Source) else 0)
