"""What judging reads of one source: queued changes, and the releases of a project."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

from listwatch.batching import call_aside
from listwatch.model.entry import Change, Entry
from listwatch.model.frontier import PageRecord, State
from listwatch.model.page import Link
from listwatch.store import page_rows, rows
from listwatch.store.alerts.queue import Queued, subject_of
from listwatch.store.database import ReadTransaction, Row
from listwatch.store.dialect import Dialect

_SOURCE = "(SELECT id FROM source WHERE name = ?)"
_NAMED = f"source = {_SOURCE} AND name_hash IN ? AND name IN ?"
#: Matches the stored link of a release's page.
_OF_RELEASE = '%"listing":%"pkg:%'
_IS_CONTENT = "k.kind NOT IN ('release', 'pin')"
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
    #: The change that first listed it; 0 likewise.
    first_change: int
    #: Whether it has or ever had a hook.
    had_hook: bool


@dataclass(frozen=True, slots=True)
class TroubledPage:
    link: Link
    #: None if the last crawl did not come by it.
    problem: str | None
    #: If not, it was read, and lacks something that the source asks for.
    has_failed: bool
    #: Whether its last reading, if it has had one, gave its whole list.
    has_contents: bool
    #: The crawls in a row in which it failed.
    streak: int

    @classmethod
    def of(cls, page: PageRecord, streak: int) -> "TroubledPage":
        has_contents = page.last_read is not None and page.last_read.complete
        return cls(page.link, page.problem, page.state == State.FAILED, has_contents, streak)

    @property
    def is_absent(self) -> bool:
        """Whether the server says that there is no such page."""
        return self.has_failed and (self.problem or "").startswith(("HTTP 404", "HTTP 410"))


class Evidence:
    """Reads within one view."""

    def __init__(self, view: ReadTransaction, dialect: Dialect, source: str) -> None:
        self._view = view
        self._columns = rows.columns(dialect)
        self._source = source

    async def changes(self, items: Sequence[Queued]) -> dict[str, list[Change]]:
        """By subject, the queued changes, in order."""
        queued = defaultdict[str | None, set[int]](set)
        for item in items:
            queued[item.subject].update(item.ids)
        changes: dict[str, list[Change]] = {item.subject: [] for item in items}
        found = await self._view.fetch_many(
            self._columns,
            f"FROM {self._view.integers} i CROSS JOIN version v CROSS JOIN label l {rows.JOINS} "
            "WHERE v.id = i.value AND l.id = v.label AND (g.package IS NULL OR g.package IN ?) "
            f"AND (v.flags & {rows.BASELINE | rows.MUTATED}) != {rows.BASELINE}",
            *(list(set[int]().union(*queued.values())), list(changes)),
        )
        for change in map(rows.to_change, sorted(found, key=itemgetter(0))):
            subject = subject_of(change.entry.identity, change.mutated)
            if subject is not None and change.id in queued[subject]:
                changes[subject].append(change)
        return changes

    async def artefacts(self, projects: Sequence[str]) -> dict[str, dict[str, Artefact]]:
        """By project and listing, delisted ones included."""
        found = await self._view.fetch_many(
            [
                *self._columns,
                "w.project",
                f"CASE WHEN EXISTS ({_IN_LISTING} AND o.until IS NULL AND {_IS_CONTENT}) THEN 1 ELSE 0 END",
                f"CASE WHEN EXISTS ({_IN_LISTING} AND k.kind = 'hook') THEN 1 ELSE 0 END",
            ],
            f"FROM listing w CROSS JOIN version v CROSS JOIN label l {rows.JOINS} "
            f"WHERE w.project IN ? AND w.source + 0 = {_SOURCE} AND v.listing = w.id AND v.label = l.id "
            "AND l.kind = 'release'",
            *(list(projects), self._source),
        )
        return await call_aside(len(found), _to_artefacts, projects, found)

    async def entries(self, listings: Sequence[str]) -> dict[str, list[Entry]]:
        """By listing, its current entries."""
        found = await self._view.fetch_many(
            self._columns,
            f"FROM version v JOIN label l ON l.id = v.label {rows.JOINS} WHERE v.until IS NULL AND v.listing IN "
            f"(SELECT id FROM listing WHERE {_NAMED})",
            *self._named(listings),
        )
        entries: dict[str, list[Entry]] = {listing: [] for listing in listings}
        for entry in map(rows.to_entry, found):
            entries[entry.listing].append(entry)
        return entries

    async def small_listings(self, listings: Sequence[str], most: int) -> list[str]:
        """Those of the listings that have at most so many rows, past ones included."""
        found = await self._view.fetch_many(
            ["name"],
            f"FROM listing g WHERE {_NAMED} AND (SELECT count(*) FROM version v WHERE v.listing = g.id) <= ?",
            *(*self._named(listings), most),
        )
        return [row[0] for row in found]

    def _named(self, listings: Sequence[str]) -> tuple[str, list[int], list[str]]:
        """The parameters of `_NAMED`."""
        return self._source, list(map(rows.text_hash, listings)), list(listings)

    async def statuses(self, projects: Sequence[str]) -> dict[str, list[Entry]]:
        """By project, the current `status` entries of it and of its releases. It takes up to a few hundred projects."""
        is_wanted = " OR ".join(["l.key = ? OR (l.key > ? AND l.key < ?)"] * len(projects))
        found = await self._view.fetch_many(
            self._columns,
            f"FROM label l CROSS JOIN version v {rows.JOINS} WHERE l.kind != 'file' AND l.kind = 'status' "
            f"AND ({is_wanted}) AND v.label = l.id AND v.until IS NULL AND s.name = ?",
            *(key for project in projects for key in (project, f"{project}@", f"{project}A")),
            self._source,
        )
        statuses: dict[str, list[Entry]] = {project: [] for project in projects}
        for status in map(rows.to_entry, found):
            statuses[status.key.partition("@")[0]].append(status)
        return statuses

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

    async def is_registered(self) -> bool:
        """Whether the source's first crawl has begun."""
        return bool(await self._view.fetch("SELECT 1 FROM source WHERE name = ?", self._source))

    async def has_inherited_pins(self) -> bool:
        return bool(await self._view.fetch("SELECT 1 FROM source WHERE name = ? AND pins_inherited = 1", self._source))

    async def listings_in_frontier(self, *, with_due: bool) -> set[str]:
        """The releases with a page that a complete crawl is yet to read; or, `with_due`, that a quick one has found."""
        conditions = ["state = 0"]
        if with_due:
            conditions.append("due > 0 AND memo IS NULL AND problem IS NULL")
        found: set[str] = set()
        for condition in conditions:
            links = await self._view.fetch_many(
                ["link"],
                f"FROM page WHERE source = {_SOURCE} AND {condition} AND link LIKE ?",
                self._source,
                _OF_RELEASE,
            )
            found.update(json.loads(link).get("listing", "") for (link,) in links)
        return found

    async def unread_artefacts(self) -> dict[str, TroubledPage]:
        """By listing, the pages of releases that were tried or linked, and not read whole."""
        pages = await self._pages("state > 1 AND link LIKE ?", _OF_RELEASE)
        unread = [(page, streak) for page, streak in pages if not page.last_read or page.last_read.problems]
        return {page.link.listing: TroubledPage.of(page, streak) for page, streak in unread}

    async def troubled_pages(self) -> list[TroubledPage]:
        """Those that had a problem in the last crawl, and belong to no release."""
        pages = await self._pages("problem IS NOT NULL AND link NOT LIKE ?", _OF_RELEASE)
        return [TroubledPage.of(page, streak) for page, streak in pages]

    async def _pages(self, condition: str, *params: object) -> list[tuple[PageRecord, int]]:
        found = await self._view.fetch_many(
            [*page_rows.COLUMNS, "unread_streak"],
            f"FROM page WHERE source = {_SOURCE} AND {condition}",
            *(self._source, *params),
        )
        return [(page_rows.to_page(row[:-1]), row[-1]) for row in found]


def _to_artefacts(projects: Sequence[str], found: Sequence[Row]) -> dict[str, dict[str, Artefact]]:
    artefacts: dict[str, dict[str, Artefact]] = {project: {} for project in projects}
    firsts: dict[str, Change] = {}
    for row in sorted(found, key=itemgetter(0)):
        change, (project, is_filled, had_hook) = rows.to_change(row), row[-3:]
        first = firsts.setdefault(change.entry.listing, change)
        is_kept = first.type == "added"
        artefacts[project][change.entry.listing] = Artefact(
            change.entry,
            is_listed=change.type != "removed",
            is_filled=bool(is_filled),
            is_baseline=first.baseline or not is_kept,
            first_crawl=first.crawl if is_kept else 0,
            first_change=first.id if is_kept else 0,
            had_hook=bool(had_hook),
        )
    return artefacts
