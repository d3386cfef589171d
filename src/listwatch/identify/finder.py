"""Choosing the releases that explain the files, the best-supported first."""

import asyncio
import heapq
import re
from collections.abc import Iterable

from listwatch.batching import call_aside
from listwatch.diff.merging import MergedRelease, merge
from listwatch.ecosystems.installing import InputFile
from listwatch.ecosystems.releases import is_same_release, is_source_archive, listing_key
from listwatch.identify.copies import MATCHES, FileJudgement, ReleaseCopy, lay_over
from listwatch.identify.declarations import Declarations
from listwatch.identify.holders import Alignment, Holders, cast_votes
from listwatch.identify.inputs import FileSet
from listwatch.model.entry import package_of
from listwatch.store.browse.releases import ReleaseReader
from listwatch.text.purl import Purl, parse_purl, project_of

#: One file may tie in thousands of artefacts. Past this many entries, the rest are named without a closer look.
_ENTRIES_PER_TIE = 100_000

#: Sorts the better proposal first: declared, then whole paths before parts of them, then by votes. Last, the
#: original has the shortest path: requests/, not pip/_vendor/requests/.
_Rank = tuple[bool, bool, int, int]


class ReleaseFinder:
    """After `run`, `copies` holds the releases found and `claims` the judgement of every file that they cover."""

    def __init__(self, reader: ReleaseReader, inputs: FileSet, holders_of: dict[InputFile, Holders]) -> None:
        self.copies: list[ReleaseCopy] = []
        self.claims: dict[InputFile, tuple[ReleaseCopy, FileJudgement]] = {}
        #: For a file that no release holds: the release that its banner names, and the path of its namesake there.
        self.originals: dict[InputFile, tuple[str, str]] = {}
        self.evidence = {file for file, holders in holders_of.items() if holders.is_evidence(file)}
        self.by_key = {file.entry.key: file for file in inputs.files}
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
            # What a build makes of a source archive lies otherwise than in it, so only its files can place it.
            if has_files and not is_source_archive(parse_purl(listing)):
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
                lying = ((self.by_key.get(declared.root + it.key), it) for it in release.files)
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
        return not is_declared, bool(alignment.inside), -len(voters), alignment.inside.count("/")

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

    async def _best_of(self, alignment: Alignment, ties: list[str]) -> ReleaseCopy:
        copies, budget = [], _ENTRIES_PER_TIE if len(self.inputs.files) > 1 else 0
        for listing in ties:
            if not (release := self._releases.get(listing)):
                entries = await self._reader.entries(listing)
                release = await call_aside(len(entries), merge, listing, entries)
            place = (alignment, (alignment, listing) in self._manifests, self.by_key, self.inputs)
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

    def _elsewhere(self, copy: ReleaseCopy, ties: list[str]) -> list[str]:
        """For a part of a release: the listings that hold the same files in another directory."""
        holders_of = {self.holders_of[it] for it in copy.judgements if it in self.holders_of and it not in self.claims}
        if not copy.alignment.inside or not holders_of:
            return []
        common = set.intersection(*(set(holders.paths) for holders in holders_of))
        return newest_first(common.difference(ties, self._votes[copy.alignment]))

    def _accept(self, copy: ReleaseCopy) -> None:
        place = copy.alignment, copy.purl.project
        # Files that an upgrade left behind are the older release's, but they are no copy of it.
        is_whole = copy.is_convincing and place not in self._placed
        self._placed.add(place)
        for file, judgement in copy.judgements.items():
            if file in self.claims:
                # Two projects may install a file at one path, and the later one's stays.
                other, earlier = self.claims[file]
                shares_path = other.purl.project != copy.purl.project and other.alignment == copy.alignment
                if not (shares_path and earlier.verdict == "modified" and judgement.verdict in (*MATCHES, "empty")):
                    continue
            elif judgement.verdict not in MATCHES and (
                not is_whole or self._is_disowned(copy, file) or self._is_of_other_version(copy, file)
            ):
                continue
            self.claims[file] = copy, judgement
        if not is_whole or any(self._is_disowned(copy, it, any_version=True) for it in copy.judgements):
            copy.absent, copy.missing, copy.left_out = {}, [], 0
        self.copies.append(copy)

    def _is_of_other_version(self, copy: ReleaseCopy, file: InputFile) -> bool:
        """Whether the file is as another version has it, where no manifest says which version should lie here."""
        declared = self.declarations.owner(file)
        if copy.is_declared or (declared and declared.purl.version and declared.purl.project == copy.purl.project):
            return False
        (verdict, path, _), project = copy.judgements[file], f"{copy.purl.project}@"
        holders = self.holders_of[file].named_like(file) if verdict == "modified" and file in self.evidence else ()
        return any(other == path and any(it.startswith(project) for it in listings) for other, listings in holders)

    def _is_disowned(self, copy: ReleaseCopy, file: InputFile, *, any_version: bool = False) -> bool:
        """Whether a manifest gives the file to another project, or with `any_version` to another release."""
        declared = None if copy.is_declared else self.declarations.owner(file)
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
    return sorted(sorted(listings, key=listing_key, reverse=True), key=project_of)


def packages(listings: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(package_of, listings))))
