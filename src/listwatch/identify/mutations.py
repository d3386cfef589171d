"""Releases that changed after publication: the forms that their files have had, and which of them a file is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from listwatch.ecosystems.installing import InputFile
from listwatch.identify.copies import FileJudgement
from listwatch.identify.findings import FileVerdict
from listwatch.model.compare import contents_differ, shared_digest
from listwatch.model.entry import Change, Entry
from listwatch.text.times import rfc3339


@dataclass(slots=True)
class MutatedRelease:
    """Files are keyed by path, and the artefact itself by the empty string."""

    listing: str
    #: When the first change was seen.
    at: datetime | None = None
    #: Each changed file as it was first seen; None for one that was added later.
    first: dict[str, Entry | None] = field(default_factory=dict)
    later: dict[str, list[Entry]] = field(default_factory=dict)
    #: The commands that it has had in any form.
    entry_points: list[Entry] = field(default_factory=list)

    @property
    def remark(self) -> str:
        return f"{self.listing} changed after publication (seen {rfc3339(self.at)})"

    def was_added(self, path: str) -> bool:
        return path in self.first and self.first[path] is None

    def removed(self) -> Iterator[str]:
        return (path for path, entry in self.first.items() if entry and path not in self.later)

    def judge(self, file: InputFile, path: str) -> FileJudgement | None:
        """None unless the release changed at `path`, and the file is one of the forms."""
        said = "the release changed after publication, and"
        if (first := self.first.get(path)) and (exact := _is_form(file, first)) is not None:
            verdict: FileVerdict = "match" if exact else "match-line-endings"
            return FileJudgement(verdict, path or None, f"{said} this is the earlier form")
        if any(_is_form(file, entry) is not None for entry in self.later.get(path, ())):
            what = "this is the later form" if first else "only the later form has this file"
            return FileJudgement("mutated", path or None, f"{said} {what}")
        return None


def mutated_releases(histories: Iterable[Change]) -> dict[str, MutatedRelease]:
    """By listing, from all the logged changes of these releases, oldest first."""
    releases: dict[str, MutatedRelease] = {}
    previous: dict[tuple[str, str], Entry] = {}
    for change in histories:
        entry = change.entry
        release = releases.setdefault(entry.listing, MutatedRelease(entry.listing))
        if entry.kind == "entry_point":
            release.entry_points.append(entry)
        if entry.kind not in ("file", "release"):
            continue
        path = entry.key if entry.kind == "file" else ""
        if change.mutated:
            release.at = release.at or change.at
            release.first.setdefault(path, previous.get((entry.listing, path)) or _form_before(change))
        if path in release.first and change.type != "removed":
            release.later.setdefault(path, []).append(entry)
        previous[entry.listing, path] = entry
    return releases


def _form_before(change: Change) -> Entry | None:
    """What the change itself says of the earlier form, whose own row may have been pruned."""
    if change.type != "changed":
        return change.entry if change.type == "removed" else None
    old = {name: value for name, value in (change.before or {}).items() if name in ("size", "sha256", "sha1")}
    return replace(change.entry, **old)


def _is_form(file: InputFile, form: Entry) -> bool | None:
    """True if the contents are the same, False if they are but for line endings, else None."""
    if shared_digest(file.entry, form) and not contents_differ(file.entry, form):
        return True
    return False if form.sha256 in file.variants() else None
