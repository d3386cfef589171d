"""One SQLite file: its connections, transactions and leases."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

from listwatch.errors import Busy, DeadlineExceeded, NoIndex, StoreError
from listwatch.store.database import Lease, source_lease
from listwatch.store.dialect import Dialect
from listwatch.store.sqlite import schema
from listwatch.store.sqlite.dialect import SqliteDialect
from listwatch.store.sqlite.failures import MEANINGS, explained, is_busy, result_code
from listwatch.store.sqlite.session import Connection, SqliteSession
from listwatch.text.times import now

_READERS = 8
_BUSY_TIMEOUT = 60
_WAL_LIMIT = 128 * 1024**2
# A commit to a large index dirties some 40 MB of random pages. The cache holds them, and a checkpoint serves several.
_WRITER_PRAGMAS = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA cache_size = -57344;
    PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 24576;
    PRAGMA journal_size_limit = {_WAL_LIMIT};
"""


class SqliteDatabase:
    def __init__(self, file: Path) -> None:
        self.location = str(file)
        self.dialect: Dialect = SqliteDialect()
        self._file = file.resolve()
        # An empty file takes no block, so it can be made on a full disk.
        self._full_mark = Path(f"{self._file}-full")
        self._writer: Connection | None = None
        self._write_lock = asyncio.Lock()
        self._idle: list[Connection] = []
        self._reader_slots = asyncio.Semaphore(_READERS)
        self._open: set[Connection] = set()
        self._leases_held = 0
        #: What each new reader runs first, if the file is read-only and of an older format.
        self._stand_ins: list[str] = []

    async def open(self, *, create: bool) -> None:
        """Check the file, writing to it only to create or migrate an index."""
        if self._file.is_dir():
            raise StoreError(f"{self.location} is a directory: --db takes the path of a file")
        exists = self._file.exists() and self._file.stat().st_size > 0
        if not exists and not create:
            raise NoIndex(f"there is no index at {self.location} yet: run `listwatch crawl URL` first")
        version = 0
        if exists:
            async with self.read() as view:
                version = await schema.format_of(view, self.location)
        if version == len(schema.MIGRATIONS):
            return
        with explained(self._file):
            self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            async with self.write() as transaction:
                await schema.migrate(transaction, self.location)
        except StoreError as error:
            if not version or result_code(error.__cause__) not in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN):
                raise
            async with self.read() as view:
                self._stand_ins = await schema.stand_ins(view, self.dialect)
            self.dialect.table_columns = f"SELECT * FROM {schema.LAYOUT}"
            await self.close()

    @asynccontextmanager
    async def read(self, deadline: float | None = None) -> AsyncIterator[SqliteSession]:
        async with self._reader_slots:
            with explained(self._file):
                connection = self._idle.pop() if self._idle else await self._connect_reader()
                session = SqliteSession(connection)
                session.execute("BEGIN")
                try:
                    async with asyncio.timeout(deadline):
                        yield session
                except TimeoutError:
                    raise DeadlineExceeded(f"the query took over {deadline:g} s: narrow it") from None
                finally:
                    await asyncio.shield(self._release(connection))

    @asynccontextmanager
    async def write(self, lease: Lease | None = None) -> AsyncIterator[SqliteSession]:
        async with self._write_lock:
            with explained(self._file), self._marking_a_full_disk(lease):
                connection = self._writer = self._writer or await self._connect_writer()
                session = SqliteSession(connection)
                try:
                    session.execute("BEGIN IMMEDIATE")
                    if lease is None:
                        await session.flush()
                    elif not await session.fetch(
                        "SELECT 1 FROM lease WHERE name = ? AND token = ?", lease.name, lease.token
                    ):
                        raise Busy(f"another process has taken over {lease.name}")
                    # Another process may have kept it waiting.
                    session.began = now()
                    yield session
                    session.execute("COMMIT")
                    await session.flush()
                except BaseException:
                    await session.rollback()
                    raise
                await self._bound_wal(connection)

    @asynccontextmanager
    async def lease(self, name: str) -> AsyncIterator[Lease]:
        # Imported here, since filelock is slow to load and a search takes no lease.
        from listwatch.store.sqlite.locks import locked

        holder = f"process {os.getpid()}"
        async with locked(self._file, name) as won:
            if not won:
                async with self.read() as view:
                    rows = await view.fetch("SELECT holder FROM lease WHERE name = ?", name)
                raise Busy(f"{name} is in use by {rows[0][0] if rows else 'another process'}")
            async with self.write() as transaction:
                left = await transaction.fetch("DELETE FROM lease WHERE name = ? RETURNING 1", name)
                lease = Lease(name, os.urandom(12).hex(), abandoned=bool(left))
                transaction.execute("INSERT INTO lease VALUES (?, ?, ?)", name, lease.token, holder)
            self._leases_held += 1
            try:
                yield lease
            finally:
                self._leases_held -= 1
                # A row left behind counts as a crash and no more; an error here would hide the one that came first.
                with suppress(StoreError):
                    async with self.write() as transaction:
                        transaction.execute("DELETE FROM lease WHERE name = ? AND token = ?", name, lease.token)
                    await self._checkpoint_if_idle()

    async def is_leased(self, name: str) -> bool:
        from listwatch.store.sqlite.locks import is_locked

        async with self.read() as view:
            return bool(await view.fetch("SELECT 1 FROM lease WHERE name = ?", name)) and is_locked(self._file, name)

    def host_budget(self) -> None:
        return None

    def write_fault(self) -> str | None:
        return f"the index {MEANINGS[sqlite3.SQLITE_IOERR]}" if self._full_mark.exists() else None

    async def sizes(self) -> tuple[int, int]:
        return _size(self._file), _size(Path(f"{self._file}-wal"))

    async def backup(self, file: Path) -> None:
        with explained(file):
            connection = await self._connect("ro")
            try:
                await SqliteSession(connection).fetch("VACUUM INTO CAST(? AS TEXT)", os.fsencode(file.absolute()))
            finally:
                self._open.discard(connection)
                await connection.close()

    async def close(self) -> None:
        # The writer goes last, since only it can fold the WAL back into the file.
        for connection in sorted(self._open, key=lambda each: each is self._writer):
            await connection.close()
        self._open.clear()
        self._idle.clear()
        self._writer = None

    @contextmanager
    def _marking_a_full_disk(self, lease: Lease | None) -> Iterator[None]:
        """Leave a mark for other processes when a write fails for want of space, until a crawl writes again."""
        try:
            yield
        except sqlite3.Error as error:
            if result_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                with suppress(OSError):
                    self._full_mark.touch()
            raise
        if lease and lease.name.startswith(source_lease("")):
            with suppress(OSError):
                self._full_mark.unlink()

    async def _connect(self, mode: str) -> Connection:
        connection = Connection(f"{self._file.as_uri()}?mode={mode}", _BUSY_TIMEOUT)
        self._open.add(connection)
        try:
            await connection
        except sqlite3.Error:
            self._open.discard(connection)
            raise
        return connection

    async def _connect_reader(self) -> Connection:
        connection = await self._connect("ro")
        if self._stand_ins:
            await connection.executescript(";".join(self._stand_ins))
        return connection

    async def _connect_writer(self) -> Connection:
        # Commands that only read are spared the import.
        from tenacity import AsyncRetrying, retry_if_exception, stop_after_delay, wait_fixed

        connection = await self._connect("rwc")
        # Switching a new file to WAL does not wait for another process that is doing the same.
        async for attempt in AsyncRetrying(
            retry=retry_if_exception(is_busy),
            wait=wait_fixed(0.05),
            stop=stop_after_delay(_BUSY_TIMEOUT),
            reraise=True,
        ):
            with attempt:
                await connection.executescript(_WRITER_PRAGMAS)
        return connection

    async def _release(self, connection: Connection) -> None:
        """Stop whatever a cancelled reader left running, and end its snapshot."""
        idle = asyncio.ensure_future(connection.rollback())
        while not (await asyncio.wait([idle], timeout=0.02))[0]:
            await connection.interrupt()
        if idle.exception():
            await connection.rollback()
        self._idle.append(connection)

    async def _checkpoint_if_idle(self) -> None:
        """Let the next write rewind the WAL. Else a daemon's small writes would add up to 100 MB, beside any index."""
        async with self._write_lock:
            if self._writer and not self._leases_held:
                with explained(self._file):
                    await self._writer.executescript("PRAGMA wal_checkpoint(PASSIVE)")

    async def _bound_wal(self, connection: Connection) -> None:
        """Readers that overlap without a gap keep automatic checkpoints from ever rewinding the WAL."""
        if _size(Path(f"{self._file}-wal")) > 2 * _WAL_LIMIT:
            await connection.executescript(
                "PRAGMA busy_timeout = 2000; PRAGMA wal_checkpoint(TRUNCATE);"
                f"PRAGMA busy_timeout = {_BUSY_TIMEOUT * 1000};",
            )


def _size(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0
