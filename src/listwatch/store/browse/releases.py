"""Releases by digest or by purl, which of them were withdrawn, and a source as it was."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from listwatch.batching import map_aside
from listwatch.errors import UsageError
from listwatch.model.entry import Change, Entry, package_of
from listwatch.store import rows
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.dialect import Dialect
from listwatch.store.search.log import read_snapshot
from listwatch.text.purl import project_of
from listwatch.text.times import from_millis, rfc3339, to_millis

_DIGESTS_AT_ONCE = 2000
_CURRENT_AT = "(v.at <= ? AND (v.until IS NULL OR v.until > ?))"
#: The "_" stands for the question mark of the qualifiers.
_IS_PACKAGED_FILE = "(l.kind = 'file' AND g.package IS NOT NULL AND g.name LIKE '%_arch=%')"
_WAS_MUTATED = (
    "EXISTS (SELECT 1 FROM version m WHERE m.label = v.label AND m.listing = v.listing "
    f"AND m.flags & {rows.MUTATED} > 0)"
)


class Holder(NamedTuple):
    """A release that holds some contents."""

    listing: str
    #: Empty where the contents are the artefact itself.
    path: str


class CrawledSource(NamedTuple):
    type: str
    url: str | None


class FileTotals(NamedTuple):
    files: int
    #: The bytes of those whose size is listed; None if none is.
    size: int | None
    #: No size is missing. An archive's list of its files may not give its own.
    is_whole: bool


class ReleaseReader:
    """Reads within one view. Listings are named by purl, whichever sources hold them."""

    def __init__(self, view: ReadTransaction, dialect: Dialect) -> None:
        self._view = view
        self._dialect = dialect

    async def holders(self, algorithm: str, digests: Iterable[str]) -> dict[str, set[Holder]]:
        """The releases, delisted ones included, that hold each "sha256" or "sha1" digest, or did until a mutation."""
        column = {"sha256": "v.sha256", "sha1": "v.sha1"}[algorithm]
        wanted = set(digests)
        prefixes = sorted({bytes.fromhex(digest[:8]) for digest in wanted})
        found: dict[str, set[Holder]] = {}
        # Millions of rows may name the same few listings and paths.
        texts: dict[str, str] = {}
        for start in range(0, len(prefixes), _DIGESTS_AT_ONCE):
            for digest, listing, kind, key in await self._view.fetch_many(
                (self._dialect.hex(column), "g.name", "l.kind", "l.key"),
                "FROM version v CROSS JOIN listing g CROSS JOIN label l "
                f"WHERE {column} IS NOT NULL AND substr({column}, 1, 4) IN ? "
                "AND g.id = v.listing AND g.package IS NOT NULL AND l.id = v.label "
                f"AND (l.kind = 'release' OR l.kind = 'file' AND (v.until IS NULL OR {_WAS_MUTATED}))",
                prefixes[start : start + _DIGESTS_AT_ONCE],
            ):
                if digest in wanted:
                    path = texts.setdefault(key, key) if kind == "file" else ""
                    found.setdefault(digest, set()).add(Holder(texts.setdefault(listing, listing), path))
        return found

    async def listings(self, projects: Iterable[str]) -> dict[str, bool]:
        """The listings of these projects (purls without a version), and whether each holds any file."""
        found = await self._view.fetch_many(
            (
                "g.name",
                "EXISTS (SELECT 1 FROM version v JOIN label l ON l.id = v.label "
                "WHERE v.listing = g.id AND v.until IS NULL AND l.kind = 'file')",
            ),
            "FROM listing g WHERE g.project IN ?",
            sorted(set(projects)),
        )
        listings: dict[str, bool] = {}
        for name, has_files in found:
            listings[name] = listings.get(name, False) or bool(has_files)
        return listings

    async def entries(self, listing: str) -> list[Entry]:
        """A release's current entries in every source."""
        found = await rows.read_rows(
            self._view,
            self._dialect,
            "v.listing IN (SELECT id FROM listing WHERE project = ? AND name = ?) AND v.until IS NULL",
            project_of(listing),
            listing,
        )
        return await map_aside(rows.to_entry, found)

    async def last_entries(self, listing: str) -> list[Entry]:
        """What a repository's build had when it was last removed. Empty if it never was, or if that is pruned."""
        found = await rows.read_rows(
            self._view,
            self._dialect,
            "v.listing IN (SELECT id FROM listing WHERE project = ? AND name = ?) AND v.until IS NOT NULL",
            project_of(listing),
            listing,
        )
        removals = [change for change in await map_aside(rows.to_change, found) if change.type == "removed"]
        last = max((change.crawl for change in removals if change.entry.kind == "release"), default=None)
        return [change.entry for change in removals if change.crawl == last]

    async def file_totals(self, listing_ids: Iterable[int], at: datetime | None) -> dict[int, FileTotals]:
        """For each of these listings that holds files, now or `at` a time: how many, and how large together."""
        snapshot = await read_snapshot(self._view, at)
        found = await self._view.fetch(
            "SELECT v.listing, count(*), count(v.size), sum(v.size * 1.0) "
            f"FROM {self._dialect.by_index('version v', 'version_listing')} CROSS JOIN label l WHERE v.listing IN ? "
            f"AND l.id = v.label AND l.kind = 'file' AND {snapshot.holds('v', 'l')} GROUP BY v.listing",
            list(listing_ids),
        )
        return {it: FileTotals(files, int(size) if sized else None, sized == files) for it, files, sized, size in found}

    async def mutated_histories(self, listings: Iterable[str]) -> list[Change]:
        """All that is logged, oldest first, of those releases that changed after publication."""
        names = sorted(set(listings))
        mutated = await self._view.fetch_many(
            ("g.id",),
            "FROM listing g WHERE g.project IN ? AND g.name IN ? "
            f"AND EXISTS (SELECT 1 FROM version v WHERE v.listing = g.id AND v.flags & {rows.MUTATED} > 0)",
            sorted({project_of(name) for name in names}),
            names,
        )
        ids = [row[0] for row in mutated]
        found = await rows.read_rows(self._view, self._dialect, "v.listing IN ?", ids) if ids else []
        return sorted(map(rows.to_change, found), key=lambda change: change.id)

    async def sources(self) -> dict[str, CrawledSource]:
        found = await self._view.fetch("SELECT name, type, url FROM source")
        return {name: CrawledSource(kind, url) for name, kind, url in found}

    async def sources_of(self, project: str) -> list[str]:
        """The sources that list, or once listed, a release of the project."""
        found = await self._view.fetch(
            "SELECT DISTINCT s.name FROM listing g JOIN source s ON s.id = g.source WHERE g.project = ?", project
        )
        return sorted(row[0] for row in found)

    async def download_addresses(self, project: str, source_type: str) -> list[str]:
        """Where the sources of a type found the project's artefacts, delisted ones included."""
        found = await rows.read_rows(
            self._view,
            self._dialect,
            "v.listing IN (SELECT id FROM listing WHERE project = ?) AND l.kind = 'release' AND s.type = ?",
            project,
            source_type,
        )
        return [entry.url for entry in map(rows.to_entry, found) if entry.url]

    async def source_entries(self, source: str, at: datetime, unless: datetime | None = None) -> list[Entry]:
        """A source's entries as they stood `at` a moment, without those that stood just so at the moment `unless`.

        Without `unless`, the files of a repository's packages are left out. They may be millions, and have no digests.
        """
        await self._check_history(source, at)
        moments = [to_millis(moment) for moment in (at, at, unless, unless) if moment]
        found = await rows.read_rows(
            self._view,
            self._dialect,
            f"s.name = ? AND {_CURRENT_AT} AND NOT {_CURRENT_AT if unless else _IS_PACKAGED_FILE}",
            source,
            *moments,
        )
        return await map_aside(rows.to_entry, found)

    async def _check_history(self, source: str, at: datetime) -> None:
        [(kept_from, first_crawl)] = await self._view.fetch(
            "SELECT value, (SELECT min(c.started) FROM crawl c JOIN source s ON s.id = c.source WHERE s.name = ?) "
            "FROM counter WHERE name = 'history_start'",
            source,
        )
        if kept_from and to_millis(at) < kept_from:
            raise UsageError(f"history before {rfc3339(from_millis(kept_from))} was pruned: give a later time")
        if first_crawl is None or to_millis(at) >= first_crawl:
            return
        # `prune` may have dropped the crawls before the first that is left.
        if not await self._view.fetch(
            "SELECT 1 FROM version v JOIN listing g ON g.id = v.listing JOIN source s ON s.id = g.source "
            "WHERE s.name = ? AND coalesce(v.first_seen, v.at) <= ? LIMIT 1",
            source,
            to_millis(at),
        ):
            raise UsageError(f"{source} was first crawled at {rfc3339(from_millis(first_crawl))}: give a later time")


