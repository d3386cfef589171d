"""The geometry of a small bar chart of changes by day."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from listwatch.service.browsing import Day
from listwatch.text.times import now

DAYS, HEIGHT = 30, 40
_THINNEST = 2


class Bar(NamedTuple):
    label: str
    #: From the bottom up: the type of change, the top edge and the height.
    parts: list[tuple[str, float, float]]
    was_crawled: bool


class Chart(NamedTuple):
    bars: list[Bar]
    total: int
    height: int = HEIGHT


def first_day() -> datetime:
    return now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=DAYS - 1)


def draw(days: Mapping[int, Day], start: datetime) -> Chart:
    # Room is kept for each part's least height, so that one removal shows beside a thousand additions.
    scale = (HEIGHT - _THINNEST * len(Day._fields)) / max([1, *map(sum, days.values())])
    bars = []
    for number in range(DAYS):
        counts = {name: count for name, count in days.get(number, Day())._asdict().items() if count}
        top, parts = float(HEIGHT), []
        for name, count in counts.items():
            top -= (height := _THINNEST + count * scale)
            parts.append((name, round(top, 1), round(height, 1)))
        summary = ", ".join(f"{count:,} {name}" for name, count in counts.items())
        summary = summary or ("no changes" if number in days else "not crawled")
        bars.append(Bar(f"{start + timedelta(days=number):%Y-%m-%d}: {summary}", parts, number in days))
    return Chart(bars, sum(map(sum, days.values())))
