"""Laying releases over the files, and choosing those that explain them, the best-supported first."""

import asyncio
import heapq
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from listwatch.batching import call_aside
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.difference import shared_digest
from listwatch.ecosystems.installing import InputFile, Installer
from listwatch.ecosystems.releases import is_same_release, listing_key
from listwatch.identify.evidence import (
    Alignment,
    Declarations,
    Holders,
    MergedRelease,
    cast_votes,
    contents_differ,
    merge,
)
from listwatch.identify.files import FileSet
from listwatch.identify.findings import Verdict
from listwatch.model.downloads import UPLOAD_MARKS
from listwatch.model.entry import Entry, package_of
from listwatch.store.browse.releases import ReleaseReader
from listwatch.text.purl import Purl, normalise_project, parse_purl

MATCHES: tuple[Verdict, ...] = ("match", "match-line-endings")

_BY_INSTALLER = "written by the installer; contents not verified"
_CONVINCING_MATCHES = 3
_FEW_ABSENT = 20

#: One file may tie in thousands of wheels. Past this many entries, the rest are named without a closer look.
_ENTRIES_PER_TIE = 100_000

#: Sorts the better proposal first: declared, then whole paths before parts of them, then by votes.
_Rank = tuple[bool, bool, int]


class Judgement(NamedTuple):
    verdict: Verdict
    release_path: str | None
    note: str | None = None


@dataclass(slots=True, eq=False)
class Copy:
    release: MergedRelease
    alignment: Alignment
    #: A manifest at this place names this release.
    is_declared: bool
    judgements: dict[InputFile, Judgement] = field(default_factory=dict)
    #: The release's files at which no file lies, by the key that one would have.
    absent: dict[str, Entry] = field(default_factory=dict)
    #: The keys among them to report, and how many more were looked for in vain.
    missing: list[str] = field(default_factory=list)
    left_out: int = 0
    #: The purls that fit as well, this one's first.
    candidates: tuple[str, ...] = ()

    @property
    def purl(self) -> Purl:
        return parse_purl(self.release.listing).release

    @property
    def artefact(self) -> Entry | None:
        return next((entry for entry in self.release.entries if entry.kind == "release"), None)

    def count(self, *verdicts: Verdict) -> int:
        return sum(judgement.verdict in verdicts for judgement in self.judgements.values())

    @property
    def is_convincing(self) -> bool:
        """One borrowed file does not turn the index.js and README.md beside it into modified files of its release."""
        if self.is_declared or self.count(*MATCHES) >= min(self.count("modified"), _CONVINCING_MATCHES):
            return True
        project = normalise_project(self.purl.name.rpartition("/")[2])
        folders = {it.entry.key.split("/")[-2] for it in self.judgements} | {self.alignment.root.split("/")[-2]}
        return project in map(normalise_project, folders)


def lay_over(
    release: MergedRelease, alignment: Alignment, is_declared: bool, at: Mapping[str, InputFile], inputs: FileSet
) -> Copy:
    """Judge the files that lie where the release has files. `at` finds a file by its key."""
    copy = Copy(release, alignment, is_declared)
    installer = ecosystem_of(copy.purl.type).installer()
    files = {listed.key: listed for listed in release.files}
    for listed in files.values():
        if listed.key.startswith(alignment.inside):
            keys = installer.installed_at(alignment.root, listed.key[len(alignment.inside) :])
            found = [at[key] for key in keys if key in at]
            # Some wheels ship a stray .pyc, which Python rewrites or drops like any other.
            is_cache = "/__pycache__/" in listed.key and installer.source_of(listed.key) in files
            for file in found:
                judgement = _judge(file, listed, release, installer)
                if not (is_cache and judgement.verdict == "modified"):
                    copy.judgements[file] = judgement
            if not found and not is_cache and not installer.has_no_fixed_place(listed.key):
                copy.absent[keys[-1]] = listed
    if not alignment.inside:
        for entry in release.entries:
            for file in filter(None, map(at.get, installer.by_products(alignment.root, entry))):
                copy.judgements.setdefault(file, _judge_by_product(file, entry, installer))
    _find_missing(copy, inputs)
    # Bundles, each of which has a banner, are taken from a release one by one.
    if copy.missing and not is_declared and any(map(installer.claimed_by, copy.judgements)):
        copy.missing, copy.left_out = [], copy.left_out + len(copy.missing)
    return copy


