"""Which changes of a crawl make one line. The terminal, the pages, the feeds and the messages all fold alike."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from posixpath import commonprefix

from listwatch.model.entry import Change
from listwatch.present.repository_lines import repository_lines
from listwatch.present.timeline import (
    Bundle,
    Line,
    Previous,
    baseline_line,
    mutation_line,
    release_line,
    single_line,
    total_of,
    warning,
    withdrawal_line,
)
from listwatch.present.wording import kinds_label
from listwatch.text.purl import is_repository_build, project_of
from listwatch.text.strings import counted

#: A baseline or a directory with more changes than this is folded.
MOST_NAMED = 20
#: A listing's additions, changes or removals in one crawl are one line if there are more than this.
MOST_SPLIT = 2_000
#: How many times a folder is split into its parts.
_SPLITS = 10

#: By the id of a bundle's change: the deepest folder that holds all that the bundle counts.
Folders = Mapping[int, str]


def fold_changes(changes: Iterable[Change], previous: Previous | None = None) -> list[Line]:
    """The lines for some changes, in the order of the log. Counts are whole only if each crawl's changes are."""
    return fold_bundles([(change, 1) for change in changes], previous or {}, {})


def fold_bundles(bundles: Sequence[Bundle], previous: Previous, folders: Folders) -> list[Line]:
    """`fold_changes` where the caller has already counted some, so that it need not load them.

    A bundle counts over `MOST_NAMED` changes of one crawl, which are one of these:
    - additions of its baseline;
    - additions to one release's listing that agree in kind, delta and being binary;
    - changes outside any package that agree in listing, flags and kind, and lie in one folder. Over `MOST_SPLIT` of
      them may lie anywhere, and `folders` then says where.
    """
    altered = {_artefact(change) for change, _ in bundles if change.mutated and change.entry.package}
    groups: defaultdict[tuple[object, ...], list[Bundle]] = defaultdict(list)
    for bundle in sorted(bundles, key=lambda bundle: bundle[0].id):
        groups[_group_of(bundle[0], altered)].append(bundle)
    lines = [line for key, group in groups.items() for line in _lines(key[0], group, previous, folders)]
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


def folder_of(path: str) -> str:
    """The start of a path up to and with its last slash."""
    return path[: path.rfind("/") + 1]


def common_folder(paths: Sequence[str]) -> str:
    """The deepest folder that holds all the paths. Unlike `commonpath`, this leaves odd names such as "." alone."""
    return folder_of(commonprefix(paths))


def _artefact(change: Change) -> tuple[object, ...]:
    return change.crawl, change.entry.listing


def _group_of(change: Change, altered: Collection[tuple[object, ...]]) -> tuple[object, ...]:
    """The kind of fold, and then what the changes of one line have in common."""
    entry, word = change.entry, warning(change)
    if change.type == "added" and change.baseline and not change.mutated:
        return "baseline", entry.source, change.crawl
    if entry.kind == "status":
        return ("single",)
    if not entry.package:
        return "directory", *_artefact(change), change.type, change.baseline, change.mutated
    is_altered = _artefact(change) in altered and not change.baseline
    if is_repository_build(entry.listing) and change.type != "changed" and not (is_altered or change.baseline):
        return "update", entry.source, change.crawl, project_of(entry.listing)
    if word and not change.mutated:
        return "withdrawal", change.crawl, entry.package, word
    if is_altered:
        return "mutation", *_artefact(change)
    if change.type == "added" and not change.mutated:
        return "release", entry.source, change.crawl, entry.package
    return ("single",)


def _lines(fold: object, group: list[Bundle], previous: Previous, folders: Folders) -> list[Line]:
    if fold == "directory":
        return _directory_lines(group, folders, _SPLITS)
    if fold == "update":
        return repository_lines(group, previous)
    if fold == "mutation":
        return [mutation_line(group)]
    if fold == "withdrawal":
        return [withdrawal_line(group)]
    if fold == "release" and total_of(group) > 1:
        return [release_line(group, previous)]
    if fold == "baseline" and total_of(group) > MOST_NAMED:
        return [baseline_line(group)]
    return [single_line(change, previous) for change, _ in group]


def _directory_lines(group: list[Bundle], folders: Folders, splits: int) -> list[Line]:
    """At most `MOST_NAMED` lines: the changes by name, or else by the deepest folders that are few enough."""
    total = total_of(group)
    if total <= MOST_NAMED:
        return [single_line(change) for change, _ in group]
    places = [folders.get(change.id, _folder_holding(change)) for change, _ in group]
    folder = common_folder(places)
    directories = (change for change, _ in group if change.entry.kind == "dir" and change.type != "changed")
    came_or_went = any(_folder_holding(change) == folder for change in directories)
    if splits and total <= MOST_SPLIT and not came_or_went:
        parts: defaultdict[str, list[Bundle]] = defaultdict(list)
        for place, bundle in zip(places, group, strict=True):
            parts[place[len(folder) : place.find("/", len(folder)) + 1]].append(bundle)
        if len(parts) > 1 and len(lines := list(_split(parts, folder, folders, splits - 1))) <= MOST_NAMED:
            return lines
    return [_directory_line(group, folder)]


def _split(parts: Mapping[str, list[Bundle]], folder: str, folders: Folders, splits: int) -> Iterator[Line]:
    for name, part in parts.items():
        if not name and total_of(part) > MOST_NAMED:
            yield _directory_line(part, folder, is_flat=True)
        else:
            yield from _directory_lines(part, folders, splits)


def _folder_holding(change: Change) -> str:
    """The folder that an entry lies in; a directory counts as lying in itself."""
    return folder_of((change.entry.path or "") + "/" * (change.entry.kind == "dir"))


def _directory_line(group: list[Bundle], folder: str, *, is_flat: bool = False) -> Line:
    first, kinds = group[0][0], Counter[str]()
    for change, count in group:
        if count > 1 or change.entry.kind != "dir" or _folder_holding(change) != folder:
            kinds[change.entry.kind] += count
    subject = " ".join(filter(None, [first.entry.listing, folder])) or first.entry.source
    return Line(first, subject, kinds_label(kinds), total_of(group), "directory", folder, is_flat)
