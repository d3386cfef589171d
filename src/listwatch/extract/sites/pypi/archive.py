"""A remote wheel's zip directory and .dist-info, read by byte ranges without fetching its other files."""

import csv
import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from http import HTTPStatus
from itertools import islice

from listwatch.ecosystems.python.wheel import WheelContents, WheelFile, header_fields, member_path, record_rows
from listwatch.errors import NotRecognised
from listwatch.model.page import Link, Page
from listwatch.text.purl import normalise_project
from listwatch.text.sizes import MAX_SIZE, format_size
from listwatch.text.strings import quote

#: Fetching this much more costs less than a further request.
_SPARE = 64 * 1024
_LONGEST_TAIL = 2 * 1024**2
#: Some servers answer a range that ends past the file with this status, where they should send what there is.
PAST_THE_END = 416


def first_range(size: int | None) -> tuple[int, int]:
    """What to ask for first: the end, where a wheel has its directory, or else the start, to learn the size."""
    return (0, _SPARE - 1) if size is None else (_tail_start(size), size - 1)


def _tail_start(size: int) -> int:
    return max(0, size - min(max(size // 100, _SPARE), _LONGEST_TAIL))


class SparseFile(io.RawIOBase):
    """A page and its parts as one file. Reading what is not there yet raises PartNeeded."""

    def __init__(self, page: Page) -> None:
        self._page = page
        first = _sized_piece(page)
        pieces = [it for it in (page, *page.parts) if it.link.url == page.link.url and it.status == HTTPStatus.OK]
        self._pieces = sorted(pieces, key=lambda piece: piece.offset)
        self._position = 0
        self.size = first.offset + len(first.body) if first.total_size is None else first.total_size
        sizes = {piece.total_size for piece in self._pieces} - {None, self.size}
        if sizes or any(_replaced(first, piece) for piece in pieces):
            raise NotRecognised("the file was replaced while it was being read; the next crawl tries again")

    @property
    def whole(self) -> bytes | None:
        """All of the file, where one response held it."""
        return next((it.body for it in self._pieces if it.offset == 0 and len(it.body) == self.size), None)

    def fetch_end(self) -> None:
        if self.missing(max(0, self.size - 1), self.size):
            self._fetch(_tail_start(self.size), self.size)

    def fetch_spans(self, spans: Iterable[tuple[int, int]]) -> None:
        """Fetch the spans that are missing, neighbours in one request. A span excludes its end. Raises PartNeeded."""
        gaps = sorted(gap for start, end in spans if (gap := self.missing(max(0, start), min(end, self.size))))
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
        if self.missing(start, end):
            # The long read is the zip directory. Just before it lies RECORD, which packs to about half its size.
            self._fetch(max(0, start - (end - start) // 2 - _SPARE // 2), end)
        chunks = []
        for piece in self._pieces:
            if piece.offset <= self._position < end:
                chunks.append(piece.body[self._position - piece.offset : end - piece.offset])
                self._position += len(chunks[-1])
        return b"".join(chunks)

    def missing(self, start: int, end: int) -> tuple[int, int] | None:
        """The span, less the bytes at either end that have been fetched already."""
        for piece in self._pieces:
            if piece.offset <= start:
                start = max(start, piece.offset + len(piece.body))
        for piece in sorted(self._pieces, key=lambda piece: -piece.offset - len(piece.body)):
            if piece.offset + len(piece.body) >= end:
                end = min(end, piece.offset)
        return (start, end) if start < end else None

    def _fetch(self, start: int, end: int) -> None:
        start, end = self.missing(start, end) or (start, end)
        self._page.part(Link(self._page.link.url, byte_range=(start, end - 1), api=True, any_host=True))
        # `part` returned, so this range was fetched before and did not bring its bytes.
        raise NotRecognised(f"the server did not send bytes {start} to {end - 1} of the file when asked for them")


def _sized_piece(page: Page) -> Page:
    """A response from which the file's size can be told. Another is asked for if the first does not tell it."""
    rest = Link(page.link.url, api=True, any_host=True)
    if page.status == PAST_THE_END:
        return page.part(rest)
    first, last = page.link.byte_range or (0, len(page.body))
    if page.total_size is not None or len(page.body) != last - first + 1 or page.link.data.get("size"):
        return page
    tail = page.part(replace(rest, byte_range=(-_SPARE, -1), tolerated=(400, PAST_THE_END, 501)))
    return tail if tail.status == HTTPStatus.OK else page.part(rest)


def _replaced(page: Page, part: Page) -> bool:
    tags = (page.etag and page.etag.removeprefix("W/"), part.etag and part.etag.removeprefix("W/"))
    given = [pair for pair in (tags, (page.last_modified, part.last_modified)) if all(pair)]
    return bool(given) and given[0][0] != given[0][1]


_MEGABYTE = 1024**2
#: The files of .dist-info that are read, and the most that each may unpack to.
_LIMITS = {
    "RECORD": 64 * _MEGABYTE,
    "METADATA": 16 * _MEGABYTE,
    "WHEEL": _MEGABYTE,
    "entry_points.txt": 4 * _MEGABYTE,
    "top_level.txt": 4 * _MEGABYTE,
    "namespace_packages.txt": _MEGABYTE,
}
#: The largest real wheels have some tens of thousands of files.
_MOST_ROWS = 400_000
#: Room for a member's local header, whose exact length only the header itself tells.
_HEADER_ROOM = 1024
_UTF8_FLAG = 0x800
_METADATA = re.compile(r"[^/]++(?<=.\.dist-info)/METADATA", re.DOTALL)
_SIZE = re.compile(r" ?[0-9]{1,18} ?")
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, csv.Error, EOFError, OSError, RuntimeError, ValueError)


def read_archive(file: SparseFile, project: str) -> WheelContents:
    """Raises PartNeeded until `file` holds all that is needed."""
    file.fetch_end()
    try:
        with zipfile.ZipFile(file) as archive:
            members = {path: it for it in archive.infolist() if not (path := path_of(it)).endswith("/")}
            folder = _dist_info(members, project)
            wanted = {name: members[f"{folder}/{name}"] for name in _LIMITS if f"{folder}/{name}" in members}
            for name, member in wanted.items():
                _check(member, _LIMITS[name])
            file.fetch_spans(
                (it.header_offset, it.header_offset + _HEADER_ROOM + it.compress_size) for it in wanted.values()
            )
            texts = {name: _text(archive, member) for name, member in wanted.items()}
            ambiguities = _ambiguities(archive.infolist(), members)
        record = _record(texts.get("RECORD", ""))
        fields = header_fields(texts.get("METADATA", "")) + header_fields(texts.get("WHEEL", ""))
    except _DAMAGE as error:
        raise NotRecognised(f"the file cannot be read as a wheel: {error or 'it ends too soon'}") from None
    record_path = f"{folder}/RECORD"
    return WheelContents(
        fields=fields,
        ambiguities=ambiguities,
        files=[_file(path, it, record.get(path), path == record_path) for path, it in members.items()],
        entry_points=texts.get("entry_points.txt", "").splitlines(),
        top_level=texts.get("top_level.txt", "").split() or None,
        namespace_packages=texts.get("namespace_packages.txt", "").split() or None,
    )


def path_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not name.isascii() and not member.flag_bits & _UTF8_FLAG:
        # Some tools write UTF-8 without saying so, and zipfile then reads it as code page 437.
        try:
            return member_path(name.encode("cp437").decode())
        except UnicodeError:
            pass
    return member_path(name)


def _dist_info(members: dict[str, zipfile.ZipInfo], project: str) -> str:
    folders = sorted(path.partition("/")[0] for path in members if _METADATA.fullmatch(path))
    if len(folders) > 1:
        folders = [it for it in folders if normalise_project(re.split(r"-[0-9]", it)[0]) == project] or folders
    if len(folders) != 1:
        raise NotRecognised(f"the archive has {len(folders)} .dist-info folders with METADATA, and a wheel has one")
    return folders[0]


def _check(member: zipfile.ZipInfo, limit: int) -> None:
    if max(member.file_size, member.compress_size) > limit:
        raise NotRecognised(f"{member.filename} is larger than {format_size(limit)}, the most that is unpacked")
    # zipfile can bound what it unpacks for these two methods alone.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise NotRecognised(f"{member.filename} is packed by a method other than deflate")


def _text(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> str:
    with archive.open(member) as stream:
        text = stream.read(member.file_size + 1).decode("utf-8-sig", "replace")
    # A row takes far more memory than its few bytes, which also pack to almost nothing.
    rows = max(text.count("\n"), text.count("\r"), text.count(",") // 4)
    if rows > _MOST_ROWS:
        raise NotRecognised(f"{member.filename} has over {_MOST_ROWS:,} rows, the most that is read")
    return text


def _ambiguities(listed: list[zipfile.ZipInfo], members: dict[str, zipfile.ZipInfo]) -> list[str]:
    """Of two members with one name, pip takes the last and some installers the first."""
    if len(listed) == len(members):
        return []
    shadowed = (path for it in listed if (path := path_of(it)) in members and members[path].CRC != it.CRC)
    return [f"has {quote(path)} twice, with different contents" for path in islice(shadowed, 3)]


def _record(text: str) -> dict[str, WheelFile]:
    rows = [row for row in csv.reader(io.StringIO(text, newline="")) if len(row) >= 3]
    # Some tools leave a path with commas unquoted.
    paths = [row[0] if len(row) == 3 else ",".join(row[:-2]) for row in rows]
    sizes = [int(row[-1]) if _SIZE.fullmatch(row[-1]) else None for row in rows]
    return {file.path: file for file in record_rows(paths, [row[-2] for row in rows], sizes)}


def _file(path: str, member: zipfile.ZipInfo, row: WheelFile | None, is_record: bool) -> WheelFile:
    """A member of the archive, with its digest from RECORD unless RECORD gives it another size."""
    if member.file_size > MAX_SIZE:
        raise NotRecognised(f"the archive gives an impossible size for {path[:200]!r}")
    if is_record:
        # RECORD's own row is blank by definition, and stays so in order that all sources agree on it.
        return WheelFile(path)
    if row is None or row.size not in (None, member.file_size):
        return WheelFile(path, size=member.file_size)
    return row._replace(size=member.file_size) if row.size is None else row
