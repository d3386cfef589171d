"""`identify`: gathers the files, places releases among them, and gives each file its finding."""

import asyncio
import os
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.installing import InputFile, text_of
from listwatch.ecosystems.releases import is_same_release
from listwatch.errors import UsageError
from listwatch.identify.evidence import Holders, find_holders
from listwatch.identify.files import FileSet, existing_path, of_checksums, of_digest, of_entries, read_local
from listwatch.identify.findings import VERDICTS, Finding, Identification, ReleaseSummary
from listwatch.identify.installs import InstallChecks, Policy
from listwatch.identify.mutations import MutatedRelease, mutated_releases
from listwatch.identify.placing import Copy, Judgement, Placing, newest_first, packages
from listwatch.query import parse_query
from listwatch.store.browse.releases import ReleaseReader, read_withdrawals
from listwatch.store.database import Database
from listwatch.store.search import entries
from listwatch.text.purl import Purl, parse_purl
from listwatch.text.strings import counted, printable

_MOST_ARGUMENTS = 8


async def gather(
    database: Database,
    targets: Sequence[str | Path],
    *,
    checksums: str | None = None,
    query: str | None = None,
    ignore: Sequence[str] = (),
    skip: Sequence[str] = (),
    allow_local: bool = True,
) -> FileSet:
    """Collect files, directories and digests; the lines of `checksums`; and the indexed entries that match `query`.

    `ignore` and `skip` hold globs for the paths and packages to leave out. Without `allow_local` the file system is
    never touched.
    """
    listed = await asyncio.to_thread(of_checksums, checksums or "")
    paths, files = [], listed.files
    if checksums is not None and not files:
        # Silence would read as "nothing suspect" after the command that made the list had failed.
        listed.problems.append("there are no digests in the input")
    for target in targets:
        if allow_local and (path := existing_path(target)):
            paths.append(path)
        elif file := of_digest(str(target)):
            files.append(file)
        else:
            what = "neither a file or directory nor" if allow_local else "not"
            raise UsageError(f"'{printable(str(target)[:200])}' is {what} a SHA-256 or SHA-1 digest")
    if query is not None:
        files += of_entries([entry async for entry in entries.stream(database, parse_query(query))])
    inputs = await read_local(paths) if paths else FileSet()
    inputs.files += files
    inputs.problems += listed.problems
    inputs.notes, inputs.ignored, inputs.skipped = listed.notes, ignore, skip
    named = [text_of(str(target)) for target in targets]
    if len(named) > _MOST_ARGUMENTS:
        # Every row carries its hint, so thousands of paths from xargs become the directory that holds them.
        named = [text_of(os.path.commonpath([path.absolute() for path in paths]))] if paths else []
    arguments = [*(f"./{name}" if name.startswith("-") else name for name in named), *["-"] * bool(checksums)]
    inputs.arguments = shlex.join(arguments if query is None else [*arguments, "--query", query])
    return inputs


async def identify_sample(database: Database, inputs: FileSet, policy: Policy | None = None) -> Identification:
    """Judge what `gather` collected. It can be judged again after a crawl, without being read again."""
    async with database.read() as view:
        reader = ReleaseReader(view, database.dialect)
        placing = await asyncio.to_thread(Placing, reader, inputs, await find_holders(reader, inputs.files))
        await placing.run()
        reporter = await asyncio.to_thread(_Reporter, placing, policy or Policy())
        histories = await reader.mutated_histories(reporter.listings)
    result = await asyncio.to_thread(lambda: reporter.write(mutated_releases(histories)))
    withdrawn = await read_withdrawals(database, [summary.listing for summary in result.releases])
    for summary in result.releases:
        state = withdrawn.of(summary.listing)
        summary.delisted, summary.yanked = state == "delisted", state == "yanked"
    return result


#: A judgement, and the release that it is about.
_Claim = tuple[ReleaseSummary | None, Judgement]


