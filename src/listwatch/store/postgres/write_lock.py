"""Writers on all nodes take turns, so that ids commit in order."""

import logging
import time
from datetime import datetime

import asyncpg

from listwatch.store.database import Lease
from listwatch.store.postgres.connections import Connection
from listwatch.store.postgres.timing import Timing
from listwatch.text.times import from_millis

log = logging.getLogger(__name__)

#: The key of the advisory lock.
TURN = int.from_bytes(b"lwch")
_LONGEST_WAIT = 60

# The server's own time-outs do not end a session that stalls in the middle of a COPY, of a statement's messages or of
# a large result. So whoever is kept waiting does.
_EVICT = f"""
    SELECT pid, pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND (classid, objid) = (0, {TURN}) AND granted AND datname = current_database()
    AND wait_event_type = 'Client' AND state_change < clock_timestamp() - make_interval(secs => $1)
"""
# The time is the server's, and no earlier than the last change's if that clock was set back or is another's after
# a failover. A change more than an hour ahead is taken for a mistake that must not stop the log's clock.
# The lock on the lease's row keeps it from being taken over, but not from being renewed, until the commit.
_STANDING = """
    SELECT greatest(now, (SELECT at FROM (SELECT at FROM version ORDER BY id DESC LIMIT 1) v WHERE at < now + 3600000)),
        (SELECT true FROM lease WHERE name = $1 AND token = $2 FOR KEY SHARE)
    FROM (SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint AS now) clock
"""


async def take_turn(connection: Connection, timing: Timing) -> None:
    """Begin a transaction, and wait until no other writer is in one."""
    give_up = time.monotonic() + _LONGEST_WAIT + timing.stall
    while True:
        try:
            await connection.execute(f"BEGIN; SELECT pg_advisory_xact_lock({TURN})")
            return
        except asyncpg.LockNotAvailableError:
            if time.monotonic() > give_up:
                raise
        await connection.execute("ROLLBACK")
        await evict_stalled_writer(connection, timing)


async def evict_stalled_writer(connection: Connection, timing: Timing) -> None:
    """Its transaction rolls back. Should it wake, it finds its connection cut and resumes from what is stored."""
    try:
        for pid, _ in await connection.fetch(_EVICT, timing.stall):
            log.warning("disconnected a node that stalled while writing (server process %d)", pid)
    except asyncpg.InsufficientPrivilegeError:
        log.warning("another node has stalled while writing, and this database user may not disconnect it")


async def standing(connection: Connection, lease: Lease | None) -> tuple[datetime, bool]:
    """The time of this turn, and whether the lease still holds."""
    [(millis, is_held)] = await connection.fetch(_STANDING, lease and lease.name, lease and lease.token)
    return from_millis(millis), lease is None or bool(is_held)
