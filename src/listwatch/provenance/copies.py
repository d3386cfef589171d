"""One release laid over the specimens at one place, and how each of its files fares there."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from listwatch.ecosystems.difference import shared_digest
from listwatch.model.entry import Entry
from listwatch.provenance import installing
from listwatch.provenance.evidence import Location
from listwatch.provenance.files import FileSet, InputFile
from listwatch.provenance.findings import Verdict
from listwatch.provenance.merging import MergedRelease, contents_differ
from listwatch.text.purl import Purl, normalise_project, parse_purl

MATCHES: tuple[Verdict, ...] = ("match", "match-line-endings")

_BY_INSTALLER = "written by the installer; contents not verified"
_CONVINCING_MATCHES = 3
_FEW_ABSENT = 20


class Judgement(NamedTuple):
    verdict: Verdict
    release_path: str | None
    note: str | None = None


@dataclass(slots=True, eq=False)
class Copy:
    release: MergedRelease
    anchor: Location
    #: A manifest at this place names this release.
    is_declared: bool
    judgements: dict[InputFile, Judgement] = field(default_factory=dict)
    #: The release's files at which no specimen lies, by the key that one would have.
    absent: dict[str, Entry] = field(default_factory=dict)
    #: The keys among them to report, and how many more were looked for in vain.
    missing: list[str] = field(default_factory=list)
    left_out: int = 0
    #: The purls that fit as well, this one's first.
    candidates: tuple[str, ...] = ()

    @property
    def purl(self) -> Purl:
        return parse_purl(self.release.listing).release

    def count(self, *verdicts: Verdict) -> int:
        return sum(judgement.verdict in verdicts for judgement in self.judgements.values())

    @property
    def is_convincing(self) -> bool:
        """One borrowed file does not turn the index.js and README.md beside it into modified files of its release."""
        if self.is_declared or self.count(*MATCHES) >= min(self.count("modified"), _CONVINCING_MATCHES):
            return True
        project = normalise_project(self.purl.name.rpartition("/")[2])
        folders = {it.entry.key.split("/")[-2] for it in self.judgements} | {self.anchor.root.split("/")[-2]}
        return project in map(normalise_project, folders)


def lay_over(
    release: MergedRelease, anchor: Location, is_declared: bool, at: Mapping[str, InputFile], sample: FileSet
) -> Copy:
    """Judge the specimens that lie where the release has files. `at` finds a specimen by its key."""
    copy = Copy(release, anchor, is_declared)
    files = {file.key: file for file in release.files}
    for file in files.values():
        if file.key.startswith(anchor.inside):
            keys = installing.installed_at(anchor.root, file.key[len(anchor.inside) :])
            found = [at[key] for key in keys if key in at]
            # Some wheels ship a stray .pyc, which Python rewrites or drops like any other.
            is_cache = "/__pycache__/" in file.key and installing.source_of(file.key) in files
            for specimen in found:
                judgement = _judge(specimen, file, release)
                if not (is_cache and judgement.verdict == "modified"):
                    copy.judgements[specimen] = judgement
            if not found and not is_cache and not installing.is_header(file.key):
                copy.absent[keys[-1]] = file
    if not anchor.inside:
        for specimen, judgement in _by_products(release, anchor.root, at):
            copy.judgements.setdefault(specimen, judgement)
    _find_missing(copy, sample)
    return copy


def _judge(specimen: InputFile, file: Entry, release: MergedRelease) -> Judgement:
    for account in release.disputed.get(file.key, ()):
        if shared_digest(specimen.entry, account) and not contents_differ(specimen.entry, account):
            return Judgement("match", file.key, f"as {account.source} lists it, but the sources disagree")
    is_record = file.key.endswith(".dist-info/RECORD") and file.key.count("/") == 1
    if specimen.stray:
        return Judgement("modified", file.key)
    if contents_differ(specimen.entry, file) and not is_record:
        if file.sha256 in specimen.variants():
            return Judgement("match-line-endings", file.key)
        if installing.is_relocated_script(specimen, file):
            return Judgement("derived", file.key, "the release's script, but for the interpreter on its first line")
        return Judgement("modified", file.key)
    if specimen.is_empty:
        return Judgement("empty", file.key)
    if not shared_digest(specimen.entry, file):
        return Judgement("no-digest", file.key, None if file.sha256 else "the release lists no digest for it")
    if is_record and contents_differ(specimen.entry, file):
        return Judgement("derived", file.key, _BY_INSTALLER)
    return Judgement("match", file.key)


def _by_products(
    release: MergedRelease, root: str, at: Mapping[str, InputFile]
) -> Iterator[tuple[InputFile, Judgement]]:
    for entry in release.entries:
        if entry.kind == "entry_point":
            for specimen in filter(None, map(at.get, installing.launchers_at(root, entry))):
                if installing.is_plain_launcher(specimen, entry):
                    yield specimen, Judgement("derived", None, f"the installer's launcher for {entry.key}")
                else:
                    yield specimen, Judgement("modified", None, f"not a plain launcher for {entry.key}")
        elif entry.key.endswith(".dist-info/METADATA") and entry.key.count("/") == 1:
            folder = root + entry.key.removesuffix("METADATA")
            for specimen in filter(None, (at.get(folder + name) for name in installing.INSTALLER_FILES)):
                yield (
                    specimen,
                    Judgement("empty", None) if specimen.is_empty else Judgement("derived", None, _BY_INSTALLER),
                )


def _find_missing(copy: Copy, sample: FileSet) -> None:
    """An installed release should be whole. Of a vendored part, only the directories that it mostly has should be."""
    sought = {key: _folder(file.key) for key, file in copy.absent.items() if sample.shown_if_read(key) is not None}
    present = Counter(_folder(it.release_path) for it in copy.judgements.values() if it.release_path)
    if copy.is_declared and len(sought) <= max(present.total(), _FEW_ABSENT):
        copy.missing = list(sought)
    else:
        lacking = Counter(sought.values())
        copy.missing = [key for key, folder in sought.items() if present[folder] > lacking[folder]]
    copy.left_out = len(sought) - len(copy.missing)


def _folder(path: str) -> str:
    return path.rpartition("/")[0]
