"""Ids: the counters that never reuse one, and the ids of values that many entries share (listings, labels, places)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from listwatch.model.entry import Entry, package_of
from listwatch.model.names import extension_of, is_binary
from listwatch.store.database import WriteTransaction
from listwatch.store.rows import search_text, text_hash


class Counters:
    """The `counter` table within one transaction. Only one writer runs at a time, so the values read stay true."""

    def __init__(self, transaction: WriteTransaction) -> None:
        self._transaction = transaction
        self._values: dict[str, int] = {}

    async def last(self, name: str) -> int:
        if not self._values:
            self._values = {row[0]: row[1] for row in await self._transaction.fetch("SELECT name, value FROM counter")}
        return self._values[name]

    async def take(self, name: str, count: int = 1) -> range:
        """The next `count` ids."""
        first = await self.last(name) + 1
        if count:
            self._values[name] += count
            self._transaction.execute("UPDATE counter SET value = ? WHERE name = ?", self._values[name], name)
        return range(first, first + count)

    async def raise_to(self, name: str, value: int) -> None:
        await self.take(name, max(0, value - await self.last(name)))


#: Kind, key, name and path.
Label = tuple[str, str, str, str | None]
#: Host and URL prefix.
Place = tuple[str | None, str | None]

_LABEL_COLUMNS = ("id", "kind", "key", "name", "path", "key_hash", "name_hash", "extension", "is_binary")
#: About 10 MB of ordinary paths.
_LABELS_REMEMBERED = 60_000


@dataclass(slots=True)
class RecentLabels:
    """Label ids that earlier transactions found or made. Whoever keeps them must clear them when one fails."""

    #: Most labels are those of files that their path describes in full, and are kept under that alone.
    ids: dict[Label | str, int] = field(default_factory=dict)
    #: The counter `label_sweeps` when they were taken. Once it has risen, any of them may be gone.
    sweeps: int = 0


class Interning:
    """Finds or makes ids within one transaction."""

    def __init__(self, transaction: WriteTransaction, counters: Counters, source: int, recent: RecentLabels) -> None:
        self._transaction = transaction
        self._counters = counters
        self._source = source
        self._recent = recent
        self._listings: dict[str, int | None] = {}

    async def known_listings(self, names: Iterable[str]) -> dict[str, int]:
        wanted = dict.fromkeys(names)
        if unasked := [name for name in wanted if name not in self._listings]:
            self._listings.update(dict.fromkeys(unasked))
            hashes = list(map(text_hash, unasked))
            rows = await self._transaction.fetch_many(
                ("name", "id"), "FROM listing WHERE source = ? AND name_hash IN ?", self._source, hashes
            )
            self._listings.update((name, number) for name, number in rows)
        return {name: number for name in wanted if (number := self._listings[name])}

    async def listings(self, names: Iterable[str]) -> dict[str, int]:
        wanted = dict.fromkeys(names)
        ids = await self.known_listings(wanted)
        new = [name for name in wanted if name not in ids]
        made = dict(zip(new, await self._counters.take("listing", len(new)), strict=True))
        self._listings.update(made)
        self._transaction.insert(
            "listing",
            ("id", "source", "name", "name_hash", "project", "package"),
            [(n, self._source, name, text_hash(name), project_of(name), package_of(name)) for name, n in made.items()],
        )
        return ids | made

    async def labels(self, entries: Sequence[Entry]) -> list[int]:
        """The id of each entry's label, in their order."""
        recent, sweeps = self._recent, await self._counters.last("label_sweeps")
        if sweeps != recent.sweeps or len(recent.ids) > _LABELS_REMEMBERED:
            recent.ids, recent.sweeps = {}, sweeps
        keys = [
            it.key if it.kind == "file" and it.path == it.key and it.name == it.key.rpartition("/")[2] else _label(it)
            for it in entries
        ]
        ids = list(map(recent.ids.get, keys))
        if unknown := {key: _label(it) for key, it, number in zip(keys, entries, ids, strict=True) if not number}:
            found = await self._find_or_make(list(unknown.values()))
            recent.ids.update(zip(unknown, map(found.__getitem__, unknown.values()), strict=True))
        return [number or recent.ids[key] for key, number in zip(keys, ids, strict=True)]

    async def _find_or_make(self, labels: list[Label]) -> dict[Label, int]:
        key_hashes = [text_hash(label[1]) for label in labels]
        rows = await self._transaction.fetch_many(
            ("l.kind", "l.key", "l.name", "l.path", "l.id"), "FROM label l WHERE l.key_hash IN ?", key_hashes
        )
        known = {(kind, key, name, key if path is None else path or None): n for kind, key, name, path, n in rows}
        new = {label: key_hash for label, key_hash in zip(labels, key_hashes, strict=True) if label not in known}
        made = dict(zip(new, await self._counters.take("label", len(new)), strict=True))
        self._transaction.insert("label", _LABEL_COLUMNS, list(map(_label_row, made.values(), new, new.values())))
        self._transaction.index_labels([(n, search_text(name, path)) for (_, _, name, path), n in made.items()])
        return known | made

    async def places(self, places: Iterable[Place]) -> dict[Place, int]:
        hashes = {place: text_hash(f"{place[0]} {place[1]}") for place in dict.fromkeys(places)}
        if not hashes:
            return {}
        rows = await self._transaction.fetch_many(
            ("host", "prefix", "id"), "FROM place WHERE hash IN ?", list(hashes.values())
        )
        ids: dict[Place, int] = {(host, prefix): number for host, prefix, number in rows}
        new = [place for place in hashes if place not in ids]
        made = dict(zip(new, await self._counters.take("place", len(new)), strict=True))
        self._transaction.insert(
            "place", ("id", "host", "prefix", "hash"), [(n, *place, hashes[place]) for place, n in made.items()]
        )
        return ids | made


def project_of(listing: str) -> str | None:
    """The purl of a release's listing without its version, as `listing.project` holds it."""
    package = package_of(listing)
    return package and package.partition("@")[0]


def _label(entry: Entry) -> Label:
    return entry.kind, entry.key, entry.name, entry.path or None


def _label_row(number: int, label: Label, key_hash: int) -> tuple[object, ...]:
    kind, key, name, path = label
    is_file = kind == "file" or (path is not None and kind != "dir")
    extension = extension_of(name) if is_file or kind == "release" else ""
    binary = 1 if is_file and is_binary(path or name) else 0
    stored_path = None if path == key else path or ""
    return number, kind, key, name, stored_path, key_hash, text_hash(name.casefold()), extension, binary