def _judge(file: InputFile, listed: Entry, release: MergedRelease, installer: Installer) -> Judgement:
    for account in release.disputed.get(listed.key, ()):
        if shared_digest(file.entry, account) and not contents_differ(file.entry, account):
            return Judgement("match", listed.key, f"as {account.source} lists it, but the sources disagree")
    is_rewritten = installer.is_rewritten(listed.key)
    if file.stray:
        return Judgement("modified", listed.key)
    if contents_differ(file.entry, listed) and not is_rewritten:
        if listed.sha256 in file.variants():
            return Judgement("match-line-endings", listed.key)
        if installer.is_derived(file, listed):
            return Judgement(
                "derived", listed.key, "the release's script, but for how its first line names the interpreter"
            )
        return Judgement("modified", listed.key)
    if file.is_empty:
        return Judgement("empty", listed.key)
    if is_rewritten and (not listed.sha256 or contents_differ(file.entry, listed)):
        return Judgement("derived", listed.key, _BY_INSTALLER)
    if not shared_digest(file.entry, listed):
        return Judgement("no-digest", listed.key, None if listed.sha256 else "the release lists no digest for it")
    return Judgement("match", listed.key)


def _judge_by_product(file: InputFile, entry: Entry, installer: Installer) -> Judgement:
    if entry.kind != "entry_point":
        return Judgement("empty", None) if file.is_empty else Judgement("derived", None, _BY_INSTALLER)
    if installer.is_derived(file, entry):
        return Judgement("derived", None, f"the installer's launcher for {entry.key}")
    return Judgement("modified", None, f"not a plain launcher for {entry.key}")


def _find_missing(copy: Copy, inputs: FileSet) -> None:
    """An installed release should be whole. Of a vendored part, only the directories that it mostly has should be."""
    sought = {key: _folder(listed.key) for key, listed in copy.absent.items() if inputs.shown_if_read(key) is not None}
    # A release's assets are downloaded one by one.
    sought = {key: folder for key, folder in sought.items() if copy.absent[key].attrs.keys().isdisjoint(UPLOAD_MARKS)}
    present = Counter(_folder(it.release_path) for it in copy.judgements.values() if it.release_path)
    if copy.is_declared and len(sought) <= max(present.total(), _FEW_ABSENT):
        copy.missing = list(sought)
    else:
        lacking = Counter(sought.values())
        copy.missing = [key for key, folder in sought.items() if present[folder] > lacking[folder]]
    copy.left_out = len(sought) - len(copy.missing)


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


