"""The result of reading a manifest or lock file, which has one shape for every format and ecosystem."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from listwatch.text.sizes import format_size
from listwatch.text.strings import decode_file

_LARGEST = 64 * 1024**2
_LONGEST_REASON = 300
#: What in a URL may be a secret: its user and password, and its query.
_SECRETS = re.compile(r"(?<=://)[^/\s]*(?=@)|(?<=\?)[^\s'\"]+")
#: A name that can be written in quotes as a glob for itself.
_PLAIN_NAME = re.compile(r"[\w@/.~+-]{1,214}")


class Wanted(NamedTuple):
    """A package, under the name that its registry knows it by, and which of its versions is meant."""

    name: str
    #: A pin, a range or a tag in the ecosystem's own syntax; empty for any version.
    specifier: str = ""


@dataclass(slots=True)
class Manifest:
    wanted: list[Wanted] = field(default_factory=list)
    #: What could not be read or used, each with its file.
    problems: list[str] = field(default_factory=list)
    #: For each problem that is about one package, its name, by which `skip` accepts the problem.
    subjects: dict[str, str] = field(default_factory=dict, compare=False)

    def report(self, path: Path, line: int | None, reason: str, package: str | None = None) -> None:
        reason = _SECRETS.sub("***", reason)
        reason = reason if len(reason) <= _LONGEST_REASON else f"{reason[:_LONGEST_REASON]}…"
        self.problems.append(f"{path}{f', line {line}' if line else ''}: {reason}")
        if package and _PLAIN_NAME.fullmatch(package):
            self.subjects[self.problems[-1]] = package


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
