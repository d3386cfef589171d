"""Copying a whole index, to a backup or to an empty one of either backend. Tables and columns come from the schema."""

import hashlib
import marshal
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from listwatch.errors import StoreError, UsageError
from listwatch.store.database import Database, ReadTransaction, Row, WriteTransaction
from listwatch.store.rows import search_texts

#: What belongs to one backend or to the processes that use it, a cache, and the text index, which is made anew.
_LEFT_OUT = ("lease", "host_budget", "receipt", "listwatch_format", "label_text", "artefact_cache")
_BATCH_BYTES, _BATCH_ROWS = 4 * 1024**2, 5_000

#: Told what is being done, to which table, and how many of its rows are done.
Progress = Callable[[str, str, int], None]


class TableLayout(NamedTuple):
    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]


@dataclass(slots=True)
class _Tally:
    rows: int = 0
    digest: "hashlib._Hash" = field(default_factory=hashlib.sha256)


async def copy_index(source: Database, destination: Database, progress: Progress | None = None) -> dict[str, int]:
    """Copy one snapshot, and give the number of rows in each table.

    It is all one transaction, which commits only once every row has been read back and found the same.
    """
    report = progress or (lambda *_: None)
    async with destination.write() as transaction:
        tables = await tables_of(transaction, destination)
        await _make_room(transaction, tables, destination.location)
        async with source.read() as view:
            if await tables_of(view, source) != tables:
                raise StoreError(
                    f"{source.location} and {destination.location} differ in their tables or columns: "
                    "drop what was added to either by hand"
                )
            sent = {table.name: await _copy_table(view, transaction, table, report) for table in tables}
        for table in tables:
            stored = _Tally()
            async for _ in _batches(transaction, table, stored):
                report("verifying", table.name, stored.rows)
            if stored.digest.digest() != sent[table.name].digest.digest():
                raise StoreError(
                    f"the table {table.name} read back from {destination.location} differs from the original "
                    f"({stored.rows:,} rows for {sent[table.name].rows:,}), so nothing was kept"
                )
    return {name: tally.rows for name, tally in sent.items()}


async def tables_of(view: ReadTransaction, database: Database) -> list[TableLayout]:
    """The tables that make up an index. They and their columns are in order of name, whatever the backend's order."""
    found: dict[str, dict[str, int]] = {}
    for table, column, place_in_key, _ in await view.fetch(database.dialect.table_columns):
        if not table.startswith(_LEFT_OUT):
            found.setdefault(table, {})[column] = place_in_key
    return [
        TableLayout(name, tuple(sorted(columns)), tuple(sorted(filter(columns.get, columns), key=columns.__getitem__)))
        for name, columns in sorted(found.items())
    ]


async def _make_room(transaction: WriteTransaction, tables: list[TableLayout], location: str) -> None:
    for table in tables:
        used = "WHERE value != 0" if table.name == "counter" else ""
        if await transaction.fetch(f"SELECT 1 FROM {table.name} {used} LIMIT 1"):
            raise UsageError(
                f"{location} is already in use as an index, and was left as it is: name a new file or an empty database"
            )
    transaction.execute("DELETE FROM counter")


async def _copy_table(
    view: ReadTransaction, transaction: WriteTransaction, table: TableLayout, report: Progress
) -> _Tally:
    tally = _Tally()
    async for rows in _batches(view, table, tally):
        transaction.insert(table.name, table.columns, rows)
        if table.name == "label":
            number, key, name, path = map(table.columns.index, ("id", "key", "name", "path"))
            transaction.index_labels(
                [it[number] for it in rows],
                search_texts((it[name] for it in rows), (it[key] if it[path] is None else it[path] for it in rows)),
            )
        # Writes are queued until a read.
        await transaction.fetch("SELECT 1")
        report("copying", table.name, tally.rows)
    return tally


async def _batches(view: ReadTransaction, table: TableLayout, tally: _Tally) -> AsyncIterator[list[Row]]:
    """All rows by key, a few megabytes at a time. They are added to `tally`."""
    key, key_at = ", ".join(table.key), list(map(table.columns.index, table.key))
    select, following = f"SELECT {', '.join(table.columns)} FROM {table.name}", ""
    last: list[object] = []
    limit = 8
    while rows := await view.fetch(f"{select} {following} ORDER BY {key} LIMIT {limit}", *last):
        # Version 2 is the last in which equal values give equal bytes, whether or not they share objects.
        packed = marshal.dumps(rows, 2)
        tally.digest.update(packed)
        tally.rows += len(rows)
        yield rows
        following, last = f"WHERE ({key}) > ({', '.join('?' * len(key_at))})", [rows[-1][n] for n in key_at]
        limit = max(1, min(_BATCH_ROWS, 4 * limit, _BATCH_BYTES * len(rows) // len(packed)))


async def back_up(database: Database, file: Path) -> None:
    """Write a copy to a file that is whole or not there at all."""
    unfinished = file.with_name(f".{file.name}.{os.getpid()}.part")
    try:
        await database.backup(unfinished)
        with unfinished.open("rb") as written:
            os.fsync(written.fileno())
        unfinished.rename(file)
    finally:
        unfinished.unlink(missing_ok=True)
