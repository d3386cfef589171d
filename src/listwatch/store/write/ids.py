"""Ids: the counters that never reuse one, and the ids of values that many entries share (listings, labels, places)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from listwatch.model.entry import Entry, package_of
from listwatch.store.database import WriteTransaction
from listwatch.store.rows import PATH, search_text, text_hash, text_hashes
from listwatch.store.write.columns import Place, naming_columns, search_columns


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


#: Kind, key, name and path. Most labels are those of files that their path describes in full, and go by that alone.
LabelKey = tuple[str, str, str, str | None] | str

#: About 10 MB of ordinary paths.
_LABELS_REMEMBERED = 60_000


@dataclass(slots=True)
class RecentLabels:
    """Label ids that earlier transactions found or made. Whoever keeps them must clear them when one fails."""

    ids: dict[LabelKey, int] = field(default_factory=dict)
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
        keys = [_label_key(it.kind, it.key, it.name, it.path) for it in entries]
        if unknown := {key: it for key, it in zip(keys, entries, strict=True) if key not in recent.ids}:
            recent.ids |= await self._find_or_make(unknown)
        return list(map(recent.ids.__getitem__, keys))

    async def _find_or_make(self, entries: dict[LabelKey, Entry]) -> dict[LabelKey, int]:
        hashes = text_hashes([it.key for it in entries.values()])
        rows = await self._transaction.fetch_many(
            ("l.kind", "l.key", "l.name", PATH, "l.id"), "FROM label l WHERE l.key_hash IN ?", hashes
        )
        ids = {_label_key(kind, key, name, path): number for kind, key, name, path, number in rows}
        if ids:
            hashes = [key_hash for key, key_hash in zip(entries, hashes, strict=True) if key not in ids]
            entries = {key: it for key, it in entries.items() if key not in ids}
        if new := list(entries.values()):
            made = await self._counters.take("label", len(new))
            self._transaction.index_labels(made, [search_text(it.name, it.path) for it in new])
            # Indexing the text takes the database about as long as all the other columns take us.
            await self._transaction.send()
            columns = {"id": made, "key_hash": hashes, **naming_columns(new), **search_columns(new)}
            self._transaction.insert_columns("label", columns)
            ids.update(zip(entries, made, strict=True))
        return ids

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


def _label_key(kind: str, key: str, name: str, path: str | None) -> LabelKey:
    if kind == "file" and path == key and name == key.rpartition("/")[2]:
        return key
    return kind, key, name, path or None
