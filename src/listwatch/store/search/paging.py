"""The order of a search's results, and the cursor that says where a page of them stopped."""

import base64
import json
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from listwatch.errors import QueryError
from listwatch.query.fields import FIELDS, find_field
from listwatch.store.dialect import Sql
from listwatch.store.search.conditions import Conditions


class Cursor(NamedTuple):
    #: The snapshot that the first page saw, which all later pages show too.
    last_id: int
    at: int | None
    #: Exact names are one stage, and the other matches the next.
    stage: int = 0
    route: str = ""
    #: The route's keys, or the sorted value and the id, of the last row given.
    after: tuple[int | str | None, ...] = ()

    def encode(self, request: str) -> str:
        body = json.dumps(self, separators=(",", ":")).encode()
        return base64.urlsafe_b64encode(_checksum(body, request) + body).decode().rstrip("=")


def decode_cursor(text: str, request: str) -> Cursor:
    """Raises QueryError, unless `text` was encoded for the same `request`."""
    try:
        data = base64.urlsafe_b64decode(text.strip() + "==")
        if data[:4] != _checksum(data[4:], request):
            raise invalid_cursor()
        last_id, at, stage, route, after = json.loads(data[4:])
        cursor = Cursor(last_id, at, stage, route, tuple(after))
    except (ValueError, TypeError, RecursionError):
        raise invalid_cursor() from None
    if not (is_integer(last_id) and is_integer(stage) and (at is None or is_integer(at))):
        raise invalid_cursor()
    return cursor


def is_integer(value: object) -> bool:
    """Whether a database can take `value` as one."""
    return type(value) is int and abs(value) < 2**63


def invalid_cursor() -> QueryError:
    return QueryError("the cursor is damaged, or belongs to another query or order: start again without it")


def _checksum(body: bytes, request: str) -> bytes:
    return zlib.crc32(request.encode("utf-8", "replace") + body).to_bytes(4)


class Sorting:
    """An order that the user asks for. Unknown values come last either way, and ties are in the order of the log."""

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
