"""The search planner. `plan_query` chooses an access path, and its `QueryPlan` reads the matches along it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from listwatch.errors import QueryError
from listwatch.query.fields import FIELDS, find_field
from listwatch.query.tree import (
    Exact,
    Group,
    Match,
    Node,
    Not,
    Releases,
    Versions,
    all_of,
    any_of,
    conjuncts,
)
from listwatch.store import rows
from listwatch.store.database import ReadTransaction, Row
from listwatch.store.dialect import Dialect, Sql, joined
from listwatch.store.search.access_paths import PROBES, AccessPath, AccessPaths
from listwatch.store.search.conditions import Conditions, decode
from listwatch.store.search.readings import indexed_readings, word_of
from listwatch.text.strings import printable
from listwatch.text.times import from_millis, rfc3339

#: A value, and how many matches have it. None stands for the unknown.
Count = tuple[str | int | bool | None, int]

#: What a plan is for: one page in any order, every match, or a long or a short part of the log in the order of ids.
Goal = Literal["page", "all", "long log", "short log"]

#: Rows that a stream reads in one transaction.
BATCH = 2_000

# CROSS JOIN fixes the order of the loops in SQLite, and is a plain join elsewhere.
_JOINS = {
    "label": ("CROSS JOIN label l", "l.id = v.label"),
    "listing": ("CROSS JOIN listing g", "g.id = v.listing"),
    "source": ("CROSS JOIN source s", "s.id = g.source"),
    "place": ("LEFT JOIN place p ON p.id = v.place", ""),
}
_DAY = 86_400_000
#: A path is good enough for paging if a page of matches lies among its first rows.
_PAGE, _TRIAL = 50, 2_000


async def plan_query(
    view: ReadTransaction, conditions: Conditions, node: Node, goal: Goal, *, resume: str | None = None
) -> "QueryPlan":
    """Plan a query. `resume` names the access path of an earlier page, which is kept if the query has it."""
    node = await _looked_up(view, conditions, node)
    paths, test = AccessPaths(conditions, node), _row_tests(conditions, node)
    if goal != "short log" and resume in (None, "union"):
        await paths.add_union(view, is_known_narrow=resume is not None)
    if resume is not None:
        path = next((each for each in paths.open if each.name == resume), paths.whole)
    elif goal == "short log":
        path = paths.whole
    elif goal == "long log":
        path = await _narrow_path(view, paths) or paths.whole
    elif goal == "page":
        path = await _path_for_pages(view, paths, node, test)
    else:
        path = (await _narrow_path(view, paths) if len(paths.indexed) > 1 else None) or paths.open[0]
    return QueryPlan(conditions, path, test)


async def _looked_up(view: ReadTransaction, conditions: Conditions, node: Node) -> Node:
    """The query with the releases in place of `module:` and `command:`, and with what else its words name."""
    if isinstance(node, Not):
        return Not(await _looked_up(view, conditions, node.part))
    if isinstance(node, Group):
        parts = [await _looked_up(view, conditions, part) for part in node.parts]
        if node.needs == "all":
            return all_of(*parts)
        releases = [part.listings for part in parts if isinstance(part, Releases)]
        return Releases(tuple(set().union(*releases))) if len(releases) == len(parts) else any_of(*parts)
    if isinstance(node, Match) and node.field in ("module", "command"):
        return await _providers(view, conditions, node)
    if isinstance(node, Versions):
        return await _within_range(view, node)
    if word := word_of(node):
        return any_of(node, *await indexed_readings(view, conditions.dialect, word))
    return node


async def _within_range(view: ReadTransaction, term: Versions) -> Versions:
    from listwatch.ecosystems.releases import releases_in_range

    rows = await view.fetch("SELECT DISTINCT package FROM listing WHERE project = ?", term.project)
    try:
        return replace(term, releases=tuple(releases_in_range(term.project, term.range, [row[0] for row in rows])))
    except ValueError as error:
        raise QueryError(printable(str(error))) from None


async def _providers(view: ReadTransaction, conditions: Conditions, term: Match) -> Releases:
    """The releases that have the module or command that a term names."""
    # Most searches need no ecosystem, and start faster without them.
    from listwatch.ecosystems import all_ecosystems

    listings: set[int] = set()
    for ecosystem in all_ecosystems():
        entries_of = ecosystem.module_entries if term.field == "module" else ecosystem.command_entries
        for node in entries_of(term.parts):
            plan = QueryPlan(conditions, AccessPaths(conditions, node).open[0], _row_tests(conditions, node))
            listings.update(row[0] for row in await plan.fetch(view, Sql("DISTINCT v.listing")))
    return Releases(tuple(sorted(listings)))


def _row_tests(conditions: Conditions, node: Node) -> Sql:
    tests = [conditions.dialect.row_test(conditions.of(part)) for part in conjuncts(node) or [node]]
    return joined(" AND ", [*tests, conditions.in_snapshot(node)])


async def _narrow_path(view: ReadTransaction, paths: AccessPaths) -> AccessPath | None:
    """A path with few rows, if there is one. Rows are counted, since no statistic knows how rare a word is."""
    for limit in PROBES:
        best = None
        for path in paths.indexed:
            if (count := await path.count_rows(view, limit)) < limit:
                best, limit = path, count
                if count < PROBES[0]:
                    break
        if best:
            return best
    return None


async def _path_for_pages(view: ReadTransaction, paths: AccessPaths, node: Node, test: Sql) -> AccessPath:
    """A path that fills a page soon: one that starts with many matches, or else a short one."""
    # All paths of a single term come from that term, and the first is the narrowest.
    if len(paths.indexed) < 2 or isinstance(node, Match | Exact):
        return paths.open[0]
    hits: list[int] = []
    for path in paths.indexed:
        tried = _select(path, test.within("(", ") AS hit"), path.condition, f"LIMIT {_TRIAL}")
        [(count,)] = await view.fetch(
            f"SELECT count(*) FROM (SELECT 1 FROM ({tried.text}) tried WHERE hit LIMIT {_PAGE}) hits", *tried.params
        )
        if count == _PAGE or (not hits and await path.count_rows(view, _TRIAL) < _TRIAL):
            return path
        hits.append(count)
    return await _narrow_path(view, paths) or paths.indexed[hits.index(max(hits))]


class QueryPlan(NamedTuple):
    """How to read the versions that match one query: along `path`, keeping the rows that pass `test`."""

    conditions: Conditions
    path: AccessPath
    test: Sql

    def select(self, columns: Sql, *more: Sql, rest: str = "") -> Sql:
        """A SELECT of the matches that also meet `more`. `rest` may use no table that the others do not need."""
        return _select(self.path, columns, joined(" AND ", [*more, self.path.condition, self.test]), rest)

    async def fetch(self, view: ReadTransaction, columns: Sql, *more: Sql, rest: str = "") -> list[Row]:
        sql = self.select(columns, *more, rest=rest)
        return await view.fetch(sql.text, *sql.params)

    async def keys(self, view: ReadTransaction, after: Sequence[int], limit: int) -> list[Row]:
        """The keys of the next matches in the path's order. The last of each row is the version's id."""
        plan, keys = self, self.path.keys
        if after and self.path.onward:
            plan = self._replace(path=self.path._replace(condition=self.path.onward))
        # One statement for each key, from the last to the first: "the same label and listing, a higher id", and so
        # on. Each can start at its place in an index, which one comparison across two tables cannot.
        found: list[Row] = []
        for n in reversed(range(len(after) or 1)):
            bounds = [*(f"{key} = ?" for key in keys[:n]), f"{keys[n]} > ?"] if after else ["1 = 1"]
            rest = f"ORDER BY {self.path.order or ', '.join(keys[n:])} LIMIT {limit - len(found):d}"
            step = Sql(" AND ".join(bounds), tuple(after[: n + 1]))
            found += await plan.fetch(view, Sql(", ".join(keys)), step, rest=rest)
            if len(found) >= limit:
                break
        return found

    async def counts(self, view: ReadTransaction, name: str, limit: int, *more: Sql) -> list[Count]:
        """How many matches have each value of a field, most first. Times are counted by day."""
        field = find_field(name, changes=self.conditions.snapshot is None)
        if not field.countable:
            countable = ", ".join(f.name for f in FIELDS if f.countable and not f.changes_only)
            raise QueryError(f"cannot count by {field.name}, which has several values: use {countable} or attrs.NAME")
        value = self.conditions.value(field.name)
        if field.type == "time":
            value = Sql(f"{value.text} - ({value.text} % {_DAY} + {_DAY}) % {_DAY}")
        elif field.type in ("text", "whole", "purl", "digest"):
            value = value._replace(text=self.conditions.dialect.sort_key(value.text))
        rest = "GROUP BY 1 ORDER BY 2 DESC, 1 NULLS LAST" + (f" LIMIT {limit:d}" if limit else "")
        found = await self.fetch(view, value.within("", ", count(*)"), *more, rest=rest)
        return [(_shown(field.name, field.type, it), count) for it, count in found]


async def read_versions(view: ReadTransaction, dialect: Dialect, ids: Sequence[int]) -> list[Row]:
    """The rows of these versions in the order given, without any that were pruned meanwhile."""
    if not ids:
        return []
    found = await rows.read_rows(view, dialect, "v.id IN ?", list(ids))
    by_id = {row[0]: row for row in found}
    return [by_id[number] for number in ids if number in by_id]


def _select(path: AccessPath, columns: Sql, tests: Sql, rest: str) -> Sql:
    """A SELECT along `path`, joined to the tables that the columns and tests declare that they need."""
    needed = {*columns.needs, *tests.needs} - {path.provides}
    joins = [join for table, join in _JOINS.items() if table in needed]
    tables = " ".join([path.tables, *(table for table, _ in joins)])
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
