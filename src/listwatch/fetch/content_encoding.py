"""Undoing Content-Encoding. aiohttp would do it without a cap, and take a stream that was cut short for whole."""

import zlib
from collections.abc import Callable
from typing import Protocol

from listwatch.errors import FetchError
from listwatch.fetch.failures import Transient
from listwatch.text.strings import printable

ACCEPT_ENCODING = "gzip, br, zstd"

_MAX_LAYERS = 4
# A decompressor copies what follows its stream, so small slices keep many short members linear.
_SLICE = 8192


class _Stream(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def codings_in(header: str) -> list[str]:
    """The codings of a Content-Encoding header, in the order applied."""
    names = (name.strip().lower() for name in header.split(","))
    # Misconfigured servers name a charset here, or "none".
    return [name for name in names if name not in ("", "identity", "none", "utf-8", "utf8")]


def decode(data: bytes, codings: list[str], limit: int) -> bytes:
    """The decoded body. If it is over `limit` bytes, only its start is returned, which is over `limit` too."""
    if len(codings) > _MAX_LAYERS:
        raise FetchError(f"the response is compressed {len(codings)} times over")
    for coding in reversed(codings):
        if coding not in _DECODERS:
            raise FetchError(f'the response has the unknown Content-Encoding "{printable(coding[:20])}"')
        try:
            data = _DECODERS[coding](data, limit)
        except (EOFError, ValueError, zlib.error):
            raise Transient(f"the {coding} stream of the response is cut short or damaged") from None
        if len(data) > limit:
            break
    return data


def _members(data: bytes, limit: int, start: Callable[[], _Stream]) -> bytes:
    """Decode streams laid end to end, the last of which must be whole."""
    pieces, size, stream = [], 0, start()
    for offset in range(0, len(data), _SLICE):
        rest = data[offset : offset + _SLICE]
        while rest:
            if stream.eof:
                # Padding may follow a stream.
                if not (rest := rest.lstrip(b"\0\r\n")):
                    break
                stream = start()
            pieces.append(stream.decompress(rest, limit + 1 - size))
            size += len(pieces[-1])
            if size > limit:
                return b"".join(pieces)
            rest = stream.unused_data
    if not stream.eof:
        raise EOFError
    return b"".join(pieces)


def _gzip(data: bytes, limit: int) -> bytes:
    return _members(data, limit, lambda: zlib.decompressobj(16 + zlib.MAX_WBITS))


def _deflate(data: bytes, limit: int) -> bytes:
    # Some servers leave out the zlib wrapper that the name calls for.
    wrapped = len(data) > 1 and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
    return _members(data, limit, lambda: zlib.decompressobj(zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS))


def _zstd(data: bytes, limit: int) -> bytes:
    from listwatch.text.compression import zstd

    try:
        return _members(data, limit, zstd.ZstdDecompressor)
    except zstd.ZstdError as error:
        raise ValueError from error


def _brotli(data: bytes, limit: int) -> bytes:
    import brotli  # type: ignore[import-untyped]

    stream, pieces, size = brotli.Decompressor(), [], 0
    try:
        while size <= limit and not stream.is_finished():
            pieces.append(stream.process(data, output_buffer_limit=1024**2))
            if not pieces[-1] and not stream.is_finished():
                raise EOFError
            data, size = b"", size + len(pieces[-1])
    except brotli.error as error:
        raise ValueError from error
    return b"".join(pieces)


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "zstd": _zstd, "br": _brotli}
