import gzip
import random
import sys
import tracemalloc
import zlib

import brotli
import pytest

from listwatch.errors import FetchError
from listwatch.fetch.content_encoding import decode
from tests.support.fetching import HTML, fetch, in_turn
from tests.support.server import Reply, Server

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACK = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "zstd": zstd.compress,
    "br": lambda data: brotli.compress(data, quality=2),
}


def encoded(body, coding):
    return in_turn(Reply(body, headers={"Content-Encoding": coding}))


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        *((coding, pack(HTML)) for coding, pack in PACK.items()),
        ("GZIP", gzip.compress(HTML[:99]) + gzip.compress(HTML[99:]) + b"\0\0"),
        ("zstd", zstd.compress(HTML[:99]) + zstd.compress(HTML[99:])),
        ("gzip, gzip", gzip.compress(gzip.compress(HTML))),
        ("br,gzip", gzip.compress(brotli.compress(HTML))),
        ("deflate", zlib.compress(HTML, wbits=-15)),
        ("identity", HTML),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_every_layer_and_member_is_decoded(coding, body):
    with Server(encoded(body, coding)) as site:
        assert (await fetch(site)).body == HTML
    assert set(site.requests[0].headers["Accept-Encoding"].split(", ")) <= PACK.keys()


@pytest.mark.parametrize("coding", PACK)
def test_a_stream_cut_anywhere_fails(coding):
    packed = PACK[coding](HTML)
    for length in range(len(packed)):
        with pytest.raises(FetchError, match="cut short"):
            decode(packed[:length], [coding], 10**6)


@pytest.mark.parametrize("coding", PACK)
def test_a_long_body_is_decoded_up_to_the_very_limit(coding):
    body = random.Random(1).randbytes(100_000) + bytes(3_000_000)
    assert decode(PACK[coding](body), [coding], len(body)) == body


@pytest.mark.parametrize(
    ("coding", "body", "message"),
    [
        ("gzip", gzip.compress(HTML)[:-4], "cut short"),
        ("gzip", gzip.compress(HTML) + gzip.compress(HTML)[:30], "cut short"),
        ("gzip", HTML, "damaged"),
        ("compress", HTML, "unknown Content-Encoding"),
    ],
    ids=["trailer", "second member", "plain", "unknown"],
)
async def test_a_bad_stream_fails_though_the_framing_is_whole(coding, body, message):
    with Server(encoded(body, coding)) as site, pytest.raises(FetchError, match=message):
        await fetch(site)


@pytest.mark.parametrize("coding", ["gzip", "zstd", "br"])
async def test_a_bomb_is_refused_in_little_memory(coding):
    with Server(encoded(PACK[coding](bytes(40_000_000)), coding)) as site:
        tracemalloc.start()
        try:
            with pytest.raises(FetchError, match="max_page_size"):
                await fetch(site, max_page_size=500_000)
            assert tracemalloc.get_traced_memory()[1] < 10_000_000
        finally:
            tracemalloc.stop()
