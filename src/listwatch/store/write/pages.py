"""One source's pages within one transaction: the frontier, and what each page listed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

from listwatch.batching import call_aside, map_aside
from listwatch.model.frontier import Absence, Content, Novelty, PageRecord, State, page_key, scope_key
from listwatch.model.members import Members
from listwatch.model.page import Link
from listwatch.store import page_rows
from listwatch.store.database import Row, WriteTransaction
from listwatch.store.dialect import Dialect
from listwatch.store.page_rows import COLUMNS, WHEN_LINKED, WHEN_READ
from listwatch.store.write.ids import Counters
from listwatch.text.times import to_millis

#: About how many hex digits a packed member takes.
_PACKED_MEMBER = 16
_CRAWL = COLUMNS.index("crawl")

#: A page, with the links that it had when last read.
Task = tuple[PageRecord, list[Link]]


class Pages:
    """The frontier of a complete crawl is the pages whose state is pending. For quick crawls, see `QuickPages`."""

    def __init__(self, transaction: WriteTransaction, dialect: Dialect, counters: Counters, source: int) -> None:
        self._transaction = transaction
        self._hex = dialect.hex
        self._counters = counters
        self._source = source
        self._is_in_frontier = "state = 0"

    async def pending(self, limit: int, without: Iterable[int], *, staged: bool | None = None) -> list[Task]:
        """The head of the frontier. Within a stage, pages that are new or have a new stamp come first.

        `staged` keeps to the pages after the first stage, or to those of it.
        """
        stages = {None: "", False: "AND stage <= 0", True: "AND stage > 0"}[staged]
        rows = await self._transaction.fetch_many(
            [*(f"f.{column}" for column in COLUMNS), self._hex("c.links")],
            f"FROM (SELECT * FROM page WHERE source = ? AND {self._is_in_frontier} {stages} AND NOT (id IN ?) "
            "ORDER BY stage, due DESC, depth, id LIMIT ?) f LEFT JOIN page_content c ON c.id = f.id",
            self._source,
            list(without),
            limit,
        )
        pages = [(page_rows.to_page(row), page_rows.to_links(row[-1])) for row in rows]
        return sorted(pages, key=lambda it: (it[0].stage, -it[0].forecast.due, it[0].depth, it[0].id))

    async def unreached(self, keys: Iterable[int], crawl: int) -> dict[int, PageRecord | None]:
        """Of these page keys, those that the crawl has not reached: each with its record, if any, less `last_read`."""
        found: dict[int, PageRecord | None] = dict.fromkeys(keys)
        if found:
            rows = await self._transaction.fetch_many(
                [*COLUMNS[:-1], "NULL", "key"], "FROM page WHERE source = ? AND key IN ?", self._source, list(found)
            )
            for row in rows:
                if row[_CRAWL] == crawl:
                    del found[row[-1]]
                else:
                    found[row[-1]] = page_rows.to_page(row)
        return found

    async def ids(self, keys: Iterable[int]) -> dict[int, int]:
        rows = await self._transaction.fetch_many(
            ["key", "id"], "FROM page WHERE source = ? AND key IN ?", self._source, list(keys)
        )
        return {row[0]: row[1] for row in rows}

    async def scopes_with(self, novelty: Novelty, scopes: Iterable[int]) -> set[int]:
        """Those of the scopes in which some page has this novelty."""
        if not (wanted := list(scopes)):
            return set()
        rows = await self._transaction.fetch_many(
            ["scope"], "FROM page WHERE source = ? AND scope IN ? AND look = ?", self._source, wanted, int(novelty)
        )
        return {row[0] for row in rows}

    async def start_scopes(self, crawl: int) -> list[int]:
        """The scopes at which the crawl began."""
        rows = await self._transaction.fetch_many(
            ["scope"], "FROM page WHERE source = ? AND crawl = ? AND depth = 0", self._source, crawl
        )
        return list({row[0] for row in rows})

    async def scopes_read_by(self, crawl: int, moment: datetime) -> set[int]:
        """The scopes that the crawl has reached, and of which some page has not been fetched after that moment."""
        rows = await self._transaction.fetch_many(
            ["scope"],
            "FROM page WHERE source = ? AND crawl = ? AND (read_at IS NULL OR read_at <= ?)",
            *(self._source, crawl, to_millis(moment)),
        )
        return {row[0] for row in rows}

    async def in_scopes(self, scopes: Iterable[int]) -> dict[int, list[PageRecord]]:
        found: dict[int, list[PageRecord]] = {}
        rows = await self._transaction.fetch_many(
            [*COLUMNS, "scope"], "FROM page WHERE source = ? AND scope IN ?", self._source, list(scopes)
        )
        for row in rows:
            found.setdefault(row[-1], []).append(page_rows.to_page(row))
        return found

    async def done_in_scope(self, scope: int, crawl: int) -> list[int]:
        """The pages of the scope that the crawl has dealt with."""
        rows = await self._transaction.fetch_many(
            ["id"], "FROM page WHERE source = ? AND scope = ? AND crawl = ? AND state != 0", self._source, scope, crawl
        )
        return [row[0] for row in rows]

    async def reached_outside_releases(self, crawl: int) -> list[int]:
        """The first stage's pages that this crawl or a later one reached. Among them are all that list releases."""
        rows = await self._transaction.fetch_many(
            ["id"], "FROM page WHERE source = ? AND crawl >= ? AND stage = 0", self._source, crawl
        )
        return [row[0] for row in rows]

    async def all_pages(self) -> list[PageRecord]:
        rows = await self._transaction.fetch_many(COLUMNS, "FROM page WHERE source = ?", self._source)
        return await map_aside(page_rows.to_page, rows)

    async def in_slice(self, number: int) -> list[int]:
        """The pages whose links have this `slice`, in any index."""
        rows = await self._transaction.fetch_many(
            ["id"],
            "FROM page WHERE source = ? AND (link LIKE ? OR link LIKE ?)",
            *(self._source, f'%"slice":{number},%', f'%"slice":{number}}}'),
        )
        return [row[0] for row in rows]

    async def contents(self, ids: Iterable[int]) -> dict[int, Content]:
        """What these pages listed; empty for one that was never read."""
        found = {number: Content() for number in ids}
        if found:
            rows = await self._transaction.fetch_many(
                ["id", self._hex("members"), self._hex("dropped")], "FROM page_content WHERE id IN ?", list(found)
            )
            size = sum(len(packed or "") for row in rows for packed in row[1:]) // _PACKED_MEMBER
            found |= await call_aside(size, _to_contents, rows)
        return found

    async def add(self, pages: Sequence[PageRecord]) -> None:
        rows = []
        for page, number in zip(pages, await self._counters.take("page", len(pages)), strict=True):
            page.id = number
            rows.append((self._source, page_key(page.link), scope_key(page.link.scope), 0, *page_rows.linked_row(page)))
        self._transaction.insert("page", ("source", "key", "scope", "has_dropped", *WHEN_LINKED), rows)

    def save_linked(self, pages: Sequence[PageRecord]) -> None:
        self._transaction.update("page", WHEN_LINKED, list(map(page_rows.linked_row, pages)))

    def save_read(self, pages: Sequence[PageRecord]) -> None:
        self._transaction.update("page", WHEN_READ, list(map(page_rows.read_row, pages)))

    async def save_contents(self, contents: Mapping[int, tuple[list[Link], Content]]) -> None:
        if not contents:
            return
        self._transaction.execute("DELETE FROM page_content WHERE id IN ?", list(contents))
        size = max(len(links) + len(it.members) + len(it.dropped) for links, it in contents.values())
        rows = await call_aside(size, _from_contents, contents)
        self._transaction.insert("page_content", ("id", "links", "members", "dropped"), rows)

    def clear_false_alarms(self, ids: Collection[int]) -> None:
        """Trust the stamps of these pages again, and those of the pages above them."""
        if ids:
            self._transaction.execute(
                "WITH RECURSIVE above (id) AS (SELECT id FROM page WHERE id IN ? "
                "UNION SELECT p.parent FROM page p JOIN above ON p.id = above.id) "
                "UPDATE page SET false_alarms = 0 WHERE id IN (SELECT id FROM above) AND false_alarms > 0",
                list(ids),
            )

    def delete(self, ids: Sequence[int]) -> None:
        self._transaction.execute("DELETE FROM page WHERE id IN ?", list(ids))
        self._transaction.execute("DELETE FROM page_content WHERE id IN ?", list(ids))

    def fail_pending(self, reason: str) -> None:
        self._transaction.execute(
            "UPDATE page SET state = ?, problem = ? WHERE source = ? AND state = 0",
            *(int(State.FAILED), reason, self._source),
        )

    async def unsettled_scopes(self, crawl: int) -> tuple[list[int], list[int]]:
        """The scopes that the crawl read whole and that may have lost something, and those that it read in part."""
        rows = await self._transaction.fetch_many(
            ["scope", "unread"],
            "FROM (SELECT scope, max(CASE WHEN crawl = ? AND state != 1 THEN 1 ELSE 0 END) AS unread, "
            "max(CASE WHEN crawl != ? THEN 1 ELSE has_dropped END) AS shrunk "
            "FROM page WHERE source = ? GROUP BY scope HAVING max(crawl) = ?) reached "
            "WHERE unread = 1 OR shrunk = 1 OR scope IN (SELECT scope FROM absence WHERE source = ?)",
            *(crawl, crawl, self._source, crawl, self._source),
        )
        return [scope for scope, unread in rows if not unread], [scope for scope, unread in rows if unread]

    async def absences(self, scopes: Sequence[int]) -> dict[int, Absence]:
        rows = await self._transaction.fetch_many(
            ["scope", self._hex("members")], "FROM absence WHERE source = ? AND scope IN ?", self._source, list(scopes)
        )
        return {scope: Absence() for scope in scopes} | {scope: page_rows.to_absence(it) for scope, it in rows}

    async def holds(self) -> dict[int, Absence]:
        """The absences of all scopes that hold removals."""
        rows = await self._transaction.fetch_many(
            ["scope", self._hex("members")], "FROM absence WHERE source = ?", self._source
        )
        return {scope: absence for scope, packed in rows if (absence := page_rows.to_absence(packed)).held}

    def save_absences(self, absences: Mapping[int, Absence]) -> None:
        self._transaction.execute("DELETE FROM absence WHERE source = ? AND scope IN ?", self._source, list(absences))
        rows = [(self._source, scope, page_rows.from_absence(it)) for scope, it in absences.items() if it.missing]
        self._transaction.insert("absence", ("source", "scope", "members"), rows)

    def clear_dropped(self, ids: Sequence[int]) -> None:
        self._transaction.execute("UPDATE page SET has_dropped = 0 WHERE id IN ?", list(ids))
        self._transaction.execute("UPDATE page_content SET dropped = NULL WHERE id IN ?", list(ids))

    def read_again(self, scopes: Sequence[int], crawl: int) -> None:
        """Put the scopes' first pages back in the frontier, and let their links reach the others afresh."""
        self._transaction.execute(
            "UPDATE page SET state = CASE is_head WHEN 1 THEN 0 ELSE state END, crawl = crawl * is_head "
            "WHERE source = ? AND scope IN ? AND crawl = ?",
            *(self._source, list(scopes), crawl),
        )

    def force_refetch(self, scopes: Sequence[int]) -> None:
        """Have the scopes' pages fetched and parsed when next reached, even if they are a release's."""
        self._transaction.execute(
            "UPDATE page SET read_at = NULL WHERE source = ? AND scope IN ?", self._source, list(scopes)
        )

    def force_refetch_unread(self, scopes: Sequence[int], crawl: int) -> None:
        """Like `force_refetch`, for those of the scopes' pages that this crawl did not reach or failed on."""
        self._transaction.execute(
            "UPDATE page SET read_at = NULL WHERE source = ? AND scope IN ? AND (crawl != ? OR state = ?)",
            *(self._source, list(scopes), crawl, int(State.FAILED)),
        )


def _to_contents(rows: list[Row]) -> dict[int, Content]:
    unpack = page_rows.to_members
    return {number: Content(unpack(members), set(unpack(dropped))) for number, members, dropped in rows}


def _from_contents(contents: Mapping[int, tuple[list[Link], Content]]) -> list[Row]:
    pack = page_rows.from_members
    return [
        (number, page_rows.from_links(links), pack(content.members), pack(Members(content.dropped)))
        for number, (links, content) in contents.items()
    ]
