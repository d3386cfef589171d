"""Shifts of time zone and of rounding, which are no change."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from listwatch.crawl.write.zone_shifts import ZoneShifts
from listwatch.model.compare import compare
from listwatch.model.entry import file_entry
from listwatch.text.sizes import parse_size

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)


def rows(*minutes, age=timedelta(days=30), apart=timedelta(days=1)):
    times = [NOW - age - apart * number for number in range(len(minutes))]
    return [
        (file_entry("f", size=1, modified=time), file_entry("f", size=1, modified=time + timedelta(minutes=moved)))
        for time, moved in zip(times, minutes, strict=True)
    ]


@pytest.mark.parametrize(
    ("moves", "offset"),
    [
        ((60, 60), 60),
        ((-330, -330, 5000), -330),
        ((60, 60, 60, 120), 60),
        ((60,), None),
        ((60, 60, 0), None),
        ((61, 61, 61), None),
        ((1440, 1440), None),
        ((60, 60, 1, 2, 3), None),
    ],
)
def test_rows_that_all_move_by_a_zone_are_shifted(moves, offset):
    assert ZoneShifts(NOW).of_page(rows(*moves)) == ([timedelta(minutes=offset)] if offset else [])


def test_a_lone_row_moves_with_the_other_pages():
    shifts = ZoneShifts(NOW)
    assert shifts.of_page(rows(60, 60)) == shifts.of_page(rows(60)) == [timedelta(hours=1)]


def test_files_that_a_job_rewrites_every_hour_are_not_shifted():
    assert ZoneShifts(NOW).of_page(rows(60, 60, age=timedelta(hours=2), apart=timedelta(minutes=1))) == []


@pytest.mark.parametrize(
    ("winter", "summer", "offsets"),
    [
        ((60, 60, 60), (120, 120), [60, 120]),
        ((-60,), (-120, -120), [-120, -60]),
        ((660, 660), (600,), [660, 600]),
        ((0, 0, 0), (60, 60), [60]),
        ((60, 60), (60, 120), [60]),
        ((60, 60), (180,), [60]),
        ((0, 0), (60, 60, 0), []),
        ((0, 0), (120, 120), []),
    ],
)
def test_summer_time_makes_a_second_offset(winter, summer, offsets):
    pairs = rows(*winter) + rows(*summer, age=timedelta(days=240))
    assert ZoneShifts(NOW).of_page(pairs) == [timedelta(minutes=it) for it in offsets]


def as_apache(size):
    if size < 973:
        return str(size)
    for unit in "KMG":
        size, rest = divmod(size, 1024)
        if size < 9 or (size == 9 and rest < 973):
            return f"{(size * 10 + (rest * 5 + 256) // 512) / 10:.1f}{unit}"
        if size < 973:
            return f"{size + (rest >= 512)}{unit}"
    raise ValueError(size)


def as_lighttpd(size):
    size += 99 * (0 < size < 100)
    for unit, larger in zip("KMG", "MGT", strict=True):
        size, rest = divmod(size, 1024)
        if size < 1024:
            return f"0.9{larger}" if size > 999 else f"{size}.{min(rest // 100, 9)}{unit}"
    raise ValueError(size)


def shown(text, **fields):
    size, slack = parse_size(text)
    return file_entry("f", size=size, size_slack=slack, **fields)


def test_no_size_changes_between_apache_and_lighttpd():
    assert (as_apache(8890), as_lighttpd(8890)) == ("8.7K", "8.6K")
    rng = random.Random(0)
    for size in [*range(0, 11_000, 7), *(int(2 ** rng.uniform(13, 34)) for _ in range(3000))]:
        apache = shown(as_apache(size), modified=NOW, modified_slack=60)
        lighttpd = shown(as_lighttpd(size), modified=NOW + timedelta(seconds=20))
        assert compare(apache, lighttpd)[1] == compare(lighttpd, apache)[1] == {}, size


@pytest.mark.parametrize(("size", "minutes"), [("8.8K", 0), ("8.7K", 5)])
def test_a_size_that_moves_further_or_with_its_time_is_a_change(size, minutes):
    assert "size" in compare(shown("8.6K", modified=NOW), shown(size, modified=NOW + timedelta(minutes=minutes)))[1]
