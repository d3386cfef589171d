"""Unpacking gzip, xz, bzip2 and zstd data as it arrives."""

import bz2
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["Unpacker", "compression_of", "zstd"]

_MAGIC = {"gzip": b"\x1f\x8b", "xz": b"\xfd7zXZ\0", "lzma": b"\x5d\0\0", "zstd": b"\x28\xb5\x2f\xfd"}
_MAGIC_LENGTH = max(map(len, _MAGIC.values()))
#: `xz -9` needs 65 MB. A header may ask for gigabytes.
_XZ_MEMORY = 256 * 1024**2
_STREAMS: dict[str, Callable[[], Any]] = {
    "gzip": lambda: zlib.decompressobj(16 + zlib.MAX_WBITS),
    "xz": lambda: lzma.LZMADecompressor(memlimit=_XZ_MEMORY),
    "lzma": lambda: lzma.LZMADecompressor(memlimit=_XZ_MEMORY),
    "bzip2": bz2.BZ2Decompressor,
    "zstd": zstd.ZstdDecompressor,
}
_PIECE = 1024**2
#: A stream copies the input that it has not used, so it is given little at a time.
_INPUT = 65_536


def compression_of(start: bytes) -> str | None:
    """The name of the format that data with this start is packed in, if it is."""
    if start.startswith(b"BZh") and start[3:4].isdigit():
        return "bzip2"
    return next((name for name, magic in _MAGIC.items() if start.startswith(magic)), None)


class Unpacker:
    """Gives what packed data holds, in pieces of at most a megabyte. Other data passes through. Raises ValueError."""

    def __init__(self) -> None:
        #: The first bytes, until they are enough to tell the format.
        self._start: bytes | None = b""
        self._format: str | None = None
        self._stream: Any = None

    @property
    def has_ended(self) -> bool:
        """Whether the data so far is packed, and whole."""
        return self._stream is not None and bool(self._stream.eof)

    def feed(self, data: bytes) -> Iterator[bytes]:
        if self._start is not None:
            data = self._start = self._start + data
            if len(data) < _MAGIC_LENGTH:
                return
            self._start, self._format = None, compression_of(data)
        if self._format is None:
            yield data
            return
        try:
            for offset in range(0, len(data), _INPUT):
                yield from self._unpack(data[offset : offset + _INPUT], _STREAMS[self._format])
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError):
            raise self._damage() from None

    def finish(self) -> bytes:
        """The last piece."""
        self._format = self._format or compression_of(self._start or b"")
        if self._format and not self.has_ended:
            raise self._damage()
        return self._start or b""

    def _unpack(self, data: bytes, new_stream: Callable[[], Any]) -> Iterator[bytes]:
        """Several streams may follow each other, with zeros between them."""
        while True:
            if self._stream is None or self._stream.eof:
                if not (data := data.lstrip(b"\0")):
                    return
                self._stream = new_stream()
            piece = self._stream.decompress(data, _PIECE)
            yield piece
            # Only zlib hands back the input that it had no room for. The others keep it.
            data = self._stream.unused_data if self._stream.eof else getattr(self._stream, "unconsumed_tail", b"")
            if not data and len(piece) < _PIECE:
                return

    def _damage(self) -> ValueError:
        return ValueError(f"the {self._format} data is damaged or cut short")
