"""Format 1 read "12:00 PST" in a row as 12:00 UTC. Reading the zone corrects such a time, and is no change."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from listwatch import Link, Page
from listwatch.extract.registry import extractor_class
from listwatch.model.compare import compare

URL = "http://example.org/pub/"


def listed(time):
    html = f'<html><title>Index of /pub/</title><body><pre><a href="a.txt">a.txt</a>  {time}  12\n</pre></body></html>'
    directory = extractor_class("directory")
    [entry] = directory(directory.Options(url=URL)).extract(Page(Link(URL), URL, html.encode(), "text/html")).entries
    return entry


def at(hour):
    return datetime(2024, 2, 3, hour, tzinfo=UTC)


@pytest.mark.parametrize(
    ("time", "hour"),
    [("03-Feb-2024 12:00 PST", 20), ("Sat Feb  3 12:00:00 CET 2024", 11), ("2024-02-03 12:00 UTC+2", 10)],
)
def test_a_time_stored_without_its_zone_is_corrected_quietly(time, hour):
    seen = listed(time)
    corrected, changed = compare(replace(seen, modified=at(12), attrs={}), seen)
    assert (corrected.modified, changed) == (at(hour), {})
    assert compare(corrected, seen) == (corrected, {})


def test_a_file_that_was_touched_meanwhile_has_changed():
    seen = listed("03-Feb-2024 12:00 PST")
    assert list(compare(replace(seen, modified=at(9), attrs={}), seen)[1]) == ["modified"]


def test_once_corrected_a_step_by_the_zones_hours_is_a_change():
    assert list(compare(listed("03-Feb-2024 04:00 PST"), listed("03-Feb-2024 12:00 PST"))[1]) == ["modified"]
