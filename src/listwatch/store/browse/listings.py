"""Looking up listings and what they hold: files a level at a time, other kinds, an entry's history, and digests."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote

from listwatch.batching import map_aside
from listwatch.model.entry import Change, Entry, Identity
from listwatch.query.pasted import projects_named
from listwatch.query.tree import Match, Node
from listwatch.store import rows
from listwatch.store.database import Database, ReadTransaction, Row
from listwatch.store.dialect import Sql, joined
from listwatch.store.search.access_paths import AccessPath, AccessPaths
from listwatch.store.search.conditions import Conditions, Snapshot
from listwatch.store.search.log import read_snapshot
from listwatch.store.search.planner import read_versions
from listwatch.text.purl import project_of

#: Beyond this many rows, adding up each folder would take too long.
LARGE_LISTING = 60_000
_MOST_KINDS = 12
_PATH = f"coalesce({rows.PATH}, l.name)"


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


async def known_values(database: Database, deadline: float | None) -> dict[str, list[str]]:
    """Every kind and every source in the index."""
    async with database.read(deadline) as view:
        kinds = await view.fetch("SELECT DISTINCT kind FROM label WHERE kind != 'file'")
        sources = await view.fetch("SELECT name FROM source")
    return {"kind": ["file", *(row[0] for row in kinds)], "source": [row[0] for row in sources]}


async def has_source(database: Database, terms: Node) -> bool:
    """Whether a source fits these terms, which are about the field `source` alone."""
    test = Conditions(database.dialect, None).of(terms)
    async with database.read() as view:
        found = await view.fetch(f"SELECT 1 FROM (SELECT id AS source FROM source) g WHERE {test.text}", *test.params)
    return bool(found)


async def known_names(database: Database, names: Sequence[str], deadline: float | None) -> list[str]:
    """Those of these names, in lower case, that a project has; then those that an entry has."""
    # Of several spellings, the one in the purl stands for a project.
    projects = {project: unquote(project.partition("/")[2]) for name in names for project in projects_named(name)}
    async with database.read(deadline) as view:
        indexed = await view.fetch("SELECT DISTINCT project FROM listing WHERE project IN ?", list(projects))
        labels = await view.fetch(
            "SELECT DISTINCT name FROM label WHERE name_hash IN ?", list(map(rows.text_hash, names))
        )
    of_projects, of_entries = {row[0] for row in indexed}, {row[0].casefold() for row in labels}
    found = [name for project, name in projects.items() if project in of_projects]
    return list(dict.fromkeys([*found, *(name for name in names if name in of_entries)]))


async def entry_history(
    database: Database, source: str, identity: Identity, *, limit: int, at: datetime | None = None
) -> list[Change]:
    """An entry's latest changes, or the latest up to a time; newest first."""
    name, kind, key = identity
    listing = await find_listing(database, source, name)
    if listing is None:
        return []
    async with database.read() as view:
        snapshot = await read_snapshot(view, at)
        found = await view.fetch(
            f"SELECT v.id FROM {_through_labels(database, 'label_key')} AND l.key_hash = ? AND l.kind = ? "
            f"AND l.key = ? AND v.listing = ? AND {snapshot.has_begun('v')} ORDER BY v.id DESC LIMIT {limit:d}",
            *(rows.text_hash(key), kind, key, listing.id),
        )
        versions = await read_versions(view, database.dialect, [row[0] for row in found])
    return list(map(rows.to_change, versions))


async def symbol_keys(
    database: Database, source: str, listing: str, names: Collection[str], at: datetime | None = None
) -> dict[str, list[str]]:
    """The keys of a listing's symbols that have each of these names."""
    found = await find_listing(database, source, listing)
    keys: defaultdict[str, list[str]] = defaultdict(list)
    if found and names:
        async with database.read() as view:
            snapshot = await read_snapshot(view, at)
            for name, key in await view.fetch_many(
                ("l.name", "l.key"),
                f"FROM {_through_labels(database, 'label_name')} AND l.name_hash IN ? AND l.kind = 'symbol' "
                f"AND v.listing = ? AND {snapshot.holds('v', 'l')}",
                [rows.text_hash(name.casefold()) for name in names],
                found.id,
            ):
                keys[name].append(key)
    return dict(keys)


async def file_paths(database: Database, listing: Listing, at: datetime | None = None) -> list[str]:
    """The path of each file of a listing, in no particular order."""
    async with database.read() as view:
        subtree = _Subtree(view, database, listing, "", await read_snapshot(view, at))
        select = subtree.select(subtree.access_path, _PATH, Sql("l.kind = 'file'"))
        return [row[0] for row in await view.fetch(select.text, *select.params)]


