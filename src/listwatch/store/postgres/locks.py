"""What only one node may hold: the write lock, with receipts for commits, and leases.

One writer at a time commits, so that ids commit in order. A lease runs out on the database's clock unless renewed.
"""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import NamedTuple

import asyncpg
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay

from listwatch.errors import Busy, StoreError
from listwatch.store.database import Lease, WriteTransaction
from listwatch.store.postgres.connections import Connection, Connections
from listwatch.store.postgres.timing import Timing
from listwatch.text.times import from_millis

log = logging.getLogger(__name__)

#: The key of the advisory lock.
WRITE_LOCK = int.from_bytes(b"lwch")
_LONGEST_WAIT = 60

# The server's own time-outs do not end a session that stalls in the middle of a COPY, of a statement's messages or of
# a large result. So whoever is kept waiting does.
_EVICT = f"""
    SELECT pid, pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND (classid, objid) = (0, {WRITE_LOCK}) AND granted AND datname = current_database()
    AND wait_event_type = 'Client' AND state_change < clock_timestamp() - make_interval(secs => $1)
"""
# The time is the server's, and no earlier than the last change's if that clock was set back or is another's after
# a failover. A change more than an hour ahead is taken for a mistake that must not stop the log's clock.
# The lock on the lease's row keeps it from being taken over, but not from being renewed, until the commit.
_CLOCK_AND_LEASE = """
    SELECT greatest(now, (SELECT at FROM (SELECT at FROM version ORDER BY id DESC LIMIT 1) v WHERE at < now + 3600000)),
        (SELECT true FROM lease WHERE name = $1 AND token = $2 FOR KEY SHARE)
    FROM (SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now) clock
"""


async def lock_for_writing(connection: Connection, timing: Timing) -> None:
    """Begin a transaction, and wait until no other writer is in one."""
    async for attempt in AsyncRetrying(
        retry=retry_if_exception_type(asyncpg.LockNotAvailableError),
        stop=stop_after_delay(_LONGEST_WAIT + timing.stall),
        reraise=True,
    ):
        if attempt.retry_state.attempt_number > 1:
            await connection.execute("ROLLBACK")
            await evict_stalled_writer(connection, timing)
        with attempt:
            await connection.execute(f"BEGIN; SELECT pg_advisory_xact_lock({WRITE_LOCK})")


async def evict_stalled_writer(connection: Connection, timing: Timing) -> None:
    """Disconnect a writer that has frozen. Its transaction rolls back, and if it wakes it resumes from the index."""
    try:
        for pid, _ in await connection.fetch(_EVICT, timing.stall):
            log.warning("disconnected a node that stalled while writing (server process %d)", pid)
    except asyncpg.InsufficientPrivilegeError:
        log.warning("another node has stalled while writing, and this database user may not disconnect it")


async def clock_and_lease(connection: Connection, lease: Lease | None) -> tuple[datetime, bool]:
    """The time of this transaction, and whether the lease still holds."""
    [(millis, is_held)] = await connection.fetch(_CLOCK_AND_LEASE, lease and lease.name, lease and lease.token)
    return from_millis(millis), lease is None or bool(is_held)


_LEAVE = (
    "INSERT INTO receipt VALUES (?, ?, now()) "
    "ON CONFLICT (writer) DO UPDATE SET number = excluded.number, at = excluded.at"
)
_SWEEP = "DELETE FROM receipt WHERE at < now() - interval '1 day'"


class Receipt(NamedTuple):
    """A row that shows whether a transaction was kept, if its connection was cut before the server could say.

    `pg_xact_status` would not do: after a crash, a lost transaction's id can be given to another.
    """

    writer: int
    number: int

    @classmethod
    def first(cls) -> "Receipt":
        """The first receipt of a new series. Each receipt replaces the one before it in its series."""
        return cls(int.from_bytes(os.urandom(8)) >> 1, 1)

    def following(self) -> "Receipt":
        return Receipt(self.writer, self.number + 1)

    def leave(self, transaction: WriteTransaction) -> None:
        """Queue the receipt. It travels with the COMMIT, and costs no round trip."""
        if self.number == 1:
            transaction.execute(_SWEEP)
        transaction.execute(_LEAVE, *self)

    async def is_kept(self, connection: Connection, timing: Timing) -> bool:
        # Once the lock is ours, the transaction in doubt has ended one way or the other.
        await lock_for_writing(connection, timing)
        return bool(await connection.fetch("SELECT 1 FROM receipt WHERE writer = $1 AND number = $2", *self))


