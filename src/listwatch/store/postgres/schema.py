"""Recognising a listwatch database, and migrating it."""

import json
from pathlib import Path

from listwatch.errors import StoreError, StoreUnavailable
from listwatch.store.database import ReadTransaction, WriteTransaction

MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))
_OLDEST_SERVER = 14
_END_OF_CASED_PLANES = 0x20000

_SURVEY = """
    SELECT current_setting('server_version_num')::integer / 10000, current_setting('server_encoding'),
    current_schema(), ARRAY(
        SELECT relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE nspname = current_schema() AND relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT EXISTS (
            SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
        ) ORDER BY 1
    )
"""
# The extension may have been installed in a schema that is not searched.
_FIND_TRIGRAMS = """
    SELECT set_config('search_path', current_setting('search_path') || ', ' || extnamespace::regnamespace, true)
    FROM pg_extension WHERE extname = 'pg_trgm'
"""


async def format_of(view: ReadTransaction, location: str) -> int:
    """The database's format version, 0 if it is empty. Refuses any database that this release must not touch."""
    [(server, encoding, schema, tables)] = await view.fetch(_SURVEY)
    if server < _OLDEST_SERVER:
        raise StoreError(f"listwatch needs PostgreSQL {_OLDEST_SERVER} or later, and {location} runs {server}")
    if encoding != "UTF8":
        raise StoreError(
            f"{location} has the encoding {encoding}, and listwatch needs UTF8: "
            "make a database with `createdb --encoding UTF8 --template template0`"
        )
    if schema is None:
        raise StoreError(
            f"{location} has no schema in its search_path that this user may use: "
            "correct the name, create the schema, or grant USAGE on it"
        )
    if not tables:
        return 0
    if "listwatch_format" not in tables:
        raise StoreError(
            f"{location} is another program's database, not listwatch's (it has the table {tables[0]}): "
            "choose an empty database, or an empty schema with ?search_path=NAME"
        )
    [(version,)] = await view.fetch("SELECT version FROM listwatch_format")
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{location} was written by a newer listwatch (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}): upgrade listwatch"
        )
    return int(version)


async def migrate(transaction: WriteTransaction, location: str) -> None:
    """Bring the schema up to date, all at once or not at all. A node that comes second finds nothing left to do."""
    if due := MIGRATIONS[await format_of(transaction, location) :]:
        await transaction.fetch("SET LOCAL lock_timeout = '60s'")
        await _install_trigrams(transaction, location)
        for migration in due:
            transaction.execute(migration.read_text("utf-8").replace("{case_folding}", _case_folding()))
        transaction.execute("UPDATE listwatch_format SET version = ?", len(MIGRATIONS))


async def _install_trigrams(transaction: WriteTransaction, location: str) -> None:
    try:
        await transaction.fetch("CREATE EXTENSION IF NOT EXISTS pg_trgm")
    except StoreUnavailable:
        raise
    except StoreError as error:
        reason = str(error.__cause__).partition("\n")[0]
        raise StoreError(
            f"{location} lacks the extension pg_trgm, which could not be created ({reason}): "
            "have an administrator run `CREATE EXTENSION pg_trgm` in that database"
        ) from error
    await transaction.fetch(_FIND_TRIGRAMS)


def _case_folding() -> str:
    """Python's case folding as a JSON object. The server's `lower` depends on its locale, and leaves ß as it is."""
    letters = map(chr, range(_END_OF_CASED_PLANES))
    return json.dumps({letter: folded for letter in letters if (folded := letter.casefold()) != letter})
