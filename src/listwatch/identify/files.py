"""The files that `identify` is asked about: read on this machine, given as digests, or found in the index."""

import asyncio
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from threading import Event

from listwatch.ecosystems.installing import InputFile, text_of
from listwatch.errors import UsageError
from listwatch.extract.packages import is_skipped
from listwatch.model.entry import Entry, file_entry
from listwatch.text.checksums import unescape
from listwatch.text.digests import parse_digest
from listwatch.text.purl import NORMALISED_NAMES, Purl
from listwatch.text.strings import counted

_TAGGED_LINE = re.compile(r"SHA-?(?:256|1) ?\((.*)\) ?= ?(\S+)", re.IGNORECASE | re.DOTALL)
_HEX = "(?:[0-9a-f]{64}|[0-9a-f]{40})"
# A path can pass for a digest: node_modules/lodash/LICENSE is a SHA-1 in base64, and caches name files in hex. After
# a digest in hex it is a path if two spaces precede it, as sha256sum writes, or if it is not in hex itself.
_FILE_LINE = re.compile(rf"({_HEX})(?:  |\s+(?!{_HEX}$))([\w/+-]+)", re.IGNORECASE)
_SUM_LINE = re.compile(rf"{_HEX} [ *](.+)", re.IGNORECASE | re.DOTALL)
#: A digest that is damaged or of another algorithm. To skip its line would leave a file unchecked.
_OTHER_DIGEST = re.compile(r"[0-9a-f]{32,}(?:\s|$)|[\w-]+ ?\(.*\) ?= ?[0-9a-f]{32,}$", re.IGNORECASE)
_SKIPPED_SHOWN = 5
_PIECE = 1024**2


@dataclass(slots=True)
class FileSet:
    """All the files of one question."""

    files: list[InputFile] = field(default_factory=list)
    #: The links to directories that were read under their own names.
    links: list[InputFile] = field(default_factory=list)
    #: The directories that were read whole, so that a file can be missing from them: key prefix to shown prefix.
    directories: dict[str, str] = field(default_factory=dict)
    #: Key prefixes below them that were not read.
    unread: set[str] = field(default_factory=set)
    #: What could not be read.
    problems: list[str] = field(default_factory=list)
    #: The lines of input that were skipped.
    notes: list[str] = field(default_factory=list)
    #: The arguments with which a hint's command asks the same question again.
    arguments: str = "-"
    #: Globs for the paths to leave out of the report.
    ignored: Sequence[str] = ()

    #: Globs for the names of the packages to leave out.
    skipped: Sequence[str] = ()

    def ignores(self, shown: str | None, package: Purl | None = None) -> bool:
        """Whether the package is skipped, or a glob matches the path, or a part of it from one slash to another."""
        if package and is_skipped(package.name, self.skipped, NORMALISED_NAMES.get(package.type, str.lower)):
            return True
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
    """The file that a SHA-256 or SHA-1 in hex or base64 stands for; None if `text` is no digest."""
    for algorithm in ("sha256", "sha1"):
        try:
            digest = parse_digest(text, algorithm)
        except ValueError:
            continue
        key = "sums:/" + path.replace("\\", "/").removeprefix("./").lstrip("/") if path else ""
        return InputFile(
            path, file_entry(key, sha256=digest) if algorithm == "sha256" else file_entry(key, sha1=digest)
        )
    return None


def of_checksums(text: str) -> FileSet:
    """The files in lines of digests, or in the output of sha256sum, sha1sum or their BSD forms. Raises UsageError.

    What a terminal shows between such lines, as a prompt or an error message, is skipped with a note.
    """
    found, skipped = FileSet(), list[str]()
    lines = [
        (number, unescape(line.removesuffix("\r").lstrip()))
        for number, line in enumerate(text.lstrip("\ufeff").split("\n"), 1)
        if line.strip() and not line.lstrip().startswith("#")
    ]
    names = [exact[1] for _, line in lines if (exact := _SUM_LINE.fullmatch(line))]
    # Spaces around every name are a terminal's or a table's padding; around some, they belong to the names.
    is_padded = len(names) > 1 and all(name != name.strip() for name in names)
    for number, line in lines:
        if files := _read_line(line.strip() if is_padded else line):
            found.files += files
        elif _OTHER_DIGEST.match(line):
            raise UsageError(f"line {number} does not start with a SHA-256 or SHA-1 digest: {line[:80]!r}")
        else:
            skipped.append(f"line {number} does not start with a SHA-256 or SHA-1 digest: {line[:80]!r}")
    if skipped and not found.files:
        raise UsageError(skipped[0])
    found.notes = [f"skipped: {line}" for line in skipped[:_SKIPPED_SHOWN]]
    if len(skipped) > _SKIPPED_SHOWN:
        found.notes.append(f"skipped: {counted(len(skipped) - _SKIPPED_SHOWN, 'more such line')}")
    return found


def _read_line(written: str) -> list[InputFile]:
    line = written.strip()
    several = [of_digest(word) for word in line.replace(",", " ").split()]
    if tagged := _TAGGED_LINE.fullmatch(line):
        file = of_digest(tagged[2], tagged[1])
    elif several and all(several) and not _FILE_LINE.fullmatch(line):
        return list(filter(None, several))
    elif (exact := _SUM_LINE.fullmatch(written)) and exact[1].strip():
        file = of_digest(line.split()[0], exact[1])
    else:
        digest, *path = line.split(None, 1)
        file = of_digest(line) or of_digest(digest, "".join(path).removeprefix("*"))
    return [file] if file else []


