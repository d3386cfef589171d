"""Turning the releases that were found into the answer: a finding for each file, and a summary for each release."""

from collections import Counter
from collections.abc import Iterator

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.installing import InputFile
from listwatch.ecosystems.releases import is_same_release
from listwatch.identify.copies import FileJudgement, ReleaseCopy
from listwatch.identify.finder import ReleaseFinder, newest_first, packages
from listwatch.identify.findings import VERDICTS, FileFinding, Identification, ReleaseSummary
from listwatch.identify.holders import Holders
from listwatch.identify.installs import InstallChecks
from listwatch.identify.mutations import MutatedRelease
from listwatch.identify.policy import Policy
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.strings import counted

#: A judgement, and the release that it is about.
_Claim = tuple[ReleaseSummary | None, FileJudgement]


class Reporter:
    """Settles the files that no copy covers, applies the checks of a whole install, and writes the answer."""

    def __init__(self, finder: ReleaseFinder, policy: Policy) -> None:
        self._checks = InstallChecks(finder, policy)
        self._finder = finder
        self._inputs, self._declarations = finder.inputs, finder.declarations
        self._summaries = {copy: self._summary(copy) for copy in finder.copies}
        self._by_listing = {summary.listing: summary for summary in reversed(self._summaries.values())}
        self._loose: dict[tuple[str, ...], ReleaseSummary] = {}
        self._claims: dict[InputFile, _Claim] = {
            file: (self._summaries[copy], judgement) for file, (copy, judgement) in finder.claims.items()
        }
        self._absent = {key: (copy, listed) for copy in finder.copies for key, listed in copy.absent.items()}
        self._installed: dict[str, list[Purl]] = {}
        for copy in finder.copies:
            self._installed.setdefault(copy.alignment.root, []).append(copy.purl)
        self._assign_loose_files()
        self._mutated: dict[str, MutatedRelease] = {}

    @property
    def listings(self) -> list[str]:
        return [summary.listing for summary in (*self._summaries.values(), *self._loose.values())]

    def write(self, mutated: dict[str, MutatedRelease]) -> Identification:
        self._mutated = mutated
        if mutated:
            self._compare_with_first_forms()
        self._check_install()
        links = [it for it in self._inputs.links if it in self._claims]
        findings = [self._finding(it) for it in (*self._inputs.files, *links) if not self._is_left_out(it)]
        findings += self._missing()
        findings.sort(key=lambda it: (VERDICTS.index(it.verdict), it.host or "", it.path or ""))
        summaries = [it for it in (*self._summaries.values(), *self._loose.values()) if it.verdicts]
        summaries.sort(key=lambda it: (it.package, it.location or ""))
        disagreements = {line for copy in self._summaries for line in copy.release.disagreements()}
        problems = [*self._inputs.problems, *self._checks.problems()]
        notes = [*self._inputs.notes, *(release.remark for release in mutated.values())]
        return Identification(findings, summaries, sorted(disagreements), problems, notes)

    def _is_left_out(self, file: InputFile) -> bool:
        key = self._declarations.source_of(file.entry.key) or file.entry.key
        # A link stands for the directory of its name.
        declared = self._declarations.owner(file, key + "/" * file.stray) if self._inputs.skipped else None
        return self._inputs.ignores(file.shown, declared.purl if declared else None)

    def _check_install(self) -> None:
        """Judge the installers' own files and compiled ones, then mark what locks and deny lists do not allow."""
        for file, judgement in self._checks.own_files():
            self._claims[file] = None, judgement
        for file, judgement in self._checks.replaced_at_install():
            self._claims[file] = self._claims[file][0], judgement
        for file in self._checks.misplaced(self._claims):
            summary, (_, path, _) = self._claims[file]
            held = f"{path} in {summary.package}" if summary else path
            note = f"a copy of {held}, where no installed release has one"
            self._claims[file] = None, FileJudgement("unknown", None, note)
        self._check_compiled()
        fitting = {file: summary.candidates for file, (summary, _) in self._claims.items() if summary}
        for file, objection in self._checks.objections(fitting):
            summary, (verdict, path, _) = self._claims.get(file) or self._unclaimed(file)
            also = f"; the file is also {verdict}" if verdict in ("mutated", "modified") else ""
            self._claims[file] = summary, FileJudgement(objection.verdict, path, objection.note + also)

    def _compare_with_first_forms(self) -> None:
        """So far files were compared with each release as it is now. Its first form is the one to trust."""
        for file, (summary, judgement) in self._claims.items():
            if summary and (release := self._mutated.get(summary.listing)):
                self._claims[file] = summary, release.judge(file, judgement.release_path or "") or judgement
        for copy, summary in self._summaries.items():
            installer = ecosystem_of(copy.purl.type).installer()
            if not (release := self._mutated.get(summary.listing)):
                continue
            for entry in release.entry_points:
                launchers = installer.by_products(copy.alignment.root, entry)
                for file in filter(None, map(self._finder.by_key.get, launchers)):
                    if installer.is_derived(file, entry):
                        self._claims[file] = summary, FileJudgement("derived", None, f"a launcher for {entry.key}")

    def _missing(self) -> Iterator[FileFinding]:
        for copy, summary in self._summaries.items():
            lacking, note = {key: copy.absent[key].key for key in copy.missing}, None
            if release := self._mutated.get(summary.listing):
                lacking = {key: path for key, path in lacking.items() if not release.was_added(path)}
                removed = {copy.alignment.root + path: path for path in release.removed() if copy.is_declared}
                lacking |= {key: path for key, path in removed.items() if key not in self._finder.by_key}
                note = "the release changed after publication, and the earlier form has this file"
            for key, path in lacking.items():
                shown = self._inputs.shown_if_read(key)
                if shown is not None and not self._inputs.ignores(shown, copy.purl):
                    summary.verdicts["missing"] += 1
                    yield FileFinding(
                        shown, None, "missing", summary.package, summary.candidates, note=note, release_path=path
                    )

    def _summary(self, copy: ReleaseCopy) -> ReleaseSummary:
        root, inside = copy.alignment
        shown = self._inputs.shown_if_read(root)
        location = root.partition(":/")[2] if shown is None and not root.startswith("/") else shown
        return ReleaseSummary(
            copy.candidates[0],
            copy.candidates,
            copy.release.listing,
            root if location is None else location or "./",
            inside,
            left_out=copy.left_out,
            is_declared=copy.is_declared,
        )

    def _assign_loose_files(self) -> None:
        """Renamed files and bare digests go to a release already found, else to the one that holds most of them."""
        loose = {it: holders for it, holders in self._finder.holders_of.items() if it not in self._claims}
        support = Counter(listing for holders in set(loose.values()) for listing in holders.paths)
        owners: dict[Holders, tuple[ReleaseSummary, str]] = {}
        for file, holders in loose.items():
            # A licence asked about by itself does have an answer, if one project alone holds that text.
            if file in self._finder.evidence or (not self._inputs.directories and holders.is_of_one_project):
                if holders not in owners:
                    owners[holders] = self._owner(holders, support)
                summary, path = owners[holders]
                note = f"the release has it as {path}" if path else "the release's artefact itself"
                verdict = FileJudgement("match" if holders.is_exact else "match-line-endings", path or None, note)
                self._claims[file] = summary, verdict
        for file, (listing, path) in self._finder.originals.items():
            summary = self._by_listing.get(listing) or self._loose.setdefault(
                (listing,), ReleaseSummary(listing, (listing,), listing)
            )
            note = f"it names this release, whose {path} differs"
            self._claims[file] = summary, FileJudgement("modified", path, note)

    def _owner(self, holders: Holders, support: Counter[str]) -> tuple[ReleaseSummary, str]:
        if found := sorted(holders.paths.keys() & self._by_listing.keys()):
            return self._by_listing[found[0]], holders.paths[found[0]]
        most = max(support[listing] for listing in holders.paths)
        ties = newest_first(listing for listing in holders.paths if support[listing] == most)
        # The original has the shortest path: six.py, not pip/_vendor/six.py.
        ties.sort(key=lambda listing: holders.paths[listing].count("/"))
        candidates = packages(ties)
        summary = self._loose.setdefault(candidates, ReleaseSummary(candidates[0], candidates, ties[0]))
        return summary, holders.paths[ties[0]]

    def _finding(self, file: InputFile) -> FileFinding:
        summary, (verdict, release_path, note) = self._claims.get(file) or self._unclaimed(file)
        entry = file.entry
        finding = FileFinding(
            file.shown, entry.sha256, verdict, release_path=release_path, sha1=entry.sha1, host=entry.host, file=file
        )
        if summary:
            finding.package, finding.candidates = summary.package, summary.candidates
            finding.listing = summary.listing
            summary.verdicts[verdict] += 1
        if verdict == "modified" and (holders := self._finder.holders_of.get(file)):
            note = f"these are the contents of a file in {packages(newest_first(holders.paths))[0]}"
        is_unexplained = verdict in ("unknown", "modified") or (verdict == "no-digest" and not summary)
        if is_unexplained and file not in self._inputs.compiled:
            finding.suggestion, remark = self._suggest(file, summary)
            finding.hint = (
                finding.suggestion and f"listwatch identify --package {finding.suggestion} {self._inputs.arguments}"
            )
            note = note or remark
        finding.note = "; ".join(filter(None, (file.note, note))) or None
        return finding

    def _unclaimed(self, file: InputFile) -> _Claim:
        if file.is_empty:
            return None, FileJudgement("empty", None)
        if not (file.entry.sha256 or file.entry.sha1 or file.stray):
            return None, FileJudgement("no-digest", None)
        if holders := self._finder.holders_of.get(file):
            releases = counted(len(packages(holders.paths)), "indexed release")
            return None, FileJudgement("unknown", None, f"a common text, also in {releases}: no evidence for any")
        only_sha1 = file.entry.sha1 and not file.entry.sha256
        return None, FileJudgement("unknown", None, "most releases list SHA-256 alone" if only_sha1 else None)

    def _check_compiled(self) -> None:
        """Give each file that is compiled from a release's file to that release, and check it against its source."""
        owners: dict[InputFile, ReleaseSummary | None] = {}
        sources: dict[InputFile, InputFile | None] = {}
        for file in self._inputs.files:
            key = self._declarations.source_of(file.entry.key)
            if not key or file in self._claims or file.is_empty or self._is_left_out(file):
                continue
            if key in self._absent:
                owners[file], sources[file] = self._summaries[self._absent[key][0]], None
            elif (source := self._finder.by_key.get(key)) in self._claims:
                summary, (verdict, path, _) = self._claims[source]
                if verdict == "modified":
                    self._claims[file] = summary, FileJudgement("derived", None, "its source is reported as modified")
                elif path or verdict == "derived":
                    owners[file], sources[file] = summary, source
        checked = self._inputs.compiled
        checked |= self._declarations.check_compiled({it: sources[it] for it in sources if it not in checked})
        for file, summary in owners.items():
            self._claims[file] = summary, FileJudgement(checked[file].verdict, None, checked[file].note)

    def _suggest(self, file: InputFile, summary: ReleaseSummary | None) -> tuple[str | None, str | None]:
        """The release that the file claims to be from, or else why to index that would not help."""
        declared = self._declarations.owner(file, self._declarations.source_of(file.entry.key))
        if declared is None:
            return None, None
        for found in self._installed.get(declared.root, ()):
            if declared.purl.version and is_same_release(found, declared.purl):
                return None, None if summary else f"no part of {found}"
        if summary and parse_purl(summary.package).project != declared.purl.project:
            return None, None
        return str(declared.purl), None
