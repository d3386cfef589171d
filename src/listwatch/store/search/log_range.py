"""A stretch of the log, and the changes in it that match a query."""

from datetime import datetime

from listwatch.model.entry import Change
from listwatch.query.tree import Query
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.dialect import Sql
from listwatch.store.rows import to_change
from listwatch.store.search.access_paths import AccessPath
from listwatch.store.search.conditions import Conditions
from listwatch.store.search.history import read_history
from listwatch.store.search.planner import QueryPlan, read_versions
from listwatch.text.sizes import MAX_SIZE
from listwatch.text.times import to_millis

#: A stretch this short is read through, whatever indexes the query could use.
_SHORT = 5_000


class LogRange:
    """What lies between the ids `after` and `before`. It shrinks from either end as it is read."""

    def __init__(self, conditions: Conditions, query: Query, since: int | None, after: int, before: int) -> None:
        self.selection = QueryPlan(conditions, query.root)
        self.route: AccessPath = self.selection.routes.whole
        self.conditions = conditions
        self._since = since
        self.after = after
        self.before = before

    @classmethod
    async def start(
        cls,
        view: ReadTransaction,
        database: Database,
        query: Query,
        since: datetime | None,
        after: int | None,
        before: int | None,
    ) -> "LogRange":
        history = await read_history(view)
        history.check_time(since)
        history.check_id(after)
        low, high = min(after or 0, MAX_SIZE), history.last_id + 1
        high = high if before is None else max(0, min(high, before))
        millis = None if since is None else to_millis(since)
        if millis is not None:
            low = max(low, await id_before(view, millis))
        stretch = cls(Conditions(database.dialect, None), query, millis, low, high)
        if high - low > _SHORT:
            stretch.route = await stretch.selection.routes.narrow(view) or stretch.route
        return stretch

    @property
    def is_done(self) -> bool:
        return self.after + 1 >= self.before

    @property
    def bounds(self) -> Sql:
        return self._between(self.after, self.before)

    async def next(self, view: ReadTransaction, limit: int, *, backwards: bool) -> list[Change]:
        ids = await self._ids(view, ("DESC" if backwards else "ASC") + (f" LIMIT {limit:d}" if limit else ""))
        if not limit or len(ids) < limit:
            self.after = self.before
        elif backwards:
            self.before = ids[-1]
        else:
            self.after = ids[-1]
        return list(map(to_change, await read_versions(view, self.conditions, ids)))

    def take(self, width: int, *, backwards: bool) -> Sql:
        """Cut this many ids off one end, and give their bounds."""
        after, before = self.after, self.before
        if backwards:
            self.before = max(after + 1, before - width)
            return self._between(self.before - 1, before)
        self.after = min(before - 1, after + width)
        return self._between(after, self.after + 1)

    async def keep_newest(self, view: ReadTransaction, limit: int) -> None:
        for first_left_out in await self._ids(view, f"DESC LIMIT 1 OFFSET {limit:d}"):
            self.after = first_left_out

    def _between(self, after: int, before: int) -> Sql:
        ids = Sql("v.id > ? AND v.id < ?", (after, before))
        return ids if self._since is None else Sql(f"{ids.text} AND v.at >= ?", (*ids.params, self._since))

    async def _ids(self, view: ReadTransaction, order: str) -> list[int]:
        sql = self.selection.select(self.route, Sql("v.id"), self.bounds, rest=f"ORDER BY v.id {order}")
        return [row[0] for row in await view.fetch(sql.text, *sql.params)]


async def id_before(view: ReadTransaction, millis: int) -> int:
    """An id up to which all changes are older than a time. Ids are given out in order, so any ended crawl gives one."""
    found = await view.fetch(
        "SELECT last_change FROM crawl WHERE finish IS NOT NULL AND finished < ? ORDER BY finish DESC LIMIT 1", millis
    )
    return int(found[0][0]) if found else 0
