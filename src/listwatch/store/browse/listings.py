"""Looking up listings, an entry's history, and entries by name or digest."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from listwatch.model.entry import Change, Entry, Identity
from listwatch.store import rows
from listwatch.store.database import Database
from listwatch.store.search.planner import read_versions


class Listing(NamedTuple):
    id: int
    source: str
    name: str
    #: For a release: the listing that its deltas compare with.
    previous: str | None


_COLUMNS = ("g.id", "s.name", "g.name", "g.previous")
_LISTINGS = f"SELECT {', '.join(_COLUMNS)} FROM source s CROSS JOIN listing g WHERE g.source = s.id"


async def find_listing(database: Database, source: str, name: str) -> Listing | None:
    async with database.read() as view:
        found = await view.fetch(
            f"{_LISTINGS} AND s.name = ? AND g.name_hash = ? AND g.name = ?", source, rows.text_hash(name), name
        )
    return Listing(*found[0]) if found else None


async def source_listings(database: Database, source: str, *, after: str | None, limit: int) -> list[Listing]:
    """A source's listings by name, from the one that follows `after`."""
    name = database.dialect.sort_key("g.name")
    beyond = ">=" if after is None else ">"
    async with database.read() as view:
        found = await view.fetch(
            f"{_LISTINGS} AND s.name = ? AND {name} {beyond} ? ORDER BY {name} LIMIT {limit:d}", source, after or ""
        )
    return [Listing(*row) for row in found]


async def project_listings(database: Database, project: str) -> list[Listing]:
    """Every artefact of every version of a project (a purl without a version), in any source."""
    async with database.read() as view:
        found = await view.fetch_many(
            _COLUMNS, "FROM listing g CROSS JOIN source s WHERE g.project = ? AND s.id = g.source", project
        )
    return [Listing(*row) for row in found]


async def entry_history(database: Database, source: str, identity: Identity, *, limit: int) -> list[Change]:
    """An entry's latest changes, newest first."""
    name, kind, key = identity
    listing = await find_listing(database, source, name)
    if listing is None:
        return []
    async with database.read() as view:
        found = await view.fetch(
            f"SELECT v.id FROM {_through_labels(database, 'label_key')} AND l.key_hash = ? AND l.kind = ? "
            f"AND l.key = ? AND v.listing = ? ORDER BY v.id DESC LIMIT {limit:d}",
            *(rows.text_hash(key), kind, key, listing.id),
        )
        versions = await read_versions(view, database.dialect, [row[0] for row in found])
    return list(map(rows.to_change, versions))


async def symbol_keys(database: Database, source: str, listing: str, names: Collection[str]) -> dict[str, list[str]]:
    """The keys of a listing's current symbols that have each of these names."""
    found = await find_listing(database, source, listing)
    keys: defaultdict[str, list[str]] = defaultdict(list)
    if found and names:
        async with database.read() as view:
            for name, key in await view.fetch_many(
                ("l.name", "l.key"),
                f"FROM {_through_labels(database, 'label_name')} AND l.name_hash IN ? AND l.kind = 'symbol' "
                "AND v.listing = ? AND v.until IS NULL",
                [rows.text_hash(name.casefold()) for name in names],
                found.id,
            ):
                keys[name].append(key)
    return dict(keys)


async def entries_by_digest(database: Database, digests: Collection[str], *, limit: int) -> dict[str, list[Entry]]:
    """Up to `limit` current entries for each SHA-256 or SHA-1 digest, given in lower-case hex."""
    entries: dict[str, list[Entry]] = {digest: [] for digest in digests}
    async with database.read() as view:
        for column, length in (("sha256", 64), ("sha1", 40)):
            wanted = [bytes.fromhex(digest) for digest in entries if len(digest) == length]
            if not wanted:
                continue
            found = await view.fetch(
                f"SELECT id FROM (SELECT v.id, row_number() OVER (PARTITION BY v.{column} ORDER BY v.id) AS nth "
                f"FROM {database.dialect.by_index('version v', f'version_{column}')} WHERE v.{column} IS NOT NULL "
                f"AND substr(v.{column}, 1, 4) IN ? AND v.{column} IN ? AND v.until IS NULL) numbered "
                f"WHERE nth <= {limit:d} ORDER BY id",
                list({digest[:4] for digest in wanted}),
                wanted,
            )
            for row in await read_versions(view, database.dialect, [row[0] for row in found]):
                entry = rows.to_entry(row)
                entries[getattr(entry, column)].append(entry)
    return entries


def _through_labels(database: Database, index: str) -> str:
    by_index = database.dialect.by_index
    return f"{by_index('label l', index)} CROSS JOIN {by_index('version v', 'version_label')} WHERE v.label = l.id"
