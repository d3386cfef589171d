"""One PostgreSQL database, which any number of nodes share."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from datetime import datetime
from pathlib import Path

import asyncpg

from listwatch.errors import Busy, DeadlineExceeded, NoIndex, StoreError, StoreUnavailable
from listwatch.store.database import Lease
from listwatch.store.dialect import Dialect
from listwatch.store.postgres.address import ServerAddress
from listwatch.store.postgres.budget import SharedBudget
from listwatch.store.postgres.connections import PATIENCE, Connection, Connections, milliseconds
from listwatch.store.postgres.dialect import PostgresDialect
from listwatch.store.postgres.locks import Leases, Receipt, clock_and_lease, lock_for_writing
from listwatch.store.postgres.schema import MIGRATIONS, format_of, migrate
from listwatch.store.postgres.session import PostgresReadTransaction, PostgresWriteTransaction, Types
from listwatch.store.postgres.timing import Timing
from listwatch.text.times import now

_READERS = 8
#: Seconds that a server which has never answered is waited for: the URL may just be wrong.
_FIRST_PATIENCE = 5.0
#: How rare a word or a digest is decides the plan, so none is kept for other values.
_READER_SETTINGS = {
    "plan_cache_mode": "force_custom_plan",
    "random_page_cost": "1.1",
    "work_mem": "32MB",
    "enable_mergejoin": "off",
}
#: A writer looks rows up by key, in tables that may have grown a thousandfold since their statistics were taken.
_WRITER_SETTINGS = {
    "plan_cache_mode": "force_custom_plan",
    "join_collapse_limit": "1",
    **dict.fromkeys(("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "enable_material"), "off"),
}
_WORTH_ANALYSING = 5_000


class PostgresDatabase:
    def __init__(self, address: ServerAddress) -> None:
        self.location = address.shown
        self.dialect: Dialect = PostgresDialect()
        timing = self._timing = Timing.from_environment()
        self._readers = Connections(address, timing, _READERS, _READER_SETTINGS)
        self._writer = Connections(
            address, timing, 1, _WRITER_SETTINGS | {"lock_timeout": milliseconds(timing.renewal)}
        )
        # Leases and budgets have their own, so that neither waits behind a long query or a transaction.
        self._for_leases, self._for_budget = Connections(address, timing, 1), Connections(address, timing, 2)
        self._leases = Leases(self._for_leases, timing)
        self._budget = SharedBudget(self._for_budget)
        self._patience = _FIRST_PATIENCE
        self._types: Types = {}
        self._receipt = Receipt.first()
        self._unanalysed: Counter[str] = Counter()

    async def open(self, *, create: bool) -> None:
        """Check the database, writing to it only to create or migrate an index."""
        async with self.read() as view:
            version = await format_of(view, self.location)
        self._patience = PATIENCE
        if not version and not create:
            raise NoIndex(f"there is no index at {self.location} yet: run `listwatch crawl URL` first")
        if version < len(MIGRATIONS):
            async with self._writer.taken(lambda it: lock_for_writing(it, self._timing)) as (connection, _):
                transaction = PostgresWriteTransaction(self._writer, connection, {}, now())
                await migrate(transaction, self.location)
                transaction.execute("COMMIT")
                await transaction.flush()

    @asynccontextmanager
    async def read(self, deadline: float | None = None) -> AsyncIterator[PostgresReadTransaction]:
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        if deadline is not None:
            # For when this process is not there to cancel the statement.
            begin += f"; SET LOCAL statement_timeout = {milliseconds(deadline + 1)}"
        patience = min(self._patience, PATIENCE if deadline is None else deadline)
        async with self._readers.taken(lambda it: it.execute(begin), patience) as (connection, _):
            try:
                async with asyncio.timeout(deadline) as limit:
                    yield PostgresReadTransaction(self._readers, connection)
            except (TimeoutError, StoreError) as error:
                if deadline is None or not (limit.expired() or isinstance(error.__cause__, asyncpg.QueryCanceledError)):
                    raise
                raise DeadlineExceeded(f"the query took over {deadline:g} s: narrow it") from None

    @asynccontextmanager
    async def write(self, lease: Lease | None = None) -> AsyncIterator[PostgresWriteTransaction]:
        async def begin(connection: Connection) -> tuple[datetime, bool]:
            if not self._types:
                self._types = {(row[0], row[1]): row[3] for row in await connection.fetch(self.dialect.table_columns)}
            await lock_for_writing(connection, self._timing)
            return await clock_and_lease(connection, lease)

        receipt = None
        try:
            async with self._writer.taken(begin) as (connection, (began, is_held)):
                if lease and not is_held:
                    raise Busy(f"another process has taken over {lease.name}")
                transaction = PostgresWriteTransaction(self._writer, connection, self._types, began)
                yield transaction
                # Unless this commit is confirmed, the next starts a new series and leaves this receipt to be found.
                receipt, self._receipt = self._receipt, Receipt.first()
                receipt.leave(transaction)
                transaction.execute("COMMIT")
                await transaction.flush()
                self._receipt = receipt.following()
                await self._analyse(transaction)
        except StoreUnavailable:
            if not (receipt and await self._is_kept(receipt)):
                raise

    def lease(self, name: str) -> AbstractAsyncContextManager[Lease]:
        return self._leases.hold(name)

    async def is_leased(self, name: str) -> bool:
        return await self._leases.is_held(name)

    def host_budget(self) -> SharedBudget:
        return self._budget

    def write_fault(self) -> None:
        return None

    async def sizes(self) -> tuple[int, int]:
        """The write-ahead log is the whole server's, and is not counted."""
        async with self.read() as view:
            [(size,)] = await view.fetch(
                "SELECT sum(pg_total_relation_size(c.oid)) FROM pg_class c "
                "JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = current_schema() AND relkind = 'r'"
            )
        return int(size), 0

    async def backup(self, file: Path) -> None:
        from listwatch.store.sqlite.database import SqliteDatabase
        from listwatch.store.upkeep.copying import copy_index

        copy = SqliteDatabase(file)
        try:
            await copy.open(create=True)
            await copy_index(self, copy)
        finally:
            await copy.close()

    async def close(self) -> None:
        try:
            await self._leases.close()
        finally:
            for connections in (self._readers, self._writer, self._for_leases, self._for_budget):
                await connections.close()

    async def _is_kept(self, receipt: Receipt) -> bool:
        try:
            async with self._writer.taken(lambda it: receipt.is_kept(it, self._timing), PATIENCE) as (_, is_kept):
                return is_kept
        except StoreUnavailable as error:
            raise StoreUnavailable(f"{error}; the last transaction may or may not have been kept") from error

    async def _analyse(self, committed: PostgresWriteTransaction) -> None:
        """Renew the statistics of tables that have doubled. Autovacuum would, but a search may come before it does."""
        self._unanalysed += committed.inserted
        with suppress(StoreError):
            for table, rows in committed.inserted.items():
                if (grown := self._unanalysed[table]) // _WORTH_ANALYSING > (grown - rows) // _WORTH_ANALYSING:
                    [(known,)] = await committed.fetch(
                        "SELECT reltuples FROM pg_class WHERE oid = to_regclass(?)", table
                    )
                    if grown >= known:
                        del self._unanalysed[table]
                        await committed.fetch(f"ANALYZE (SKIP_LOCKED) {table}")