#: Seconds that a process which is stopping spends on giving its leases back.
_RELEASING = 5

# Gives one row if the lease was won, with the token of the holder that it was taken from.
_TAKE = """
    WITH free AS (
        SELECT name, token FROM lease WHERE name = $1 AND (expires < clock_timestamp() OR token = ANY($5))
        FOR UPDATE SKIP LOCKED
    ), taken AS (
        UPDATE lease SET token = $2, holder = $3, expires = clock_timestamp() + make_interval(secs => $4)
        FROM free WHERE lease.name = free.name RETURNING free.token
    ), made AS (
        INSERT INTO lease SELECT $1, $2, $3, clock_timestamp() + make_interval(secs => $4)
        WHERE NOT EXISTS (SELECT FROM lease WHERE name = $1) ON CONFLICT DO NOTHING RETURNING token
    )
    SELECT token FROM taken UNION ALL SELECT token FROM made
"""
_RENEW = "UPDATE lease SET expires = clock_timestamp() + make_interval(secs => $2) WHERE token = ANY($1)"
_RELEASE = "DELETE FROM lease WHERE name IN (SELECT name FROM lease WHERE token = ANY($1) FOR UPDATE SKIP LOCKED)"
_LEFT = f"WITH gone AS ({_RELEASE} RETURNING token) SELECT token FROM lease WHERE token = ANY($1) EXCEPT TABLE gone"
_HOLDER = "SELECT holder, extract(epoch FROM expires - clock_timestamp())::float8 FROM lease WHERE name = $1"


class Leases:
    """The leases that one process holds."""

    def __init__(self, connections: Connections, timing: Timing) -> None:
        self._connections = connections
        self._timing = timing
        self._held: set[str] = set()
        #: Tokens that are no longer in use but may still be in the table, because the server was away.
        self._unreleased: set[str] = set()
        self._keeper: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def hold(self, name: str) -> AsyncIterator[Lease]:
        self._keeper = self._keeper or asyncio.create_task(self._keep())
        token = os.urandom(12).hex()
        try:
            lease = await self._take(name, token) or await self._take_from_stalled(name, token)
            self._held.add(token)
            yield lease
        finally:
            self._held.discard(token)
            self._unreleased.add(token)
            await self._release()

    async def is_held(self, name: str) -> bool:
        return any(left > 0 for _, left in await self._connections.fetch(_HOLDER, name))

    async def close(self) -> None:
        if self._keeper:
            self._keeper.cancel()
            await asyncio.wait([self._keeper])
            self._keeper = None
        await self._release()

    async def _take(self, name: str, token: str) -> Lease | None:
        # With the new token, in case the statement runs twice.
        ours = [token, *self._unreleased]
        holder = f"process {os.getpid()} on {socket.gethostname()}"
        won = await self._connections.fetch(_TAKE, name, token, holder, self._timing.lease, ours)
        return Lease(name, token, abandoned=won[0][0] not in ours) if won else None

    async def _take_from_stalled(self, name: str, token: str) -> Lease:
        """A lease that has run out is still locked if its holder froze in a transaction."""
        holder, left = next(iter(await self._connections.fetch(_HOLDER, name)), ("another process", 0))
        if left <= 0:
            async with self._connections.taken(lambda it: evict_stalled_writer(it, self._timing)):
                await asyncio.sleep(0.05)
            if lease := await self._take(name, token):
                return lease
        raise Busy(f"{name} is in use by {holder}; if that has died, it is free within {max(left, 1):.0f} s")

    async def _release(self) -> None:
        """Give back unused leases. Errors are dropped, as they would hide an earlier one; each renewal retries."""
        if tokens := set(self._unreleased):
            with suppress(StoreError, TimeoutError):
                async with asyncio.timeout(_RELEASING):
                    left = await self._connections.fetch(_LEFT, list(tokens), patience=0)
                self._unreleased -= tokens - {token for (token,) in left}

    async def _keep(self) -> None:
        while True:
            await asyncio.sleep(self._timing.renewal)
            if self._held:
                with suppress(StoreError):
                    await self._connections.fetch(_RENEW, list(self._held), self._timing.lease)
            await self._release()
