"""Taking a few files out of a remote archive: out of a zip by byte ranges, and out of any other as it arrives."""

import base64
import hashlib
import struct
import zipfile
import zlib
from collections.abc import Collection, Generator, Sequence
from itertools import pairwise
from typing import IO, cast

from listwatch.errors import NotRecognised
from listwatch.extract.sites.npm.tarball import Integrity, Tarball
from listwatch.extract.sites.pypi.archive import SparseFile, first_range, path_of
from listwatch.extract.sites.pypi.sdist import Sdist
from listwatch.model.entry import Entry
from listwatch.model.page import Page

#: Fetching this much more costs less than a further request.
_SPARE = 64 * 1024
_MOST_REQUESTS, _LONGEST_RANGE = 32, 16 * 1024**2
_LARGEST_TARBALL, _MOST_MEMBERS = 2 * 1024**3, 500_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, RuntimeError, ValueError)


def is_zip(artefact: Entry) -> bool:
    return artefact.name.lower().endswith((".whl", ".zip"))


class ZipFiles:
    """Some members of the zip that `page` and its parts hold. Raises PartNeeded until they hold its directory."""

    def __init__(self, page: Page, paths: Collection[str], largest: int) -> None:
        self._page, self._largest = page, largest
        file = SparseFile(page)
        file.fetch_end()
        self.size, self.whole = file.size, file.whole
        try:
            with zipfile.ZipFile(file) as archive:
                members, end = archive.infolist(), archive.start_dir
        except _DAMAGE as error:
            raise _damaged(error) from None
        by_path = {path_of(member): member for member in members}
        self._members = {path: by_path[path] for path in paths if path in by_path}
        self.checksums = {path: member.CRC for path, member in by_path.items()}
        #: A member reaches as far as the start of the next.
        self._ends = dict(pairwise(sorted({end, *(member.header_offset for member in members)})))

    @staticmethod
    def first_range(artefact: Entry) -> tuple[int, int]:
        """The bytes that the page should hold."""
        return first_range(artefact.size)

    def ranges(self) -> list[tuple[int, int]]:
        """The first and last byte of each range that must be added to the page's parts before `read`."""
        file = SparseFile(self._page)
        starts = sorted({member.header_offset for member in self._members.values() if self._is_readable(member)})
        spans = [span for start in starts if (span := file.missing(start, self._ends.get(start, start)))]
        return [
            (first, min(first + _LONGEST_RANGE, end) - 1)
            for start, end in _joined(spans)
            for first in range(start, end, _LONGEST_RANGE)
        ]

    def read(self) -> dict[str, bytes]:
        """By path. A member that is absent, too large or packed in an unusual way is left out."""
        try:
            with zipfile.ZipFile(SparseFile(self._page)) as archive:
                readable = {path: member for path, member in self._members.items() if self._is_readable(member)}
                return {path: archive.open(member).read(member.file_size + 1) for path, member in readable.items()}
        except _DAMAGE as error:
            raise _damaged(error) from None

    def _is_readable(self, member: zipfile.ZipInfo) -> bool:
        # zipfile can bound what it unpacks for these two methods alone.
        is_bounded = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        stretch = self._ends.get(member.header_offset, 0) - member.header_offset
        return is_bounded and member.file_size <= self._largest and stretch <= 2 * self._largest


def _damaged(error: Exception) -> NotRecognised:
    return NotRecognised(f"it cannot be read as a zip: {str(error) or 'it ends too soon'}")


def _joined(spans: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Ordered spans, with all gaps between them closed but the few widest."""
    gaps = sorted((later[0] - earlier[1] for earlier, later in pairwise(spans)), reverse=True)
    widest_closed = max([_SPARE, *gaps[_MOST_REQUESTS - 1 : _MOST_REQUESTS]])
    joined: list[tuple[int, int]] = []
    for start, end in spans:
        if joined and start - joined[-1][1] <= widest_closed:
            joined[-1] = joined[-1][0], end
        else:
            joined.append((start, end))
    return joined


class TarballFiles(Tarball):
    """A `BodyReader` that keeps the contents of some files. It knows them by digest, under whatever name they lie."""

    def __init__(self, artefact: Entry, files: Collection[Entry]) -> None:
        #: By SHA-256.
        self.contents: dict[str, bytes] = {}
        self._sizes = {file.size for file in files}
        self._digests = {file.sha256 for file in files}
        own = artefact.sha256 and "sha256-" + base64.b64encode(bytes.fromhex(artefact.sha256)).decode()
        integrity = Integrity(artefact.attrs.get("integrity") or own, artefact.sha1)
        super().__init__(integrity, _LARGEST_TARBALL, _MOST_MEMBERS)

    def _read_body(
        self, size: int, digest: "hashlib._Hash | None" = None, keep: bytearray | None = None
    ) -> Generator[None, bytes, None]:
        if keep is None and digest and size in self._sizes:
            keep = bytearray()
        yield from super()._read_body(size, digest, keep)
        if digest and keep is not None and digest.hexdigest() in self._digests:
            self.contents[digest.hexdigest()] = bytes(keep)


class SdistFiles(Sdist):
    """As `TarballFiles`, for a source archive in any of the forms that pip reads."""

    def __init__(self, files: Collection[Entry]) -> None:
        super().__init__()
        self.contents: dict[str, bytes] = {}
        self._largest = max(file.size or 0 for file in files)
        self._digests = {file.sha256 for file in files}

    def _digest(self, stream: IO[bytes], body: bytearray | None) -> tuple[int, str]:
        copying = _CopyingStream(stream, self._largest)
        size, digest = super()._digest(cast(IO[bytes], copying), body)
        if digest in self._digests:
            self.contents[digest] = bytes(copying.start)
        return size, digest


class _CopyingStream:
    """Keeps the start of what is read through it: at least `most` bytes, if there are so many."""

    def __init__(self, stream: IO[bytes], most: int) -> None:
        self.start = bytearray()
        self._stream, self._most = stream, most

    def read(self, size: int) -> bytes:
        piece = self._stream.read(size)
        if len(self.start) < self._most:
            self.start += piece
        return piece
