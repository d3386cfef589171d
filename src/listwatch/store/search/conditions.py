"""A query's syntax tree as a condition on `version v`, `label l`, `listing g`, `source s` and `place p`."""

from dataclasses import dataclass

from listwatch.model.digests import DIGEST_FIELDS
from listwatch.query.fields import ATTRS_PREFIX
from listwatch.query.tree import WORD, Exact, Group, Match, Node, Not, Range, Releases, Versions, any_of
from listwatch.store import rows
from listwatch.store.dialect import Dialect, Sql, joined, like_pattern

_REMOVED = rows.TYPES.index("removed")
_VALUES = {
    "name": "l.name",
    "path": rows.PATH,
    "extension": "nullif(l.extension, '')",
    "kind": "l.kind",
    "key": "l.key",
    "binary": "l.is_binary",
    "source": "s.name",
    "listing": "g.name",
    "package": "g.package",
    "project": "g.project",
    "pinned": "g.pinned",
    "host": "p.host",
    "size": "v.size",
    "size_exact": "CASE WHEN v.size IS NULL THEN NULL WHEN v.size_slack IS NULL THEN 1 ELSE 0 END",
    "modified": "v.modified",
    "first_seen": "coalesce(v.first_seen, v.at)",
    "last_changed": "v.at",
    "crawl": "v.crawl",
    "change": f"(v.flags & {rows.TYPE_MASK})",
    "delta": f"nullif((v.flags & {rows.DELTA_MASK}) >> {rows.DELTA_SHIFT}, 0)",
    "baseline": f"(v.flags & {rows.BASELINE}) / {rows.BASELINE}",
    "mutated": f"(v.flags & {rows.MUTATED}) / {rows.MUTATED}",
}
#: The tables beside `version` from which each field's value comes.
_NEEDS = {
    **dict.fromkeys((WORD, "name", "path", "extension", "kind", "key", "binary", "requires"), ("label",)),
    **dict.fromkeys(("listing", "package", "project", "pinned"), ("listing",)),
    "source": ("listing", "source"),
    "host": ("place",),
    "url": ("label", "place"),
}
_ATTRS = {
    "mime": "mime",
    "country": "country",
    "network": "network",
    "referenced-by": "referenced_by",
    "references": "references",
}
_CODES: dict[str, tuple[str | None, ...]] = {"change": rows.TYPES, "delta": rows.DELTAS}


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The entries as they were once change `last_id` had been recorded; with `at`, as they were at that time."""

    last_id: int
    at: int | None = None
    #: The log has grown past `last_id`.
    is_behind: bool = False

    def holds(self, version: str, label: str) -> str:
        """A condition: the version is its entry's current one in this snapshot. It uses the label if `is_behind`."""
        v = version
        stood = f"{v}.until IS NULL" if self.at is None else f"{v}.until IS NULL OR {v}.until > {self.at:d}"
        if self.is_behind:
            # `until` is a time, and times repeat. Only the id of the next version says whether that came later.
            stood += f" OR (({v}.flags & {rows.TYPE_MASK}) != {_REMOVED} AND {self._is_last(v, label)})"
        return f"{self.has_begun(v)} AND ({stood})"

    def has_begun(self, version: str) -> str:
        """A condition: the version had been recorded."""
        in_time = "" if self.at is None else f" AND {version}.at <= {self.at:d}"
        return f"{version}.id + 0 <= {self.last_id:d}{in_time}"

    def is_delisted(self) -> str:
        """A condition: `v` is the removal of a package's release, which has not come back."""
        return (
            f"(v.flags & {rows.TYPE_MASK}) = {_REMOVED} AND {self.has_begun('v')} AND EXISTS ("
            "SELECT 1 FROM label own CROSS JOIN listing held WHERE own.id = v.label AND own.kind = 'release' "
            f"AND held.id = v.listing AND held.package IS NOT NULL AND {self._is_last('v', 'own')})"
        )

    def _is_last(self, version: str, label: str) -> str:
        return (
            f"NOT EXISTS (SELECT 1 FROM label twin CROSS JOIN version later WHERE twin.key_hash = {label}.key_hash "
            f"AND twin.kind = {label}.kind AND twin.key = {label}.key AND later.label = twin.id "
            f"AND later.listing = {version}.listing AND later.id > {version}.id AND {self.has_begun('later')})"
        )