def of_entries(entries: Iterable[Entry]) -> list[InputFile]:
    """The files among indexed entries: whatever is a file or has a digest."""
    files = []
    for entry in entries:
        if entry.kind == "file" or entry.sha256 or entry.sha1:
            path = entry.path or entry.name
            # Files lie beside each other only on one host and in one listing.
            tree = f"{entry.source} {entry.listing} {entry.host}".replace("/", " ")
            facts = {"size_slack": entry.size_slack, "sha1": entry.sha1, "host": entry.host}
            files.append(InputFile(path, file_entry(f"{tree}:/{path}", size=entry.size, sha256=entry.sha256, **facts)))
    return files


async def read_local(paths: Sequence[Path], *, sha1: bool = False) -> FileSet:
    """Hash these files, and all below these directories. A link to a file is read; one to a directory is not."""
    reader = _FileReader(paths, sha1)
    try:
        return await asyncio.to_thread(reader.read)
    finally:
        reader.cancelled.set()


def existing_path(text: str | Path) -> Path | None:
    """The path that `text` names, if anything is there."""
    path = os.path.expanduser(text)  # noqa: PTH111 (Path raises for an unknown user)
    return Path(path) if os.path.lexists(path) else None


class _FileReader:
    def __init__(self, paths: Sequence[Path], sha1: bool) -> None:
        self.cancelled = Event()
        self._sha1 = sha1
        self._buffer = memoryview(bytearray(_PIECE))
        self._inputs = FileSet()
        self._seen: set[str] = set()
        # A named file keeps its own name even if it is a link, since the name places it in a release.
        self._roots = [
            (str(path.resolve() if path.is_dir() else path.parent.resolve() / path.name), path) for path in paths
        ]

    def read(self) -> FileSet:
        for real, given in self._roots:
            if given.is_dir():
                shown = "" if given == Path() else text_of(str(given)).rstrip("/") + "/"
                self._inputs.directories[text_of(real).rstrip("/") + "/"] = shown
                self._walk(real, shown)
            else:
                self._add(real, text_of(str(given)), is_link=False)
        return self._inputs

    def _walk(self, root: str, root_shown: str) -> None:
        pending = [(root, root_shown)]
        while pending and not self.cancelled.is_set():
            directory, shown = pending.pop()
            try:
                with os.scandir(directory) as scanning:
                    children = [(it, it.is_dir(follow_symlinks=False), it.is_symlink()) for it in scanning]
            except OSError as error:
                self._inputs.unread.add(text_of(directory).rstrip("/") + "/")
                self._failed(directory, shown.rstrip("/") or ".", error)
                continue
            for child, is_directory, is_link in children:
                name = shown + text_of(child.name)
                if not is_directory:
                    self._add(child.path, name, is_link=is_link)
                elif child.name == ".git":
                    self._unhashed(child.path, name, "a git repository's own data; not read")
                else:
                    pending.append((child.path, name + "/"))

    def _add(self, path: str, shown: str, *, is_link: bool) -> None:
        if path in self._seen or self.cancelled.is_set():
            return
        try:
            note = f"a link to {text_of(str(Path(path).readlink()))}" if is_link else None
            if is_link and not Path(path).exists():
                self._unhashed(path, shown, f"{note}, which does not exist", stray=True)
            elif stat.S_ISREG(mode := os.stat(path).st_mode):  # noqa: PTH116 (a Path for each file is slow)
                self._hash(path, shown, note)
            elif not stat.S_ISDIR(mode):
                self._unhashed(path, shown, "not a regular file", stray=True)
            elif not any(Path(path).resolve().is_relative_to(root) for root, _ in self._roots):
                self._inputs.unread.add(text_of(path) + "/")
                self._unhashed(path, shown, f"{note}, a directory elsewhere; not followed", stray=True)
            else:
                self._seen.add(path)
                self._inputs.links.append(InputFile(shown, file_entry(text_of(path)), path, note))
        except OSError as error:
            self._failed(path, shown, error)

    def _hash(self, path: str, shown: str, note: str | None) -> None:
        digests = [hashlib.sha256(), *([hashlib.sha1(usedforsecurity=False)] if self._sha1 else [])]
        size = 0
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each file is slow)
            while (count := file.readinto(self._buffer)) and not self.cancelled.is_set():
                size += count
                for digest in digests:
                    digest.update(self._buffer[:count])
        sha1 = digests[1].hexdigest() if self._sha1 else None
        entry = file_entry(text_of(path), size=size, sha256=digests[0].hexdigest(), sha1=sha1)
        self._keep(path, InputFile(shown, entry, path, note))

    def _failed(self, path: str, shown: str, error: OSError) -> None:
        reason = error.strerror or str(error)
        self._inputs.problems.append(f"cannot read {shown}: {reason}")
        self._unhashed(path, shown, f"not read: {reason}")

    def _unhashed(self, path: str, shown: str, note: str, *, stray: bool = False) -> None:
        self._keep(path, InputFile(shown, file_entry(text_of(path)), path if stray else None, note, stray))

    def _keep(self, path: str, file: InputFile) -> None:
        if path not in self._seen:
            self._seen.add(path)
            self._inputs.files.append(file)
