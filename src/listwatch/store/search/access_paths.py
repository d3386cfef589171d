"""The access paths: the indexes through which a query's rows can be found.

Each gives rows in the order of its own keys. So a search can stop after one page and go on from a key, and never sorts
all its matches. A path only narrows: the query's whole condition is tested on every row that it gives.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from listwatch.model.digests import DIGEST_FIELDS
from listwatch.query.tree import (
    WORD,
    Exact,
    Group,
    Match,
    Node,
    Range,
    Releases,
    alternatives,
    conjuncts,
    fields_of,
)
from listwatch.store.database import ReadTransaction
from listwatch.store.dialect import Sql, joined
from listwatch.store.rows import text_hash
from listwatch.store.search.conditions import Conditions

_LABEL_FIELDS = {WORD, "name", "path", "key", "kind", "extension", "binary"}
_LISTING_FIELDS = {"source", "listing", "package", "project", "pinned"}
_SYMBOL_FIELDS = {"referenced-by", "references"}

#: Paths are counted up to each of these numbers in turn, until one of them ends below it.
PROBES = (2_000, 60_000)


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
        by_label = (self._name(), self._key(), self._text(), self._kind())
        found = (self._digest(), self._releases(), *by_label, self._listing())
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
            if is_known_narrow or all([await it.count_rows(view, PROBES[-1]) < PROBES[-1] for it in branches]):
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

    def _releases(self) -> AccessPath | None:
        """The newest listings first. A release's own entry has its listing's name for a key."""
        named = [part.listings for part in self._parts if isinstance(part, Releases)]
        if not named:
            return None
        own = self._dialect.by_index("label own", "label_key")
        tables = f"listing g CROSS JOIN {own} CROSS JOIN {self._version('version_label')}"
        tied = "g.id IN ? AND own.key_hash = g.name_hash AND v.label = own.id AND v.listing = g.id"
        fewest = min(named, key=len)
        condition = Sql(tied, (list(fewest),))
        return AccessPath("releases", tables, condition, ("-g.id", "v.id"), "listing", "g.id DESC, v.id")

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
