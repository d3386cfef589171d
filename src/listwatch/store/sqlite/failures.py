"""What the errors of SQLite mean to a user."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from listwatch.errors import StoreError, StoreUnavailable

MEANINGS = {
    sqlite3.SQLITE_FULL: "cannot grow: the disk is full. Free some space and run again; what was committed is kept",
    sqlite3.SQLITE_IOERR: "cannot be read or written: the disk is full, over a quota or failing. "
    "What was committed is kept",
    sqlite3.SQLITE_READONLY: "is read-only: check the permissions of the file and of its directory",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: check the permissions of the file, and that its directory is not "
    "read-only",
    sqlite3.SQLITE_CORRUPT: "is corrupt: restore a backup, or choose another file with --db",
    sqlite3.SQLITE_NOTADB: "is not a listwatch database, or is corrupt: choose another file with --db",
}


def result_code(error: BaseException | None) -> int:
    """SQLite's primary result code; 0 for any other error."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def explained(file: Path) -> Iterator[None]:
    """Turn the errors of SQLite and of the file system into a StoreError."""
    try:
        yield
    except sqlite3.Error as error:
        code = result_code(error)
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise StoreUnavailable(f"{file} is locked by another program: end that, or try again later") from error
        raise StoreError(f"{file} {MEANINGS.get(code, f'gave an error: {error}')}") from error
    except OSError as error:
        if error.filename is None:
            raise
        raise StoreError(f"cannot use {error.filename} for the index: {error.strerror}") from error


def is_busy(error: BaseException) -> bool:
    return isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode == sqlite3.SQLITE_BUSY
