"""The index. All SQL lives in this package; callers hold a `Database` and pass it to the module for the job."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from listwatch.config.paths import expand_home
from listwatch.errors import UsageError
from listwatch.store.database import Database

if TYPE_CHECKING:
    from listwatch.store.postgres.database import PostgresDatabase
    from listwatch.store.sqlite.database import SqliteDatabase

_FORMS = "give the path of a file, or a URL like postgresql://USER@HOST/DATABASE"
#: A URL with a broken scheme or none, or a list of keywords.
_LIKE_AN_ADDRESS = re.compile(
    r"^(postgres(ql)?:|[^/:]+:[^/]*@|(host|hostaddr|port|dbname|user) *=)|(^|[\s;?&])password *=", re.IGNORECASE
)


@asynccontextmanager
async def open_database(location: str | Path, *, create: bool = True) -> AsyncIterator[Database]:
    """Open the index at a file path or a `postgresql://` URL, migrating it if it is older."""
    database = _backend(location)
    try:
        await database.open(create=create)
        yield database
    finally:
        await database.close()


def _backend(location: str | Path) -> "SqliteDatabase | PostgresDatabase":
    """What was meant for a server is neither quoted nor taken for a file's name: it may hold a password."""
    text = str(location).strip()
    if text.lower().startswith(("postgresql://", "postgres://")):
        if not find_spec("asyncpg"):
            raise UsageError("PostgreSQL needs an extra that is not installed: pip install 'listwatch[postgres]'")
        from listwatch.store.postgres.address import parse_address
        from listwatch.store.postgres.database import PostgresDatabase

        return PostgresDatabase(parse_address(text))
    if scheme := re.match(r"[A-Za-z][A-Za-z0-9+.-]{0,30}://", text):
        raise UsageError(f"an index cannot be kept at a {scheme[0]} URL: {_FORMS}")
    if "://" in text or _LIKE_AN_ADDRESS.search(text):
        raise UsageError(f"the index's location looks like a server's address, but cannot be read as one: {_FORMS}")
    from listwatch.store.sqlite.database import SqliteDatabase

    return SqliteDatabase(expand_home(location))
