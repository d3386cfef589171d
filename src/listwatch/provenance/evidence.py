"""Which releases hold the specimens' contents, and where each would have to lie for that to be no accident."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from listwatch.provenance.files import InputFile
from listwatch.provenance.installing import is_header
from listwatch.store.browse.releases import Holder, ReleaseReader

_BOILERPLATE = re.compile(
    r"(?:(?:un)?licen[cs]e|copying|notice|copyright)(?:[-._](?!(?:py|[cm]?js|ts|json|so)$)[^-._]+){0,4}"
    r"|py\.typed|zip-safe|(?-i:WHEEL|INSTALLER)",
    re.IGNORECASE,
)
# Strangers write a line such as {"type": "module"} alike, and anybody a blank one.
_ONE_LINE, _BLANK = 32, 2
# Beyond this many copies under one name, trying every copy against every other would take quadratic time.
_MOST_COPIES = 16


class Location(NamedTuple):
    """The directory `root` among the specimens is the directory `inside` of a release. Each ends in "/" or is empty."""

    root: str
    inside: str


#: For each place and each listing, the specimens that the listing would explain if it lay there.
Votes = dict[Location, dict[str, list[InputFile]]]


class Candidate:
    """All the places where releases hold one file's contents. Specimens with the same contents share it."""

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
        first = next(iter(self.paths)).partition("@")[0] + "@"
        return all(listing.startswith(first) for listing in self.paths)

    def is_evidence(self, specimen: InputFile) -> bool:
        """Whether to hold this file says something about a release."""
        size = specimen.entry.size
        if size is not None and size < _ONE_LINE and (size <= _BLANK or not self.is_of_one_project):
            return False
        return not _BOILERPLATE.fullmatch(specimen.entry.name or min(self.by_name))

    def anchors(self, specimen: InputFile) -> Iterator[tuple[Location, list[str]]]:
        """The places at which listings would hold the specimen under its own name."""
        key = specimen.entry.key
        named = self.by_name.get(specimen.entry.name, {}) if key else {}
        paths: Iterable[str] = named
        if len(named) > _MOST_COPIES:
            paths = (key[start + 1 :] for start, letter in enumerate(key) if letter == "/")
        return ((_anchor(key, path), named[path]) for path in paths if path in named and not is_header(path))


async def find_holdings(reader: ReleaseReader, specimens: Sequence[InputFile]) -> dict[InputFile, Candidate]:
    """Who holds each specimen: by SHA-256, else by SHA-1, else with other line endings."""
    found: dict[InputFile, Candidate] = {}
    rest = [specimen for specimen in specimens if not specimen.is_empty]
    for algorithm, is_exact in (("sha256", True), ("sha1", True), ("sha256", False)):
        digests = await asyncio.to_thread(_digests, rest, algorithm if is_exact else None)
        holders = await reader.holders(algorithm, (digest for some in digests.values() for digest in some if digest))
        holdings = {digest: Candidate(some, is_exact=is_exact) for digest, some in holders.items()}
        found |= {it: holdings[digest] for it, some in digests.items() for digest in some if digest in holdings}
        rest = [specimen for specimen in rest if specimen not in found]
    return found


def cast_votes(holdings: dict[InputFile, Candidate], evidence: set[InputFile]) -> Votes:
    """Evidence proposes a release. Any other file can only help to choose among those proposed."""
    votes: Votes = defaultdict(lambda: defaultdict(list))
    for specimen in sorted(holdings, key=lambda it: it not in evidence):
        for anchor, listings in holdings[specimen].anchors(specimen):
            proposed = listings if specimen in evidence else votes.get(anchor, {}).keys() & listings
            for listing in proposed:
                votes[anchor][listing].append(specimen)
    return votes


def _digests(specimens: list[InputFile], algorithm: str | None) -> dict[InputFile, tuple[str, ...]]:
    return {it: (getattr(it.entry, algorithm),) if algorithm else it.variants() for it in specimens}


def _anchor(key: str, path: str) -> Location:
    """What is left of two paths without their common end."""
    if key.endswith("/" + path):
        return Location(key[: -len(path)], "")
    here, there = key.split("/"), path.split("/")
    while len(here) > 1 and there and here[-1] == there[-1]:
        del here[-1], there[-1]
    return Location("/".join(here) + "/", "/".join(there) + "/")
