"""The files that `identify` is asked about, wherever they come from."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from listwatch.errors import UsageError
from listwatch.model.entry import Entry, file_entry
from listwatch.text.digests import parse_digest

_EMPTY_DIGESTS = {hashlib.sha256().hexdigest(), hashlib.sha1(usedforsecurity=False).hexdigest()}
_LARGEST_TEXT = 16 * 1024**2
_TAGGED_LINE = re.compile(r"SHA-?(?:256|1) ?\((.*)\) ?= ?(\S+)", re.IGNORECASE | re.DOTALL)
_HEX = "(?:[0-9a-f]{64}|[0-9a-f]{40})"
# A path can pass for a digest: node_modules/lodash/LICENSE is a SHA-1 in base64, and caches name files in hex. After
# a digest in hex it is a path if two spaces precede it, as sha256sum writes, or if it is not in hex itself.
_FILE_LINE = re.compile(rf"({_HEX})(?:  |\s+(?!{_HEX}$))([\w/+-]+)", re.IGNORECASE)
# sha256sum starts a line with a backslash to say that the name in it has these.
_ESCAPES = {r"\\": "\\", r"\n": "\n", r"\r": "\r"}


@dataclass(slots=True, eq=False)
class InputFile:
    #: The path as it is reported; None for a bare digest.
    shown: str | None
    #: Its size and digests. The key says where it lies among the other specimens, or is empty.
    entry: Entry
    #: Set if it can be read on this machine.
    file: str | None = None
    #: What else the reader should know: that it is a link, or why it was not read.
    note: str | None = None
    #: It stands for something that was deliberately not read, and that no release would hold.
    stray: bool = False
    _variants: tuple[str, ...] | None = field(default=None, init=False)

    @property
    def is_empty(self) -> bool:
        entry = self.entry
        digest = entry.sha256 or entry.sha1
        return digest in _EMPTY_DIGESTS if digest else entry.size == 0 and not entry.size_slack

    def variants(self) -> tuple[str, ...]:
        """The SHA-256 that a local text file would have with other line endings. The first call reads it again."""
        if self._variants is None:
            data = self.read(_LARGEST_TEXT) or b""
            unix = data.replace(b"\r\n", b"\n")
            texts = () if b"\0" in data else (unix, unix.replace(b"\n", b"\r\n"))
            self._variants = tuple(hashlib.sha256(text).hexdigest() for text in texts if len(text) != len(data))
        return self._variants

    def read(self, limit: int) -> bytes | None:
        """Its contents, if it is a local file of at most `limit` bytes."""
        if self.file is None or self.entry.size is None or self.entry.size > limit:
            return None
        try:
            return Path(self.file).read_bytes()
        except OSError:
            return None


@dataclass(slots=True)
class FileSet:
    """All the specimens of one question."""

    specimens: list[InputFile] = field(default_factory=list)
    #: The directories that were read whole, so that a file can be missing from them: key prefix to shown prefix.
    directories: dict[str, str] = field(default_factory=dict)
    #: Key prefixes below them that were not read.
    unread: set[str] = field(default_factory=set)
    #: What could not be read.
    problems: list[str] = field(default_factory=list)
    #: The arguments with which a hint's command asks the same question again.
    arguments: str = "-"
    #: Globs for the paths to leave out of the report.
    ignored: Sequence[str] = ()

    def ignores(self, shown: str | None) -> bool:
        """Whether a glob matches the path, or a part of it from one slash to another."""
        globs = (glob.strip().removeprefix("./").strip("/") for glob in self.ignored)
        return shown is not None and any(fnmatchcase(f"/{shown}/", f"*/{glob}/*") for glob in globs)

    def shown_if_read(self, key: str) -> str | None:
        """How a file at `key` would be reported, if the reading would have found one."""
        for end in range(len(key) - 1, -1, -1):
            if key[end] == "/":
                prefix = key[: end + 1]
                if prefix in self.unread:
                    return None
                if prefix in self.directories:
                    return self.directories[prefix] + key[end + 1 :]
        return None


def of_digest(text: str, path: str | None = None) -> InputFile | None:
    """The specimen that a SHA-256 or SHA-1 in hex or base64 stands for; None if `text` is no digest."""
    for algorithm in ("sha256", "sha1"):
        try:
            digest = parse_digest(text, algorithm)
        except ValueError:
            continue
        key = "sums:/" + path.replace("\\", "/").removeprefix("./").lstrip("/") if path else ""
        return InputFile(path, file_entry(key, **{algorithm: digest}))
    return None


def of_checksums(text: str) -> list[InputFile]:
    """The specimens in lines of digests, or in the output of sha256sum, sha1sum or their BSD forms."""
    specimens: list[InputFile] = []
    for number, written in enumerate(text.lstrip("\ufeff").split("\n"), 1):
        line = written.strip()
        if line.startswith("\\"):
            line = re.sub(r"\\.", lambda escape: _ESCAPES.get(escape[0], escape[0]), line[1:])
        if not line or line.startswith("#"):
            continue
        if tagged := _TAGGED_LINE.fullmatch(line):
            found = [of_digest(tagged[2], tagged[1])]
        elif named := _FILE_LINE.fullmatch(line):
            found = [of_digest(named[1], named[2])]
        elif all(several := [of_digest(word) for word in line.replace(",", " ").split()]) and several:
            found = several
        else:
            digest, *path = line.split(None, 1)
            found = [of_digest(line) or of_digest(digest, "".join(path).removeprefix("*"))]
        if not all(found):
            raise UsageError(f"line {number} does not start with a SHA-256 or SHA-1 digest: {line[:80]!r}")
        specimens += filter(None, found)
    return specimens


def of_entries(entries: Iterable[Entry]) -> list[InputFile]:
    """The specimens among indexed entries: whatever is a file or has a digest."""
    specimens = []
    for entry in entries:
        if entry.kind == "file" or entry.sha256 or entry.sha1:
            path = entry.path or entry.name
            # Files lie beside each other only on one host and in one listing.
            tree = f"{entry.source} {entry.listing} {entry.host}".replace("/", " ")
            facts = {"size": entry.size, "size_slack": entry.size_slack, "sha256": entry.sha256, "sha1": entry.sha1}
            specimens.append(InputFile(path, file_entry(f"{tree}:/{path}", host=entry.host, **facts)))
    return specimens
