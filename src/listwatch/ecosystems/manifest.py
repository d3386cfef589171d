"""The result of reading a manifest or lock file, which has one shape for every format and ecosystem."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from listwatch.text.purl import Purl
from listwatch.text.sizes import format_size
from listwatch.text.strings import decode_file

_LARGEST = 64 * 1024**2
_LONGEST_REASON = 300
#: A URL's user and password. People leave a password's slashes unescaped, so after "user:" it runs to the last "@"
#: before a host and a path, or else to the first. But "host:8080/" starts no password, and "/@scope" is of the path.
_LOGIN = r"(?<=://)(?:[^/\s:\[]*+:(?!\d{1,5}/)(?:\S{0,2000}(?<!/)(?=@[^\s/@]++/)|[^\s@]*+[^/\s]*(?=@))|[^/\s]*(?=@))"
#: What in a URL may be a secret: those, and its query.
_SECRETS = re.compile(rf"{_LOGIN}|(?<=\?)[^\s'\"]+")
#: A name that can be written in quotes as a glob for itself.
_PLAIN_NAME = re.compile(r"[\w@/.~+-]{1,214}")


class Wanted(NamedTuple):
    """A package, under the name that its registry knows it by, and which of its versions is meant."""

    name: str
    #: A pin, a range or a tag in the ecosystem's own syntax; empty for any version.
    specifier: str = ""


class LockedFile(NamedTuple):
    """One download that a lock file allows for a package. Each format gives some of this."""

    #: Each as "sha512:HEX". A malformed one is "invalid:TEXT", and Yarn's own checksum is "yarn-KEY:HEX".
    digests: frozenset[str] = frozenset()
    #: For comparing only: a lock file may be a stranger's, so this is never fetched.
    url: str | None = None
    name: str | None = None


class BundledIn(NamedTuple):
    """The release whose archive, by the lock file's word, holds a package."""

    name: str
    version: str
    #: The package's manifest within that archive.
    path: str


@dataclass(frozen=True, slots=True)
class Pin:
    """A package as a lock file fixes it."""

    type: str
    name: str
    #: Empty only where `origin` says what is installed.
    version: str
    files: tuple[LockedFile, ...] = ()
    #: The registry that the file names for it: its address, or a name that the settings give it, as "NAME:".
    index: str | None = None
    #: Where it comes from, if not from a registry: a repository, a URL or a folder.
    origin: str | None = None
    #: The name that it is installed under, if that is not its own.
    alias: str | None = None
    bundled_in: BundledIn | None = None
    #: The option by which the file has it built from source, whatever else the registry offers.
    built_by: str | None = None

    @property
    def purl(self) -> Purl:
        return Purl(self.type, self.name, self.version or None)

    @property
    def digests(self) -> frozenset[str]:
        return frozenset(digest for file in self.files for digest in file.digests)


@dataclass(slots=True)
class Manifest:
    wanted: list[Wanted] = field(default_factory=list)
    #: What could not be read or used, each with its file.
    problems: list[str] = field(default_factory=list)
    #: For each problem that is about one package, its name, by which `skip` accepts the problem.
    subjects: dict[str, str] = field(default_factory=dict, compare=False)
    #: For each problem that is about another index which the file names, its address, without secrets.
    indexes: dict[str, str] = field(default_factory=dict, compare=False)
    #: The packages that were taken out of `wanted`, since they come from another registry than the one watched.
    foreign: set[str] = field(default_factory=set, compare=False)
    #: The options by which the file names indexes for all its packages, each with the address as it is written.
    index_options: list[tuple[str, str]] = field(default_factory=list, compare=False, repr=False)
    #: Each package that is fixed to one version or one origin. An SBOM gives those of every purl type.
    pins: list[Pin] = field(default_factory=list, compare=False)
    #: The editable folders that are taken for the project's own, in a format that does not list a workspace's members.
    presumed_members: list[Pin] = field(default_factory=list, compare=False)
    #: What of `wanted` an installer may take in any of several versions.
    loose: list[Wanted] = field(default_factory=list, compare=False)
    #: The problems that no pin stands for, each under its bare reason, which is the same in two copies of a file.
    unread: dict[str, str] = field(default_factory=dict, compare=False)
    #: Given a file that this one includes, says whether it may be read. It may also fetch it.
    admits: Callable[[Path], bool] = field(default=lambda _: True, compare=False, repr=False)

    def is_in_project(self, path: Path, folder: str) -> bool:
        """Whether a folder that the file at `path` names lies below that file's own, or else where it may read."""
        here = path.absolute().parent
        target = Path(os.path.normpath(here / folder))
        return target.is_relative_to(here) or ("\0" not in folder and self.admits(target))

    def report(
        self, path: Path, line: int | None, reason: str, package: str | None = None, pin: Pin | None = None
    ) -> None:
        """`pin` stands for a package that cannot be watched because it comes from elsewhere."""
        shown = without_secrets(reason)
        shown = shown if len(shown) <= _LONGEST_REASON else f"{shown[:_LONGEST_REASON]}…"
        self.problems.append(f"{path}{f', line {line}' if line else ''}: {shown}")
        if pin:
            self.pins.append(pin)
        else:
            self.unread[reason] = self.problems[-1]
        if package and _PLAIN_NAME.fullmatch(package):
            self.subjects[self.problems[-1]] = package


def is_installers_own(digest: str) -> bool:
    """Whether a lock's digest is of something that its installer makes, so that no registry knows it."""
    return digest.startswith("yarn-")


def without_secrets(text: str) -> str:
    return _SECRETS.sub("***", text)


def index_address(text: str) -> str:
    """An index's address less its credentials, query and last slash, so that it can be shown and compared."""
    return re.sub(f"{_LOGIN}@", "", text).partition("?")[0].rstrip("/")


def text_at(table: Any, key: str) -> str:
    """A string in a parsed file; empty if it is absent or something else. `table_at` and `list_at` do the same."""
    return value if isinstance(table, dict) and isinstance(value := table.get(key), str) else ""


def table_at(table: Any, key: str) -> dict[str, Any]:
    return value if isinstance(table, dict) and isinstance(value := table.get(key), dict) else {}


def list_at(table: Any, key: str) -> list[Any]:
    return value if isinstance(table, dict) and isinstance(value := table.get(key), list) else []


def read_text(path: Path) -> str:
    """The text of a user's file. Raises ValueError."""
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST + 1)
    except OSError as error:
        raise ValueError(f"the file cannot be read ({error.strerror})") from None
    if len(data) > _LARGEST:
        raise ValueError(f"the file is larger than {format_size(_LARGEST)}")
    return decode_file(data)


def text_or_empty(path: Path) -> str:
    """The text of a manifest among installed files, where a missing one is no fault and a pipe must not be opened."""
    try:
        return read_text(path) if path.is_file() else ""
    except (OSError, ValueError):
        return ""
