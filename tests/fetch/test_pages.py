import pytest

from listwatch.errors import FetchError
from tests.support.fetching import fetch, in_turn
from tests.support.server import Reply, Server

FILE = bytes(range(100))


def part(body, content_range):
    return in_turn(Reply(body, 206, headers={"Content-Range": content_range}))


@pytest.mark.parametrize(
    ("answer", "asked", "expected"),
    [
        (part(FILE[10:20], "bytes 10-19/100"), (10, 19), (FILE[10:20], 10, 100)),
        (part(FILE[90:], "bytes 90-99/100"), (90, 500), (FILE[90:], 90, 100)),
        (part(FILE[10:20], "bytes 10-19/*"), (10, 19), (FILE[10:20], 10, None)),
        (in_turn(Reply(FILE)), (10, 19), (FILE, 0, 100)),
    ],
)
async def test_a_range_says_where_it_lies(answer, asked, expected):
    with Server(answer) as site:
        page = await fetch(site, link={"byte_range": asked})
    assert (page.body, page.offset, page.total_size) == expected
    headers = site.requests[0].headers
    assert (headers["Range"], headers["Accept-Encoding"]) == (f"bytes={asked[0]}-{asked[1]}", "identity")


@pytest.mark.parametrize(
    ("answer", "asked", "message"),
    [
        (part(FILE[:10], "bytes 0-9/100"), (10, 19), "asked for bytes 10-19"),
        (part(FILE[:10], "bytes 15-24/100"), (10, 19), "asked for bytes 10-19"),
        (part(FILE[:5], "bytes 10-19/100"), (10, 19), "sent 5 bytes"),
        (part(FILE[:10], None), (10, 19), "Content-Range"),
        (part(FILE[:10], "bytes 0-9/100"), None, "all of it was asked for"),
        (in_turn(Reply(FILE)), (10, 19), "max_page_size"),
    ],
)
async def test_other_bytes_than_those_asked_for_fail(answer, asked, message):
    with Server(answer) as site, pytest.raises(FetchError, match=message):
        await fetch(site, link={"byte_range": asked}, max_page_size=50)