class Conditions:
    """Compiles queries to SQL for one snapshot of the entries, or with None for the whole log."""

    def __init__(self, dialect: Dialect, snapshot: Snapshot | None) -> None:
        self.dialect = dialect
        self.snapshot = snapshot

    def of(self, node: Node) -> Sql:
        """A condition that can stand between ANDs and ORs as it is."""
        if isinstance(node, Not):
            return self.of(node.part).within("(", ") IS NOT TRUE")
        if isinstance(node, Group):
            if not node.parts:
                return Sql("1 = 1")
            if node.needs == "all":
                return joined(" AND ", map(self.of, node.parts))
            return joined(" OR ", map(self.of, node.parts)).within("(", ")")
        if isinstance(node, Versions):
            return Sql("g.package IN ?", (list(node.releases),), needs=("listing",))
        if isinstance(node, Range):
            return Sql(f"{_VALUES[node.field]} BETWEEN ? AND ?", (node.low, node.high))
        if isinstance(node, Releases):
            is_own = "l.kind = 'release' AND l.key = g.name"
            return Sql(f"({is_own} AND v.listing + 0 IN ?)", (list(node.listings),), ("label", "listing"))
        if node.field == "attrs" or _attr_name(node.field):
            return self.dialect.any_attr(_attr_name(node.field), self._test("a.text", node))
        if node.field == "source":
            named = self._test("named.name", node).within("SELECT named.id FROM source named WHERE ")
            return _among("g.source", named)._replace(needs=("listing",))
        test = self._exact(node) if isinstance(node, Exact) else self._match(node)
        return test._replace(needs=_NEEDS.get(node.field, ()))

    def in_snapshot(self, node: Node) -> Sql:
        """The versions that a query searches: the current ones, and delisted releases whose digest it names."""
        if not self.snapshot:
            return Sql("1 = 1")
        current = Sql(self.snapshot.holds("v", "l"), needs=("label",) if self.snapshot.is_behind else ())
        if not (digests := _digests(node)):
            return current
        delisted = self.of(any_of(*digests)).within("", f" AND {self.snapshot.is_delisted()}")
        return self.dialect.row_test(joined(" OR ", [current, delisted]))

    def value(self, field: str) -> Sql:
        """The field's value, to sort or count by. `decode` undoes the store's codes."""
        if name := _attr_name(field):
            return self.dialect.attr(name)
        if field in DIGEST_FIELDS:
            return Sql(f"nullif({self.dialect.hex(f'v.{field}')}, '')")
        if field == "url":
            tail = f"{self.dialect.url_path(rows.PATH)} || CASE l.kind WHEN 'dir' THEN '/' ELSE '' END"
            return Sql(f"coalesce(v.url, p.prefix || {tail})", needs=_NEEDS[field])
        return Sql(_VALUES[field], needs=_NEEDS.get(field, ()))

    def dependants(self, node: Match) -> Sql:
        """A SELECT of the listings that have a dependency on the project that `node` names."""
        from listwatch.text.purl import NORMALISED_NAMES

        found, spellings = self._test("needed.name", node), [node.parts]
        for purl_type, normalise in NORMALISED_NAMES.items():
            if (parts := tuple(map(normalise, node.parts))) != node.parts:
                spellings.append(parts)
                respelled = self._test("needed.name", Match(node.field, parts))
                of_type = respelled.within(f"holder.name LIKE 'pkg:{purl_type}/%' AND ")
                found = joined(" OR ", [found, of_type]).within("(", ")")
        index = "label_kind"
        if len(node.parts) == 1:
            index = "label_name"
            hashes = [rows.text_hash(parts[0]) for parts in spellings]
            found = joined(" AND ", [Sql("needed.name_hash IN ?", (hashes,)), found])
        stood = f" AND {self.snapshot.holds('need', 'needed')}" if self.snapshot else ""
        return found.within(
            f"SELECT need.listing FROM {self.dialect.by_index('label needed', index)} "
            f"CROSS JOIN {self.dialect.by_index('version need', 'version_label')} CROSS JOIN listing holder "
            "WHERE needed.kind = 'dependency' AND needed.kind != 'file' AND need.label = needed.id "
            f"AND holder.id = need.listing{stood} AND "
        )

    def _exact(self, node: Exact) -> Sql:
        field, value = node.field, node.value
        if isinstance(value, bool):
            return Sql(f"{_VALUES[field]} = {value:d}")
        if field in _CODES:
            return Sql(f"{_VALUES[field]} = {_CODES[field].index(value)}")
        if field in DIGEST_FIELDS:
            return Sql(f"v.{field} = ?", (bytes.fromhex(value),))
        if field == "path" and value.endswith("/"):
            return Sql(f"substr({rows.PATH}, 1, {len(value):d}) = ?", (value,))
        if field == "extension":
            return Sql("l.extension = ?", (value,))
        return self._test(self.value(field).text, node)

    def _match(self, node: Match) -> Sql:
        if node.field == WORD:
            return joined(" OR ", [self._test(rows.PATH, node), self._test("l.name", node)]).within("(", ")")
        if node.field == "requires":
            return _among("v.listing", self.dependants(node)).within("(l.kind = 'release' AND ", ")")
        return self._test(self.value(node.field).text, node)

    def _test(self, text: str, node: Match | Exact) -> Sql:
        if isinstance(node, Exact):
            return Sql(f"{text} = ?", (node.value,))
        return Sql(self.dialect.like(text), (like_pattern(node.parts),))


def decode(field: str, code: int) -> str | None:
    """The choice that `Conditions.value` gives as a number."""
    return _CODES[field][code]


def _digests(node: Node) -> list[Node]:
    """The terms that ask for a digest, or for the start of one."""
    if isinstance(node, Group):
        return [term for part in node.parts for term in _digests(part)]
    is_named = isinstance(node, Exact) or (isinstance(node, Match) and node.parts[0])
    return [node] if is_named and not isinstance(node, Not) and node.field in DIGEST_FIELDS else []


def _among(column: str, select: Sql) -> Sql:
    """`column IN (select)`, written so that SQLite does not leave the access path for it, nor PostgreSQL join it."""
    return select.within(f"({column} + 0 IN (", ")) IS TRUE")


def _attr_name(field: str) -> str | None:
    return field.removeprefix(ATTRS_PREFIX) if field.startswith(ATTRS_PREFIX) else _ATTRS.get(field)
