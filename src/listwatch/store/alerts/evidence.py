"""What judging reads of one source: queued changes, and the releases of a project."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from listwatch.model.entry import Change, Entry
from listwatch.store import page_rows, rows
from listwatch.store.alerts.queue import Queued, subject_of
from listwatch.store.database import ReadTransaction
from listwatch.store.dialect import Dialect

_SOURCE = "(SELECT id FROM source WHERE name = ?)"
_IN_LISTING = "SELECT 1 FROM version o JOIN label k ON k.id = o.label WHERE o.listing = g.id"


@dataclass(frozen=True, slots=True)
class Artefact:
    """One listing of a release."""

    #: Its `release` entry, as it is or last was.
    entry: Entry
    is_listed: bool
    #: Whether the listing holds more than that entry.
    is_filled: bool
    #: Whether it was there when its package was first looked at.
    is_baseline: bool
    #: The crawl that first found it; 0 if that is past the kept history.
    first_crawl: int
    #: Whether it ever held more than its `release` entry.
    had_contents: bool = False


class Evidence:
    """Reads within one view."""

    def __init__(self, view: ReadTransaction, dialect: Dialect, source: str) -> None:
        self._view = view
        self._columns = rows.columns(dialect)
        self._source = source

    async def changes(self, items: Sequence[Queued]) -> list[Change]:
        """The queued changes, in order. The items have one subject."""
        found = []
        for first, last, subject in items:
            found += await self._view.fetch_many(
                self._columns,
                f"FROM version v CROSS JOIN label l {rows.JOINS} WHERE v.id >= ? AND v.id <= ? AND l.id = v.label "
                f"AND (g.package IS NULL OR g.package = ?) "
                f"AND (v.flags & {rows.BASELINE | rows.MUTATED}) != {rows.BASELINE}",
                *(first, last, subject),
            )
        changes = map(rows.to_change, sorted(found, key=itemgetter(0)))
        return [change for change in changes if subject_of(change.entry.identity, change.mutated) == items[0].subject]

    async def artefacts(self, project: str) -> dict[str, Artefact]:
        """By listing, delisted ones included."""
        found = await self._view.fetch_many(
            [
                *self._columns,
                f"CASE WHEN EXISTS ({_IN_LISTING} AND o.until IS NULL AND k.kind != 'release') THEN 1 ELSE 0 END",
                f"CASE WHEN EXISTS ({_IN_LISTING} AND k.kind != 'release') THEN 1 ELSE 0 END",
            ],
            f"FROM listing w CROSS JOIN version v CROSS JOIN label l {rows.JOINS} "
            f"WHERE w.project = ? AND w.source + 0 = {_SOURCE} AND v.listing = w.id AND v.label = l.id "
            "AND l.kind = 'release'",
            project,
            self._source,
        )
        artefacts, firsts = {}, dict[str, Change]()
        for row in sorted(found, key=itemgetter(0)):
            change = rows.to_change(row)
            first = firsts.setdefault(change.entry.listing, change)
            is_kept = first.type == "added"
            artefacts[change.entry.listing] = Artefact(
                change.entry,
                is_listed=change.type != "removed",
                is_filled=bool(row[-2]),
                is_baseline=first.baseline or not is_kept,
                first_crawl=first.crawl if is_kept else 0,
                had_contents=bool(row[-1]),
            )
        return artefacts

    async def entries(self, listing: str) -> list[Entry]:
        found = await self._view.fetch_many(
            self._columns,
            f"FROM version v JOIN label l ON l.id = v.label {rows.JOINS} WHERE v.until IS NULL AND v.listing IN "
            f"(SELECT id FROM listing WHERE source = {_SOURCE} AND name_hash = ? AND name = ?)",
            *(self._source, rows.text_hash(listing), listing),
        )
        return list(map(rows.to_entry, found))

    async def statuses(self, project: str) -> list[Entry]:
        """The current `status` entries of the project and of its releases."""
        found = await self._view.fetch_many(
            self._columns,
            f"FROM label l CROSS JOIN version v {rows.JOINS} WHERE l.kind != 'file' AND l.kind = 'status' "
            "AND (l.key = ? OR (l.key > ? AND l.key < ?)) AND v.label = l.id AND v.until IS NULL AND s.name = ?",
            *(project, f"{project}@", f"{project}A", self._source),
        )
        return list(map(rows.to_entry, found))

    async def perhaps_withdrawn(self) -> list[str]:
        """The purls of all that has a status, or was ever yanked or delisted."""
        found = await self._view.fetch_many(
            ["l.key"],
            "FROM label l CROSS JOIN version v CROSS JOIN listing g WHERE l.kind != 'file' "
            f"AND l.kind IN ('release', 'status') AND v.label = l.id AND g.id = v.listing AND g.source = {_SOURCE} "
            f"AND (l.kind = 'status' OR (v.flags & {rows.TYPE_MASK}) = {rows.TYPES.index('removed')} "
            "OR v.attrs LIKE ?)",
            *(self._source, rows.YANKED),
        )
        return [row[0] for row in found]

    async def alerts_start(self) -> int:
        """The last change that was logged before the index had alerts."""
        [(value,)] = await self._view.fetch("SELECT value FROM counter WHERE name = 'alerts_start'")
        return int(value)

    async def unfinished(self) -> tuple[set[str], set[str]]:
        """The listings that have a page in the frontier, and those that have one that was never read whole."""
        waiting = await self._view.fetch_many(
            ["link"], f"FROM page WHERE source = {_SOURCE} AND state = 0", self._source
        )
        failed = await self._view.fetch_many(
            page_rows.COLUMNS, f"FROM page WHERE source = {_SOURCE} AND problem IS NOT NULL", self._source
        )
        unread = [page for page in map(page_rows.to_page, failed) if not page.last_read or page.last_read.problems]
        return {json.loads(row[0]).get("listing", "") for row in waiting}, {page.link.listing for page in unread}
