"""An order that the user asks for. Unknown values come last either way, and ties are in the order of the log."""

from collections.abc import Sequence

from listwatch.errors import QueryError
from listwatch.query.fields import FIELDS, find_field
from listwatch.store.conditions import Conditions
from listwatch.store.cursors import invalid_cursor, is_integer
from listwatch.store.sql import Sql


class Sorting:
    def __init__(self, text: str, conditions: Conditions) -> None:
        """`text` is a field's name, with "-" before it for the highest first. Raises QueryError."""
        text = text.strip()
        self._is_descending = text.startswith("-")
        try:
            field = find_field(text[1:] if text.startswith(("-", "+")) else text, changes=False)
        except QueryError:
            field = None
        if not field or not field.sortable:
            sortable = ", ".join(each.name for each in FIELDS if each.sortable)
            raise QueryError(f"cannot sort by {text!r}: use one of {sortable}, with - before it for the highest first")
        self._is_text = field.type not in ("size", "time")
        value = conditions.value(field.name).text
        self.value = conditions.dialect.sort_key(value) if self._is_text else value
        self.order = f"{self.value} {'DESC' if self._is_descending else 'ASC'} NULLS LAST, v.id"

    def after(self, position: Sequence[int | str | None]) -> Sql:
        """The rows that follow the one with this value and id."""
        if not position:
            return Sql("1 = 1")
        if len(position) != 2 or not is_integer(position[1]):
            raise invalid_cursor()
        value, number = position
        if value is None:
            return Sql(f"{self.value} IS NULL AND v.id + 0 > ?", (number,))
        if not (_is_text(value) if self._is_text else is_integer(value)):
            raise invalid_cursor()
        beyond = f"{self.value} {'<' if self._is_descending else '>'} ?"
        return Sql(f"({beyond} OR {self.value} = ? AND v.id > ? OR {self.value} IS NULL)", (value, value, number))


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not any("\ud800" <= character <= "\udfff" for character in value)
