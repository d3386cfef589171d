"""SQLite's spelling of what `store.dialect` asks for."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from listwatch.store.dialect import Needles, Sql, TextLookup

#: The Python functions of one argument that every connection offers to SQL.
FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    # LIKE stops reading at a NUL, which would hide the rest of a name.
    "casefold": lambda text: text and text.casefold().replace("\0", "\ufffd"),
    "url_path": lambda path: path and quote(path),
}

_ATTR_NAME = "replace(lower(member.key), '-', '_') = ?"
_MAX_TRIGRAMS = 12


class SqliteDialect:
    table_columns = (
        "SELECT t.name, c.name, c.pk, c.type FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*'"
    )

    def hex(self, column: str) -> str:
        return f"lower(hex({column}))"

    def same(self, value: str, other: str) -> str:
        return f"{value} IS {other}"

    def like(self, text: str) -> str:
        # LIKE ignores the case of ASCII letters by itself, and a call into Python costs ten times as much.
        is_wide = f"length({text}) != length(CAST({text} AS BLOB))"
        return f"CASE WHEN {is_wide} THEN casefold({text}) ELSE {text} END LIKE ? ESCAPE '\\'"

    def sort_key(self, text: str) -> str:
        return text

    def url_path(self, path: str) -> str:
        return f"CASE WHEN {path} GLOB '*[^A-Za-z0-9_.~/-]*' THEN url_path({path}) ELSE {path} END"

    def any_attr(self, name: str | None, condition: Sql) -> Sql:
        text = "CASE WHEN leaf.type IN ('true', 'false') THEN leaf.type ELSE CAST(leaf.atom AS TEXT) END"
        if name is None:
            leaves = Sql("json_tree(v.attrs) leaf")
        else:
            value = (
                "CASE WHEN member.type IN ('array', 'object') THEN member.value "
                "WHEN member.type IN ('true', 'false') THEN member.type ELSE json_quote(member.atom) END"
            )
            leaves = Sql(f"json_each(v.attrs) member, json_tree({value}) leaf WHERE {_ATTR_NAME}", (name,))
        return Sql(
            f"v.attrs IS NOT NULL AND EXISTS (SELECT 1 FROM (SELECT {text} AS text FROM {leaves.text}) a "
            f"WHERE {condition.text})",
            leaves.params + condition.params,
        )

    def attr(self, name: str) -> Sql:
        text = "CASE WHEN member.type IN ('true', 'false') THEN member.type ELSE CAST(member.value AS TEXT) END"
        return Sql(f"(SELECT {text} FROM json_each(v.attrs) member WHERE {_ATTR_NAME})", (name,))

    def labels_holding(self, needles: Needles) -> TextLookup:
        match = " AND ".join(f"({' OR '.join(map(_trigrams, either))})" for either in needles)
        return TextLookup(
            "label_text t CROSS JOIN label l",
            Sql("label_text MATCH ? AND l.id = t.rowid", (match,)),
            "t.rowid",
            # Naming columns of `v` too would make SQLite sort every match before it gives the first. The loops
            # are nested in a fixed order and the inner one follows its index, which gives the rest of the order.
            "t.rowid",
        )

    def by_index(self, table: str, index: str | None) -> str:
        return f"{table} INDEXED BY {index}" if index else f"{table} NOT INDEXED"

    def row_test(self, condition: Sql) -> Sql:
        # Else SQLite may start or end its walk of the path's index at this condition's bounds, which can be wider.
        return condition.within("CASE WHEN ", " THEN 1 END")

    def is_among(self, column: str, select: Sql) -> Sql:
        return select.within(f"{column} IN (", ")")

    def id_list(self, select: str) -> str:
        return f"SELECT group_concat(id) FROM ({select})"


def _trigrams(needle: str) -> str:
    """An FTS query for trigrams that span the needle. The index keeps no positions, so it cannot match a phrase."""
    last = len(needle) - 3
    starts = [*range(0, last, max(2, last // _MAX_TRIGRAMS + 1)), last]
    quoted = ('"' + needle[start : start + 3].replace('"', '""') + '"' for start in starts)
    return f"({' AND '.join(dict.fromkeys(quoted))})"
