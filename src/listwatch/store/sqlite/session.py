"""Statements on one SQLite connection.

The connection's thread must win the GIL back after every statement and every row, which is slow while the event
loop is parsing. So rows travel in few, large statements, and queued writes are handed over together.
"""

import asyncio
import json
import re
import sqlite3
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import aiosqlite

from listwatch.store.database import Row
from listwatch.store.sqlite.dialect import FUNCTIONS
from listwatch.text.times import now

Statement = tuple[str, Sequence[Any]]

#: No table is so wide that this many rows exceed SQLite's 32,766 parameters.
_MAX_ROWS = 1024
#: Batches that may wait for the connection's thread, each with its parameters.
_MOST_SENT = 12
_MARK = re.compile(r"'[^']*'|\?")


class Connection(aiosqlite.Connection):
    """aiosqlite's connection, able to run several statements in one trip to its thread.

    That takes its private `_execute` and `_conn`, which is why pyproject.toml bounds its version.
    """

    def __init__(self, uri: str, timeout: float) -> None:
        def connect() -> sqlite3.Connection:
            # Should a failed statement end the transaction, this isolation level keeps any later one from committing
            # by itself.
            connection = sqlite3.connect(uri, timeout=timeout, isolation_level="IMMEDIATE", uri=True)
            for name, function in FUNCTIONS.items():
                connection.create_function(name, 1, function, deterministic=True)
            return connection

        super().__init__(connect, iter_chunk_size=64)

    async def run(self, statements: Sequence[Statement], failures: list[Exception]) -> list[list[Row]]:
        """Run statements up to the first that fails, and return the rows of each.

        Calls that share `failures` may be under way together. Once one has failed, the later ones raise its error.
        """
        results: list[list[Row]] = await self._execute(self._run, statements, failures)  # type: ignore[no-untyped-call]
        return results

    def _run(self, statements: Sequence[Statement], failures: list[Exception]) -> list[list[Row]]:
        if failures:
            raise failures[0]
        try:
            return [self._conn.execute(sql, params).fetchall() for sql, params in statements]
        except Exception as error:
            failures.append(error)
            raise


class SqliteSession:
    integers = "?"

    def __init__(self, connection: Connection) -> None:
        self.began = now()
        self._connection = connection
        self._queued: list[Statement] = []
        self._sent: deque[asyncio.Task[None]] = deque()
        #: Nothing may follow statements that have failed, least of all a commit.
        self._failures: list[Exception] = []

    async def fetch(self, sql: str, *params: Any) -> list[Row]:
        self.execute(sql, *params)
        return (await self.flush())[-1]

    async def fetch_many(self, columns: Sequence[str], rest: str, *params: Any) -> list[Row]:
        # One JSON text costs far less than as many rows, each of which would take the interpreter's lock.
        sql = f"SELECT group_concat(json_array({', '.join(columns)})) {rest}"
        [(packed,)] = await self.fetch(sql, *params)
        rows: list[Row] = json.loads(f"[{packed or ''}]")
        return rows

    async def send(self) -> None:
        if len(self._sent) == _MOST_SENT:
            await self._sent.popleft()
        queued, self._queued = self._queued, []
        self._sent.append(asyncio.create_task(self._run_unheeded(queued)))
        # The task hands the statements to the connection's thread at its first step.
        await asyncio.sleep(0)

    async def _run_unheeded(self, statements: list[Statement]) -> None:
        # The next flush raises the error.
        with suppress(Exception):
            await self._connection.run(statements, self._failures)

    def execute(self, sql: str, *params: Any) -> None:
        self._queued.append(_expand_lists(sql, params))

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        if rows:
            self.insert_columns(table, dict(zip(columns, zip(*rows, strict=True), strict=True)))

    def insert_columns(self, table: str, columns: Mapping[str, Sequence[Any]]) -> None:
        # A failure ends the transaction anyway. Saying so spares SQLite a journal with which to undo the statement.
        for values, params in _values(list(columns.values())):
            self._queued.append((f"INSERT OR ROLLBACK INTO {table} ({', '.join(columns)}) VALUES {values}", params))

    def update(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        if not rows:
            return
        assignments = ", ".join(f"{column} = new.column{n}" for n, column in enumerate(columns[1:], 2))
        for values, params in _values(list(zip(*rows, strict=True))):
            sql = (
                f"UPDATE {table} SET {assignments} FROM (VALUES {values}) new WHERE {table}.{columns[0]} = new.column1"
            )
            self._queued.append((sql, params))

    async def positions(self, columns: Mapping[str, Sequence[Any]], rest: str) -> list[int]:
        first, numbers = len(self._queued), range(len(next(iter(columns.values()))))
        for values, params in _values([numbers, *columns.values()]):
            given = f"given (number, {', '.join(columns)}) AS (VALUES {values})"
            self._queued.append((f"WITH {given} SELECT json_group_array(given.number) FROM given {rest}", params))
        return [number for [(found,)] in (await self.flush())[first:] for number in json.loads(found)]

    def index_labels(self, ids: Sequence[int], texts: Sequence[str]) -> None:
        if not ids:
            return
        # An array is made in a fifth of the time of an object.
        first, by_id = (ids[0], texts) if isinstance(ids, range) else (0, dict(zip(ids, texts, strict=True)))
        # In one statement, since each makes a segment of the index that must later be merged.
        self.execute(
            "INSERT INTO label_text (rowid, text) SELECT ? + key, value FROM json_each(?)",
            *(first, json.dumps(by_id, ensure_ascii=False)),
        )

    def unindex_labels(self, labels: Sequence[tuple[int, str]]) -> None:
        self.insert("label_text", ("label_text", "rowid", "text"), [("delete", *label) for label in labels])

    async def flush(self) -> list[list[Row]]:
        """Run the queued statements in order, and return the rows of each."""
        queued, self._queued = self._queued, []
        return await self._connection.run(queued, self._failures)

    async def rollback(self) -> None:
        # What was sent is either dropped here, or lies before the rollback in the thread's queue.
        for task in self._sent:
            task.cancel()
        await asyncio.shield(self._connection.rollback())


def _values(columns: Sequence[Sequence[Any]]) -> Iterator[tuple[str, list[Any]]]:
    """VALUES lists with their parameters. Their lengths are powers of two, so that prepared statements are reused."""
    total, start = len(columns[0]), 0
    # Binding takes a good part of an insert's time, and many columns hold one value throughout: that is bound once.
    constants: list[Any] = []
    varying, marks = [], []
    for column in columns:
        if column and column[0] == column[-1] and column.count(column[0]) == total:
            constants.append(column[0])
            marks.append(f"?{len(constants)}")
        else:
            varying.append(column)
            marks.append("?")
    row = f"({','.join(marks)})"
    # SQLite gives a plain mark the number after the highest so far, so those of the first row are numbered too.
    numbers = count(len(constants) + 1)
    first_row = f"({','.join(f'?{next(numbers)}' if mark == '?' else mark for mark in marks)})"
    while start < total:
        rows = 1 << min(total - start, _MAX_ROWS).bit_length() - 1
        params: list[Any] = constants + [None] * (rows * len(varying))
        for place, column in enumerate(varying, len(constants)):
            params[place :: len(varying)] = column[start : start + rows]
        yield ",".join([first_row] + [row] * (rows - 1)), params
        start += rows


def _expand_lists(sql: str, params: Sequence[Any]) -> Statement:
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
