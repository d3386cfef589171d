"""Giving every specimen its finding, once the releases among them are placed."""

from collections import Counter
from collections.abc import Iterator

from listwatch.ecosystems.releases import is_same_release
from listwatch.provenance.copies import Copy, Judgement
from listwatch.provenance.declarations import Declarations
from listwatch.provenance.evidence import Candidate
from listwatch.provenance.files import FileSet, InputFile
from listwatch.provenance.findings import VERDICTS, Finding, Identification, ReleaseSummary
from listwatch.provenance.installing import source_of
from listwatch.provenance.placing import Placing, newest_first, packages
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.strings import counted

#: A judgement, and the release that it is about.
_Claim = tuple[ReleaseSummary | None, Judgement]


class Report:
    def __init__(
        self,
        sample: FileSet,
        holdings: dict[InputFile, Candidate],
        declarations: Declarations,
        placing: Placing,
    ) -> None:
        self._sample = sample
        self._holdings = holdings
        self._declarations = declarations
        self._placing = placing
        self._summaries = {copy: self._summary(copy) for copy in placing.copies}
        self._by_listing = {summary.listing: summary for summary in reversed(self._summaries.values())}
        self._loose: dict[tuple[str, ...], ReleaseSummary] = {}
        self._claims: dict[InputFile, _Claim] = {
            specimen: (self._summaries[copy], judgement) for specimen, (copy, judgement) in placing.claims.items()
        }
        self._absent = {key: (copy, file) for copy in placing.copies for key, file in copy.absent.items()}
        self._installed: dict[str, list[Purl]] = {}
        for copy in placing.copies:
            self._installed.setdefault(copy.anchor.root, []).append(copy.purl)

    def write(self) -> Identification:
        self._claim_loose()
        findings = [self._finding(it) for it in self._sample.specimens if not self._sample.ignores(it.shown)]
        findings += self._missing()
        findings.sort(key=lambda it: (VERDICTS.index(it.verdict), it.host or "", it.path or ""))
        summaries = [it for it in (*self._summaries.values(), *self._loose.values()) if it.verdicts]
        summaries.sort(key=lambda it: (it.package, it.location or ""))
        disagreements = {line for copy in self._summaries for line in copy.release.disagreements()}
        return Identification(findings, summaries, sorted(disagreements), self._sample.problems)

    def _missing(self) -> Iterator[Finding]:
        for copy, summary in self._summaries.items():
            for key in copy.missing:
                if not self._sample.ignores(shown := self._sample.shown_if_read(key)):
                    summary.verdicts["missing"] += 1
                    path = copy.absent[key].key
                    yield Finding(shown, None, "missing", summary.package, summary.candidates, release_path=path)

    def _summary(self, copy: Copy) -> ReleaseSummary:
        root, inside = copy.anchor
        shown = self._sample.shown_if_read(root)
        location = root.partition(":/")[2] if shown is None and not root.startswith("/") else shown
        return ReleaseSummary(
            copy.candidates[0],
            copy.candidates,
            copy.release.listing,
            root if location is None else location or "./",
            inside,
            left_out=copy.left_out,
            delisted=copy.release.delisted,
            is_declared=copy.is_declared,
        )

    def _claim_loose(self) -> None:
        """Renamed files and bare digests go to a release already found, else to the one that holds most of them."""
        loose = {it: holding for it, holding in self._holdings.items() if it not in self._claims}
        support = Counter(listing for holding in set(loose.values()) for listing in holding.paths)
        owners: dict[Candidate, tuple[ReleaseSummary, str]] = {}
        for specimen, holding in loose.items():
            # A licence asked about by itself does have an answer, if one project alone holds that text.
            if specimen in self._placing.evidence or (not self._sample.directories and holding.is_of_one_project):
                if holding not in owners:
                    owners[holding] = self._owner(holding, support)
                summary, path = owners[holding]
                note = f"the release has it as {path}" if path else "the release's artefact itself"
                verdict = Judgement("match" if holding.is_exact else "match-line-endings", path or None, note)
                self._claims[specimen] = summary, verdict

    def _owner(self, holding: Candidate, support: Counter[str]) -> tuple[ReleaseSummary, str]:
        if found := sorted(holding.paths.keys() & self._by_listing.keys()):
            return self._by_listing[found[0]], holding.paths[found[0]]
        most = max(support[listing] for listing in holding.paths)
        ties = newest_first(listing for listing in holding.paths if support[listing] == most)
        # The original has the shortest path: six.py, not pip/_vendor/six.py.
        ties.sort(key=lambda listing: holding.paths[listing].count("/"))
        candidates = packages(ties)
        summary = self._loose.setdefault(candidates, ReleaseSummary(candidates[0], candidates, ties[0]))
        return summary, holding.paths[ties[0]]

    def _finding(self, specimen: InputFile) -> Finding:
        summary, (verdict, release_path, note) = self._claims.get(specimen) or self._unclaimed(specimen)
        entry = specimen.entry
        finding = Finding(
            specimen.shown, entry.sha256, verdict, release_path=release_path, sha1=entry.sha1, host=entry.host
        )
        if summary:
            finding.package, finding.candidates = summary.package, summary.candidates
            summary.verdicts[verdict] += 1
        if verdict == "modified" and (holding := self._holdings.get(specimen)):
            note = f"these are the contents of a file in {packages(newest_first(holding.paths))[0]}"
        if verdict in ("unknown", "modified") or not (summary or verdict == "empty"):
            finding.suggestion, remark = self._suggest(specimen, summary)
            finding.hint = (
                finding.suggestion and f"listwatch identify --package {finding.suggestion} {self._sample.arguments}"
            )
            note = note or remark
        finding.note = "; ".join(filter(None, (specimen.note, note))) or None
        return finding

    def _unclaimed(self, specimen: InputFile) -> _Claim:
        if (source := source_of(specimen.entry.key)) and (derived := self._compiled_from(source)):
            return derived
        if specimen.is_empty:
            return None, Judgement("empty", None)
        if not (specimen.entry.sha256 or specimen.entry.sha1 or specimen.stray):
            return None, Judgement("no-digest", None)
        if holding := self._holdings.get(specimen):
            holders = counted(len(packages(holding.paths)), "indexed release")
            return None, Judgement("unknown", None, f"a common text, also in {holders}: no evidence for any")
        only_sha1 = specimen.entry.sha1 and not specimen.entry.sha256
        return None, Judgement("unknown", None, "most releases list SHA-256 alone" if only_sha1 else None)

    def _compiled_from(self, source: str) -> _Claim | None:
        summary, path = None, None
        if source in self._absent:
            copy, file = self._absent[source]
            summary, path = self._summaries[copy], file.key
        elif (beside := self._placing.at.get(source)) in self._claims:
            summary, (_, path, _) = self._claims[beside]
        note = f"compiled from {source.rpartition('/')[2]}; contents not verified"
        return (summary, Judgement("derived", None, note)) if path else None

    def _suggest(self, specimen: InputFile, summary: ReleaseSummary | None) -> tuple[str | None, str | None]:
        """The release that the specimen claims to be from, or else why to index that would not help."""
        declared = self._declarations.of(specimen, source_of(specimen.entry.key))
        if declared is None:
            return None, None
        for found in self._installed.get(declared.root, ()):
            if declared.purl.version and is_same_release(found, declared.purl):
                return None, None if summary else f"no part of {found}"
        if summary and parse_purl(summary.package).project != declared.purl.project:
            return None, None
        return str(declared.purl), None
