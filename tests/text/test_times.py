from datetime import UTC, datetime, timedelta, timezone

import pytest

from listwatch.text.times import from_millis, now, parse_duration, parse_iso, parse_when, rfc3339, to_millis


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), (" 6 Hours ", 21600), ("1h30m", 5400), ("1 day, 2 hours and 1 min", 93660), ("0.5w", 302400)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "6", "h", "-1h", "1,5h", "6 parsecs", "1h 30"])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(text)


@pytest.mark.parametrize("text", ["2026-03-01", "2026-03-01t00:00z", "2026-03-01 02:00+02:00", "2026-03-01 00:00 UTC"])
def test_a_moment_is_read_as_utc(text):
    assert parse_when(text) == datetime(2026, 3, 1, tzinfo=UTC)


def test_an_age_counts_back_from_now():
    before, moment, after = now(), parse_when("7 days ago"), now()
    assert before <= moment + timedelta(days=7) <= after


@pytest.mark.parametrize("text", ["", "01/02/2026", "2026-13-01", "999999y"])
def test_what_is_no_moment(text):
    with pytest.raises(ValueError, match="not a time"):
        parse_when(text)


@pytest.mark.parametrize(("millis", "text"), [(0, "1970-01-01T00:00:00Z"), (-1, "1969-12-31T23:59:59.999Z")])
def test_moments_are_stored_and_printed_exactly(millis, text):
    moment = from_millis(millis).astimezone(timezone(timedelta(hours=2)))
    assert (to_millis(moment), rfc3339(moment)) == (millis, text)


@pytest.mark.parametrize(
    ("text", "whole_seconds", "expected"),
    [
        ("2026-03-01T12:00:00.250Z", False, "2026-03-01T12:00:00.250Z"),
        ("2026-03-01T12:00:00.250Z", True, "2026-03-01T12:00:00Z"),
        ("2026-03-01T12:00:00+02:00", False, "2026-03-01T10:00:00Z"),
        ("2026-03-01 12:00", False, "2026-03-01T12:00:00Z"),
        ("0001-01-01T00:00:00+02:00", False, None),
        ("soon", False, None),
        (1772366400, False, None),
    ],
)
def test_iso_times(text, whole_seconds, expected):
    assert rfc3339(parse_iso(text, whole_seconds=whole_seconds)) == expected