async def entries_by_digest(database: Database, digests: Collection[str], *, limit: int) -> dict[str, list[Entry]]:
    """Up to `limit` current entries or delisted releases for each SHA-256 or SHA-1 digest, given in lower-case hex."""
    entries: dict[str, list[Entry]] = {digest: [] for digest in digests}
    async with database.read() as view:
        delisted = (await read_snapshot(view)).is_delisted()
        for column, length in (("sha256", 64), ("sha1", 40)):
            wanted = [bytes.fromhex(digest) for digest in entries if len(digest) == length]
            if not wanted:
                continue
            found = await view.fetch(
                f"SELECT id FROM (SELECT v.id, row_number() OVER (PARTITION BY v.{column} ORDER BY v.id) AS nth "
                f"FROM {database.dialect.by_index('version v', f'version_{column}')} WHERE v.{column} IS NOT NULL "
                f"AND substr(v.{column}, 1, 4) IN ? AND v.{column} IN ? AND (v.until IS NULL OR {delisted})) "
                f"numbered WHERE nth <= {limit:d} ORDER BY id",
                list({digest[:4] for digest in wanted}),
                wanted,
            )
            versions = await read_versions(view, database.dialect, [row[0] for row in found])
            for entry in await map_aside(rows.to_found_entry, versions):
                entries[getattr(entry, column)].append(entry)
    return entries


async def release_size(database: Database, package: str) -> int:
    """How many entries, current or not, the largest artefact of a release has."""
    async with database.read() as view:
        [(size,)] = await view.fetch(
            "SELECT max((SELECT count(*) FROM version v WHERE v.listing = g.id)) FROM listing g "
            "WHERE g.project = ? AND g.package = ?",
            project_of(package),
            package,
        )
    return int(size or 0)


def _through_labels(database: Database, index: str) -> str:
    by_index = database.dialect.by_index
    return f"{by_index('label l', index)} CROSS JOIN {by_index('version v', 'version_label')} WHERE v.label = l.id"


class Folder(NamedTuple):
    name: str
    #: Of all the files below it; None where they were too many to add up.
    files: int | None
    size: int | None
    size_exact: bool


class TreeCursor(NamedTuple):
    """The last row of a page: a folder's name, or a file's name and version."""

    name: str
    version: int = 0


class Level(NamedTuple):
    folders: list[Folder]
    files: list[Entry]
    next: TreeCursor | None
    #: Where the page before starts; None if it is the first.
    previous: TreeCursor | None


class Kind(NamedTuple):
    name: str
    total: int
    first: list[Entry]


async def read_level(
    database: Database, listing: Listing, path: str, *, after: TreeCursor | None, limit: int, at: datetime | None = None
) -> Level:
    """One page of a directory, folders first and each by name. A folder that only paths imply is one too."""
    async with database.read() as view:
        subtree = _Subtree(view, database, listing, f"{path}/" if path else "", await read_snapshot(view, at))
        await subtree.choose_access_path()
        previous = await subtree.rewind(after, limit) if after else None
        folders = [] if after and after.version else await subtree.folders(after, limit + 1)
        if len(folders) > limit:
            return Level(folders[:limit], [], TreeCursor(folders[limit - 1].name), previous)
        room = limit - len(folders)
        found = await subtree.files(after if after and after.version else None, room + 1)
        files = await read_versions(view, database.dialect, [number for _, number in found[:room]])
    following = None
    if len(found) > room:
        following = TreeCursor(*found[room - 1]) if room else TreeCursor(folders[-1].name)
    return Level(folders, list(map(rows.to_entry, files)), following, previous)


async def other_kinds(database: Database, listing: Listing, *, limit: int, at: datetime | None = None) -> list[Kind]:
    """The entries that are no file, directory or release: how many of each kind, and the first by name."""
    kinds = []
    async with database.read() as view:
        subtree = _Subtree(view, database, listing, "", await read_snapshot(view, at))
        await subtree.choose_access_path()
        access_path = subtree.non_files if subtree.is_large else subtree.access_path
        others = Sql("l.kind NOT IN ('file', 'dir', 'release')")
        order = f"ORDER BY {database.dialect.sort_key('l.name')}, v.id LIMIT {limit:d}"
        counts = subtree.select(access_path, "l.kind, count(*)", others)
        for kind, total in await view.fetch(f"{counts.text} GROUP BY 1 ORDER BY 1 LIMIT {_MOST_KINDS}", *counts.params):
            first = subtree.select(access_path, "v.id", Sql("l.kind = ?", (kind,)))
            ids = [row[0] for row in await view.fetch(f"{first.text} {order}", *first.params)]
            kinds.append(Kind(kind, total, list(map(rows.to_entry, await read_versions(view, database.dialect, ids)))))
    return kinds


