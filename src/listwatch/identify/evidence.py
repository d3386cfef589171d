"""What the index knows of files: which releases hold their contents and where, and what each release holds.

A release must lie at one place for its matches to be no accident, and is merged from all the sources that list it.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from listwatch.ecosystems import all_ecosystems, ecosystem_of
from listwatch.ecosystems.difference import shared_digest
from listwatch.ecosystems.installing import Declaration, InputFile, Installer, OwnFile
from listwatch.model.compare import sizes_agree
from listwatch.model.entry import Entry
from listwatch.store.browse.releases import Holder, ReleaseReader
from listwatch.text.purl import Purl

_BOILERPLATE = re.compile(
    r"(?:(?:un)?licen[cs]e|copying|notice|copyright)(?:[-._](?!(?:py|[cm]?js|ts|json|so)$)[^-._]+){0,4}"
    r"|py\.typed|zip-safe|(?-i:WHEEL|INSTALLER)",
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
        first = next(iter(self.paths)).partition("@")[0] + "@"
        return all(listing.startswith(first) for listing in self.paths)

    def is_evidence(self, file: InputFile) -> bool:
        """Whether to hold this file says something about a release."""
        size = file.entry.size
        if size is not None and size < _ONE_LINE and (size <= _BLANK or not self.is_of_one_project):
            return False
        return not _BOILERPLATE.fullmatch(file.entry.name or min(self.by_name))

    def named_like(self, file: InputFile) -> Iterator[tuple[str, list[str]]]:
        """The paths under which listings hold the file by its own name, and those listings."""
        key = file.entry.key
        named = self.by_name.get(file.entry.name, {}) if key else {}
        paths: Iterable[str] = named
        if len(named) > _MOST_COPIES:
            paths = (key[start + 1 :] for start, letter in enumerate(key) if letter == "/")
        return ((path, named[path]) for path in paths if path in named)


class Declarations:
    """What files say about themselves, as the installer of each ecosystem reads it. None of it is evidence."""

    def __init__(self, files: Sequence[InputFile]) -> None:
        self._installers = [ecosystem.installer() for ecosystem in all_ecosystems()]
        #: The manifests among the files.
        self.manifests = {file: found for file in files for it in self._installers if (found := it.declared_by(file))}

    def of(self, file: InputFile, key: str | None = None) -> Declaration | None:
        """The release that a file, or the one at `key` beside it, is said to belong to."""
        key = key or file.entry.key
        owners = [it.owner(file, key) for it in self._installers]
        return next(filter(None, chain(owners, (it.guess_owner(key) for it in self._installers))), None)

    def installer(self, purl: Purl) -> Installer:
        return self._installers[all_ecosystems().index(ecosystem_of(purl.type))]

    def is_shipped(self, manifest: InputFile) -> bool:
        return any(it.ships(manifest) for it in self._installers)

    def is_in_install(self, file: InputFile) -> bool:
        return any(it.is_install_folder(file.entry.key) for it in self._installers)

    def claimed_by(self, file: InputFile) -> list[Purl]:
        """The releases that a vendored file says it is from."""
        if self.is_in_install(file):
            return []
        purls = [purl for it in self._installers for purl in it.claimed_by(file)]
        declared = self.of(file) if purls else None
        return [] if declared and declared.is_installed and declared.purl.version else purls

    def check_own(self, file: InputFile) -> OwnFile | None:
        return next(filter(None, (it.check_own(file) for it in self._installers)), None)

    def linked(self, link: InputFile) -> Declaration | None:
        return next(filter(None, (it.linked(link) for it in self._installers)), None)

    def source_of(self, key: str) -> str | None:
        return next(filter(None, (it.source_of(key) for it in self._installers)), None)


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
    """Evidence proposes a release. Any other file can only help to choose among those proposed."""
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


@dataclass(slots=True)
class MergedRelease:
    listing: str
    #: The best-informed source's entry for each kind and key.
    entries: list[Entry]
    #: For a file or artefact whose contents the sources disagree on: every source's entry, the preferred one first.
    disputed: dict[str, list[Entry]] = field(default_factory=dict)

    @property
    def files(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == "file"]

    def disagreements(self) -> list[str]:
        return [
            f"sources disagree on {entries[0].path or 'the artefact'} in {self.listing}: "
            + "; ".join(f"{it.source} has {it.sha256 or it.sha1 or f'{it.size} bytes'}" for it in entries)
            for _, entries in sorted(self.disputed.items())
        ]


def merge(listing: str, entries: Iterable[Entry]) -> MergedRelease:
    accounts: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        accounts.setdefault((entry.kind, entry.key), []).append(entry)
    release = MergedRelease(listing, [])
    for (kind, key), alike in accounts.items():
        if len(alike) > 1:
            alike.sort(key=lambda it: (not it.sha256, not it.sha1, it.size is None, it.size_slack, it.source))
            if kind in ("file", "release") and any(contents_differ(alike[0], other) for other in alike[1:]):
                release.disputed[key] = alike
        release.entries.append(alike[0])
    return release


def contents_differ(a: Entry, b: Entry) -> bool:
    """By digest where both have one of a kind, else by size."""
    digest = shared_digest(a, b)
    return bool(getattr(a, digest) != getattr(b, digest)) if digest else not sizes_agree(a, b)
