"""Taking in an index that is too large for one page, and sorting its records into slices by their package's name.

Each slice is then a page of its own, with a digest for its stamp. So no more than a few are in memory at once, and an
update costs only the slices that it touches.
"""

import hashlib
import os
import tempfile
import weakref
import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from typing import ClassVar

from listwatch.errors import NotRecognised, PageError
from listwatch.model.page import Link
from listwatch.text.compression import Unpacker, zstd
from listwatch.text.sizes import format_size

#: Stored links depend on this number and on `slice_of`.
SLICES = 1024
#: A slice is parsed whole. This is room for some 700,000 paths.
MAX_SLICE = 64 * 1024**2
_MAX_BUFFERED = 8 * 1024**2


def slice_of(name: bytes) -> int:
    return zlib.crc32(name) % SLICES


class SlicedIndex(ABC):
    """A `BodyReader` that unpacks an index, holds it against its link's digests, and keeps it in a temporary file."""

    #: What each record ends with.
    terminator: ClassVar[bytes]
    #: The longest that a record may be.
    max_record: ClassVar[int] = 1024**2

    def __init__(self, link: Link, limit: int) -> None:
        """`limit` is the most that the index may hold once unpacked."""
        self._expected = link.digests
        self._limit = limit
        algorithms = {digest.partition(":")[0] for digest in link.digests} or {"sha256"}
        self._hashes = {name: hashlib.new(name) for name in algorithms}
        self._unpacker = Unpacker()
        self._received = self._unpacked = self._buffered = 0
        #: The start of a record whose end has yet to come.
        self._rest = bytearray()
        self._fault: PageError | None = None
        #: The records of each slice that are not yet in the file.
        self.buffers = defaultdict[int, bytearray](bytearray)
        self._stamps = defaultdict[int, "hashlib._Hash"](hashlib.sha256)
        self._sizes = defaultdict[int, int](int)
        #: Where the compressed pieces of each slice lie in the file, and their lengths.
        self._pieces = defaultdict[int, list[tuple[int, int]]](list)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    @abstractmethod
    def sort(self, records: bytes) -> None:
        """Add each of these whole records to its slice in `buffers`. Raises NotRecognised."""

    @abstractmethod
    def sort_last(self, rest: bytes) -> None:
        """Deal with what follows the last terminator. Raises NotRecognised."""

    @abstractmethod
    def by_package(self, records: bytes) -> dict[bytes, list[bytes]]:
        """The records of a slice, each with its terminator, by their package's name."""

    def feed(self, data: bytes) -> bool:
        self._received += len(data)
        for hasher in self._hashes.values():
            hasher.update(data)
        try:
            self._check_size(self._received)
            for piece in self._unpacker.feed(data):
                self._take(piece)
        except (PageError, ValueError, OSError) as error:
            self._fault = _as_fault(error)
        return self._fault is None

    def finish(self) -> bytes:
        digests = sorted(f"{name}:{hasher.hexdigest()}" for name, hasher in self._hashes.items())
        try:
            if self._fault is None:
                self._check_digest(digests)
                self._take(self._unpacker.finish())
                self.sort_last(bytes(self._rest))
                self._write_buffers()
        except (PageError, ValueError, OSError) as error:
            self._fault = _as_fault(error)
        return " ".join(digests).encode()

    @property
    def shows_its_end(self) -> bool:
        return bool(self._expected or self._fault) or self._unpacker.has_ended

    def stamps(self) -> dict[int, str]:
        """The digest of each slice that has any record. Raises PageError if the index could not be read."""
        if self._fault:
            raise self._fault
        return {number: self._stamps[number].hexdigest()[:32] for number in sorted(self._stamps)}

    def read(self, number: int, stamp: str) -> bytes:
        """The records of a slice, which must have this digest. Raises PageError."""
        if self._fault:
            raise self._fault
        if number not in self._stamps or not self._stamps[number].hexdigest().startswith(stamp):
            raise PageError("the index has changed since this crawl began: the next crawl reads it")
        packed = (os.pread(self._file.fileno(), length, start) for start, length in self._pieces[number])
        return b"".join(map(zstd.decompress, packed))

    def make_room(self, size: int) -> None:
        """Count so many more bytes against the limits, before they are added to `buffers`. Raises PageError."""
        self._unpacked += size
        self._check_size(self._unpacked)
        _check_slice(size)
        if self._buffered + size > _MAX_BUFFERED:
            self._write_buffers()
        self._buffered += size

    def _take(self, piece: bytes) -> None:
        self.make_room(len(piece))
        searched = max(0, len(self._rest) - len(self.terminator))
        self._rest += piece.replace(b"\r", b"") if b"\r" in piece else piece
        if (found := self._rest.rfind(self.terminator, searched)) >= 0:
            end = found + len(self.terminator)
            records, self._rest = bytes(self._rest[:end]), self._rest[end:]
            self.sort(records)
        if len(self._rest) > self.max_record:
            raise NotRecognised(f"not read: one record of the index has over {format_size(self.max_record)}")

    def _write_buffers(self) -> None:
        compressor = zstd.ZstdCompressor(1)
        for number, records in self.buffers.items():
            if not records:
                continue
            self._sizes[number] += len(records)
            _check_slice(self._sizes[number])
            self._stamps[number].update(records)
            packed = compressor.compress(records, compressor.FLUSH_FRAME)
            self._pieces[number].append((self._file.tell(), len(packed)))
            self._file.write(packed)
            records.clear()
        self._file.flush()
        self._buffered = 0

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            raise PageError(too_large(self._limit))

    def _check_digest(self, digests: list[str]) -> None:
        if self._expected and set(self._expected).isdisjoint(digests):
            raise PageError(
                "the index does not match the digest that the repository lists for it, as in mid-update. "
                "Nothing was taken from it, and the next crawl reads it again"
            )


def too_large(limit: int) -> str:
    return f"not read: the index holds over max_index_size ({format_size(limit)}); raise that to read it"


def _check_slice(size: int) -> None:
    if size > MAX_SLICE:
        raise PageError(f"not read: a few packages of the index take over {format_size(MAX_SLICE)}")


def _as_fault(error: Exception) -> PageError:
    if isinstance(error, OSError):
        return PageError(f"the index cannot be kept in {tempfile.gettempdir()} ({error.strerror}): set TMPDIR")
    return error if isinstance(error, PageError) else NotRecognised(str(error))