class _Reporter:
    def __init__(self, placing: Placing, policy: Policy) -> None:
        self._checks = InstallChecks(placing, policy)
        self._placing = placing
        self._inputs, self._declarations = placing.inputs, placing.declarations
        self._summaries = {copy: self._summary(copy) for copy in placing.copies}
        self._by_listing = {summary.listing: summary for summary in reversed(self._summaries.values())}
        self._loose: dict[tuple[str, ...], ReleaseSummary] = {}
        self._claims: dict[InputFile, _Claim] = {
            file: (self._summaries[copy], judgement) for file, (copy, judgement) in placing.claims.items()
        }
        self._absent = {key: (copy, listed) for copy in placing.copies for key, listed in copy.absent.items()}
        self._installed: dict[str, list[Purl]] = {}
        for copy in placing.copies:
            self._installed.setdefault(copy.alignment.root, []).append(copy.purl)
        self._claim_loose()
        self._mutated: dict[str, MutatedRelease] = {}

    @property
    def listings(self) -> list[str]:
        return [summary.listing for summary in (*self._summaries.values(), *self._loose.values())]

    def write(self, mutated: dict[str, MutatedRelease]) -> Identification:
        self._mutated = mutated
        if mutated:
            self._tell_forms_apart()
        self._overrule()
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
        declared = self._declarations.of(file, key + "/" * file.stray) if self._inputs.skipped else None
        return self._inputs.ignores(file.shown, declared.purl if declared else None)

    def _overrule(self) -> None:
        """Judge the installers' own files, and then mark what the lock files and deny lists do not allow."""
        for file, judgement in self._checks.own_files():
            self._claims[file] = None, judgement
        for file, judgement in self._checks.replaced_at_install():
            self._claims[file] = self._claims[file][0], judgement
        for file in self._checks.misplaced(self._claims):
            summary, (_, path, _) = self._claims[file]
            held = f"{path} in {summary.package}" if summary else path
            self._claims[file] = (
                None,
                Judgement("unknown", None, f"a copy of {held}, where no installed release has one"),
            )
        fitting = {file: summary.candidates for file, (summary, _) in self._claims.items() if summary}
        for file, objection in self._checks.objections(fitting):
            summary, (verdict, path, _) = self._claims.get(file) or self._unclaimed(file)
            also = f"; the file is also {verdict}" if verdict in ("mutated", "modified") else ""
            self._claims[file] = summary, Judgement(objection.verdict, path, objection.note + also)

    def _tell_forms_apart(self) -> None:
        """So far files were compared with each release as it is now. Its first form is the one to trust."""
        for file, (summary, judgement) in self._claims.items():
            if summary and (release := self._mutated.get(summary.listing)):
                self._claims[file] = summary, release.judge(file, judgement.release_path or "") or judgement
        for copy, summary in self._summaries.items():
            installer = ecosystem_of(copy.purl.type).installer()
            for entry in release.entry_points if (release := self._mutated.get(summary.listing)) else ():
                for file in filter(None, map(self._placing.at.get, installer.by_products(copy.alignment.root, entry))):
                    if installer.is_derived(file, entry):
                        self._claims[file] = summary, Judgement("derived", None, f"a launcher for {entry.key}")

    def _missing(self) -> Iterator[Finding]:
        for copy, summary in self._summaries.items():
            lacking, note = {key: copy.absent[key].key for key in copy.missing}, None
            if release := self._mutated.get(summary.listing):
                lacking = {key: path for key, path in lacking.items() if not release.was_added(path)}
                removed = {copy.alignment.root + path: path for path in release.removed() if copy.is_declared}
                lacking |= {key: path for key, path in removed.items() if key not in self._placing.at}
                note = "the release changed after publication, and the earlier form has this file"
            for key, path in lacking.items():
                if (shown := self._inputs.shown_if_read(key)) is not None and not self._inputs.ignores(
                    shown, copy.purl
                ):
                    summary.verdicts["missing"] += 1
                    yield Finding(
                        shown, None, "missing", summary.package, summary.candidates, note=note, release_path=path
                    )

    def _summary(self, copy: Copy) -> ReleaseSummary:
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

    def _claim_loose(self) -> None:
        """Renamed files and bare digests go to a release already found, else to the one that holds most of them."""
        loose = {it: holders for it, holders in self._placing.holders_of.items() if it not in self._claims}
        support = Counter(listing for holders in set(loose.values()) for listing in holders.paths)
        owners: dict[Holders, tuple[ReleaseSummary, str]] = {}
        for file, holders in loose.items():
            # A licence asked about by itself does have an answer, if one project alone holds that text.
            if file in self._placing.evidence or (not self._inputs.directories and holders.is_of_one_project):
                if holders not in owners:
                    owners[holders] = self._owner(holders, support)
                summary, path = owners[holders]
                note = f"the release has it as {path}" if path else "the release's artefact itself"
                verdict = Judgement("match" if holders.is_exact else "match-line-endings", path or None, note)
                self._claims[file] = summary, verdict
        for file, (listing, path) in self._placing.originals.items():
            summary = self._by_listing.get(listing) or self._loose.setdefault(
                (listing,), ReleaseSummary(listing, (listing,), listing)
            )
            self._claims[file] = summary, Judgement("modified", path, f"it names this release, whose {path} differs")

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

    def _finding(self, file: InputFile) -> Finding:
        summary, (verdict, release_path, note) = self._claims.get(file) or self._unclaimed(file)
        entry = file.entry
        finding = Finding(
            file.shown, entry.sha256, verdict, release_path=release_path, sha1=entry.sha1, host=entry.host
        )
        if summary:
            finding.package, finding.candidates = summary.package, summary.candidates
            summary.verdicts[verdict] += 1
        if verdict == "modified" and (holders := self._placing.holders_of.get(file)):
            note = f"these are the contents of a file in {packages(newest_first(holders.paths))[0]}"
        if verdict in ("unknown", "modified") or (verdict == "no-digest" and not summary):
            finding.suggestion, remark = self._suggest(file, summary)
            finding.hint = (
                finding.suggestion and f"listwatch identify --package {finding.suggestion} {self._inputs.arguments}"
            )
            note = note or remark
        finding.note = "; ".join(filter(None, (file.note, note))) or None
        return finding

    def _unclaimed(self, file: InputFile) -> _Claim:
        if (source := self._declarations.source_of(file.entry.key)) and (derived := self._compiled_from(source)):
            return derived
        if file.is_empty:
            return None, Judgement("empty", None)
        if not (file.entry.sha256 or file.entry.sha1 or file.stray):
            return None, Judgement("no-digest", None)
        if holders := self._placing.holders_of.get(file):
            releases = counted(len(packages(holders.paths)), "indexed release")
            return None, Judgement("unknown", None, f"a common text, also in {releases}: no evidence for any")
        only_sha1 = file.entry.sha1 and not file.entry.sha256
        return None, Judgement("unknown", None, "most releases list SHA-256 alone" if only_sha1 else None)

    def _compiled_from(self, source: str) -> _Claim | None:
        summary, path = None, None
        if source in self._absent:
            copy, listed = self._absent[source]
            summary, path = self._summaries[copy], listed.key
        elif (beside := self._placing.at.get(source)) in self._claims:
            summary, (verdict, path, _) = self._claims[beside]
            path = path or (source if verdict == "derived" else None)
        note = f"compiled from {source.rpartition('/')[2]}; contents not verified"
        return (summary, Judgement("derived", None, note)) if path else None

    def _suggest(self, file: InputFile, summary: ReleaseSummary | None) -> tuple[str | None, str | None]:
        """The release that the file claims to be from, or else why to index that would not help."""
        declared = self._declarations.of(file, self._declarations.source_of(file.entry.key))
        if declared is None:
            return None, None
        for found in self._installed.get(declared.root, ()):
            if declared.purl.version and is_same_release(found, declared.purl):
                return None, None if summary else f"no part of {found}"
        if summary and parse_purl(summary.package).project != declared.purl.project:
            return None, None
        return str(declared.purl), None
