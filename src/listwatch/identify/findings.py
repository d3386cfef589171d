"""The answer of `identify`: a finding for each file, and a summary for each release."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from listwatch.ecosystems.installing import InputFile
from listwatch.model.patch import Patch

#: In the order of a report: what needs a look comes first.
FileVerdict = Literal[
    "denied", "lock-mismatch", "mutated", "modified", "missing", "unverified", "unknown",
    "no-digest", "match-line-endings", "derived", "empty", "match",
]  # fmt: skip
VERDICTS: tuple[FileVerdict, ...] = get_args(FileVerdict)
SUSPECT = VERDICTS[: VERDICTS.index("unknown") + 1]
FINDING_KEYS = ("path", "sha256", "verdict", "package", "candidates", "hint", "note", "release_path", "sha1", "host")


@dataclass(slots=True)
class FileFinding:
    #: None for a bare digest.
    path: str | None
    sha256: str | None
    verdict: FileVerdict
    #: The release that explains the file best; of several that tie, the newest.
    package: str | None = None
    #: Every release that explains it as well, `package` first.
    candidates: tuple[str, ...] = ()
    #: A command that would index the release that the file seems to be from.
    hint: str | None = None
    #: The purl in that command.
    suggestion: str | None = None
    note: str | None = None
    #: The file's path inside the release.
    release_path: str | None = None
    sha1: str | None = None
    host: str | None = None
    #: The artefact of `package` that it was compared with, and the file as it was read.
    listing: str | None = None
    file: InputFile | None = field(default=None, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in FINDING_KEYS} | {"candidates": list(self.candidates)}


@dataclass(slots=True)
class ReleaseSummary:
    """One copy of a release."""

    package: str
    candidates: tuple[str, ...]
    #: The artefact that fits best.
    listing: str
    #: The directory that holds the copy, and the directory of the release that it stands for. None for loose files.
    location: str | None = None
    inside: str = ""
    verdicts: Counter[FileVerdict] = field(default_factory=Counter)
    #: Files of the release that a partial copy lacks, and that are not reported as missing.
    left_out: int = 0
    delisted: bool = False
    #: A manifest in the copy names this release.
    is_declared: bool = False
    yanked: bool = False

    def to_json(self) -> dict[str, Any]:
        keys = ("package", "candidates", "listing", "location", "inside", "verdicts", "left_out", "delisted", "yanked")
        verdicts = {verdict: self.verdicts[verdict] for verdict in VERDICTS if self.verdicts[verdict]}
        return {key: getattr(self, key) for key in keys} | {"candidates": list(self.candidates), "verdicts": verdicts}


@dataclass(slots=True)
class Identification:
    findings: list[FileFinding]
    releases: list[ReleaseSummary]
    #: Files of these releases that the sources describe differently.
    disagreements: list[str]
    #: What could not be read.
    problems: list[str]
    #: What else the reader should know: lines of input that were skipped, and releases that changed.
    notes: list[str] = field(default_factory=list)
    #: The changed lines, if they were asked for.
    patches: list[Patch] = field(default_factory=list)

    @property
    def is_clean(self) -> bool:
        """False for no files at all, which is what a failed command or a wrong folder gives."""
        is_suspect = any(it.verdict in SUSPECT for it in self.findings)
        return bool(self.findings) and not (self.disagreements or self.problems or is_suspect)