class Withdrawals:
    """Which releases are no longer on offer."""

    def __init__(self, states: dict[tuple[str, str], str]) -> None:
        #: By source and listing: "delisted", "replaced", "yanked", or empty for an artefact that is on offer.
        self.states = states
        self._by_purl: dict[str, set[str]] = {}
        for (_, listing), state in states.items():
            for purl in (listing, package_of(listing) or ""):
                self._by_purl.setdefault(purl, set()).add(state)

    def source_of(self, listing: str) -> str | None:
        """A source that has indexed the listing."""
        return min((source for source, name in self.states if name == listing), default=None)

    def of(self, purl: str, source: str | None = None) -> str:
        """The state of a source's listing. Without a source: of all the artefacts of a purl, if none is on offer."""
        if source is not None:
            return self.states.get((source, purl), "")
        states = self._by_purl.get(purl, {""})
        return "" if "" in states else max(states)


async def read_withdrawals(database: Database, listings: Iterable[str], at: datetime | None = None) -> Withdrawals:
    """The state of every artefact of the releases among these listings, now or `at` some time."""
    if not (packages := set(filter(None, map(package_of, listings)))):
        return Withdrawals({})
    by_index = database.dialect.by_index
    async with database.read() as view:
        snapshot = await read_snapshot(view, at)
        found = await view.fetch_many(
            ("v.id", "s.name", "g.name", "v.flags", f"v.attrs LIKE '{rows.YANKED}'", f"v.attrs LIKE '{rows.REPLACED}'"),
            f"FROM listing g CROSS JOIN source s CROSS JOIN {by_index('label l', 'label_key')} "
            f"CROSS JOIN {by_index('version v', 'version_label')} WHERE g.project IN ? AND g.package IN ? "
            "AND s.id = g.source AND l.key_hash = g.name_hash AND l.kind = 'release' "
            f"AND v.label = l.id AND v.listing = g.id AND {snapshot.has_begun('v')}",
            list({project_of(package) for package in packages}),
            list(packages),
        )
    states = {}
    for _, source, listing, flags, is_yanked, is_replaced in sorted(found, key=lambda row: row[0]):
        is_removed = rows.TYPES[flags & rows.TYPE_MASK] == "removed"
        if is_removed:
            states[source, listing] = "replaced" if is_replaced else "delisted"
        else:
            states[source, listing] = "yanked" if is_yanked else ""
    return Withdrawals(states)
