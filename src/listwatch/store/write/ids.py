"""Ids: the counters that never reuse one, and the ids of values that many entries share (listings, places)."""

from collections.abc import Iterable, Sequence

from listwatch.model.entry import package_of
from listwatch.store.database import WriteTransaction
from listwatch.store.rows import text_hash
from listwatch.store.write.columns import holds_a_value
from listwatch.text.purl import project_of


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


#: Host and URL prefix.
Place = tuple[str | None, str | None]


class Interning:
    """Finds or makes ids within one transaction."""

    def __init__(self, transaction: WriteTransaction, counters: Counters, source: int) -> None:
        self._transaction = transaction
        self._counters = counters
        self._source = source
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
            [(n, self._source, name, text_hash(name), _project(name), package_of(name)) for name, n in made.items()],
        )
        return ids | made

    async def places(self, hosts: Sequence[str | None], prefixes: Sequence[str | None]) -> Sequence[int | None]:
        """The id of the place of each row that has one."""
        if not any(hosts) and not holds_a_value(prefixes):
            return [None] * len(hosts)
        places = dict.fromkeys(zip(hosts, prefixes, strict=True))
        hashes = {it: text_hash(f"{it[0]} {it[1]}") for it in places if it[0] or it[1] is not None}
        rows = await self._transaction.fetch_many(
            ("host", "prefix", "id"), "FROM place WHERE hash IN ?", list(hashes.values())
        )
        ids: dict[Place, int] = {(host, prefix): number for host, prefix, number in rows}
        new = [place for place in hashes if place not in ids]
        made = dict(zip(new, await self._counters.take("place", len(new)), strict=True))
        self._transaction.insert(
            "place", ("id", "host", "prefix", "hash"), [(n, *place, hashes[place]) for place, n in made.items()]
        )
        return list(map((ids | made).get, zip(hosts, prefixes, strict=True)))


def _project(listing: str) -> str | None:
    """The purl of a release's listing without its version, as `listing.project` holds it."""
    package = package_of(listing)
    return package and project_of(package)
