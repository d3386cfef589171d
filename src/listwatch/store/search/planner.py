"""The search planner. `plan_query` chooses an access path, and its `QueryPlan` reads the matches along that index.

Each access path gives rows in the order of its own keys. So a search can stop after one page and go on from a key,
and never sorts all its matches. A path only narrows: the query's whole condition is tested on every row that it gives.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from listwatch.errors import QueryError
from listwatch.model.digests import DIGEST_FIELDS
from listwatch.query.fields import FIELDS, find_field
from listwatch.query.tree import WORD, Exact, Group, Match, Node, Range, alternatives, conjuncts, fields_of
from listwatch.store import rows
from listwatch.store.database import ReadTransaction, Row
from listwatch.store.dialect import Dialect, Sql, joined
from listwatch.store.rows import text_hash
from listwatch.store.search.conditions import Conditions, decode
from listwatch.text.times import from_millis, rfc3339

_LABEL_FIELDS = {WORD, "name", "path", "key", "kind", "extension", "binary"}
_LISTING_FIELDS = {"source", "listing", "package", "project", "pinned"}
_SYMBOL_FIELDS = {"referenced-by", "references"}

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
#: Paths are counted up to each of these numbers in turn, until one of them ends below it.
_PROBES = (2_000, 60_000)


class AccessPath(NamedTuple):
    name: str
    #: A FROM clause that ends in `version v`, and the conditions that tie it together.
    tables: str
    condition: Sql
    #: The integers that order the rows. The last is `v.id`.
    keys: tuple[str, ...]
    #: The table that `tables` holds beside `version`, which the planner therefore does not join.
    provides: str = ""
    #: An ORDER BY for `keys`, if it is not just their list.
    order: str = ""
    #: It reads a whole table, so counting its rows may take as long as the query.
    is_scan: bool = False
    #: `condition` without its lower bound, for going on from a key. Of two lower bounds an index uses only one.
    onward: Sql | None = None

    async def count_rows(self, view: ReadTransaction, limit: int) -> int:
        """The number of rows that the path gives, up to `limit`."""
        [(count,)] = await view.fetch(
            f"SELECT count(*) FROM (SELECT 1 FROM {self.tables} WHERE {self.condition.text} LIMIT {limit:d}) probe",
            *self.condition.params,
        )
        return int(count)


class AccessPaths:
    """The access paths that are open to one query."""

    def __init__(self, conditions: Conditions, node: Node) -> None:
        self._conditions = conditions
        self._dialect = conditions.dialect
        self._node = node
        self._parts = conjuncts(node)
        #: Every version, by id.
        self.whole = AccessPath("all", self._version(None), Sql("1 = 1"), ("v.id",), is_scan=True)
        found = (self._digest(), self._name(), self._key(), self._text(), self._kind(), self._listing())
        #: In order of preference, should all be broad.
        self.open = [path for path in (*found, self._host(), self._size(), self._labels(), self.whole) if path]
        self.indexed = [path for path in self.open if not path.is_scan]

    async def add_union(self, view: ReadTransaction, *, is_known_narrow: bool) -> None:
        """Where no one index serves, as for a word that may be a digest, join the paths of the alternatives."""
        for part in (it for it in self._parts if len(alternatives(it)) > 1):
            each = [AccessPaths(self._conditions, it).indexed for it in alternatives(part)]
            if not all(each) or AccessPaths(self._conditions, part).indexed:
                continue
            branches = [paths[0] for paths in each]
            # Each page reads all the rows of every branch, so they must be few.
            if is_known_narrow or all([await it.count_rows(view, _PROBES[-1]) < _PROBES[-1] for it in branches]):
                selects = (it.condition.within(f"SELECT v.id FROM {it.tables} WHERE ") for it in branches)
                among = self._dialect.is_among("v.id", joined(" UNION ALL ", selects))._replace(needs=())
                union = AccessPath("union", self._version(None), among, ("v.id",))
                self.open, self.indexed = [union, *self.open], [union, *self.indexed]
                return

    def _digest(self) -> AccessPath | None:
        for column in DIGEST_FIELDS:
            for part in self._parts:
                if texts := _starts(part, column):
                    heads = list({bytes.fromhex(text) for text in texts})
                    test = Sql("= ?", (heads[0],)) if len(heads) == 1 else Sql("IN ?", (heads,))
                    condition = test.within(f"v.{column} IS NOT NULL AND substr(v.{column}, 1, 4) ")
                    return AccessPath("digest", self._version(f"version_{column}"), condition, ("v.id",))
        return None

    def _name(self) -> AccessPath | None:
        hashes = [text_hash(name.casefold()) for name in self._wholes("name")]
        return self._by_label("name", "name_hash", hashes)

    def _key(self) -> AccessPath | None:
        return self._by_label("key", "key_hash", [text_hash(key) for key in self._wholes("key")])

    def _kind(self) -> AccessPath | None:
        kinds = self._wholes("kind")
        if not kinds or "file" in kinds:
            # `label_kind` leaves files out. Only symbols have a call graph.
            is_graph = any(
                all(isinstance(it, Match | Exact) and it.field in _SYMBOL_FIELDS for it in alternatives(part))
                for part in self._parts
            )
            kinds = ["symbol"] if is_graph else []
        return self._by_label("kind", "kind", kinds)

    def _by_label(self, name: str, column: str, values: list[int] | list[str]) -> AccessPath | None:
        if not values:
            return None
        partial = "{0}.kind != 'file' AND " if column == "kind" else ""
        if len(set(values)) == 1:
            index, condition = f"label_{name}", Sql(f"{partial.format('l')}l.{column} = ?", (values[0],))
        else:
            among = f"SELECT id FROM label one WHERE {partial.format('one')}one.{column} IN ?"
            index, condition = None, Sql(f"l.id IN ({among})", (values,))
        return self._from_labels(name, self._dialect.by_index("label l", index), condition, "l.id")

    def _text(self) -> AccessPath | None:
        needles = list(_needles(self._node))
        if not needles:
            return None
        lookup = self._dialect.labels_holding(needles)
        return self._from_labels("text", lookup.tables, lookup.condition, lookup.id)._replace(order=lookup.order)

    def _labels(self) -> AccessPath | None:
        if not self._only_about(_LABEL_FIELDS):
            return None
        table = self._dialect.by_index("label l", None)
        return self._from_labels("labels", table, Sql("1 = 1"), "l.id")._replace(is_scan=True)

    def _from_labels(self, name: str, tables: str, condition: Sql, label_id: str) -> AccessPath:
        tables = f"{tables} CROSS JOIN {self._version('version_label')}"
        tied = condition.within("", " AND v.label = l.id")
        return AccessPath(name, tables, tied, (label_id, "v.listing", "v.id"), "label")

    def _listing(self) -> AccessPath | None:
        tests = [self._conditions.of(part) for part in self._only_about(_LISTING_FIELDS)]
        tests += [
            self._conditions.dependants(part).within("g.id IN (", ")")
            for part in self._parts
            if isinstance(part, Match) and part.field == "requires"
        ][:1]
        if not tests:
            return None
        tables = f"listing g CROSS JOIN {self._version('version_listing')}"
        tied = joined(" AND ", [*tests, Sql("v.listing = g.id")])
        return AccessPath("listing", tables, tied, ("g.id", "v.id"), "listing")

    def _host(self) -> AccessPath | None:
        tests = [self._conditions.of(part) for part in self._parts if _is_about_host(part)]
        if not tests:
            return None
        tables = f"place p CROSS JOIN {self._version('version_place')}"
        return AccessPath("host", tables, joined(" AND ", [*tests, Sql("v.place = p.id")]), ("p.id", "v.id"), "place")

    def _size(self) -> AccessPath | None:
        ranges = [part for part in self._parts if isinstance(part, Range) and part.field == "size"]
        if not ranges:
            return None
        low, high = max(part.low for part in ranges), min(part.high for part in ranges)
        within, onward = Sql("v.size BETWEEN ? AND ?", (low, high)), Sql("v.size <= ?", (high,))
        return AccessPath("size", self._version("version_size"), within, ("v.size", "v.id"), onward=onward)

    def _version(self, index: str | None) -> str:
        return self._dialect.by_index("version v", index)

    def _only_about(self, fields: set[str]) -> list[Node]:
        return [part for part in self._parts if fields_of(part) <= fields]

    def _wholes(self, field: str) -> list[str]:
        """Values of which the field must have one, in some letter case; none if the query does not say."""
        for part in self._parts:
            values = [_whole(term, field) for term in alternatives(part)]
            if None not in values:
                return [value for value in values if value is not None]
        return []


def _whole(term: Node, field: str) -> str | None:
    if isinstance(term, Exact) and term.field == field:
        return str(term.value)
    return term.parts[0] if isinstance(term, Match) and term.field == field and len(term.parts) == 1 else None


def _starts(part: Node, column: str) -> list[str]:
    """The first four bytes, in hex, of each digest that `part` admits; none if it admits others too."""
    starts = []
    for term in alternatives(part):
        if not isinstance(term, Match | Exact) or term.field != column:
            return []
        starts.append((term.parts[0] if isinstance(term, Match) else str(term.value))[:8])
    return starts if all(re.fullmatch("[0-9a-f]{8}", start) for start in starts) else []


def _is_about_host(part: Node) -> bool:
    # A negation is left out: it also holds for versions that have no place.
    return all(isinstance(term, Match) and term.field == "host" for term in alternatives(part))


def _needles(node: Node) -> Iterator[list[str]]:
    """Lists of texts, such that the name or path of any match holds one text of each list."""
    if isinstance(node, Group) and node.needs == "all":
        for part in node.parts:
            yield from _needles(part)
    elif isinstance(node, Group):
        each = [max(_needles(part), key=lambda texts: min(map(len, texts)), default=[]) for part in node.parts]
        if all(each):
            yield [text for texts in each for text in texts]
    else:
        yield from ([text] for text in _literals(node) if len(text) >= 3)


def _literals(node: Node) -> tuple[str, ...]:
    if isinstance(node, Match) and node.field in (WORD, "name", "path"):
        return node.parts
    if isinstance(node, Exact) and node.field in ("name", "path", "extension"):
        return (("." if node.field == "extension" else "") + str(node.value).casefold(),)
    return ()


async def plan_query(
    view: ReadTransaction, conditions: Conditions, node: Node, goal: Goal, *, resume: str | None = None
) -> "QueryPlan":
    """Plan a query. `resume` names the access path of an earlier page, which is kept if the query has it."""
    paths = AccessPaths(conditions, node)
    tests = [conditions.dialect.row_test(conditions.of(part)) for part in conjuncts(node) or [node]]
    test = joined(" AND ", [*tests, conditions.in_snapshot(node)])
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


async def _narrow_path(view: ReadTransaction, paths: AccessPaths) -> AccessPath | None:
    """A path with few rows, if there is one. Rows are counted, since no statistic knows how rare a word is."""
    for limit in _PROBES:
        best = None
        for path in paths.indexed:
            if (count := await path.count_rows(view, limit)) < limit:
                best, limit = path, count
                if count < _PROBES[0]:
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
