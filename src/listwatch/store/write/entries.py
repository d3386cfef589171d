"""Reading one source's current entries in order to compare them, and writing what the comparison found."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import chain, compress, repeat
from operator import itemgetter

from listwatch.batching import batches, map_aside
from listwatch.model.entry import Change, Entry, Identity
from listwatch.model.tables import ChangeTable, EntryTable
from listwatch.store import rows
from listwatch.store.database import Row, WriteTransaction
from listwatch.store.dialect import Dialect
from listwatch.store.write.columns import Columns, flags_of, holds_a_value, naming_columns, url_prefixes, value_columns
from listwatch.store.write.ids import Counters, Interning
from listwatch.store.write.labels import Labels, RecentLabels
from listwatch.text.purl import project_of
from listwatch.text.times import all_to_millis, to_millis

#: So many entries can be looked for in the time that it takes to read one.
_PROBES_A_ROW_READ = 8
_REFINED_AT_ONCE = 4096


class EntryWriter:
    """One source's entries within one transaction."""

    def __init__(
        self,
        transaction: WriteTransaction,
        dialect: Dialect,
        counters: Counters,
        source: int,
        labels: RecentLabels | None = None,
    ) -> None:
        self._transaction = transaction
        self._dialect = dialect
        self._counters = counters
        self._source = source
        self._interning = Interning(transaction, counters, source)
        self._labels = Labels(transaction, counters, labels or RecentLabels())

    async def known_listings(self, names: Iterable[str]) -> set[str]:
        """Those of the listings that hold, or have held, an entry."""
        return set(await self._interning.known_listings(names))

    async def current(self, identities: Sequence[Identity]) -> dict[Identity, Entry]:
        """The stored entries with these identities."""
        found = await self._versions(*_listings_and_keys(identities), "AND v.until IS NULL")
        stored = {entry.identity: entry for entry in map(rows.to_entry, found)}
        return {identity: stored[identity] for identity in identities if identity in stored} if stored else {}

    async def current_of(self, entries: EntryTable) -> dict[int, Entry]:
        """By position, the stored entries that have the identities of these."""
        listings = list((await self._interning.known_listings(entries.listing)).values())
        if not listings:
            return {}
        # The listing of a new release holds next to nothing, which is read sooner than each of its files is looked for.
        few = len(entries) // _PROBES_A_ROW_READ
        [(count,)] = await self._transaction.fetch(
            f"SELECT count(*) FROM (SELECT 1 FROM version WHERE listing IN ? LIMIT {few:d}) counted", listings
        )
        if count < few:
            found = await self._current_rows(listings)
        else:
            known = entries.rows(await self._labels.with_known_key(entries))
            found = await self._versions(known.listing, known.key, "AND v.until IS NULL")
        stored = {entry.identity: entry for entry in await map_aside(rows.to_entry, found)}
        keys = {key for _, _, key in stored}
        candidates = compress(range(len(entries)), map(keys.__contains__, entries.key)) if keys else ()
        return {
            n: old for n in candidates if (old := stored.get((entries.listing[n], entries.kind[n], entries.key[n])))
        }

    async def last_changes(self, identities: Sequence[Identity]) -> dict[Identity, Change]:
        """The latest logged change of each, which may be its removal."""
        changes = map(rows.to_change, sorted(await self._versions(*_listings_and_keys(identities)), key=itemgetter(0)))
        return {change.entry.identity: change for change in changes}

    async def _versions(self, listings: Sequence[str], keys: Sequence[str], condition: str = "") -> list[Row]:
        """The versions that have one of these pairs of listing and key, and perhaps some more."""
        ids = await self._interning.known_listings(listings)
        if not ids:
            return []
        # One integer carries both the listing and the hash, so that a single statement serves many listings.
        bases = {name: (number << 32) + 2**31 for name, number in ids.items()}
        hashed = zip(listings, rows.text_hashes(keys), strict=True)
        return await self._transaction.fetch_many(
            rows.columns(self._dialect),
            f"FROM {self._transaction.integers} wanted CROSS JOIN label l CROSS JOIN version v {rows.JOINS} "
            "WHERE l.key_hash = (wanted.value & 4294967295) - 2147483648 "
            f"AND v.label = l.id AND v.listing = wanted.value >> 32 {condition}",
            [bases[name] + key_hash for name, key_hash in hashed if name in bases],
        )

    async def _current_rows(self, listings: list[int]) -> list[Row]:
        return await rows.read_rows(self._transaction, self._dialect, "v.listing IN ? AND v.until IS NULL", listings)

    async def as_stored(self, entries: EntryTable) -> list[int]:
        """The positions of the entries that are stored just as they are given.

        On most pages that have changed, most entries have not, and this takes a fraction of the time of loading them.
        """
        listings = await self._interning.known_listings(entries.listing)
        if not listings:
            return []
        prefixes = url_prefixes(entries)
        given: Columns = {
            "listing": list(map(listings.get, entries.listing, repeat(0))),
            "key_hash": rows.text_hashes(entries.key),
        }
        compared: dict[str, Columns] = {
            "l": naming_columns(entries),
            "v": value_columns(entries, prefixes),
            "p": {"host": entries.host, "prefix": prefixes},
        }
        tests = [f"(v.flags & {rows.SUMMARY}) = given.summary"]
        given["summary"] = [rows.SUMMARY if it else 0 for it in entries.summary]
        for table, columns in compared.items():
            for name, column in columns.items():
                if holds_a_value(column):
                    given[name] = column
                    tests.append(self._dialect.same(f"{table}.{name}", f"given.{name}"))
                else:
                    tests.append(f"{table}.{name} IS NULL")
        return await self._transaction.positions(
            given,
            "CROSS JOIN label l CROSS JOIN version v LEFT JOIN place p ON p.id = v.place "
            "WHERE l.key_hash = given.key_hash AND v.label = l.id AND v.listing = given.listing AND v.until IS NULL "
            f"AND {' AND '.join(tests)}",
        )

    async def of_listings(self, listings: Iterable[str]) -> dict[str, list[Entry]]:
        """The current entries of each."""
        entries: dict[str, list[Entry]] = {name: [] for name in listings}
        if ids := list((await self._interning.known_listings(entries)).values()):
            for entry in await map_aside(rows.to_entry, await self._current_rows(ids)):
                entries[entry.listing].append(entry)
        return entries

    async def digests_in(self, listings: Iterable[str]) -> dict[str, dict[tuple[str, str, str], int]]:
        """The id of each listing's current entries, by their kind, key and SHA-256, which is empty if unknown."""
        found: dict[str, dict[tuple[str, str, str], int]] = {name: {} for name in listings}
        if by_id := {number: found[name] for name, number in (await self._interning.known_listings(found)).items()}:
            for listing, number, kind, key, digest in await self._transaction.fetch_many(
                ("v.listing", "v.id", "l.kind", "l.key", self._dialect.hex("v.sha256")),
                "FROM version v JOIN label l ON l.id = v.label WHERE v.listing IN ? AND v.until IS NULL",
                list(by_id),
            ):
                by_id[listing][kind, key, digest or ""] = number
        return found

    async def with_ids(self, ids: Collection[int]) -> dict[int, Entry]:
        found = await rows.read_rows(self._transaction, self._dialect, "v.id IN ?", list(ids)) if ids else []
        return {entry.change_id: entry for entry in await map_aside(rows.to_entry, found)}

    async def releases_of(self, projects: Sequence[str]) -> dict[str, dict[str, bool]]:
        """This source's listings of each project, and whether each holds more than its release entry."""
        found = await self._transaction.fetch_many(
            (
                "g.project",
                "g.name",
                "EXISTS (SELECT 1 FROM version v JOIN label l ON l.id = v.label "
                "WHERE v.listing = g.id AND v.until IS NULL AND l.kind NOT IN ('release', 'pin'))",
            ),
            "FROM listing g WHERE g.project IN ? AND g.source + 0 = ?",
            list(projects),
            self._source,
        )
        releases: dict[str, dict[str, bool]] = {project: {} for project in projects}
        for project, name, filled in found:
            releases[project][name] = bool(filled)
        return releases

    async def withdrawn_digests(self, listings: Sequence[str]) -> dict[str, str]:
        """The SHA-256 that each of these releases last had, for those that had one."""
        if not (ids := await self._interning.known_listings(listings)):
            return {}
        found = await rows.read_rows(
            self._transaction,
            self._dialect,
            "v.listing IN ? AND v.until IS NOT NULL AND l.kind = 'release'",
            list(ids.values()),
        )
        oldest_first = map(rows.to_entry, sorted(found, key=itemgetter(0)))
        return {entry.listing: entry.sha256 for entry in oldest_first if entry.sha256}

    async def count(self) -> int:
        [(count,)] = await self._transaction.fetch("SELECT entries FROM source WHERE id = ?", self._source)
        return int(count)

    async def count_before(self, listings: Sequence[str], crawl: int) -> dict[str, int]:
        """How many of each listing's current entries were there before this crawl."""
        ids = await self._interning.known_listings(listings)
        found = await self._transaction.fetch_many(
            ("listing", "entries"),
            "FROM (SELECT listing, count(*) AS entries FROM version WHERE listing IN ? AND until IS NULL "
            "AND (crawl != ? OR first_seen IS NOT NULL) GROUP BY listing) counted",
            list(ids.values()),
            crawl,
        )
        counts = {row[0]: row[1] for row in found}
        return {name: counts.get(ids.get(name), 0) for name in listings}

    async def count_listings_before(self, crawl: int) -> int:
        """How many listings that were there before this crawl are still listed."""
        return await self._count_listed_before("*", crawl)

    async def count_packages_before(self, crawl: int) -> int:
        """How many packages those listings belong to."""
        return await self._count_listed_before("DISTINCT g.project", crawl)

    async def _count_listed_before(self, counted: str, crawl: int) -> int:
        [(count,)] = await self._transaction.fetch(
            f"SELECT count({counted}) FROM listing g WHERE g.source = ? AND g.name != '' AND EXISTS ("
            "SELECT 1 FROM version v JOIN label l ON l.id = v.label WHERE v.listing = g.id AND v.until IS NULL "
            "AND (v.crawl != ? OR v.first_seen IS NOT NULL) AND (g.package IS NULL OR l.kind = 'release'))",
            self._source,
            crawl,
        )
        return int(count)

    async def set_previous(self, previous: dict[str, str]) -> None:
        """Note for each release which listing its deltas compare with."""
        ids = await self._interning.listings(previous)
        self._transaction.update("listing", ("id", "previous"), [(ids[name], it) for name, it in previous.items()])

    async def pin_marks(self, projects: Sequence[str]) -> dict[str, bool]:
        """The releases that are marked as pinned or belong to these projects, and whether each is marked."""
        marked = await self._transaction.fetch_many(
            ["package"], "FROM listing WHERE source = ? AND pinned = 1", self._source
        )
        others = projects and await self._transaction.fetch_many(
            ["package"],
            "FROM listing WHERE project IN ? AND source + 0 = ? AND pinned = 0",
            list(projects),
            self._source,
        )
        return {row[0]: True for row in marked} | {row[0]: False for row in others or () if row[0]}

    async def pinned_releases(self) -> list[str]:
        """The releases that are marked as pinned, and that their registry lists."""
        found = await self._transaction.fetch_many(
            ["g.package"],
            "FROM listing g WHERE g.source = ? AND g.pinned = 1 AND EXISTS (SELECT 1 FROM version v CROSS JOIN label l "
            "WHERE v.listing = g.id AND l.id = v.label AND l.kind = 'release' AND v.until IS NULL)",
            self._source,
        )
        return [row[0] for row in found]

    async def pin_entries(self) -> list[Entry]:
        found = await self._transaction.fetch_many(
            ["l.key"], "FROM label l WHERE l.kind != 'file' AND l.kind = 'pin' AND l.key LIKE ?", "pkg:%"
        )
        return list((await self.current([(key, "pin", key) for (key,) in found])).values())

    def mark_pinned(self, packages: Sequence[str], pinned: bool) -> None:
        if packages:
            self._transaction.execute(
                "UPDATE listing SET pinned = ? WHERE project IN ? AND package IN ? AND source + 0 = ?",
                *(int(pinned), list({project_of(it) for it in packages}), list(packages), self._source),
            )

    async def append(self, parts: Sequence[ChangeTable], crawl: int, at: datetime) -> range:
        """Add changes to the log, at most one for each entry. An entry's `change_id` names the version it ends.

        All that must be looked up comes first. After that the database is kept at work, and is not waited for.
        """
        if not (count := sum(map(len, parts))):
            return range(0)
        listings = await self._interning.listings(chain.from_iterable(it.entries.listing for it in parts))
        interned = [await self._intern(it.entries) for it in parts]
        ids, millis = await self._counters.take("version", count), to_millis(at)
        await self._counters.raise_to("latest_at", millis)
        await self._labels.write_new()
        start = ids.start
        for part, (known, prefixes) in zip(parts, interned, strict=True):
            known |= {
                "id": range(start, start := start + len(part)),
                "listing": list(map(listings.__getitem__, part.entries.listing)),
                "crawl": [crawl] * len(part),
            }
            await self._insert(part, known | value_columns(part.entries, prefixes), millis)
            await self._transaction.send()
        return ids

    async def _insert(self, changes: ChangeTable, values: Columns, millis: int) -> None:
        entries = changes.entries
        if ended := list(filter(None, entries.change_id)):
            self._transaction.execute("UPDATE version SET until = ? WHERE id IN ?", millis, ended)
        values |= {
            "flags": flags_of(changes),
            "at": [millis] * len(changes),
            "first_seen": all_to_millis(entries.first_seen),
        }
        if removed := changes.type.count("removed"):
            values["until"] = [millis if it == "removed" else None for it in changes.type]
        if any(changes.before):
            values["before"] = [rows.to_json(before) if before else None for before in changes.before]
        self._transaction.insert_columns("version", {name: it for name, it in values.items() if holds_a_value(it)})
        growth = len(changes) - removed - len(ended)
        self._transaction.execute("UPDATE source SET entries = entries + ? WHERE id = ?", growth, self._source)

    async def refine(self, entries: Sequence[Entry]) -> None:
        """Rewrite current versions in place: we know more about these entries, but they have not changed."""
        for batch in batches(entries, _REFINED_AT_ONCE):
            table = EntryTable.of(batch)
            interned, prefixes = await self._intern(table)
            await self._labels.write_new()
            values = {"id": table.change_id} | interned | value_columns(table, prefixes)
            self._transaction.update("version", list(values), list(zip(*values.values(), strict=True)))
            self._transaction.execute(
                f"UPDATE version SET flags = flags & {~rows.SUMMARY} WHERE id IN ?",
                [entry.change_id for entry in batch if not entry.summary],
            )

    async def _intern(self, entries: EntryTable) -> tuple[Columns, Sequence[str | None]]:
        """The ids of the entries' labels and places, and the URL prefix in each place."""
        prefixes = url_prefixes(entries)
        places = await self._interning.places(entries.host, prefixes)
        return {"label": await self._labels.ids(entries), "place": places}, prefixes


def _listings_and_keys(identities: Sequence[Identity]) -> tuple[list[str], list[str]]:
    return [it[0] for it in identities], [it[2] for it in identities]
