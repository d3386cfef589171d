"""Leases that run out on the database's clock unless their holder renews them."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from listwatch.errors import Busy, StoreError
from listwatch.store.database import Lease
from listwatch.store.postgres.connections import Connection, Connections
from listwatch.store.postgres.timing import Timing
from listwatch.store.postgres.write_lock import evict_stalled_writer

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

        async def evict(connection: Connection) -> None:
            await evict_stalled_writer(connection, self._timing)

        holder, left = next(iter(await self._connections.fetch(_HOLDER, name)), ("another process", 0))
        if left <= 0:
            async with self._connections.taken(evict):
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
