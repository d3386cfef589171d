"""A Contents index: a line for each path, with the packages that ship it."""

import re
from collections import defaultdict

from listwatch.errors import NotRecognised
from listwatch.extract.repositories.slices import SlicedIndex, slice_of
from listwatch.model.page import Link
from listwatch.text.strings import quote

#: Older files begin with some prose, and end that with this line.
_HEADING = re.compile(rb"^FILE\s+LOCATION\n", re.MULTILINE)
_OWNER = re.compile(rb"(?:[^,]*/)?([0-9A-Za-z][\w.+-]{0,254})")
#: More than any distribution has. Each takes memory until the index is read.
_MAX_REMEMBERED = 250_000


class ContentsIndex(SlicedIndex):
    """A slice has a line for each package and path: the package's name, a space and the path."""

    terminator = b"\n"

    def __init__(self, link: Link, limit: int) -> None:
        super().__init__(link, limit)
        self._is_at_start = True
        #: For the last word of a line: the slice of each package that it names, and how its lines there start.
        self._owners: dict[bytes, list[tuple[bytearray, bytes]]] = {}

    def sort(self, records: bytes) -> None:
        if self._is_at_start and (heading := _HEADING.search(records, 0, 8192)):
            records = records[heading.end() :]
        self._is_at_start = False
        known = self._owners
        for line in records.split(b"\n"):
            match line.rsplit(None, 1):
                case path, owners:
                    targets = known.get(owners) or self._learn(owners)
                    if len(targets) > 1:
                        self.make_room((len(targets) - 1) * len(path))
                    for buffer, start in targets:
                        buffer += b"%b%b\n" % (start, path)
                case [word]:
                    raise _not_contents(word)

    def sort_last(self, rest: bytes) -> None:
        self.sort(rest)
        self._owners.clear()

    def by_package(self, records: bytes) -> dict[bytes, list[bytes]]:
        found = defaultdict(list)
        for line in records.splitlines(keepends=True):
            found[line[: line.index(b" ")]].append(line)
        return found

    def _learn(self, owners: bytes) -> list[tuple[bytearray, bytes]]:
        if len(self._owners) > _MAX_REMEMBERED:
            self._owners.clear()
        found = []
        for owner in owners.lower().split(b","):
            if not (name := _OWNER.fullmatch(owner)):
                raise _not_contents(owners)
            found.append((self.buffers[slice_of(name[1])], name[1] + b" "))
        self._owners[owners] = found
        return found


def read_paths(records: bytes) -> dict[str, list[str]]:
    """The paths in a slice, by package."""
    paths = defaultdict(list)
    for line in records.decode(errors="backslashreplace").split("\n")[:-1]:
        name, _, path = line.partition(" ")
        paths[name].append(path.removeprefix("./").lstrip("/"))
    return paths


def _not_contents(word: bytes) -> NotRecognised:
    return NotRecognised(f"this is no Contents index: a line ends in {quote(word[:80].decode('latin-1'))}")
