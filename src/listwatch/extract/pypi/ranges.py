"""A remote file of which only some byte ranges were fetched."""

import io
from collections.abc import Iterable

from listwatch.errors import NotRecognised
from listwatch.model.page import Link, Page

#: Fetching this much more costs less than a further request.
_SPARE = 64 * 1024
_LONGEST_TAIL = 2 * 1024**2


def first_range(size: int | None) -> tuple[int, int]:
    """What to ask for first: the end, where a wheel has its directory, or else the start, to learn the size."""
    return (0, _SPARE - 1) if size is None else (_tail_start(size), size - 1)


def _tail_start(size: int) -> int:
    return max(0, size - min(max(size // 100, _SPARE), _LONGEST_TAIL))


class SparseFile(io.RawIOBase):
    """A page and its parts as one file. Reading what is not there yet raises PartNeeded."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._pieces = sorted([page, *page.parts], key=lambda piece: piece.offset)
        self._position = 0
        self.size = _size_of(page)
        sizes = {piece.total_size for piece in self._pieces} - {None, self.size}
        if sizes or any(_replaced(page, part) for part in page.parts):
            raise NotRecognised("the file was replaced while it was being read; the next crawl tries again")

    @property
    def whole(self) -> bytes | None:
        """All of the file, where one response held it."""
        return next((it.body for it in self._pieces if it.offset == 0 and len(it.body) == self.size), None)

    def fetch_end(self) -> None:
        if self._missing(max(0, self.size - 1), self.size):
            self._fetch(_tail_start(self.size), self.size)

    def fetch_spans(self, spans: Iterable[tuple[int, int]]) -> None:
        """Make sure of each span, from its first byte to the one after its last, with one request for neighbours."""
        gaps = sorted(gap for start, end in spans if (gap := self._missing(max(0, start), min(end, self.size))))
        if gaps:
            first, last = gaps[0]
            for start, end in gaps:
                if start - last <= _SPARE:
                    last = max(last, end)
            self._fetch(first, last)

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if position < 0:
            raise OSError("the position is before the start of the file")
        self._position = position
        return position

    def read(self, size: int | None = -1, /) -> bytes:
        start = self._position
        end = self.size if size is None or size < 0 else min(start + size, self.size)
        if self._missing(start, end):
            # The long read is the zip directory. Just before it lies RECORD, which packs to about half its size.
            self._fetch(max(0, start - (end - start) // 2 - _SPARE // 2), end)
        chunks = []
        for piece in self._pieces:
            if piece.offset <= self._position < end:
                chunks.append(piece.body[self._position - piece.offset : end - piece.offset])
                self._position += len(chunks[-1])
        return b"".join(chunks)

    def _missing(self, start: int, end: int) -> tuple[int, int] | None:
        """The span without what is at hand at either end of it."""
        for piece in self._pieces:
            if piece.offset <= start:
                start = max(start, piece.offset + len(piece.body))
        for piece in sorted(self._pieces, key=lambda piece: -piece.offset - len(piece.body)):
            if piece.offset + len(piece.body) >= end:
                end = min(end, piece.offset)
        return (start, end) if start < end else None

    def _fetch(self, start: int, end: int) -> None:
        start, end = self._missing(start, end) or (start, end)
        self._page.part(Link(self._page.link.url, byte_range=(start, end - 1), api=True, any_host=True))
        # `part` returned, so this range was fetched before and did not bring its bytes.
        raise NotRecognised(f"the server did not send bytes {start} to {end - 1} of the file when asked for them")


def _size_of(page: Page) -> int:
    if page.total_size is not None:
        return page.total_size
    first, last = page.link.byte_range or (0, len(page.body))
    if len(page.body) != last - first + 1 or page.link.data.get("size"):
        return page.offset + len(page.body)
    raise NotRecognised("neither the index nor the server gives the wheel's size, so its directory cannot be found")


def _replaced(page: Page, part: Page) -> bool:
    tags = (page.etag and page.etag.removeprefix("W/"), part.etag and part.etag.removeprefix("W/"))
    given = [pair for pair in (tags, (page.last_modified, part.last_modified)) if all(pair)]
    return bool(given) and given[0][0] != given[0][1]
