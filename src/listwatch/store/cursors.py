"""Where a search stopped, in a form that can be handed to a client and taken back."""

import base64
import json
import zlib
from typing import NamedTuple

from listwatch.errors import QueryError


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
