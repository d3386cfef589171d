"""Which indexed releases hold the contents of each file, and where those releases would then lie.

A release must lie at one place for its matches to be no accident, so each file votes for a release and a place.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from listwatch.ecosystems import all_ecosystems
from listwatch.ecosystems.installing import InputFile
from listwatch.store.browse.releases import Holder, ReleaseReader
from listwatch.text.purl import project_of

_LICENCE = re.compile(
    r"(?:(?:un)?licen[cs]e|copying|notice|copyright)(?:[-._](?!(?:py|[cm]?js|ts|json|so)$)[^-._]+){0,4}",
    re.IGNORECASE,
)
# Strangers write a line such as {"type": "module"} alike, and anybody a blank one.
_ONE_LINE, _BLANK = 32, 2
# Beyond this many copies under one name, trying every copy against every other would take quadratic time.
_MOST_COPIES = 16


class Alignment(NamedTuple):
    """The directory `root` among the files is the directory `inside` of a release. Each ends in "/" or is empty."""

    root: str
    inside: str


#: For each place and each listing, the files that the listing would explain if it lay there.
Votes = dict[Alignment, dict[str, list[InputFile]]]


class Holders:
    """All the places where releases hold one file's contents. Files with the same contents share it."""

    __slots__ = ("by_name", "is_exact", "paths")

    def __init__(self, holders: Iterable[Holder], *, is_exact: bool = True) -> None:
        #: False if the contents are the same only but for their line endings.
        self.is_exact = is_exact
        #: A path in each listing; empty for the artefact itself.
        self.paths: dict[str, str] = {}
        #: Name, path, listings.
        self.by_name: dict[str, dict[str, list[str]]] = {}
        for listing, path in holders:
            self.paths[listing] = min(path, self.paths.get(listing, path))
            self.by_name.setdefault(path.rpartition("/")[2], {}).setdefault(path, []).append(listing)

    @property
    def is_of_one_project(self) -> bool:
        first = project_of(next(iter(self.paths))) + "@"
        return all(listing.startswith(first) for listing in self.paths)

    def is_evidence(self, file: InputFile) -> bool:
        """Whether the file is distinctive enough to suggest a release. A licence or a blank line is not."""
        size = file.entry.size
        if size is not None and size < _ONE_LINE and (size <= _BLANK or not self.is_of_one_project):
            return False
        name = file.entry.name or min(self.by_name)
        return not _LICENCE.fullmatch(name) and name not in _boilerplate_names()

    def named_like(self, file: InputFile) -> Iterator[tuple[str, list[str]]]:
        """The paths under which listings hold the file by its own name, and those listings."""
        key = file.entry.key
        named = self.by_name.get(file.entry.name, {}) if key else {}
        paths: Iterable[str] = named
        if len(named) > _MOST_COPIES:
            paths = (key[start + 1 :] for start, letter in enumerate(key) if letter == "/")
        return ((path, named[path]) for path in paths if path in named)


async def find_holders(reader: ReleaseReader, files: Sequence[InputFile]) -> dict[InputFile, Holders]:
    """Who holds each file: by SHA-256, else by SHA-1, else with other line endings."""
    found: dict[InputFile, Holders] = {}
    rest = [file for file in files if not file.is_empty]
    for algorithm, is_exact in (("sha256", True), ("sha1", True), ("sha256", False)):
        digests = await asyncio.to_thread(_digests, rest, algorithm if is_exact else None)
        rows = await reader.holders(algorithm, (digest for some in digests.values() for digest in some if digest))
        found |= await asyncio.to_thread(_by_file, digests, rows, is_exact)
        rest = [file for file in rest if file not in found]
    return found


def cast_votes(holders_of: dict[InputFile, Holders], evidence: set[InputFile]) -> Votes:
    """Only a file in `evidence` proposes a release. Any other can help to choose among those proposed."""
    installers = [ecosystem.installer() for ecosystem in all_ecosystems()]
    votes: Votes = defaultdict(lambda: defaultdict(list))
    for file in sorted(holders_of, key=lambda it: it not in evidence):
        for path, listings in holders_of[file].named_like(file):
            if any(installer.has_no_fixed_place(path) for installer in installers):
                continue
            alignment = _alignment(file.entry.key, path)
            proposed = listings if file in evidence else votes.get(alignment, {}).keys() & listings
            for listing in proposed:
                votes[alignment][listing].append(file)
    return votes


@cache
def _boilerplate_names() -> frozenset[str]:
    return frozenset(name for ecosystem in all_ecosystems() for name in ecosystem.installer.boilerplate_names)


def _digests(files: list[InputFile], algorithm: str | None) -> dict[InputFile, tuple[str, ...]]:
    return {it: (getattr(it.entry, algorithm),) if algorithm else it.variants() for it in files}


def _by_file(
    digests: dict[InputFile, tuple[str, ...]], rows: dict[str, set[Holder]], is_exact: bool
) -> dict[InputFile, Holders]:
    by_digest = {digest: Holders(some, is_exact=is_exact) for digest, some in rows.items()}
    return {it: by_digest[digest] for it, some in digests.items() for digest in some if digest in by_digest}


def _alignment(key: str, path: str) -> Alignment:
    """What is left of two paths without their common end."""
    if key.endswith("/" + path):
        return Alignment(key[: -len(path)], "")
    here, there = key.split("/"), path.split("/")
    while len(here) > 1 and there and here[-1] == there[-1]:
        del here[-1], there[-1]
    return Alignment("/".join(here) + "/", "/".join(there) + "/")
