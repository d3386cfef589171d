"""PostgreSQL's spelling of what `store.dialect` asks for."""

import re

from listwatch.store.dialect import Needles, Sql, TextLookup

_MEMBERS = """json_each(v.attrs::json) member WHERE replace(lower(member.key COLLATE "C"), '-', '_') = ?"""


class PostgresDialect:
    table_columns = """
        SELECT c.relname::text, a.attname::text, coalesce(array_position(k.conkey, a.attnum), 0),
            format_type(a.atttypid, NULL)
        FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
        WHERE c.relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()) AND c.relkind = 'r'
        ORDER BY 1, a.attnum
    """

    def hex(self, column: str) -> str:
        return f"encode({column}, 'hex')"

    def same(self, value: str, other: str) -> str:
        return f"{value} IS NOT DISTINCT FROM {other}"

    def like(self, text: str) -> str:
        is_wide = f"length({text}) != octet_length({text})"
        return f"""CASE WHEN {is_wide} THEN fold_case({text}) ELSE lower(({text}) COLLATE "C") END LIKE ?"""

    def sort_key(self, text: str) -> str:
        return f'({text}) COLLATE "C"'

    def url_path(self, path: str) -> str:
        return f"CASE WHEN {path} ~ '[^A-Za-z0-9_.~/-]' THEN url_path({path}) ELSE {path} END"

    def any_attr(self, name: str | None, condition: Sql) -> Sql:
        below = Sql("(SELECT v.attrs AS value)")
        if name is not None:
            below = Sql(f"(SELECT member.value FROM {_MEMBERS})", (name,))
        return Sql(
            f"v.attrs IS NOT NULL AND EXISTS (SELECT 1 FROM (SELECT leaf #>> '{{}}' AS text FROM {below.text} top, "
            "jsonb_path_query(top.value::jsonb, 'strict $.**') leaf "
            f"WHERE jsonb_typeof(leaf) NOT IN ('array', 'object')) a WHERE {condition.text})",
            below.params + condition.params,
        )

    def attr(self, name: str) -> Sql:
        return Sql(f"(SELECT member.value #>> '{{}}' FROM {_MEMBERS} LIMIT 1)", (name,))

    def labels_holding(self, needles: Needles) -> TextLookup:
        tests = " AND ".join(f"({' OR '.join(['t.text LIKE ?'] * len(either))})" for either in needles)
        patterns = tuple("%" + re.sub(r"[\\%_]", r"\\\g<0>", needle) + "%" for either in needles for needle in either)
        return TextLookup(
            "label_text t CROSS JOIN label l",
            Sql(f"{tests} AND l.id = t.id", patterns),
            "t.id",
            "t.id, v.listing, v.id",
        )

    def by_index(self, table: str, index: str | None) -> str:
        return table

    def row_test(self, condition: Sql) -> Sql:
        # The planner takes most tests to leave one row in 200, and after a few of them expects less than a page. It
        # would then find and sort all matches, where the path could stop early. A CASE is taken to leave half.
        return condition.within("CASE WHEN ", " THEN true ELSE false END")

    def is_among(self, column: str, select: Sql) -> Sql:
        # Given IN and a LIMIT, the planner may walk the whole table in the hope of an early match.
        return select.within(f"{column} = ANY (ARRAY(", "))")

    def id_list(self, select: str) -> str:
        return f"SELECT array_to_string(ARRAY({select}), ',')"
