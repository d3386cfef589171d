"""Comparing one release with the files at the place where it is thought to lie."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from listwatch.diff.merging import MergedRelease
from listwatch.ecosystems import ecosystem_of
from listwatch.ecosystems.installing import InputFile, Installer
from listwatch.ecosystems.releases import is_source_archive
from listwatch.identify.findings import FileVerdict
from listwatch.identify.holders import Alignment
from listwatch.identify.inputs import FileSet
from listwatch.model.compare import contents_differ, shared_digest
from listwatch.model.downloads import UPLOAD_MARKS
from listwatch.model.entry import Entry
from listwatch.text.purl import Purl, normalise_project, parse_purl

MATCHES: tuple[FileVerdict, ...] = ("match", "match-line-endings")

_BY_INSTALLER = "written by the installer; contents not verified"
_CONVINCING_MATCHES = 3
_FEW_ABSENT = 20


class FileJudgement(NamedTuple):
    """What one file is to a release."""

    verdict: FileVerdict
    release_path: str | None
    note: str | None = None


@dataclass(slots=True, eq=False)
class ReleaseCopy:
    """A release at one place among the files, and how the files there compare with it."""

    release: MergedRelease
    alignment: Alignment
    #: A manifest at this place names this release.
    is_declared: bool
    judgements: dict[InputFile, FileJudgement] = field(default_factory=dict)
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

    def count(self, *verdicts: FileVerdict) -> int:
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
) -> ReleaseCopy:
    """Judge the files that lie where the release has files. `at` finds a file by its key."""
    copy = ReleaseCopy(release, alignment, is_declared)
    installer = ecosystem_of(copy.purl.type).installer()
    files = {listed.key: listed for listed in release.files}
    for listed in files.values():
        if listed.key.startswith(alignment.inside):
            keys = installer.installed_at(alignment.root, listed.key[len(alignment.inside) :])
            found = [at[key] for key in keys if key in at]
            # A release may ship a cache by accident, which is then rewritten or dropped like any other.
            is_cache = installer.is_cache(listed.key) and installer.source_of(listed.key) in files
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
    # A build installs only a part of a source archive. Bundles, each with a banner, are copied one by one.
    is_built = is_source_archive(parse_purl(release.listing)) and installer.is_install_folder(alignment.root)
    if copy.missing and not is_declared and (is_built or any(map(installer.claimed_by, copy.judgements))):
        copy.missing, copy.left_out = [], copy.left_out + len(copy.missing)
    return copy


def _judge(file: InputFile, listed: Entry, release: MergedRelease, installer: Installer) -> FileJudgement:
    for account in release.disputed.get(listed.key, ()):
        if shared_digest(file.entry, account) and not contents_differ(file.entry, account):
            return FileJudgement("match", listed.key, f"as {account.source} lists it, but the sources disagree")
    is_rewritten = installer.is_rewritten(listed.key)
    if file.stray:
        return FileJudgement("modified", listed.key)
    if contents_differ(file.entry, listed) and not is_rewritten:
        if listed.sha256 in file.variants():
            return FileJudgement("match-line-endings", listed.key)
        if installer.is_derived(file, listed):
            return FileJudgement(
                "derived", listed.key, "the release's script, but for how its first line names the interpreter"
            )
        return FileJudgement("modified", listed.key)
    if file.is_empty:
        return FileJudgement("empty", listed.key)
    if is_rewritten and (not listed.sha256 or contents_differ(file.entry, listed)):
        return FileJudgement("derived", listed.key, _BY_INSTALLER)
    if not shared_digest(file.entry, listed):
        return FileJudgement("no-digest", listed.key, None if listed.sha256 else "the release lists no digest for it")
    return FileJudgement("match", listed.key)


def _judge_by_product(file: InputFile, entry: Entry, installer: Installer) -> FileJudgement:
    if entry.kind != "entry_point":
        return FileJudgement("empty", None) if file.is_empty else FileJudgement("derived", None, _BY_INSTALLER)
    if installer.is_derived(file, entry):
        return FileJudgement("derived", None, f"the installer's launcher for {entry.key}")
    return FileJudgement("modified", None, f"not a plain launcher for {entry.key}")


def _find_missing(copy: ReleaseCopy, inputs: FileSet) -> None:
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
