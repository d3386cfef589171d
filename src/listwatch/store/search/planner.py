"""The statements that read a query's matches along a route."""

import re
from collections.abc import Sequence
from typing import Any

from listwatch.errors import QueryError
from listwatch.query.fields import FIELDS, find_field
from listwatch.query.tree import Exact, Match, Node, conjuncts
from listwatch.store import rows
from listwatch.store.database import ReadTransaction, Row
from listwatch.store.dialect import Sql, joined
from listwatch.store.search.access_paths import AccessPath, AccessPaths
from listwatch.store.search.conditions import Conditions, decode
from listwatch.text.times import from_millis, rfc3339

#: A value, and how many matches have it. None stands for the unknown.
Count = tuple[str | int | bool | None, int]

#: Rows that a stream reads in one transaction.
BATCH = 2_000

# CROSS JOIN fixes the order of the loops in SQLite, and is a plain join elsewhere.
_JOINS = {
    "l": ("CROSS JOIN label l", "l.id = v.label"),
    "g": ("CROSS JOIN listing g", "g.id = v.listing"),
    "s": ("CROSS JOIN source s", "s.id = g.source"),
    "p": ("LEFT JOIN place p ON p.id = v.place", ""),
}
_DAY = 86_400_000
#: A route is good enough if a page of matches lies among its first rows.
_PAGE, _TRIAL = 50, 2_000


class QueryPlan:
    """The versions that match one query."""

    def __init__(self, conditions: Conditions, node: Node) -> None:
        self.routes = AccessPaths(conditions, node)
        self._conditions = conditions
        # Then every route comes from that term, and the first is the narrowest.
        self._is_one_term = isinstance(node, Match | Exact)
        self._test = joined(
            " AND ", (conditions.dialect.row_test(conditions.of(it)) for it in conjuncts(node) or [node])
        )
        if conditions.snapshot:
            self._test = self._test.within("", f" AND {conditions.snapshot.holds('v', 'l')}")

    def select(self, route: AccessPath, columns: Sql, *more: Sql, rest: str = "") -> Sql:
        """A SELECT of the matches that also meet `more`."""
        return _select(route, columns, joined(" AND ", [*more, route.condition, self._test]), rest)

    async def route_for_pages(self, view: ReadTransaction) -> AccessPath:
        """A route that fills a page soon: one that starts with many matches, or else a short one."""
        indexed = self.routes.indexed
        if len(indexed) < 2 or self._is_one_term:
            return self.routes.open[0]
        hits: list[int] = []
        for route in indexed:
            tried = _select(route, self._test.within("(", ") AS hit"), route.condition, f"LIMIT {_TRIAL}")
            [(count,)] = await view.fetch(
                f"SELECT count(*) FROM (SELECT 1 FROM ({tried.text}) tried WHERE hit LIMIT {_PAGE}) hits", *tried.params
            )
            if count == _PAGE:
                return route
            hits.append(count)
            if len(hits) == 1 and await self.routes.count(view, route, _TRIAL) < _TRIAL:
                return route
        return await self.routes.narrow(view) or indexed[hits.index(max(hits))]

    async def keys(self, view: ReadTransaction, route: AccessPath, after: Sequence[int], limit: int) -> list[Row]:
        """The keys of the next matches in the route's order. The last of each row is the version's id."""
        # One statement for each key, from the last to the first: "the same label and listing, a higher id", and so
        # on. Each can start at its place in an index, which one comparison across two tables cannot.
        steps = [
            Sql(
                " AND ".join([*(f"{key} = ?" for key in route.keys[:n]), f"{route.keys[n]} > ?"]), tuple(after[: n + 1])
            )
            for n in reversed(range(len(after)))
        ]
        if after and route.onward:
            route = route._replace(condition=route.onward)
        listed = ", ".join(route.keys)
        found: list[Row] = []
        for step in steps or [Sql("1 = 1")]:
            order = route.order or ", ".join(route.keys[max(0, len(step.params) - 1) :])
            sql = self.select(route, Sql(listed), step, rest=f"ORDER BY {order} LIMIT {limit - len(found):d}")
            found += await view.fetch(sql.text, *sql.params)
            if len(found) >= limit:
                break
        return found

    async def counts(self, view: ReadTransaction, route: AccessPath, name: str, limit: int, *more: Sql) -> list[Count]:
        """How many matches have each value of a field, most first. Times are counted by day."""
        field = find_field(name, changes=self._conditions.snapshot is None)
        if not field.countable:
            countable = ", ".join(f.name for f in FIELDS if f.countable and not f.changes_only)
            raise QueryError(f"cannot count by {field.name}, which has several values: use {countable} or attrs.NAME")
        value = self._conditions.value(field.name)
        if field.type == "time":
            value = Sql(f"{value.text} - ({value.text} % {_DAY} + {_DAY}) % {_DAY}")
        elif field.type in ("text", "whole", "purl", "digest"):
            value = Sql(self._conditions.dialect.sort_key(value.text), value.params)
        sql = self.select(
            route,
            value.within("", ", count(*)"),
            *more,
            rest="GROUP BY 1 ORDER BY 2 DESC, 1 NULLS LAST" + (f" LIMIT {limit:d}" if limit else ""),
        )
        return [(_shown(field.name, field.type, it), n) for it, n in await view.fetch(sql.text, *sql.params)]


async def read_versions(view: ReadTransaction, conditions: Conditions, ids: Sequence[int]) -> list[Row]:
    """The rows of these versions in the order given, without any that were pruned meanwhile."""
    if not ids:
        return []
    found = await view.fetch_many(
        rows.columns(conditions.dialect),
        f"FROM version v JOIN label l ON l.id = v.label {rows.JOINS} WHERE v.id IN ?",
        list(ids),
    )
    by_id = {row[0]: row for row in found}
    return [by_id[number] for number in ids if number in by_id]


def _select(route: AccessPath, columns: Sql, tests: Sql, rest: str) -> Sql:
    """Joins only the tables that are mentioned. What users type is in parameters, so it cannot mention any."""
    mentioned = set(re.findall(r"\b([lgsp])\.", f"{columns.text} {tests.text} {rest}"))
    if "s" in mentioned:
        mentioned.add("g")
    missing = mentioned - set(re.findall(r"\b(?:label|listing|place) ([lgp])\b", route.tables))
    joins = [_JOINS[alias] for alias in _JOINS if alias in missing]
    tables = " ".join([route.tables, *(table for table, _ in joins)])
    ties = "".join(f" AND {tie}" for _, tie in joins if tie)
    return Sql(f"SELECT {columns.text} FROM {tables} WHERE {tests.text}{ties} {rest}", columns.params + tests.params)


def _shown(name: str, field_type: str, value: Any) -> Any:
    if value is None:
        return None
    if field_type == "time":
        return rfc3339(from_millis(value))[:10]
    if field_type == "choice":
        return decode(name, value)
    return bool(value) if field_type == "boolean" else value