class _Subtree:
    """A listing's entries in one snapshot whose paths start with `prefix`."""

    def __init__(
        self, view: ReadTransaction, database: Database, listing: Listing, prefix: str, snapshot: Snapshot
    ) -> None:
        self._stood = snapshot.holds("v", "l")
        self._view, self._listing, self._prefix = view, listing, prefix
        self._sort_key, by_index = database.dialect.sort_key, database.dialect.by_index
        self._rest = f"substr({_PATH}, {len(prefix) + 1:d})"
        self._conditions = Conditions(database.dialect, None)
        self.is_large = False
        self.access_path = AccessPath(
            "listing",
            f"{by_index('version v', 'version_listing')} CROSS JOIN label l",
            Sql("v.listing = ? AND l.id = v.label", (listing.id,)),
            (),
        )
        self.non_files = AccessPath(
            "kind",
            f"{by_index('label l', 'label_kind')} CROSS JOIN {by_index('version v', 'version_label')}",
            Sql("l.kind != 'file' AND v.label = l.id"),
            (),
        )

    async def choose_access_path(self) -> None:
        paths = AccessPaths(self._conditions, Match("path", (self._prefix.casefold(), "")))
        self.is_large = await self.access_path.count_rows(self._view, LARGE_LISTING) >= LARGE_LISTING
        if self.is_large and paths.indexed:
            # In a large listing, the index of paths is the shorter way to one directory.
            self.access_path = paths.indexed[0]
            self.is_large = await self.access_path.count_rows(self._view, LARGE_LISTING) >= LARGE_LISTING

    def select(self, access_path: AccessPath, columns: str, *more: Sql) -> Sql:
        tests = [access_path.condition, Sql(f"v.listing = ? AND {self._stood}", (self._listing.id,)), *more]
        if self._prefix:
            tests.append(Sql(f"substr({_PATH}, 1, {len(self._prefix):d}) = ?", (self._prefix,)))
        return joined(" AND ", tests).within(f"SELECT {columns} FROM {access_path.tables} WHERE ")

    async def rewind(self, cursor: TreeCursor, count: int) -> TreeCursor | None:
        """The row that lies `count` rows before a cursor's; None if there are fewer."""
        files = await self.files(cursor, count + 1, backwards=True) if cursor.version else []
        if len(files) > count:
            return TreeCursor(*files[count])
        count -= len(files)
        folders = await self.folders(None if cursor.version else cursor, count + 1, backwards=True)
        return TreeCursor(folders[count].name) if len(folders) > count else None

    async def folders(self, after: TreeCursor | None, limit: int, *, backwards: bool = False) -> list[Folder]:
        """The folders that follow a cursor; or going `backwards`, its own and those before it."""
        if self.is_large:
            directories = Sql("l.kind = 'dir'")
            any_one = self.select(self.non_files, "1", directories)
            if await self._view.fetch(f"{any_one.text} LIMIT 1", *any_one.params):
                found = await self._grouped(self.non_files, directories, after, limit, backwards)
                return [Folder(row[0], None, None, False) for row in found]
        nested = Sql(f"(l.kind = 'dir' OR l.kind = 'file' AND {self._rest} LIKE '%/%')")
        return [
            Folder(name, int(files), None if size is None else int(size), not inexact)
            for name, files, size, inexact in await self._grouped(self.access_path, nested, after, limit, backwards)
        ]

    async def _grouped(
        self, access_path: AccessPath, test: Sql, after: TreeCursor | None, limit: int, backwards: bool
    ) -> list[Row]:
        beyond, order = ("<=", "DESC") if backwards else (">", "ASC")
        # The backends share no function that finds a character. Trimming all others leaves the first slash onwards.
        rest = self._rest
        name = f"substr({rest}, 1, length({rest}) - length(ltrim({rest}, replace({rest}, '/', ''))))"
        inner = self.select(access_path, f"{self._sort_key(name)} AS name, l.kind, v.size, v.size_slack", test)
        return await self._view.fetch(
            "SELECT name, count(CASE WHEN kind = 'file' THEN 1 END), sum(CASE WHEN kind = 'file' THEN size * 1.0 END), "
            "count(CASE WHEN kind = 'file' AND (size IS NULL OR size_slack IS NOT NULL) THEN 1 END) "
            f"FROM ({inner.text}) subtree WHERE name {beyond if after else '>='} ? "
            f"GROUP BY name ORDER BY name {order} LIMIT {limit:d}",
            *inner.params,
            after.name if after else "",
        )

    async def files(self, after: TreeCursor | None, limit: int, *, backwards: bool = False) -> list[Row]:
        """The name and the version's id of each file directly in the directory."""
        name = self._sort_key(self._rest)
        tests = [Sql(f"l.kind = 'file' AND {self._rest} NOT LIKE '%/%'")]
        if after:
            follows = f"({name} > ? OR {name} = ? AND v.id + 0 > ?)"
            tests.append(Sql(f"NOT {follows}" if backwards else follows, (after.name, after.name, after.version)))
        order = "1 DESC, 2 DESC" if backwards else "1, 2"
        sql = self.select(self.access_path, f"{name}, v.id", *tests)
        return await self._view.fetch(f"{sql.text} ORDER BY {order} LIMIT {limit:d}", *sql.params)