class Placing:
    """After `run`, `copies` holds the releases found and `claims` the judgement of every file that they cover."""

    def __init__(self, reader: ReleaseReader, inputs: FileSet, holders_of: dict[InputFile, Holders]) -> None:
        self.copies: list[Copy] = []
        self.claims: dict[InputFile, tuple[Copy, Judgement]] = {}
        #: For a file that no release holds: the release that its banner names, and the path of its namesake there.
        self.originals: dict[InputFile, tuple[str, str]] = {}
        self.evidence = {file for file, holders in holders_of.items() if holders.is_evidence(file)}
        self.at = {file.entry.key: file for file in inputs.files}
        self._reader = reader
        self.inputs = inputs
        self.holders_of = holders_of
        self.declarations = Declarations(inputs.files)
        self._votes = cast_votes(holders_of, self.evidence)
        self._manifests: dict[tuple[Alignment, str], InputFile] = {}
        self._releases: dict[str, MergedRelease] = {}
        self._placed: set[tuple[Alignment, Purl]] = set()

    async def run(self) -> None:
        await self._propose_declared()
        heap = [
            (rank, alignment, listing)
            for alignment, listings in self._votes.items()
            for listing in listings
            if (rank := self._rank(alignment, listing))
        ]
        heapq.heapify(heap)
        # A rank only ever falls, so the top is the best as soon as it is found up to date.
        while heap:
            stale, alignment, listing = heapq.heappop(heap)
            rank = self._rank(alignment, listing)
            if rank == stale:
                best = await self._best_of(alignment, self._take_ties(alignment, listing, stale))
                await call_aside(len(best.judgements), self._accept, best)
            elif rank:
                heapq.heappush(heap, (rank, alignment, listing))
            await asyncio.sleep(0)
        await self._find_originals()

    async def _find_originals(self) -> None:
        strangers = [it for it in self.inputs.files if it not in self.claims and it not in self.holders_of]
        named = await asyncio.to_thread(lambda: {it: self.declarations.claimed_by(it) for it in strangers})
        listings = await self._reader.listings(str(purl.project) for purls in named.values() for purl in purls)
        paths: dict[str, list[str]] = {}
        for file, purls in named.items():
            for purl in (it for it in purls if listings.get(str(it))):
                if (listing := str(purl)) not in paths:
                    paths[listing] = [it.key for it in await self._reader.entries(listing) if it.kind == "file"]
                name = re.sub(rf"[-@.]v?{re.escape(purl.version or '')}", "", file.entry.name)
                if alike := [it for it in paths[listing] if it.rpartition("/")[2] == name]:
                    self.originals[file] = listing, min(alike, key=len)

    async def _propose_declared(self) -> None:
        manifests = self.declarations.manifests
        indexed: dict[Purl, list[str]] = {}
        listings = await self._reader.listings(str(it.purl.project) for it in manifests.values())
        for listing, has_files in listings.items():
            if has_files:
                indexed.setdefault(parse_purl(listing).project, []).append(listing)
        for manifest, declared in manifests.items():
            alignment = Alignment(declared.root, "")
            for listing in indexed.get(declared.purl.project, ()):
                if is_same_release(parse_purl(listing), declared.purl):
                    self._manifests[alignment, listing] = manifest
                    self._votes[alignment].setdefault(listing, [])
            # A distribution patches what its Python puts into a new environment, so no registry has that.
            if entries := self.declarations.installer(declared.purl).bundled_copy(manifest, declared.purl):
                release = self._releases[entries[0].listing] = merge(entries[0].listing, entries)
                lying = ((self.at.get(declared.root + it.key), it) for it in release.files)
                voters = [file for file, it in lying if file and not file.is_empty and file.entry.sha256 == it.sha256]
                self._manifests[alignment, release.listing], self._votes[alignment][release.listing] = manifest, voters

    def _rank(self, alignment: Alignment, listing: str) -> _Rank | None:
        """None once nothing speaks for the proposal that a better one has not explained."""
        if listing not in self._votes[alignment]:
            return None
        voters = self._votes[alignment][listing] = [
            it for it in self._votes[alignment][listing] if it not in self.claims
        ]
        manifest = self._manifests.get((alignment, listing))
        is_declared = manifest is not None and manifest not in self.claims
        if not is_declared and self.evidence.isdisjoint(voters):
            return None
        return not is_declared, bool(alignment.inside), -len(voters)

    def _take_ties(self, alignment: Alignment, listing: str, rank: _Rank) -> list[str]:
        """The listings that explain as many of the same files, which leave the contest together."""
        proposals = self._votes[alignment]
        voters, manifest = set(proposals[listing]), self._manifests.get((alignment, listing))
        ties = [
            other
            for other in list(proposals)
            if len(proposals[other]) >= len(voters)
            and self._rank(alignment, other) == rank
            and (not voters.isdisjoint(proposals[other]) if rank[0] else self._manifests[alignment, other] is manifest)
        ]
        for other in ties:
            del proposals[other]
        return newest_first(ties)

    async def _best_of(self, alignment: Alignment, ties: list[str]) -> Copy:
        copies, budget = [], _ENTRIES_PER_TIE if len(self.inputs.files) > 1 else 0
        for listing in ties:
            if not (release := self._releases.get(listing)):
                entries = await self._reader.entries(listing)
                release = await call_aside(len(entries), merge, listing, entries)
            place = (alignment, (alignment, listing) in self._manifests, self.at, self.inputs)
            copies.append(await call_aside(len(release.entries), lay_over, release, *place))
            if (budget := budget - len(release.entries)) <= 0:
                break
        best = max(copies, key=lambda it: (it.count(*MATCHES), len(it.judgements), -len(it.missing)))
        beaten = {
            it.release.listing
            for it in copies
            if it.count(*MATCHES) < best.count(*MATCHES) or len(it.missing) > len(best.missing)
        }
        fitting = [best.release.listing, *(it for it in ties if it not in beaten), *self._elsewhere(best, ties)]
        best.candidates = packages(fitting)
        self._releases[best.release.listing] = best.release
        return best

    def _elsewhere(self, copy: Copy, ties: list[str]) -> list[str]:
        """For a part of a release: the listings that hold the same files in another directory."""
        holders_of = {self.holders_of[it] for it in copy.judgements if it in self.holders_of and it not in self.claims}
        if not copy.alignment.inside or not holders_of:
            return []
        common = set.intersection(*(set(holders.paths) for holders in holders_of))
        return newest_first(common.difference(ties, self._votes[copy.alignment]))

    def _accept(self, copy: Copy) -> None:
        place = copy.alignment, copy.purl.project
        # Files that an upgrade left behind are the older release's, but they are no copy of it.
        is_whole = copy.is_convincing and place not in self._placed
        self._placed.add(place)
        for file, judgement in copy.judgements.items():
            if file in self.claims:
                # Two projects may install a file at one path, and the later one's stays.
                other, standing = self.claims[file]
                shares_path = other.purl.project != copy.purl.project and other.alignment == copy.alignment
                if not (shares_path and standing.verdict == "modified" and judgement.verdict in (*MATCHES, "empty")):
                    continue
            elif judgement.verdict not in MATCHES and (
                not is_whole or self._is_disowned(copy, file) or self._is_of_other_version(copy, file)
            ):
                continue
            self.claims[file] = copy, judgement
        if not is_whole or any(self._is_disowned(copy, it, any_version=True) for it in copy.judgements):
            copy.absent, copy.missing, copy.left_out = {}, [], 0
        self.copies.append(copy)

    def _is_of_other_version(self, copy: Copy, file: InputFile) -> bool:
        """Whether the file is as another version has it, where no manifest says which version should lie here."""
        declared = self.declarations.of(file)
        if copy.is_declared or (declared and declared.purl.version and declared.purl.project == copy.purl.project):
            return False
        (verdict, path, _), project = copy.judgements[file], f"{copy.purl.project}@"
        holders = self.holders_of[file].named_like(file) if verdict == "modified" and file in self.evidence else ()
        return any(other == path and any(it.startswith(project) for it in listings) for other, listings in holders)

    def _is_disowned(self, copy: Copy, file: InputFile, *, any_version: bool = False) -> bool:
        """Whether a manifest gives the file to another project, or with `any_version` to another release."""
        declared = None if copy.is_declared else self.declarations.of(file)
        if not declared or not declared.purl.version:
            return False
        # An application's own package.json says nothing about what is vendored below it.
        if not declared.is_installed and not declared.root.startswith(copy.alignment.root):
            return False
        return declared.purl.project != copy.purl.project or (
            any_version and not is_same_release(declared.purl, copy.purl)
        )


def newest_first(listings: Iterable[str]) -> list[str]:
    """By project, and within each from the highest version."""
    return sorted(sorted(listings, key=listing_key, reverse=True), key=lambda listing: listing.partition("@")[0])


def packages(listings: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(package_of, listings))))
