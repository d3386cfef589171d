"""The rules of the schedule, without any I/O. Times and durations are in seconds."""

import math
import random

from listwatch.model.report import CrawlReport
from listwatch.store.schedule import ScheduleState

Every = tuple[float, float]

#: Unclean exits in a row from which a source is suspected of causing them. One alone is a power cut or `kill -9`.
SUSPECT = 2
#: Fruitless crawls in a row after which the wait grows no further.
FULL_BACK_OFF = 5

#: Enough to spread the sources out. More would lengthen the worst wait for an alert, and spare no request.
_JITTER = 0.05
_DAY = 86400
_LONGEST_WRITE_WAIT = 1800


def next_period(every: Every, period: float | None, report: CrawlReport) -> float:
    """The time between crawls: halved by a crawl that found news, and half as long again after one without."""
    shortest, longest = every
    if period is None:
        return shortest
    if report.added > report.baseline or report.changed or report.removed or report.held:
        period /= 2
    elif report.pages:
        period *= 1.5
    return min(max(period, shortest), longest)


def wait_after_crawl(period: float, fruitless: int) -> float:
    """`fruitless` is how many crawls in a row have read nothing."""
    return _backed_off(period, fruitless) * random.uniform(1 - _JITTER, 1 + _JITTER)


def wait_after_crashes(crashes: int) -> float:
    """The wait after unclean exits. It is short at first, since every source that ran beside the culprit waits too."""
    return min(4.0 ** min(crashes - 1, 10), _DAY) * random.uniform(0.75, 1.25)


def confirm_after(every: Every, *, is_early: bool) -> float:
    """For how long removals must have been held for a crawl to confirm them. One ahead of its time confirms none."""
    return math.inf if is_early else every[0] * (1 - 2 * _JITTER)


def wait_after_write_faults(faults: int, every: Every) -> float:
    """The wait after crawls in a row whose results the index could not take, as on a full disk."""
    return min(60 * 2.0 ** min(faults - 1, 10), _LONGEST_WRITE_WAIT, every[0])


def due_at(state: ScheduleState) -> float:
    """When the source is next due; 0 is at once."""
    if state.next_run is None or (state.is_unfinished and state.crashes < SUSPECT):
        return 0
    return state.next_run


def quick_due_at(state: ScheduleState, interval: float | None, now: float) -> float:
    """When the next quick crawl is due. Infinite if the source has none, or nothing for one to build on."""
    if interval is None or not (state.fingerprint and state.has_baseline) or state.crashes >= SUSPECT:
        return math.inf
    # A complete crawl begins with the same pages as a quick one.
    return _last_look(now + interval, state.quick_at, state.started) + interval


def first_interlude_in(state: ScheduleState, interval: float, now: float) -> float:
    """The time from the start of a complete crawl, or from its resumption, until it pauses for a quick one."""
    last = _last_look(now, state.quick_at, state.started)
    return last + interval - now if state.is_unfinished or last + interval > now else interval


def _last_look(latest: float, *times: float | None) -> float:
    """The last of the times. One beyond `latest` was taken from a wrong clock."""
    return max((moment for moment in times if moment and moment <= latest), default=0)


def latest_run(every: Every, state: ScheduleState, now: float) -> float | None:
    """A next run past this is out of date: `every` was shortened, a crawl by hand went well, or the clock was wrong."""
    if state.finished is None:
        return None
    longest = _backed_off(every[1], 0 if state.pages else FULL_BACK_OFF)
    return min(state.finished, now) + longest * (1 + _JITTER)


def _backed_off(period: float, fruitless: int) -> float:
    doublings = min(max(fruitless, 1), FULL_BACK_OFF) - 1
    return min(period * 2.0**doublings, max(period, _DAY))
