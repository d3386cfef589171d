import bz2
import gzip
import lzma
import random

import pytest

from listwatch.text.compression import Unpacker, zstd

PACKERS = [gzip.compress, lzma.compress, bz2.compress, zstd.compress]
DATA = random.Random(1).randbytes(70_000) + bytes(2_500_000)


def unpacked(data, step):
    unpacker = Unpacker()
    pieces = [piece for at in range(0, len(data), step) for piece in unpacker.feed(data[at : at + step])]
    assert max(map(len, pieces), default=0) <= 1024**2
    return b"".join(pieces) + unpacker.finish()


@pytest.mark.parametrize("pack", PACKERS)
def test_streams_that_follow_each_other_are_read_in_pieces_of_any_size(pack):
    assert unpacked(pack(DATA) + bytes(4) + pack(b"end"), 1024**2) == DATA + b"end"
    assert unpacked(pack(b"one") + pack(b"") + pack(b"two"), 1) == b"onetwo"


@pytest.mark.parametrize("pack", PACKERS)
def test_damage_is_refused(pack):
    packed = pack(b"some text " * 50)
    for damaged in (packed[:-1], packed[:6], packed + b"trailing text"):
        with pytest.raises(ValueError, match="damaged or cut short"):
            unpacked(damaged, 7)


@pytest.mark.parametrize("data", [b"", b"abc", b"Package: tool\n"])
def test_plain_data_passes_through(data):
    assert unpacked(data, 2) == data
