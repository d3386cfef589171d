"""Ids: the counters that never reuse one, and the ids of values that many entries share (listings, labels, places)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, repeat
from operator import itemgetter, not_

from listwatch.model.entry import package_of
from listwatch.model.tables import EntryTable
from listwatch.store.database import WriteTransaction
from listwatch.store.rows import search_text, text_hash, text_hashes
from listwatch.store.write.columns import Columns, holds_a_value, naming_columns, search_columns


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


#: Kind, key, name and path, as they are stored.
LabelKey = tuple[str, str, str, str | None]
#: Host and URL prefix.
Place = tuple[str | None, str | None]

#: About 18 MB of ordinary paths.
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

    async def labels(self, entries: EntryTable) -> list[int]:
        """The id of each entry's label, in their order."""
        recent, sweeps = self._recent, await self._counters.last("label_sweeps")
        if sweeps != recent.sweeps or len(recent.ids) > _LABELS_REMEMBERED:
            recent.ids, recent.sweeps = {}, sweeps
        keys: list[LabelKey] = list(zip(*naming_columns(entries).values(), strict=True))
        ids = list(map(recent.ids.get, keys, repeat(0)))
        if unknown := dict.fromkeys(compress(keys, map(not_, ids))):
            recent.ids |= (found := await self._find_or_make(list(unknown)))
            return list(map(found.get, keys, ids))
        return ids

    async def _find_or_make(self, keys: list[LabelKey]) -> dict[LabelKey, int]:
        hashes = text_hashes(map(itemgetter(1), keys))
        rows = await self._transaction.fetch_many(
            ("kind", "key", "name", "path", "id"), "FROM label WHERE key_hash IN ?", hashes
        )
        ids = {(kind, key, name, path): number for kind, key, name, path, number in rows}
        if ids:
            are_new = [key not in ids for key in keys]
            keys, hashes = list(compress(keys, are_new)), list(compress(hashes, are_new))
        if keys:
            made = await self._counters.take("label", len(keys))
            await self._make_labels(made, keys, hashes)
            ids.update(zip(keys, made, strict=True))
        return ids

    async def _make_labels(self, ids: range, labels: list[LabelKey], hashes: list[int]) -> None:
        kinds, keys, names, stored_paths = (list(map(itemgetter(n), labels)) for n in range(4))
        paths = [key if path is None else path for key, path in zip(keys, stored_paths, strict=True)]
        self._transaction.index_labels(ids, list(map(search_text, names, paths)))
        # The database works on each part while the next is prepared.
        await self._transaction.send()
        columns: Columns = {"id": ids, "key_hash": hashes, "kind": kinds, "key": keys, "name": names}
        self._transaction.insert_columns(
            "label", columns | {"path": stored_paths} | search_columns(kinds, names, paths)
        )
        await self._transaction.send()

    async def places(self, hosts: Sequence[str | None], prefixes: Sequence[str | None]) -> Sequence[int | None]:
        """The id of the place of each row that has one."""
        if not any(hosts) and not holds_a_value(prefixes):
            return [None] * len(hosts)
        places = list(zip(hosts, prefixes, strict=True))
        hashes = {it: text_hash(f"{it[0]} {it[1]}") for it in dict.fromkeys(places) if it[0] or it[1] is not None}
        rows = await self._transaction.fetch_many(
            ("host", "prefix", "id"), "FROM place WHERE hash IN ?", list(hashes.values())
        )
        ids: dict[Place, int] = {(host, prefix): number for host, prefix, number in rows}
        new = [place for place in hashes if place not in ids]
        made = dict(zip(new, await self._counters.take("place", len(new)), strict=True))
        self._transaction.insert(
            "place", ("id", "host", "prefix", "hash"), [(n, *place, hashes[place]) for place, n in made.items()]
        )
        return list(map((ids | made).get, places))


def project_of(listing: str) -> str | None:
    """The purl of a release's listing without its version, as `listing.project` holds it."""
    package = package_of(listing)
    return package and package.partition("@")[0]
