import pytest

from listwatch.text.dates import date_reader, find_time, parse_date
from listwatch.text.times import rfc3339

DAY = ("2026-02-03T00:00:00Z", 86400)
MINUTE = ("2026-02-03T16:05:00Z", 60)
SECOND = ("2026-02-03T16:05:09Z", 0)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, DAY) for text in ("2026-02-03", "2026/2/3", "20260203", "3 Feb 2026", "February 3rd, 2026")),
        *((text, DAY) for text in ("Tue, 03-FEB-2026", "Feb. 3, 2026", "2026-Feb-03", "3. February 2026")),
        *((text, MINUTE) for text in ("03-Feb-2026 16:05", "Feb 3, 2026 at 4:05 p.m.", "2026-02-03 17:05 CET")),
        *((text, MINUTE) for text in ("16:05, 3 February 2026", "2026-02-03T21:35+05:30", "2026-02-03 18:05 UTC+2")),
        *((text, SECOND) for text in ("2026-02-03T16:05:09.123456Z", "Tue, 03 Feb 2026 16:05:09 GMT")),
        *((text, SECOND) for text in ("Tue Feb  3 16:05:09 UTC 2026", "2026-02-03 11:05:09 -0500 EST")),
        *((text, SECOND) for text in ("1770134709", "1770134709123", "1770134709.5")),
        ("Feb 3, 2026 12:30 AM", ("2026-02-03T00:30:00Z", 60)),
        ("13/02/2026", ("2026-02-13T00:00:00Z", 86400)),
        ("02/13/2026", ("2026-02-13T00:00:00Z", 86400)),
    ],
)
def test_usual_spellings_are_read_with_their_precision(text, expected):
    moment, slack = parse_date(text)
    assert (rfc3339(moment), slack) == expected


@pytest.mark.parametrize("text", ["03/02/2026", "3.2.2026 10:00", "13/02/26", "03-Feb-26"])
def test_an_ambiguous_date_asks_for_a_format(text):
    with pytest.raises(ValueError, match=r"ambiguous.*`format`"):
        parse_date(text)


@pytest.mark.parametrize(
    "text", ["3 days ago", "Feb 3 16:05", "2026-02-30", "2026-02-03 16:05 IST", "2026", "0001-01-01T00:00+14:00"]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="`format`"):
        parse_date(text)


@pytest.mark.parametrize(
    ("form", "text", "expected"),
    [
        ("%d/%m/%y", "03/02/26", DAY),
        ("%m/%d/%Y %I:%M %p", "02/03/2026 04:05 PM", MINUTE),
        ("%Y%m%d%H%M%S%z", "20260203170509+0100", SECOND),
        ("%B %Y", "February 2026", ("2026-02-01T00:00:00Z", 31 * 86400)),
        ("unix_ms", "5000", ("1970-01-01T00:00:05Z", 0)),
    ],
)
def test_a_format_sets_the_precision(form, text, expected):
    moment, slack = date_reader(form)(text)
    assert (rfc3339(moment), slack) == expected


@pytest.mark.parametrize(
    ("text", "moment", "slack"),
    [
        ("03-Feb-2024 04:05", "2024-02-03T04:05:00Z", 60),
        ("03Feb2024 04:05", "2024-02-03T04:05:00Z", 60),
        ("3.2.2024, 04:05:06", "2024-02-03T04:05:06Z", 0),
        ("3 February 2024", "2024-02-03T00:00:00Z", 86400),
        ("Saturday, February 3, 2024 12:05 AM", "2024-02-03T00:05:00Z", 60),
        ("Feb 3, 2024 12:05:06 PM", "2024-02-03T12:05:06Z", 0),
        ("Sat Feb  3 04:05:06 2024", "2024-02-03T04:05:06Z", 0),
        ("2024-02-03T04:05:06.5-03:30", "2024-02-03T07:35:06Z", 0),
        ("2024-02-03 04:05:06 +0100 CET", "2024-02-03T03:05:06Z", 0),
        ("02/03/2024 04:05", None, 0),
        ("12/25/2024 4:05 PM", None, 0),
        ("03-Feb-24 04:05", None, 0),
        ("Feb  3 04:05", None, 0),
        ("2024-02-31 04:05", None, 0),
        ("0001-01-01T00:00:00Z", None, 0),
    ],
)
def test_a_time_is_read_at_its_precision_or_left_unknown(text, moment, slack):
    found = find_time(f"12  {text}  34")
    assert (rfc3339(found.moment), found.slack) == (moment, slack)
    assert (found.start, found.end) == (4, 4 + len(text))


@pytest.mark.parametrize("text", ["1.2.3", "v2024-02-03", "2024-02-03.log", "1234567", "04:05"])
def test_other_numbers_are_no_time(text):
    assert find_time(text) is None


@pytest.mark.parametrize("text", ["03-Feb-2024 12:00 PST", "Sat Feb  3 21:00:00 CET 2024", "2024-02-03 22:00 GMT+2"])
def test_a_named_zone_is_read_the_same_in_a_cell_and_in_a_row(text):
    assert rfc3339(parse_date(text)[0]) == rfc3339(find_time(f"12  {text}  34").moment) == "2024-02-03T20:00:00Z"
