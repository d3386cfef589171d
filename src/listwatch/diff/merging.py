"""One account of a release, out of those of all the sources that list it."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from listwatch.model.compare import contents_differ
from listwatch.model.entry import Entry


@dataclass(slots=True)
class MergedRelease:
    listing: str
    #: The best-informed source's entry for each kind and key.
    entries: list[Entry]
    #: For a file or artefact whose contents the sources disagree on: every source's entry, the preferred one first.
    disputed: dict[str, list[Entry]] = field(default_factory=dict)

    @property
    def files(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.kind == "file"]

    def disagreements(self) -> list[str]:
        return [
            f"sources disagree on {entries[0].path or 'the artefact'} in {self.listing}: "
            + "; ".join(f"{it.source} has {it.sha256 or it.sha1 or f'{it.size} bytes'}" for it in entries)
            for _, entries in sorted(self.disputed.items())
        ]


def merge(listing: str, entries: Iterable[Entry]) -> MergedRelease:
    """Of entries with one kind and key, keep the one that has the strongest digest, and note disagreements."""
    accounts: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        accounts.setdefault((entry.kind, entry.key), []).append(entry)
    release = MergedRelease(listing, [])
    for (kind, key), alike in accounts.items():
        if len(alike) > 1:
            alike.sort(key=lambda it: (not it.sha256, not it.sha1, it.size is None, it.size_slack, it.source))
            if kind in ("file", "release") and any(contents_differ(alike[0], other) for other in alike[1:]):
                release.disputed[key] = alike
        release.entries.append(alike[0])
    return release
