"""The index. All SQL lives in this package; callers hold a `Database` and pass it to the module for the job."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from listwatch.store.database import Database


@asynccontextmanager
async def open_database(location: str | Path, *, create: bool = True) -> AsyncIterator[Database]:
    """Open the index at a file path or a `postgresql://` URL, migrating it if it is older."""
    from listwatch.store.sqlite.database import SqliteDatabase

    database = SqliteDatabase(Path(location).expanduser())
    try:
        await database.open(create=create)
        yield database
    finally:
        await database.close()
