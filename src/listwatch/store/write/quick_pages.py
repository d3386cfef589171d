"""One source's pages as a quick crawl sees them. Its frontier is the pages that are due by its turn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from listwatch.model.frontier import PageRecord, State, scope_key
from listwatch.store import page_rows
from listwatch.store.database import Row, WriteTransaction
from listwatch.store.dialect import Dialect
from listwatch.store.page_rows import COLUMNS
from listwatch.store.write.ids import Counters
from listwatch.store.write.pages import Pages


@dataclass(slots=True)
class QuickTurn:
    """Which pages one quick crawl may read, and which it has dealt with. Pages are given by their ids."""

    number: int
    #: The complete crawl that it builds on. A page that no crawl has reached since is no longer watched.
    base: int
    #: The complete crawl that is under way or was interrupted; 0 if there is none.
    unfinished: int = 0
    #: The pages that this complete crawl is reading just now, and that are left to it.
    busy: frozenset[int] = frozenset()
    #: The start pages come first, since no other is asked for unless the site answers.
    is_at_start: bool = True
    #: The pages that it has tried to read, as they stand since.
    tried: dict[int, PageRecord] = field(default_factory=dict)
    #: The pages whose links it has renewed, or that it has deleted.
    altered: set[int] = field(default_factory=set)


class QuickPages(Pages):
    def __init__(
        self, transaction: WriteTransaction, dialect: Dialect, counters: Counters, source: int, turn: QuickTurn
    ) -> None:
        super().__init__(transaction, dialect, counters, source)
        self.turn = turn
        self._is_watched = f"crawl >= {turn.base:d}"
        self._is_in_frontier = f"due > 0 AND due <= {turn.number:d} AND {self._is_watched}"
        if turn.busy:
            self._is_in_frontier += f" AND id NOT IN ({', '.join(map(str, turn.busy))})"
        if turn.is_at_start:
            self._is_in_frontier += " AND depth = 0"

    async def done_in_scope(self, scope: int, crawl: int) -> list[int]:
        rows = await self._transaction.fetch_many(
            ["id"], "FROM page WHERE source = ? AND scope = ? AND turn = ?", self._source, scope, self.turn.number
        )
        return [row[0] for row in rows]

    def save_linked(self, pages: Sequence[PageRecord]) -> None:
        super().save_linked(pages)
        self.turn.altered.update(page.id for page in pages)

    def delete(self, ids: Sequence[int]) -> None:
        super().delete(ids)
        self.turn.altered.update(ids)
        for number in ids:
            self.turn.tried.pop(number, None)

    def unwatch(self, scopes: Sequence[int]) -> None:
        """Neither read the scopes' pages nor report their problems, until a page links them again."""
        if not (keys := set(scopes)):
            return
        self._transaction.execute("UPDATE page SET crawl = 0 WHERE source = ? AND scope IN ?", self._source, list(keys))
        for number in [page.id for page in self.turn.tried.values() if scope_key(page.link.scope) in keys]:
            del self.turn.tried[number]

    async def by_key(self, keys: Iterable[int]) -> dict[int, PageRecord]:
        if not (wanted := list(keys)):
            return {}
        rows = await self._transaction.fetch_many(
            [*COLUMNS, "key"], "FROM page WHERE source = ? AND key IN ?", self._source, wanted
        )
        return {row[-1]: page_rows.to_page(row) for row in rows}

    async def candidates(self) -> list[Row]:
        """The id, `turn`, `newest`, `recent` and `finds` of each page that may be picked."""
        return await self._transaction.fetch_many(
            ["id", "turn", "newest", "recent", "finds"],
            f"FROM page WHERE source = ? AND is_candidate = 1 AND {self._is_watched} "
            "AND (due = 0 OR due > ? AND problem IS NULL)",
            *(self._source, self.turn.number),
        )

    async def count_retried(self) -> int:
        """How many pages that could once be read have failed, and are to be tried again."""
        [(count,)] = await self._transaction.fetch(
            "SELECT count(*) FROM page WHERE source = ? AND problem IS NOT NULL AND due > 0 AND memo IS NOT NULL "
            f"AND {self._is_watched}",
            self._source,
        )
        return int(count)

    async def count_shrunk(self, without: Iterable[int]) -> int:
        """How many pages have stopped listing something that no crawl has settled yet."""
        [(count,)] = await self._transaction.fetch(
            f"SELECT count(*) FROM page WHERE source = ? AND has_dropped = 1 AND {self._is_watched} AND NOT (id IN ?)",
            *(self._source, list(without)),
        )
        return int(count)

    def make_due(self, ids: Iterable[int]) -> None:
        """Put into the frontier those of the pages that the crawl has not tried yet."""
        if wanted := [number for number in ids if number not in self.turn.tried]:
            self._transaction.execute("UPDATE page SET due = ? WHERE id IN ?", self.turn.number, wanted)

    def force_refetch_unread(self, scopes: Sequence[int], crawl: int) -> None:
        self._transaction.execute(
            "UPDATE page SET read_at = NULL WHERE source = ? AND scope IN ? AND (turn != ? OR state = ?)",
            *(self._source, list(scopes), self.turn.number, int(State.FAILED)),
        )

    def fail_pending(self, reason: str) -> None:
        """What a quick crawl has no time for stays due."""
