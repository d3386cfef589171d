"""Where installers would unpack one tarball differently.

npm, Yarn, pnpm and Bun each have a tar reader of their own. We list what npm unpacks, and imitate no other. Instead,
a tarball is ambiguous if its headers are irregular, or if a member could land where it would change what is installed.
"""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping

from listwatch.ecosystems.npm.package_json import steers_installation
from listwatch.text.strings import quote

_MOST_NOTED = 3
_PAX_RECORD = re.compile(rb"([1-9][0-9]{0,8}) ([^=\n]+)=")


class Ambiguities:
    """Collects the doubts about one tarball while it is read. Each continues a sentence about the tarball."""

    def __init__(self) -> None:
        self._noted: dict[str, None] = {}
        #: The members that are links or have an irregular name: the name, and the digest of a file's contents.
        self._irregular: list[tuple[str, str | None]] = []
        #: The digest of each file that steers the installation, by its path as a file system that ignores case has it.
        self._steering: dict[str, str] = {}

    def note(self, doubt: str) -> None:
        if len(self._noted) < _MOST_NOTED:
            self._noted[doubt] = None

    def add_irregular(self, name: str, digest: str | None) -> None:
        self._irregular.append((name, digest))

    def add_file(self, path: str, digest: str) -> None:
        folded = _folded(path)
        if not steers_installation(folded):
            return
        if self._steering.setdefault(folded, digest) != digest:
            self.note(f"has {quote(path)} twice, with different contents")
        elif not steers_installation(path):
            self.add_irregular(f"package/{path}", digest)

    def conclude(self, files: Mapping[str, tuple[int, str]]) -> list[str]:
        """`files` has the size and digest of all that npm unpacks, by path."""
        paths = sorted(files) if self._irregular else []
        for name, digest in self._irregular:
            for path in _landings(name):
                listed = files[path][1] if path in files else None
                takes_a_place = listed is not None or steers_installation(path)
                if digest is None:
                    differs = takes_a_place or _is_folder(path, paths)
                else:
                    differs = takes_a_place and digest != listed
                if differs:
                    self.note(f"has the member {quote(name)}, which some would take for {quote(path)}")
        return list(self._noted)


def strict_pax_fields(body: bytes) -> dict[str, str] | None:
    """A pax header's `path` and `size` as the standard reads them, by each record's length. None if it is malformed."""
    fields, start, end_of_body = {}, 0, len(body.rstrip(b"\0"))
    while start < end_of_body:
        record = _PAX_RECORD.match(body, start)
        end = start + int(record[1]) if record else 0
        if not record or end <= record.end() or body[end - 1 : end] != b"\n":
            return None
        if record[2] in (b"path", b"size"):
            fields[record[2].decode()] = body[record.end() : end - 1].decode(errors="replace")
        start = end
    return fields


def _landings(name: str) -> Iterator[str]:
    """Each path that a reader might give a member: tidied before or after its first folder is dropped."""
    name = name.partition("\0")[0].replace("\\", "/")
    tidy = _tidied(name)
    for path in dict.fromkeys((_tidied(name.partition("/")[2]), tidy.partition("/")[2] or tidy)):
        if path:
            yield _folded(path) if steers_installation(_folded(path)) else path


def _is_folder(path: str, sorted_paths: list[str]) -> bool:
    position = bisect_left(sorted_paths, f"{path}/")
    return position < len(sorted_paths) and sorted_paths[position].startswith(f"{path}/")


def _tidied(path: str) -> str:
    return posixpath.normpath(f"/{path}").lstrip("/")


def _folded(path: str) -> str:
    """Windows and macOS ignore case, and Windows drops the dots and spaces at the end of a name."""
    return path.casefold().rstrip(". ")
