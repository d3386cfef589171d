"""Many entries, or changes, as columns. A pass over a column costs a fraction of a call or an object for each row."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from datetime import datetime
from operator import attrgetter, itemgetter
from typing import Any, Self, TypeVar

from listwatch.model.entry import Change, ChangeType, Delta, Entry, Identity, check_paths, directories_of

_FIELDS = [it.name for it in fields(Entry)]
_DEFAULTS: dict[str, Any] = {"attrs": {}} | {it.name: it.default for it in fields(Entry) if it.default is not MISSING}
_columns_of, _GETTERS = attrgetter(*_FIELDS), list(map(attrgetter, _FIELDS))


@dataclass(slots=True)
class EntryTable:
    """A list for each field of `Entry`, in its order. They may be shared: replace a list, never change it."""

    kind: list[str]
    key: list[str]
    name: list[str]
    path: list[str | None]
    size: list[int | None]
    sha256: list[str | None]
    sha1: list[str | None]
    modified: list[datetime | None]
    url: list[str | None]
    host: list[str | None]
    attrs: list[dict[str, Any]]
    size_slack: list[int]
    modified_slack: list[int]
    listing: list[str]
    summary: list[bool]
    source: list[str]
    first_seen: list[datetime | None]
    last_changed: list[datetime | None]
    change_id: list[int]
    digest_is_listed: list[bool]

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> Self:
        return cls(*[list(map(getter, entries)) for getter in _GETTERS])

    @classmethod
    def from_columns(cls, kind: list[str], key: list[str], name: list[str], **columns: list[Any]) -> Self:
        """A field that is not given has its default in every row."""
        defaults = {it: [value] * len(key) for it, value in _DEFAULTS.items() if it not in columns}
        return cls(kind, key, name, **columns, **defaults)

    @classmethod
    def of_paths(cls, kind: str, paths: list[str], **columns: list[Any]) -> Self:
        """Files or directories, as `file_entry` and `dir_entry` make them. Raises PageError."""
        check_paths(paths)
        names = [path.rpartition("/")[2] for path in paths]
        return cls.from_columns([kind] * len(paths), paths, names, path=paths, **columns)

    @classmethod
    def of_tree(cls, files: Mapping[str, tuple[int, str]]) -> Self:
        """Files, given the size and SHA-256 at each path, after all the directories that hold them."""
        sizes, digests = [size for size, _ in files.values()], [digest for _, digest in files.values()]
        table = cls.of_paths("file", list(files), size=sizes, sha256=digests)
        return cls.joined([cls.of_paths("dir", directories_of(files)), table])

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        if len(tables) < 2:
            return tables[0] if tables else cls.of(())
        return cls(*map(_joined, zip(*map(_columns_of, tables), strict=True)))

    def __len__(self) -> int:
        return len(self.key)

    def __iter__(self) -> Iterator[Entry]:
        """The rows, as new entries."""
        columns = (map(dict.copy, it) if it is self.attrs else it for it in _columns_of(self))
        return map(Entry, *columns)

    def row(self, position: int) -> Entry:
        entry = Entry(*[column[position] for column in _columns_of(self)])
        entry.attrs = entry.attrs.copy()
        return entry

    def rows(self, positions: Sequence[int]) -> Self:
        """The rows at these positions, which must rise."""
        if len(positions) == len(self):
            return self
        return type(self)(*_picked(_columns_of(self), positions))

    def identities(self) -> Iterator[Identity]:
        return zip(self.listing, self.kind, self.key, strict=True)


@dataclass(slots=True)
class ChangeTable:
    """A list for each field of `Change` that is logged."""

    type: list[ChangeType]
    entries: EntryTable
    before: list[dict[str, Any] | None]
    baseline: list[bool]
    mutated: list[bool]
    delta: list[Delta | None]

    @classmethod
    def of(cls, changes: Sequence[Change]) -> Self:
        names = ("type", "entry", "before", "baseline", "mutated", "delta")
        types, entries, *others = (list(map(attrgetter(name), changes)) for name in names)
        return cls(types, EntryTable.of(entries), *others)

    @classmethod
    def adding(cls, entries: EntryTable, *, baseline: bool) -> Self:
        count = len(entries)
        return cls(["added"] * count, entries, [None] * count, [baseline] * count, [False] * count, [None] * count)

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        types, *others = map(_joined, zip(*(it._own_columns() for it in tables), strict=True))
        return cls(types, EntryTable.joined([it.entries for it in tables]), *others)

    def __len__(self) -> int:
        return len(self.type)

    def rows(self, positions: Sequence[int]) -> Self:
        """The rows at these positions, which must rise."""
        if len(positions) == len(self):
            return self
        types, *others = _picked(self._own_columns(), positions)
        return type(self)(types, self.entries.rows(positions), *others)

    def _own_columns(self) -> tuple[list[Any], ...]:
        return self.type, self.before, self.baseline, self.mutated, self.delta


_Table = TypeVar("_Table", EntryTable, ChangeTable)
_Value = TypeVar("_Value")


def regrouped(tables: Iterable[_Table], size: int) -> Iterator[_Table]:
    """The rows of all the tables, in tables of `size` rows. The last may have fewer."""
    parts: list[_Table] = []
    room = size
    for table in tables:
        start = 0
        while start < len(table):
            parts.append(part := table.rows(range(start, min(start + room, len(table)))))
            start, room = start + len(part), room - len(part)
            if not room:
                yield part.joined(parts)
                parts, room = [], size
    if parts:
        yield parts[0].joined(parts)


def is_uniform(column: Sequence[Any]) -> bool:
    """Whether a column that has rows has one value in all of them."""
    return column[0] == column[-1] and column.count(column[0]) == len(column)


def map_attrs(convert: Callable[[dict[str, Any]], _Value], column: Sequence[dict[str, Any]]) -> list[_Value]:
    """Convert each row's attrs. Many rows may share one dict, which is converted once."""
    ids = list(map(id, column))
    converted = {number: convert(attrs) for number, attrs in dict(zip(ids, column, strict=True)).items()}
    return list(map(converted.__getitem__, ids))


def positions_of(value: str, column: Sequence[str]) -> list[int]:
    return [position for position, it in enumerate(column) if it == value] if value in column else []


def positions_by_value(column: Sequence[str]) -> Mapping[str, Sequence[int]]:
    if column and is_uniform(column):
        return {column[0]: range(len(column))}
    positions: dict[str, list[int]] = {value: [] for value in dict.fromkeys(column)}
    for position, value in enumerate(column):
        positions[value].append(position)
    return positions


def _joined(columns: Iterable[list[Any]]) -> list[Any]:
    whole: list[Any] = []
    for column in columns:
        whole += column
    return whole


def _picked(columns: Iterable[list[Any]], positions: Sequence[int]) -> list[list[Any]]:
    if not positions:
        return [[] for _ in columns]
    if positions[-1] - positions[0] == len(positions) - 1:
        return [column[positions[0] : positions[-1] + 1] for column in columns]
    pick = itemgetter(*positions)
    return [list(pick(column)) for column in columns]
