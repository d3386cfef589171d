"""The closer folding of the Changes page and its feed, whose lines open. It keeps the few grave changes in sight.

The terminal and messages fold less (timeline.py), since a name that they leave out is not one click away.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from posixpath import commonprefix

from listwatch.model.alert import Alert, Verdict
from listwatch.model.entry import Change, is_package_status, is_release
from listwatch.present.timeline import LARGE, Bundle, Line, Previous, fold_bundles, single_line
from listwatch.present.wording import entry_label, kinds_label, listing_label, release_parts
from listwatch.text.strings import counted

#: A listing's additions, changes or removals in one crawl are one line if there are more than this.
HUGE = 2_000

#: By the id of a bundle's change: the deepest folder that holds all that the bundle counts.
Folders = Mapping[int, str]

_STATUSES = ("quarantined", "unpublished", "archived", "deprecated")
_NAMES_SHOWN = 3
#: How many times a folder is split into its parts.
_SPLITS = 10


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
        return "delisted"
    before = (change.before or {}).get("attrs", {})
    return next((word for word in ("yanked", "deprecated") if entry.attrs.get(word) and not before.get(word, 1)), None)


def folder_of(path: str) -> str:
    """The start of a path up to and with its last slash."""
    return path[: path.rfind("/") + 1]


def common_folder(paths: Sequence[str]) -> str:
    """The deepest folder that holds all the paths. Unlike `commonpath`, this leaves odd names such as "." alone."""
    return folder_of(commonprefix(paths))


def overview_lines(bundles: Sequence[Bundle], previous: Previous, folders: Folders) -> list[Line]:
    """The lines for some whole crawls, in the order of the log.

    Beside what `fold_bundles` takes, a bundle may count changes that belong to no package and agree in crawl,
    listing, flags and kind: over `LARGE` in one folder, or over `HUGE` anywhere. `folders` says where they lie.
    """
    altered = {_artefact(change) for change, _ in bundles if change.mutated and change.entry.package}
    groups: defaultdict[tuple[object, ...], list[Bundle]] = defaultdict(list)
    for bundle in sorted(bundles, key=lambda bundle: bundle[0].id):
        groups[_group_of(bundle[0], altered)].append(bundle)
    lines = fold_bundles(groups.pop((), []), previous)
    for (fold, *_), group in groups.items():
        if fold == "directory":
            lines += _directory_lines(group, folders, _SPLITS)
        else:
            lines.append(_mutation_line(group) if fold == "mutation" else _withdrawal_line(group))
    return sorted(lines, key=lambda line: line.change.id)


def shortened(lines: Sequence[Line], most: int, kept: Collection[int]) -> list[Line]:
    """The lines with at most `most` ordinary ones for each crawl, and one for the others.

    A warning is never ordinary, nor is a line whose change's id is in `kept`.
    """
    ordinary: defaultdict[int, list[Line]] = defaultdict(list)
    result: list[Line] = []
    for line in lines:
        is_grave = line.change.id in kept or warning(line.change)
        (result if is_grave else ordinary[line.change.crawl]).append(line)
    for found in ordinary.values():
        if len(rest := found[most:]) < 2:
            result += found
            continue
        total = sum(line.count for line in rest)
        subject = f"{len(rest):,} more lines of this crawl"
        result += [*found[:most], Line(rest[0].change, subject, counted(total, "change"), total, "rest")]
    return sorted(result, key=lambda line: line.change.id)


def purl_of(change: Change) -> str | None:
    """The release or project that a change is about."""
    return change.entry.key if is_package_status(change.entry) else change.entry.package


def alerts_by_line(lines: Iterable[Line], verdicts: Iterable[Verdict]) -> dict[int, list[Alert]]:
    """Each line's alerts, by the id of its change. Of a crawl's lines, the first that fits an alert has it."""
    by_project: defaultdict[str, list[Verdict]] = defaultdict(list)
    for verdict in verdicts:
        by_project[(verdict.alert.package or "").partition("@")[0]].append(verdict)
    found: dict[int, list[Alert]] = {}
    placed = set[tuple[int, int]]()
    for line in lines:
        change = line.change
        for verdict in by_project.get((purl_of(change) or "").partition("@")[0], ()):
            if (place := (change.crawl, verdict.alert.id)) not in placed and _is_about(verdict, line):
                placed.add(place)
                found.setdefault(change.id, []).append(verdict.alert)
    return found


def _is_about(verdict: Verdict, line: Line) -> bool:
    change, alert = line.change, verdict.alert
    purl, word, is_own = purl_of(change), warning(change), verdict.crawl == change.crawl
    if purl is None:
        paths = (reason.path or "" for reason in alert.reasons)
        fits = any(path.startswith(line.folder) if line.fold else path == change.entry.path for path in paths)
        return change.mutated and is_own and fits
    if "@" in purl and purl != alert.package:
        return False
    if word:
        return is_own and verdict.topic == ("mutated" if change.mutated else "withdrawn")
    if change.type != "added" or change.baseline or purl != alert.package:
        return False
    # A release has one alert, whichever source showed it first.
    return (
        verdict.topic in ("release", "late")
        if is_own
        else verdict.topic == "release" and alert.source != change.entry.source
    )


def _artefact(change: Change) -> tuple[object, ...]:
    return change.crawl, change.entry.listing


def _group_of(change: Change, altered: Collection[tuple[object, ...]]) -> tuple[object, ...]:
    """Empty for a change that `fold_bundles` is to fold."""
    entry, word = change.entry, warning(change)
    if entry.kind == "status" or (change.type == "added" and change.baseline and not change.mutated):
        return ()
    if not entry.package:
        return "directory", *_artefact(change), change.type, change.baseline, change.mutated
    if word and not change.mutated:
        return "withdrawal", change.crawl, entry.package, word
    return ("mutation", *_artefact(change)) if _artefact(change) in altered and not change.baseline else ()


def _directory_lines(group: list[Bundle], folders: Folders, splits: int) -> list[Line]:
    """At most `LARGE` lines: the changes by name if they are few, else by the deepest folders that are few enough."""
    total = sum(count for _, count in group)
    if total <= LARGE:
        return [single_line(change) for change, _ in group]
    places = [folders.get(change.id, _place(change)) for change, _ in group]
    folder = common_folder(places)
    came_or_went = any(it.entry.kind == "dir" and it.type != "changed" and _place(it) == folder for it, _ in group)
    if splits and total <= HUGE and not came_or_went:
        parts: defaultdict[str, list[Bundle]] = defaultdict(list)
        for place, bundle in zip(places, group, strict=True):
            parts[place[len(folder) : place.find("/", len(folder)) + 1]].append(bundle)
        if len(parts) > 1 and len(lines := list(_split(parts, folder, folders, splits - 1))) <= LARGE:
            return lines
    return [_directory_line(group, folder)]


def _split(parts: Mapping[str, list[Bundle]], folder: str, folders: Folders, splits: int) -> Iterator[Line]:
    for name, part in parts.items():
        if not name and sum(count for _, count in part) > LARGE:
            yield _directory_line(part, folder, is_flat=True)
        else:
            yield from _directory_lines(part, folders, splits)


def _place(change: Change) -> str:
    """The folder that an entry lies in; a directory counts as lying in itself."""
    return folder_of((change.entry.path or "") + "/" * (change.entry.kind == "dir"))


def _directory_line(group: list[Bundle], folder: str, *, is_flat: bool = False) -> Line:
    first, kinds = group[0][0], Counter[str]()
    for change, count in group:
        if count > 1 or change.entry.kind != "dir" or _place(change) != folder:
            kinds[change.entry.kind] += count
    subject = " ".join(filter(None, [first.entry.listing, folder])) or first.entry.source
    return Line(first, subject, kinds_label(kinds), sum(count for _, count in group), "directory", folder, is_flat)


def _mutation_line(group: list[Bundle]) -> Line:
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
            phrases.append(f"{verb} {_names((_name(it) for it, _ in found), sum(count for _, count in found))}")
    file_name = release_parts(change.entry.listing)[2]
    subject = listing_label(change.entry) + (f" ({file_name})" if file_name else "")
    return Line(change, subject, "; ".join(phrases), sum(count for _, count in group), "mutation")


def _withdrawal_line(group: list[Bundle]) -> Line:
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
