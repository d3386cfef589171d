"""Changes as lines for people: a new release, a large baseline or a large directory is one line with counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from listwatch.model.entry import Change, Entry
from listwatch.model.names import is_binary
from listwatch.present.wording import entry_label, kinds_label, listing_label, release_parts, size_label, what_changed
from listwatch.text.strings import counted

#: A baseline or a directory with more changes than this is folded.
LARGE = 20

#: For a source and a listing, the listing that its deltas compare with.
Previous = Mapping[tuple[str, str], str]
#: A change, and the number of changes like it that it stands for.
Bundle = tuple[Change, int]

_NOTABLE = ("hook", "dependency", "entry_point")


@dataclass(frozen=True, slots=True)
class Line:
    #: The first of the changes that the line stands for, or the one that says most.
    change: Change
    subject: str
    detail: str = ""
    count: int = 1
    fold: Literal["release", "baseline", "directory", "mutation", "withdrawal", "rest"] | None = None
    #: For a directory: its path with a last slash, or nothing for the top; and whether its subfolders are left out.
    folder: str = ""
    is_flat: bool = False

    @property
    def text(self) -> str:
        """The whole line. It holds crawled names as they are: escape it for wherever it is shown."""
        return f"{self.subject}: {self.detail}" if self.detail else self.subject

    @property
    def verb(self) -> str:
        """The type of the change, or "baseline", or "mutated"."""
        return "mutated" if self.change.mutated else "baseline" if self.change.baseline else self.change.type


def fold_changes(changes: Iterable[Change], previous: Previous | None = None) -> list[Line]:
    """The lines for some changes, in the order of the log. Counts are whole only if each crawl's changes are."""
    return fold_bundles(((change, 1) for change in changes), previous or {})


def fold_bundles(bundles: Iterable[Bundle], previous: Previous) -> list[Line]:
    """`fold_changes` where the caller has already counted some.

    Only more than `LARGE` additions of one crawl may be bundled: those of its baseline, or those of one release's
    listing that agree in kind, delta and being binary.
    """
    ordered = sorted(bundles, key=lambda bundle: bundle[0].id)
    directories = {_place(change, change.entry.path) for change, _ in ordered if change.entry.kind == "dir"}
    groups: defaultdict[tuple[object, ...], list[Bundle]] = defaultdict(list)
    for position, (change, count) in enumerate(ordered):
        groups[_group_of(change, directories) or ("single", position)].append((change, count))
    lines = [line for key, group in groups.items() for line in _lines(key, group, previous)]
    return sorted(lines, key=lambda line: line.change.id)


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
    news = change.type if change.mutated else change.delta if entry.kind != "release" else None
    return Line(change, subject, ", ".join(filter(None, [news, size_label(entry)])))


def _place(change: Change, path: str | None) -> tuple[object, ...]:
    return "directory", path, change.entry.source, change.crawl, change.entry.listing, change.type


def _group_of(change: Change, directories: set[tuple[object, ...]]) -> tuple[object, ...] | None:
    entry = change.entry
    if change.mutated or change.type == "changed":
        return None
    if change.type == "added" and change.baseline:
        return "baseline", entry.source, change.crawl
    if entry.package:
        return ("release", entry.source, change.crawl, entry.package) if change.type == "added" else None
    path, end = f"{entry.path}/" if entry.path else "", -1
    while (end := path.find("/", end + 1)) >= 0:
        if (topmost := _place(change, path[:end])) in directories:
            return topmost
    return None


def _lines(key: tuple[object, ...], group: list[Bundle], previous: Previous) -> Iterator[Line]:
    first, total = group[0][0], sum(count for _, count in group)
    if key[0] == "release" and total > 1:
        yield _release_line(group, total, previous)
    elif total <= LARGE:
        yield from (single_line(change, previous) for change, _ in group)
    elif key[0] == "baseline":
        yield Line(first, "first look", counted(total, "entry", "entries"), total, "baseline")
    else:
        kinds = Counter(change.entry.kind for change, _ in group if change.entry.path != key[1])
        subject = f"{first.entry.listing} {key[1]}/".removeprefix(" ")
        yield Line(first, subject, kinds_label(kinds), total, "directory", f"{key[1]}/")


def _release_line(group: list[Bundle], total: int, previous: Previous) -> Line:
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
    return Line(first, subject, detail, total, "release")


def _versions(compared: list[Entry], release: Entry, previous: Previous) -> str:
    """The project and its version, after the versions that the `compared` entries were compared with."""
    project, version, _ = release_parts(release.listing)
    listings = filter(None, (previous.get((entry.source, entry.listing)) for entry in compared))
    earlier = ", ".join(sorted({release_parts(listing)[1] for listing in listings}))
    return f"{project} {earlier} → {version}" if earlier else f"{project} {version}".strip()
