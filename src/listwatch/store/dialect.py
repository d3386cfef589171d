"""A piece of SQL with its parameters, and the pieces that the backends spell differently."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol


class Sql(NamedTuple):
    text: str
    params: tuple[Any, ...] = ()
    #: The tables beside `version` that the text refers to. The search planner joins them.
    needs: tuple[str, ...] = ()

    def within(self, before: str, after: str = "") -> "Sql":
        return self._replace(text=before + self.text + after)


def joined(separator: str, pieces: Iterable[Sql]) -> Sql:
    listed = list(pieces)
    params, needs = (p for it in listed for p in it.params), (table for it in listed for table in it.needs)
    return Sql(separator.join(it.text for it in listed), tuple(params), tuple(needs))


def like_pattern(parts: Iterable[str]) -> str:
    """For `Dialect.like`: the pattern of these texts with anything between them."""
    return "%".join(re.sub(r"[\\%_]", r"\\\g<0>", part) for part in parts)


#: Case-folded texts of three characters or more. A label's search text must hold one of each inner sequence.
Needles = Sequence[Sequence[str]]


class TextLookup(NamedTuple):
    """The labels that may hold some needles. It may give too many, but never too few."""

    #: A FROM clause that includes `label l`.
    tables: str
    condition: Sql
    #: The label's id, as the index is sorted by it.
    id: str
    #: The ORDER BY that gives rows by `id`, `v.listing` and `v.id`, once `version v` is joined by `version_label`.
    order: str


class Dialect(Protocol):
    #: A statement that lists every column: its table, name, place in the primary key (from 1, else 0) and type.
    table_columns: str

    def hex(self, column: str) -> str:
        """A blob as lower-case hex; NULL or empty for NULL."""

    def same(self, value: str, other: str) -> str:
        """Whether two values are equal, or both NULL."""

    def like(self, text: str) -> str:
        """Whether `text`, case-folded, fits one parameter: a folded LIKE pattern with backslash as its escape."""

    def sort_key(self, text: str) -> str:
        """`text` such that it sorts by code point."""

    def url_path(self, path: str) -> str:
        """`path`, percent-encoded as `urllib.parse.quote` does it."""

    def any_attr(self, name: str | None, condition: Sql) -> Sql:
        """Whether `condition` holds for `a.text`, the text of some string, number or truth value in `v.attrs`.

        With `name`, only values at or below that key count. Keys compare in lower case, with - as _.
        """

    def attr(self, name: str) -> Sql:
        """The value of that key in `v.attrs` as text; a list or an object as JSON."""

    def labels_holding(self, needles: Needles) -> TextLookup: ...

    def by_index(self, table: str, index: str | None) -> str:
        """A table and its alias, to be read through `index`, or by id. A hint: a backend may ignore it."""

    def row_test(self, condition: Sql) -> Sql:
        """`condition` as a test of each row that an access path gives, from which the database is to infer nothing."""

    def is_among(self, column: str, select: Sql) -> Sql:
        """`column IN (select)`, where the select gives few rows and is to be run first."""

    def id_list(self, select: str) -> str:
        """A statement with one value: the column `id` of `select`, in order, as text with commas between."""
