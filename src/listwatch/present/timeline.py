"""A line of the timeline, and its words: for one change, or for several that `folding` has put together."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from listwatch.model.entry import REPLACED_BY, Change, Entry, is_package_status, is_release
from listwatch.model.names import is_binary
from listwatch.present.wording import entry_label, kinds_label, listing_label, release_parts, size_label, what_changed
from listwatch.text.strings import counted

#: For a source and a listing, the listing that its deltas compare with.
Previous = Mapping[tuple[str, str], str]
#: A change, and the number of changes like it that it stands for.
Bundle = tuple[Change, int]

_NOTABLE = ("hook", "dependency", "entry_point")
_STATUSES = ("quarantined", "unpublished", "archived", "deprecated")
_NAMES_SHOWN = 3


@dataclass(frozen=True, slots=True)
class Line:
    #: The first of the changes that the line stands for, or the one that says most.
    change: Change
    subject: str
    detail: str = ""
    count: int = 1
    fold: Literal["release", "baseline", "directory", "mutation", "withdrawal", "update", "rest"] | None = None
    #: For a directory: its path with a last slash, or nothing for the top; and whether its subfolders are left out.
    folder: str = ""
    is_flat: bool = False

    @property
    def text(self) -> str:
        """The whole line. It holds crawled names as they are: escape it for wherever it is shown."""
        return f"{self.subject}: {self.detail}" if self.detail else self.subject

    @property
    def verb(self) -> str:
        """A `warning` such as "mutated" or "yanked", else "baseline", else the type of the change."""
        return warning(self.change) or ("baseline" if self.change.baseline else self.change.type)

    @property
    def is_warning(self) -> bool:
        return warning(self.change) is not None


def warning(change: Change) -> str | None:
    """The word for a change that alters or withdraws what was published; None for any other."""
    entry = change.entry
    if change.mutated:
        return "mutated"
    if change.baseline:
        return None
    if is_package_status(entry):
        return entry.name if change.type != "removed" and entry.name in _STATUSES else None
    if not is_release(entry.identity):
        return None
    if change.type == "removed":
        return None if REPLACED_BY in entry.attrs else "delisted"
    before = (change.before or {}).get("attrs", {})
    return next((word for word in ("yanked", "deprecated") if entry.attrs.get(word) and not before.get(word, 1)), None)


def single_line(change: Change, previous: Previous | None = None) -> Line:
    """The line for one change, which names its entry."""
    entry = change.entry
    if entry.kind == "release" and entry.package:
        subject = _versions([entry] if change.delta else [], entry, previous or {})
        file_name = release_parts(entry.listing)[2]
        subject += f" ({file_name})" if file_name else ""
    else:
        kind = "" if entry.kind in ("file", "dir") else entry.kind.replace("_", " ")
        subject = " ".join(filter(None, [listing_label(entry), kind, entry_label(entry)]))
    if change.type == "changed":
        return Line(change, subject, what_changed(change))
    if successor := entry.attrs.get(REPLACED_BY):
        return Line(change, subject, f"replaced by {successor}")
    news = change.type if change.mutated else change.delta if entry.kind != "release" else None
    return Line(change, subject, ", ".join(filter(None, [news, size_label(entry)])))


def total_of(group: Iterable[Bundle]) -> int:
    return sum(count for _, count in group)


def baseline_line(group: list[Bundle]) -> Line:
    total = total_of(group)
    return Line(group[0][0], "first look", counted(total, "entry", "entries"), total, "baseline")


def release_line(group: list[Bundle], previous: Previous) -> Line:
    """All that one crawl added of one release, in any of its artefacts."""
    first = group[0][0]
    contents = [(change, count) for change, count in group if change.entry.kind not in ("release", "dir")]
    deltas, uncompared, notable = Counter[str](), Counter[str](), Counter[str]()
    for change, count in contents:
        entry = change.entry
        if change.delta is None:
            uncompared[entry.kind] += count
            continue
        deltas[change.delta] += count
        if change.delta == "new" and entry.kind in _NOTABLE:
            notable[entry.kind] += count
        elif change.delta == "new" and is_binary(entry.path or ""):
            notable["binary"] += count
    detail = ", ".join(f"{deltas[delta]:,} {delta}" for delta in ("changed", "new") if deltas[delta])
    detail += f" ({kinds_label(notable)})" if notable else ""
    if uncompared:
        detail = "; ".join(filter(None, [detail, kinds_label(uncompared) + (" not compared" if deltas else "")]))
    elif deltas and not detail:
        detail = "nothing new or changed"
    if (filled := len({change.entry.listing for change, _ in contents})) > 1:
        detail += f" in {filled:,} artefacts"
    subject = _versions([change.entry for change, _ in group if change.delta], first.entry, previous)
    return Line(first, subject, detail, total_of(group), "release")


def _versions(compared: list[Entry], release: Entry, previous: Previous) -> str:
    """The project and its version, after the versions that the `compared` entries were compared with."""
    project, version, _ = release_parts(release.listing)
    listings = filter(None, (previous.get((entry.source, entry.listing)) for entry in compared))
    earlier = ", ".join(sorted({release_parts(listing)[1] for listing in listings}))
    return f"{project} {earlier} → {version}" if earlier else f"{project} {version}".strip()


def mutation_line(group: list[Bundle]) -> Line:
    """All that one crawl found different in one published artefact. Its change is the artefact's own, if it has one."""
    if len(group) == 1:
        return single_line(group[0][0])
    flagged = [change for change, _ in group if change.mutated]
    change = next((it for it in flagged if it.entry.kind == "release"), flagged[0])
    phrases = []
    for verb in ("changed", "added", "removed"):
        if found := [(it, count) for it, count in group if it.type == verb and it.entry.kind not in ("release", "dir")]:
            # Dependencies and hooks come before files, and a wheel's record of its files last.
            found.sort(key=lambda bundle: (bundle[0].entry.kind == "file", ".dist-info/" in bundle[0].entry.key))
            phrases.append(f"{verb} {_names((_name(it) for it, _ in found), total_of(found))}")
    file_name = release_parts(change.entry.listing)[2]
    subject = listing_label(change.entry) + (f" ({file_name})" if file_name else "")
    return Line(change, subject, "; ".join(phrases), total_of(group), "mutation")


def withdrawal_line(group: list[Bundle]) -> Line:
    """The artefacts of one release that one crawl found yanked, deprecated or delisted."""
    first = group[0][0]
    if len(group) == 1:
        return single_line(first)
    reason = first.entry.attrs.get("yanked_reason") if first.type == "changed" else None
    detail = counted(len(group), "artefact") + (f": {reason}" if reason and isinstance(reason, str) else "")
    return Line(first, listing_label(first.entry), detail, len(group), "withdrawal")


def _name(change: Change) -> str:
    entry = change.entry
    if entry.kind == "file":
        return entry_label(entry)
    return f"{entry_label(entry)} ({entry.kind.replace('_', ' ')})"


def _names(names: Iterable[str], total: int) -> str:
    shown = list(names)[:_NAMES_SHOWN]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")
