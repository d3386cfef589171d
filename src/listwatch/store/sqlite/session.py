"""Statements on one SQLite connection.

The connection's thread must win the GIL back after every statement and every row, which is slow while the event
loop is parsing. So rows travel in few, large statements, and queued writes are handed over together.
"""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import aiosqlite

from listwatch.store.database import Row

_MAX_PARAMETERS = 32_766
_MARK = re.compile(r"'[^']*'|\?")


class SqliteSession:
    integers = "?"

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection
        self._queued: list[tuple[str, Sequence[Any]]] = []

    async def fetch(self, sql: str, *params: Any) -> list[Row]:
        self.execute(sql, *params)
        return await self.flush()

    async def fetch_many(self, columns: Sequence[str], rest: str, *params: Any) -> list[Row]:
        packed = await self.fetch(f"SELECT json_group_array(json_array({', '.join(columns)})) {rest}", *params)
        rows: list[Row] = json.loads(packed[0][0])
        return rows

    def execute(self, sql: str, *params: Any) -> None:
        self._queued.append(_expand_lists(sql, params))

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        for values, params in _values(len(columns), rows):
            self._queued.append((f"INSERT INTO {table} ({', '.join(columns)}) VALUES {values}", params))

    def update(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        assignments = ", ".join(f"{column} = new.column{n}" for n, column in enumerate(columns[1:], 2))
        for values, params in _values(len(columns), rows):
            sql = (
                f"UPDATE {table} SET {assignments} FROM (VALUES {values}) new WHERE {table}.{columns[0]} = new.column1"
            )
            self._queued.append((sql, params))

    def index_labels(self, labels: Sequence[tuple[int, str]]) -> None:
        self.insert("label_text", ("rowid", "text"), labels)

    def unindex_labels(self, labels: Sequence[tuple[int, str]]) -> None:
        self.insert("label_text", ("label_text", "rowid", "text"), [("delete", *label) for label in labels])

    async def flush(self) -> list[Row]:
        """Run the queued statements in order, and return the rows of the last."""
        queued, self._queued = self._queued, []
        results = await asyncio.gather(
            *(self._connection.execute_fetchall(sql, params) for sql, params in queued), return_exceptions=True
        )
        rows: list[Row] = []
        for result in results:
            if isinstance(result, BaseException):
                raise result
            rows = list(result)
        return rows


def _values(width: int, rows: Sequence[Row]) -> Iterator[tuple[str, list[Any]]]:
    """VALUES lists with their parameters. Their lengths are powers of two, so that prepared statements are reused."""
    marks = f"({','.join('?' * width)})"
    start = 0
    while start < len(rows):
        count = 1 << min(len(rows) - start, _MAX_PARAMETERS // width, 1024).bit_length() - 1
        yield ",".join([marks] * count), list(chain.from_iterable(rows[start : start + count]))
        start += count


def _expand_lists(sql: str, params: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    if not any(isinstance(param, list) for param in params):
        return sql, params
    remaining, flat = iter(params), list[Any]()

    def expand(mark: re.Match[str]) -> str:
        if mark[0] != "?":
            return mark[0]
        param = next(remaining)
        if not isinstance(param, list):
            flat.append(param)
            return "?"
        if param and isinstance(param[0], bytes):
            flat.extend(param)
            return f"({','.join('?' * len(param))})"
        flat.append(json.dumps(param, ensure_ascii=False))
        return "(SELECT value FROM json_each(?))"

    return _MARK.sub(expand, sql), flat
