"""Dates as listings spell them, each with its slack: its precision in seconds. Nothing is guessed.

`parse_date` reads a date. `find_time` locates one in a row of text and hands it to the same reader.
"""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

from listwatch.text.times import EPOCH, in_utc

Moment = tuple[datetime, int]

#: The attribute that says how many hours east of UTC the zone is that a page names beside a time.
ZONE_HOURS = "zone_hours"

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

_MONTH = rf"(?:{'|'.join(sorted(_MONTHS, key=len, reverse=True))})\.?"
_GAP = r"\s{1,4}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?"
#: "PM tools", in the cell after a time.
_STARTS_A_CELL = r"\t[ap]\.?m\.?\ [a-z](?-i:[a-z])"
# Stricter than `parse_date`, since a row also holds versions, sizes and file names.
# It is compiled at its first use, since that is slow and most commands never come to it.
_IN_ROW = rf"""(?aix)(?<![\w.:/-])(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}},?{_GAP})?
    (?P<date>
      (?:\d{{4}}[-/](?:\d\d?|{_MONTH})[-/]\d\d?
        |\d\d?(?:[-/\ ]?{_MONTH}(?:[-/]|,?\ {{0,2}})|\.\d\d?\.)\d{{4}}
        |{_MONTH}[-\ ]{{1,2}}\d\d?(?:-|,?{_GAP}(?:{_CLOCK}\ (?:(?P<early_zone>[a-z]{{3,5}})\ )?)?)\d{{4}}
        |(?P<ambiguous>\d\d?[-/]\d\d?[-/](?:\d{{4}}|\d\d)|\d\d-{_MONTH}-\d\d)
        |(?:{_MONTH}{_GAP}\d\d?|\d\d?\ ?{_MONTH})(?={_GAP}\d\d:\d\d)
      )(?!\d)
      (?:(?:T|,?{_GAP}(?:at\ )?){_CLOCK}(?:(?!{_STARTS_A_CELL})\s?[ap]\.?m\b\.?)?
         (?:\ ?(?:UTC|GMT)?(?P<offset>[+-]\d\d:?\d\d)\b)?
         (?:Z\b|\ (?P<zone>(?:UTC|GMT)[+-]\d\d?(?!:)|(?-i:UTC|[A-Z]{{2,3}}T))\b)?
      )?
    )(?![\w.-])"""


class ShownTime(NamedTuple):
    """A time found in a row of text, and where in the row it stands."""

    start: int
    end: int
    #: None where the text is a time but does not say which: no year, or day and month in an unknown order.
    moment: datetime | None
    slack: int
    #: The text names one moment, but only to a reader who knows the server's locale.
    ambiguous: bool
    #: To be added to the entry's attrs: `ZONE_HOURS`, if the row names a zone other than UTC.
    attrs: dict[str, int]


def find_time(text: str) -> ShownTime | None:
    """The first time in `text`. Without an offset or the name of a known zone, it is taken to be in UTC."""
    match = re.search(_IN_ROW, text)
    if not match:
        return None
    words = " ".join(match["date"].lower().split())
    zone = (match["zone"] or match["early_zone"] or "").lower()
    hours = int(zone[3:]) if zone[-1:].isdigit() else _ZONES.get(zone)
    if zone and (hours is None or match["offset"]):
        words, hours = words.replace(f" {zone}", ""), None
    try:
        # "5/25/2024" gives its order away, but the same file's next date may not, and the old one would then stay.
        found = None if match["ambiguous"] else _read(words, day_first=True)
    except (ValueError, OverflowError):
        found = None
    # Year 1 is how Go prints a time that was never set.
    moment, slack = found if found and found[0].year > 1 else (None, 0)
    return ShownTime(*match.span(), moment, slack, bool(match["ambiguous"]), {ZONE_HOURS: hours} if hours else {})


def parse_date(text: str) -> Moment:
    """The moment that the whole of `text` names. A time without a zone is in UTC. Raises ValueError."""
    words = " ".join(text[:100].lower().split())
    if re.fullmatch(r"1\d{9}(?:\.\d+|\d{3})?", words):
        return _unix(words[:10], 1)
    try:
        if (found := _read(words)) and len(text) <= 100:
            return found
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
            return in_utc(moment), slack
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


def _read(words: str, day_first: bool = False) -> Moment | None:
    """The moment in lower-case words; None if they could be more than one date."""
    time = _TIME.search(words)
    day = _day(f"{words[: time.start()]} {words[time.end() :]}" if time else words, day_first)
    if day is None:
        return None
    return _at(day, time) if time else (day, _DAY)


@lru_cache(maxsize=4096)
def _day(words: str, day_first: bool) -> datetime | None:
    """Midnight of a date without a time; None if it could be more than one date."""
    parts = re.findall(r"\d+|[^\d\s,./-]+", _ORDINAL.sub("", _WEEKDAY.sub("", words)))
    if len(parts) == 1 and re.fullmatch(r"(?:19|20)\d{6}", parts[0]):
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        year, month, day = first, _MONTHS.get(second) or int(second), int(third)
    elif first in _MONTHS:
        year, month, day = third, _MONTHS[first], int(second)
    elif second in _MONTHS or day_first:
        year, month, day = third, _MONTHS.get(second) or int(second), int(first)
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
