"""Numbered migrations. A released one is never edited: add the next number instead."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from listwatch.errors import StoreError
from listwatch.store.database import ReadTransaction, WriteTransaction
from listwatch.store.dialect import Dialect

APPLICATION_ID = int.from_bytes(b"lwch")
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
#: The view among the `stand_ins` that answers in place of `Dialect.table_columns`.
LAYOUT = "current_layout"
_OLDEST_SQLITE = (3, 35)


async def migrate(transaction: WriteTransaction, location: str) -> None:
    """Bring the schema up to date, all at once or not at all."""
    for migration in MIGRATIONS[await format_of(transaction, location) :]:
        for statement in _statements(migration.read_text("utf-8")):
            # One at a time: after a failure that ends the transaction, the next would commit by itself.
            await transaction.fetch(statement)
    await transaction.fetch(f"PRAGMA application_id = {APPLICATION_ID}")
    await transaction.fetch(f"PRAGMA user_version = {len(MIGRATIONS)}")


async def stand_ins(view: ReadTransaction, dialect: Dialect) -> list[str]:
    """Statements that make an older file look current to one connection, without writing to it.

    A temporary view hides each table that lacks columns or counters, and fills in their defaults.
    """
    have = {(table, column) for table, column, *_ in await view.fetch(dialect.table_columns)}
    with closing(sqlite3.connect(":memory:")) as empty:
        for migration in MIGRATIONS:
            empty.executescript(migration.read_text("utf-8"))
        layout = empty.execute(dialect.table_columns).fetchall()
        counters = " UNION ".join(f"SELECT '{name}' AS name" for (name,) in empty.execute("SELECT name FROM counter"))
        statements = [
            f"CREATE TEMP VIEW counter AS SELECT name, coalesce(value, 0) AS value FROM ({counters}) "
            "LEFT JOIN main.counter USING (name)",
            f"CREATE TEMP VIEW {LAYOUT} AS VALUES {', '.join(map(repr, layout))}",
        ]
        for table in {table for table, column, *_ in layout if (table, column) not in have}:
            columns = empty.execute("SELECT name, coalesce(dflt_value, 'NULL') FROM pragma_table_info(?)", (table,))
            values = [f'"{name}"' if (table, name) in have else f'{default} AS "{name}"' for name, default in columns]
            rows = f"FROM main.{table}" if any(table == known for known, _ in have) else "WHERE 0"
            statements.append(f"CREATE TEMP VIEW {table} AS SELECT {', '.join(values)} {rows}")
    return statements


async def format_of(view: ReadTransaction, location: str) -> int:
    """The file's format version, 0 if it is empty. Refuses any file that this release must not touch."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StoreError(f"listwatch needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}")
    [(application, version, objects)] = await view.fetch(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    )
    if application != APPLICATION_ID and (application or version or objects):
        raise StoreError(f"{location} is another program's database, not listwatch's: choose another file with --db")
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{location} was written by a newer listwatch (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}): upgrade listwatch"
        )
    return int(version)


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
