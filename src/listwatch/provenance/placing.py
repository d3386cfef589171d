"""Choosing the releases that explain the specimens, the best-supported first."""

import heapq
from collections.abc import Iterable

from listwatch.ecosystems.releases import is_same_release, listing_key
from listwatch.model.entry import package_of
from listwatch.provenance.copies import MATCHES, Copy, Judgement, lay_over
from listwatch.provenance.declarations import Declarations
from listwatch.provenance.evidence import Candidate, Location, cast_votes
from listwatch.provenance.files import FileSet, InputFile
from listwatch.provenance.merging import MergedRelease, merge
from listwatch.store.browse.releases import ReleaseReader
from listwatch.text.purl import Purl, parse_purl

#: One file may tie in thousands of wheels. Past this many entries, the rest are named without a closer look.
_ENTRIES_PER_TIE = 100_000

#: Sorts the better proposal first: declared, then whole paths before parts of them, then by votes.
_Rank = tuple[bool, bool, int]


class Placing:
    """After `run`, `copies` holds the releases found and `claims` the judgement of every specimen that they cover."""

    def __init__(
        self, reader: ReleaseReader, sample: FileSet, holdings: dict[InputFile, Candidate], declarations: Declarations
    ) -> None:
        self.copies: list[Copy] = []
        self.claims: dict[InputFile, tuple[Copy, Judgement]] = {}
        self.evidence = {specimen for specimen, holding in holdings.items() if holding.is_evidence(specimen)}
        self.at = {specimen.entry.key: specimen for specimen in sample.specimens}
        self._reader = reader
        self._sample = sample
        self._holdings = holdings
        self._declarations = declarations
        self._votes = cast_votes(holdings, self.evidence)
        self._manifests: dict[tuple[Location, str], InputFile] = {}
        self._releases: dict[str, MergedRelease] = {}
        self._placed: set[tuple[Location, Purl]] = set()

    async def run(self) -> None:
        await self._propose_declared()
        heap = [
            (rank, anchor, listing)
            for anchor, listings in self._votes.items()
            for listing in listings
            if (rank := self._rank(anchor, listing))
        ]
        heapq.heapify(heap)
        # A rank only ever falls, so the top is the best as soon as it is found up to date.
        while heap:
            stale, anchor, listing = heapq.heappop(heap)
            rank = self._rank(anchor, listing)
            if rank == stale:
                self._accept(await self._best_of(anchor, self._take_ties(anchor, listing, stale)))
            elif rank:
                heapq.heappush(heap, (rank, anchor, listing))

    async def _propose_declared(self) -> None:
        manifests = self._declarations.manifests
        indexed: dict[Purl, list[str]] = {}
        for listing, has_files in (
            await self._reader.listings(str(it.purl.project) for it in manifests.values())
        ).items():
            if has_files:
                indexed.setdefault(parse_purl(listing).project, []).append(listing)
        for manifest, declared in manifests.items():
            anchor = Location(declared.root, "")
            for listing in indexed.get(declared.purl.project, ()):
                if is_same_release(parse_purl(listing), declared.purl):
                    self._manifests[anchor, listing] = manifest
                    self._votes[anchor].setdefault(listing, [])

    def _rank(self, anchor: Location, listing: str) -> _Rank | None:
        """None once nothing speaks for the proposal that a better one has not explained."""
        if listing not in self._votes[anchor]:
            return None
        voters = self._votes[anchor][listing] = [it for it in self._votes[anchor][listing] if it not in self.claims]
        manifest = self._manifests.get((anchor, listing))
        is_declared = manifest is not None and manifest not in self.claims
        if not is_declared and self.evidence.isdisjoint(voters):
            return None
        return not is_declared, bool(anchor.inside), -len(voters)

    def _take_ties(self, anchor: Location, listing: str, rank: _Rank) -> list[str]:
        """The listings that explain as many of the same files, which leave the contest together."""
        proposals = self._votes[anchor]
        voters, manifest = set(proposals[listing]), self._manifests.get((anchor, listing))
        ties = [
            other
            for other in list(proposals)
            if len(proposals[other]) >= len(voters)
            and self._rank(anchor, other) == rank
            and (not voters.isdisjoint(proposals[other]) if rank[0] else self._manifests[anchor, other] is manifest)
        ]
        for other in ties:
            del proposals[other]
        return newest_first(ties)

    async def _best_of(self, anchor: Location, ties: list[str]) -> Copy:
        copies, budget = [], _ENTRIES_PER_TIE if len(self._sample.specimens) > 1 else 0
        for listing in ties:
            release = self._releases.get(listing) or merge(listing, await self._reader.entries(listing))
            copies.append(lay_over(release, anchor, (anchor, listing) in self._manifests, self.at, self._sample))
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
        holdings = {self._holdings[it] for it in copy.judgements if it in self._holdings and it not in self.claims}
        if not copy.anchor.inside or not holdings:
            return []
        common = set.intersection(*(set(holding.paths) for holding in holdings))
        return newest_first(common.difference(ties, self._votes[copy.anchor]))

    def _accept(self, copy: Copy) -> None:
        place = copy.anchor, copy.purl.project
        # Files that an upgrade left behind are the older release's, but they are no copy of it.
        is_whole = copy.is_convincing and place not in self._placed
        self._placed.add(place)
        for specimen, judgement in copy.judgements.items():
            if specimen in self.claims:
                # Two projects may install a file at one path, and the later one's stays.
                other, standing = self.claims[specimen]
                shares_path = other.purl.project != copy.purl.project and other.anchor == copy.anchor
                if not (shares_path and standing.verdict == "modified" and judgement.verdict in (*MATCHES, "empty")):
                    continue
            elif judgement.verdict not in MATCHES and (not is_whole or self._is_disowned(copy, specimen)):
                continue
            self.claims[specimen] = copy, judgement
        if not is_whole or any(self._is_disowned(copy, it, any_version=True) for it in copy.judgements):
            copy.absent, copy.missing, copy.left_out = {}, [], 0
        self.copies.append(copy)

    def _is_disowned(self, copy: Copy, specimen: InputFile, *, any_version: bool = False) -> bool:
        """Whether a manifest gives the specimen to another project, or with `any_version` to another release."""
        declared = None if copy.is_declared else self._declarations.of(specimen)
        if not declared or not declared.purl.version:
            return False
        # An application's own package.json says nothing about what is vendored below it.
        if not declared.is_installed and not declared.root.startswith(copy.anchor.root):
            return False
        return declared.purl.project != copy.purl.project or (
            any_version and not is_same_release(declared.purl, copy.purl)
        )


def newest_first(listings: Iterable[str]) -> list[str]:
    """By project, and within each from the highest version."""
    return sorted(sorted(listings, key=listing_key, reverse=True), key=lambda listing: listing.partition("@")[0])


def packages(listings: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(package_of, listings))))
