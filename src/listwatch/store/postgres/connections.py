"""Connections to the server, made when needed and made again when it has been away."""

import asyncio
import logging
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TypeAlias, TypeVar

import asyncpg

from listwatch.errors import StoreError, StoreUnavailable
from listwatch.store.database import Row
from listwatch.store.postgres.address import ServerAddress
from listwatch.store.postgres.failures import FAILURES, explain
from listwatch.store.postgres.timing import Timing

log = logging.getLogger(__name__)

Connection: TypeAlias = "asyncpg.Connection[Any]"
_Result = TypeVar("_Result")

#: Seconds for which a server that is away is waited for.
PATIENCE = 30.0
_CONNECTING = 10
_TIDYING = 2
#: Both ends give up a connection whose other end has been unreachable for about this many seconds.
_UNREACHABLE = 25
_KEEPALIVE = {"TCP_KEEPIDLE": 10, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}


class Connections:
    """At most `size` connections with the same settings."""

    def __init__(
        self, address: ServerAddress, timing: Timing, size: int, settings: Mapping[str, str] | None = None
    ) -> None:
        self.location = address.shown
        self._address = address
        self._settings = {
            **({} if "application_name=" in address.url else {"application_name": "listwatch"}),
            "default_transaction_isolation": "read committed",
            "idle_in_transaction_session_timeout": milliseconds(timing.idle),
            "tcp_keepalives_idle": str(_KEEPALIVE["TCP_KEEPIDLE"]),
            "tcp_keepalives_interval": str(_KEEPALIVE["TCP_KEEPINTVL"]),
            "tcp_keepalives_count": str(_KEEPALIVE["TCP_KEEPCNT"]),
            "jit": "off",
            **(settings or {}),
        }
        self._slots = asyncio.Semaphore(size)
        self._idle: list[Connection] = []
        self._open: set[Connection] = set()

    @asynccontextmanager
    async def taken(
        self, begin: Callable[[Connection], Awaitable[_Result]], patience: float = PATIENCE
    ) -> AsyncIterator[tuple[Connection, _Result]]:
        """A connection on which `begin` has run, which is tried again while the server is away."""
        give_up = time.monotonic() + patience
        async with self._slots:
            connection, result = await self._begun(begin, give_up)
            try:
                yield connection, result
            except StoreUnavailable:
                self._drop(connection)
                raise
            finally:
                await self._give_back(connection)

    async def fetch(self, sql: str, *params: Any, patience: float = PATIENCE) -> list[Row]:
        """One short statement that commits by itself, so that a frozen node holds no lock. It may run twice."""

        async def run(connection: Connection) -> list[Row]:
            async with asyncio.timeout(_UNREACHABLE):
                return list(map(tuple, await connection.fetch(sql, *params)))

        async with self.taken(run, patience) as (_, rows):
            return rows

    @contextmanager
    def explained(self, connection: Connection) -> Iterator[None]:
        try:
            yield
        except FAILURES as error:
            # The driver is in the wrong state when the server has said goodbye and the socket is not yet closed.
            is_cut = connection.is_closed() or isinstance(error, asyncpg.InternalClientError)
            raise explain(error, self.location, is_cut=is_cut) from error

    async def close(self) -> None:
        for connection in self._idle:
            with suppress(*FAILURES):
                await connection.close(timeout=_TIDYING)
        self._idle.clear()
        for connection in list(self._open):
            self._drop(connection)

    async def _begun(
        self, begin: Callable[[Connection], Awaitable[_Result]], give_up: float
    ) -> tuple[Connection, _Result]:
        pause = 0.05
        while True:
            was_idle = bool(self._idle)
            try:
                connection = self._idle.pop() if was_idle else await self._connect(give_up)
                try:
                    with self.explained(connection):
                        return connection, await begin(connection)
                except BaseException:
                    self._drop(connection)
                    raise
            except StoreUnavailable as error:
                # An idle connection may have died long ago, which says nothing of the server now.
                if was_idle:
                    continue
                if time.monotonic() + pause > give_up:
                    raise
                log.debug("%s; trying again", error)
                await asyncio.sleep(pause)
                pause = min(2 * pause, 1)

    async def _connect(self, give_up: float) -> Connection:
        timeout = min(_CONNECTING, max(_TIDYING, give_up - time.monotonic()))
        try:
            connection = await asyncpg.connect(self._address.url, timeout=timeout, server_settings=self._settings)
        except FAILURES as error:
            raise explain(error, self.location) from None
        except (ValueError, OverflowError, IndexError, AttributeError):
            # The last is how the driver meets a server that asks for a password when it has none.
            raise StoreError(
                f"cannot connect to {self.location}: its password is missing, or an option or PG* variable is wrong"
            ) from None
        self._open.add(connection)
        _keep_alive(connection)
        return connection

    async def _give_back(self, connection: Connection) -> None:
        is_clean = False
        try:
            with suppress(*FAILURES):
                if not connection.is_closed():
                    if connection.is_in_transaction():
                        async with asyncio.timeout(_TIDYING):
                            await connection.execute("ROLLBACK")
                    is_clean = True
        finally:
            if is_clean:
                self._idle.append(connection)
            else:
                self._drop(connection)

    def _drop(self, connection: Connection) -> None:
        self._open.discard(connection)
        connection.terminate()


def milliseconds(seconds: float) -> str:
    return str(max(1, round(seconds * 1000)))


def _keep_alive(connection: Connection) -> None:
    """Without this, a statement sent to a machine that has vanished would wait for hours. The driver has no option."""
    transport = getattr(connection, "_transport", None)
    channel = transport and transport.get_extra_info("socket")
    if channel and channel.family != socket.AF_UNIX:
        with suppress(OSError):
            channel.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in {**_KEEPALIVE, "TCP_USER_TIMEOUT": _UNREACHABLE * 1000}.items():
                if hasattr(socket, name):
                    channel.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
