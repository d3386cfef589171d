"""Moments and durations: how they are stored, printed and typed."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import overload

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)

_SECONDS = {
    name: seconds
    for seconds, names in {
        0.001: "ms msec millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        7 * 86400: "w wk week weeks",
        30 * 86400: "mo month months",
        365 * 86400: "y yr year years",
    }.items()
    for name in names.split()
}
_DURATION_PART = re.compile(r"\s*([0-9]{1,12}(?:\.[0-9]+)?)\s*([a-z]+)\s*(?:,|and\b)?")


def now() -> datetime:
    """The present moment, cut to the millisecond that the store keeps."""
    return from_millis(to_millis(datetime.now(UTC)))


def to_millis(moment: datetime) -> int:
    return (moment - EPOCH) // _MILLISECOND


def all_to_millis(moments: Sequence[datetime | None]) -> Sequence[int | None]:
    if not any(moments):
        return [None] * len(moments)
    return [(moment - EPOCH) // _MILLISECOND if moment else None for moment in moments]


# Entries come in long runs of one time, here and in `_spelled`.
@lru_cache(maxsize=256)
def from_millis(millis: int) -> datetime:
    return EPOCH + millis * _MILLISECOND


@overload
def rfc3339(moment: datetime) -> str: ...
@overload
def rfc3339(moment: datetime | None) -> str | None: ...
def rfc3339(moment: datetime | None) -> str | None:
    return None if moment is None else _spelled(moment)


@lru_cache(maxsize=256)
def _spelled(moment: datetime) -> str:
    timespec = "milliseconds" if moment.microsecond else "seconds"
    return moment.astimezone(UTC).isoformat(timespec=timespec).replace("+00:00", "Z")


def parse_iso(text: object, *, whole_seconds: bool = False) -> datetime | None:
    """An ISO 8601 time in UTC, or None if `text` is none. A time without a zone is taken to be in UTC.

    `whole_seconds` drops the fraction, for servers that show it in one answer and not in the next.
    """
    if not isinstance(text, str):
        return None
    try:
        moment = in_utc(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        return None
    return moment.replace(microsecond=0) if whole_seconds and moment.microsecond else moment


def in_utc(moment: datetime) -> datetime:
    """The same moment in UTC. One without a zone is taken to be in UTC already. Raises OverflowError."""
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def parse_duration(text: str) -> float:
    """Seconds in "90s", "6 hours" or "1h 30m". Raises ValueError."""
    words, position, seconds = text.strip().lower(), 0, 0.0
    while (part := _DURATION_PART.match(words, position)) and part[2] in _SECONDS:
        seconds += float(part[1]) * _SECONDS[part[2]]
        position = part.end()
    if not words or position < len(words):
        raise ValueError(f'{text!r} is not a duration: write a number and a unit, such as "90s", "6h" or "30d"')
    return seconds


def parse_when(text: str) -> datetime:
    """The moment in "2026-03-01", an RFC 3339 time, "now", "today", "yesterday" or "7d" (ago). Raises ValueError.

    A time without a zone is in UTC.
    """
    words = text.strip().lower()
    midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
    named = {"now": now(), "today": midnight, "yesterday": midnight - timedelta(days=1)}
    if words in named:
        return named[words]
    if moment := parse_iso(words.upper().removesuffix("UTC").strip()):
        return moment
    try:
        return now() - timedelta(seconds=parse_duration(words.removesuffix("ago")))
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a time: write a date (2026-03-01), a time (2026-03-01T12:00Z) or an age (7d)"
        ) from None


def clock_span(text: str) -> timedelta:
    """How much later than its start a typed time reaches: to the end of the minute or second that it names."""
    clock = re.search(r"[Tt ][0-9]{2}:[0-9]{2}(:[0-9]{2})?([.,])?", text)
    return _MILLISECOND * (0 if not clock or clock[2] else 999 if clock[1] else 59_999)


def parse_as_of(text: str) -> datetime:
    """The moment at which to look at the index. Raises ValueError.

    Times are shown cut to the minute or second, so such a time takes in all that happened within it.
    """
    return parse_when(text) + clock_span(text)


def format_as_of(moment: datetime) -> str:
    """The shortest text that `parse_as_of` reads as this very moment."""
    whole = moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="milliseconds")
    return next(
        text for text in (whole[:10], whole[:16], whole[:19], whole) if parse_as_of(text) == moment or text == whole
    )


def format_age(moment: datetime) -> str:
    """How far off a moment is, for people: "5 min ago", "in 2 h"."""
    seconds = (moment - now()).total_seconds()
    units = (("d", 86400), ("h", 3600), ("min", 60))
    unit, length = next(((unit, length) for unit, length in units if abs(seconds) >= 2 * length), ("s", 1))
    span = f"{round(abs(seconds) / length)} {unit}"
    return f"in {span}" if seconds > 0 else f"{span} ago"
