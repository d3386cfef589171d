"""Finding a time in a row of text, in the forms that servers print."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_GAP = r"\s{1,4}"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?"
_TIME = re.compile(
    rf"""(?<![\w.:/-])(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{{0,6}},?{_GAP})?
    (?:(?P<ymd>\d{{4}}[-/](?:\d\d?|{_MONTH})[-/]\d\d?)
      |(?P<dmy>\d\d?(?:[-/\ ]?{_MONTH}(?:[-/]|,?\ {{0,2}})|\.\d\d?\.)\d{{4}})
      |(?P<mdy>{_MONTH}[-\ ]{{1,2}}\d\d?(?:-|,?{_GAP}(?:(?P<early>{_CLOCK})\ (?:[a-z]{{3,5}}\ )?)?)\d{{4}})
      |(?P<ambiguous>\d\d?[-/]\d\d?[-/](?:\d{{4}}|\d\d)|\d\d-{_MONTH}-\d\d)
      |(?:{_MONTH}{_GAP}\d\d?|\d\d?\ ?{_MONTH})(?={_GAP}\d\d:\d\d)
    )(?!\d)
    (?:(?:T|,?{_GAP}(?:at\ )?)(?P<clock>{_CLOCK})(?:\s?(?P<half>[ap])\.?m\b\.?)?
       (?:\ ?(?:UTC|GMT)?(?P<offset>[+-]\d\d:?\d\d)\b)?(?:Z\b|\ (?-i:UTC|[A-Z]{{2,3}}T)\b)?
    )?(?![\w.-])""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_PART = re.compile(r"[0-9]+|[a-zA-Z]+")


class ShownTime(NamedTuple):
    start: int
    end: int
    #: None where the text is a time but does not say which: no year, or day and month in an unknown order.
    moment: datetime | None
    slack: int
    #: The text names one moment, but only to a reader who knows the server's locale.
    ambiguous: bool


def find_time(text: str) -> ShownTime | None:
    """The first time in `text`. Without an offset it is taken to be in UTC."""
    match = _TIME.search(text)
    if not match:
        return None
    try:
        moment, slack = _read(match)
    except (ValueError, OverflowError):
        moment, slack = None, 0
    return ShownTime(match.start(), match.end(), moment, slack, bool(match["ambiguous"]))


def _read(match: re.Match[str]) -> tuple[datetime | None, int]:
    # "5/25/2024" gives its order away, but the same file's next date may not, and the old one would then stay.
    if match["ymd"]:
        year, month, day = _PART.findall(match["ymd"])
    elif match["dmy"]:
        day, month, year = _PART.findall(match["dmy"])
    elif match["mdy"]:
        month, day, *_, year = _PART.findall(match["mdy"])
    else:
        return None, 0
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    clock = match["clock"] or match["early"]
    if not clock:
        return datetime(int(year), number, int(day), tzinfo=UTC), 86400
    hour, minute, *second = map(int, clock.partition(".")[0].split(":"))
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] in "pP" else 0)
    moment = datetime(int(year), number, int(day), hour, minute, second[0] if second else 0, tzinfo=UTC)
    if offset := match["offset"]:
        moment -= timedelta(hours=int(offset[:3]), minutes=int(offset[0] + offset[-2:]))
    # Year 1 is how Go prints a time that was never set.
    return (moment, 0 if second else 60) if moment.year > 1 else (None, 0)
