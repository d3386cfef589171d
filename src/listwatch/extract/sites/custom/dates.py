"""Dates as listings spell them, each with its slack in seconds. Nothing is guessed."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone

from listwatch.text.times import EPOCH

Moment = tuple[datetime, int]

_DAY = 86400
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:cut]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for cut in (3, 4, None)}
#: Hours east of UTC. Names with several meanings, such as CST, BST and IST, are left out.
_ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_TIME = re.compile(
    r"(?:(?<=\d)t|\bat |\b)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    r"(?: ?(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?\b(?: \(?[a-z]{3,4}\b\)?)?"
    rf"| ?(?P<zone>{'|'.join(_ZONES)})\b)?"
)
_WEEKDAY = re.compile(r"^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_EXAMPLE = datetime(2021, 11, 23, 14, 35, 46, tzinfo=UTC)
#: The finest directive of a format sets its slack.
_PRECISION = (("ScX", 0), ("M", 60), ("HI", 3600), ("djx", _DAY), ("mbB", 31 * _DAY), ("Yy", 366 * _DAY))


def parse_date(text: str) -> Moment:
    """Raises ValueError. A time without a zone is in UTC."""
    words = " ".join(text[:100].lower().split())
    if re.fullmatch(r"1\d{9}(?:\.\d+|\d{3})?", words):
        return _unix(words[:10], 1)
    try:
        time = _TIME.search(words)
        day = _day(f"{words[: time.start()]} {words[time.end() :]}" if time else words)
        if day and len(text) <= 100:
            return _at(day, time) if time else (day, _DAY)
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:80]!r} is not a date in a known form: give the field a `format`") from None
    raise ValueError(f'{text[:80]!r} is ambiguous: give the field a `format`, such as "%d/%m/%Y" or "%m/%d/%Y"')


def date_reader(form: str | None) -> Callable[[str], Moment]:
    """The function that reads dates in a field's `format`. Raises ValueError if the format cannot work."""
    if form is None:
        return parse_date
    if form.lower() in ("unix", "unix_ms"):
        per_second = 1000 if form.lower() == "unix_ms" else 1
        return lambda text: _unix(text, per_second)
    directives = set(re.findall("%(.)", form))
    if not directives & set("Yycx"):
        raise ValueError(f'the format {form!r} has no year: write one such as "%d/%m/%Y %H:%M", "unix" or "unix_ms"')
    if "I" in directives and "p" not in directives:
        raise ValueError(f"the format {form!r} has a 12-hour clock (%I) without AM or PM (%p)")
    if "M" in directives and not directives & set("HI"):
        raise ValueError(f"the format {form!r} has minutes (%M) without hours; the month is %m")
    slack = next(seconds for finest, seconds in _PRECISION if directives & set(finest))

    def read(text: str) -> Moment:
        try:
            moment = datetime.strptime(text, form).replace(microsecond=0)  # noqa: DTZ007
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC), slack
        except (ValueError, OverflowError, re.error):
            raise ValueError(f"{text[:80]!r} is not a date in the format {form!r}") from None

    try:
        read(_EXAMPLE.strftime(form))
    except ValueError:
        raise ValueError(f"the format {form!r} has a directive that strptime lacks, or has one twice") from None
    return read


def _unix(text: str, per_second: int) -> Moment:
    try:
        return EPOCH + timedelta(seconds=float(text) // per_second), 0
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:80]!r} is not a Unix time") from None


def _day(words: str) -> datetime | None:
    """Midnight of a date without a time; None if it could be more than one date."""
    parts = re.findall(r"\d+|[^\d\s,./-]+", _ORDINAL.sub("", _WEEKDAY.sub("", words)))
    if len(parts) == 1 and re.fullmatch(r"(?:19|20)\d{6}", parts[0]):
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        year, month, day = first, _MONTHS.get(second) or int(second), int(third)
    elif first in _MONTHS:
        year, month, day = third, _MONTHS[first], int(second)
    elif second in _MONTHS:
        year, month, day = third, _MONTHS[second], int(first)
    else:
        year, (month, day) = third, sorted((int(first), int(second)))
        if month != day <= 12:
            return None
    return datetime(int(year), month, day, tzinfo=UTC) if len(year) == 4 else None


def _at(day: datetime, time: re.Match[str]) -> Moment:
    hour = int(time["hour"])
    if time["half"] and hour <= 12:
        hour = hour % 12 + (12 if time["half"] == "p" else 0)
    offset = timedelta(hours=int(time["hours"] or _ZONES[time["zone"] or "z"]), minutes=int(time["minutes"] or 0))
    zone = timezone(-offset if time["sign"] == "-" else offset)
    moment = day.replace(hour=hour, minute=int(time["minute"]), second=int(time["second"] or 0), tzinfo=zone)
    return moment.astimezone(UTC), 0 if time["second"] else 60
