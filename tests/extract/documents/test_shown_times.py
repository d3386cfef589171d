import pytest

from listwatch.extract.documents.shown_times import find_time
from listwatch.text.times import rfc3339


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
