"""The lock that lets one writer at a time commit, so that ids commit in order; and receipts for commits."""

import logging
import os
import time
from datetime import datetime
from typing import NamedTuple

import asyncpg

from listwatch.store.database import Lease, WriteTransaction
from listwatch.store.postgres.connections import Connection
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
    give_up = time.monotonic() + _LONGEST_WAIT + timing.stall
    while True:
        try:
            await connection.execute(f"BEGIN; SELECT pg_advisory_xact_lock({WRITE_LOCK})")
            return
        except asyncpg.LockNotAvailableError:
            if time.monotonic() > give_up:
                raise
        await connection.execute("ROLLBACK")
        await evict_stalled_writer(connection, timing)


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
