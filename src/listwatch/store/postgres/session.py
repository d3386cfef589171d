"""Statements on one PostgreSQL connection. Other nodes wait while a writer is at work, so round trips are few."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count
from typing import Any, NamedTuple

from listwatch.store.database import Row
from listwatch.store.postgres.connections import Connection, Connections

#: The SQL type of each column, by table and column.
Types = Mapping[tuple[str, str], str]

_MARK = re.compile(r"'[^']*'|(?P<among>\b(?P<negated>NOT )?IN )?\?")
#: From this many rows on, COPY is worth its extra round trips.
_BULK = 200
#: A statement that receives rows for long would look like a stalled node's.
_MOST_COPIED = 20_000


class _Statement(NamedTuple):
    sql: str
    params: Sequence[Any] = ()


class _Copy(NamedTuple):
    table: str
    columns: Sequence[str]
    rows: Sequence[Row]


class PostgresReadTransaction:
    integers = "(SELECT unnest(?::bigint[]) AS value)"

    def __init__(self, connections: Connections, connection: Connection) -> None:
        self._connections = connections
        self._connection = connection

    async def fetch(self, sql: str, *params: Any) -> list[Row]:
        statement = _with_parameters(sql, params)
        with self._connections.explained(self._connection):
            records = await self._connection.fetch(statement.sql, *statement.params)
        return list(map(tuple, records))

    async def fetch_many(self, columns: Sequence[str], rest: str, *params: Any) -> list[Row]:
        return await self.fetch(f"SELECT {', '.join(columns)} {rest}", *params)


class PostgresWriteTransaction(PostgresReadTransaction):
    def __init__(self, connections: Connections, connection: Connection, types: Types, began: datetime) -> None:
        super().__init__(connections, connection)
        self.began = began
        #: Rows, by table.
        self.inserted: Counter[str] = Counter()
        self._types = types
        self._queued: list[_Statement | _Copy] = []

    async def fetch(self, sql: str, *params: Any) -> list[Row]:
        await self.flush()
        return await super().fetch(sql, *params)

    async def send(self) -> None:
        """A flush takes turns with the server, statement by statement, so it cannot go on beside the caller."""

    def execute(self, sql: str, *params: Any) -> None:
        literals = [_integer_literal(param) for param in params]
        if None in literals:
            self._queued.append(_with_parameters(sql, params))
            return
        # Statements without parameters can travel together. Only integers are ever written into one.
        sql = _marked(sql, [literal or "" for literal in literals])
        if self._queued and isinstance(last := self._queued[-1], _Statement) and not last.params:
            self._queued[-1] = _Statement(f"{last.sql};\n{sql}")
        else:
            self._queued.append(_Statement(sql))

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        self.inserted[table] += len(rows)
        if len(rows) >= _BULK:
            for start in range(0, len(rows), _MOST_COPIED):
                self._queued.append(_Copy(table, columns, rows[start : start + _MOST_COPIED]))
        elif rows:
            sql = f"INSERT INTO {table} ({', '.join(columns)}) SELECT * FROM {self._unnest(table, columns)}"
            self._queued.append(_Statement(sql, list(zip(*rows, strict=True))))

    def insert_columns(self, table: str, columns: Mapping[str, Sequence[Any]]) -> None:
        self.insert(table, list(columns), list(zip(*columns.values(), strict=True)))

    def update(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        if rows:
            key, assignments = columns[0], ", ".join(f"{column} = new.{column}" for column in columns[1:])
            sql = (
                f"UPDATE {table} SET {assignments} FROM {self._unnest(table, columns)} WHERE {table}.{key} = new.{key}"
            )
            self._queued.append(_Statement(sql, list(zip(*rows, strict=True))))

    async def positions(self, columns: Mapping[str, Sequence[Any]], rest: str) -> list[int]:
        arrays = ", ".join(f"?::{_type_of(column)}[]" for column in columns.values())
        [(found,)] = await self.fetch(
            f"SELECT array_agg(given.number - 1) FROM unnest({arrays}) WITH ORDINALITY "
            f"given ({', '.join(columns)}, number) {rest}",
            *map(tuple, columns.values()),
        )
        return found or []

    def index_labels(self, ids: Sequence[int], texts: Sequence[str]) -> None:
        self.insert_columns("label_text", {"id": ids, "text": texts})

    def unindex_labels(self, labels: Sequence[tuple[int, str]]) -> None:
        self.execute("DELETE FROM label_text WHERE id IN ?", [number for number, _ in labels])

    async def flush(self) -> None:
        queued, self._queued = self._queued, []
        with self._connections.explained(self._connection):
            for each in queued:
                if isinstance(each, _Copy):
                    await self._connection.copy_records_to_table(each.table, columns=each.columns, records=each.rows)
                else:
                    await self._connection.execute(each.sql, *each.params)

    def _unnest(self, table: str, columns: Sequence[str]) -> str:
        """Rows as a table `new`, from one array parameter for each column."""
        arrays = ", ".join(f"${n}::{self._types[table, column]}[]" for n, column in enumerate(columns, 1))
        return f"unnest({arrays}) new ({', '.join(columns)})"


def _type_of(column: Sequence[Any]) -> str:
    sample = next(value for value in column if value is not None)
    return "text" if isinstance(sample, str) else "bytea" if isinstance(sample, bytearray) else "bigint"


def _with_parameters(sql: str, params: Sequence[Any]) -> _Statement:
    if not params:
        return _Statement(sql)
    return _Statement(_marked(sql, [f"${n}" for n in range(1, len(params) + 1)]), list(map(_sendable, params)))


def _marked(sql: str, values: Sequence[str]) -> str:
    """`sql` with `values` in the places of its marks."""
    position = count()

    def fill(mark: re.Match[str]) -> str:
        if mark[0].startswith("'"):
            return mark[0]
        value = values[next(position)]
        return f"{'!= ALL' if mark['negated'] else '= ANY'}({value})" if mark["among"] else value

    return _MARK.sub(fill, sql) if values else sql


def _integer_literal(value: Any) -> str | None:
    if type(value) is int:
        return f"({value:d})"
    if type(value) is list and all(type(item) is int for item in value):
        return f"'{{{','.join(map(str, value))}}}'"
    return None


def _sendable(value: Any) -> Any:
    """The server refuses a NUL in text. None is ever stored, so a name with one just finds nothing."""
    if isinstance(value, list) and value and isinstance(value[0], str):
        return list(map(_sendable, value))
    return value.replace("\0", "\\x00") if isinstance(value, str) else value
