"""Connections to the server, made when needed and again when it has been away, and what their errors mean."""

import asyncio
import json
import logging
import os
import re
import socket
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TypeAlias, TypeVar

import asyncpg
from tenacity import AsyncRetrying, before_sleep_log, retry_if_exception_type, stop_before_delay, wait_exponential

from listwatch.errors import StoreError, StoreUnavailable
from listwatch.store.database import Row
from listwatch.store.postgres.address import ServerAddress
from listwatch.store.postgres.timing import Timing

#: All that the driver raises.
FAILURES = (asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError, OSError)

#: By SQLSTATE or its start: a cut connection; a shutdown or start; a session ended for idling; a deadlock or a
#: conflict with recovery; too many connections; a lock not granted; a standby, as after a failover.
_PASSING = ("0800", "57P", "25P03", "40", "53300", "55P03", "25006")
#: PgBouncer gives all its errors one code. These are the ones that waiting does not mend.
_POOLER, _POOLER_REFUSAL = (
    "08P01",
    re.compile(r"authentication failed|no such|unsupported|not allowed|rejected|required"),
)
_ADVICE = {
    "28P01": "check the password in the URL, PGPASSWORD or ~/.pgpass",
    "28000": "check the user in the URL, and the server's pg_hba.conf",
    "3D000": "make it with `createdb`, or correct the URL",
    "42501": "connect as the database's owner, or grant this user that right",
    "53100": "free some space on the server and run again; what was committed is kept",
    "25006": "the server is a standby or read-only, so name the primary in the URL",
}


def explain(error: Exception, location: str, *, is_cut: bool = False) -> StoreError:
    """`is_cut` says that the connection closed, which the driver reports in many ways."""
    code = getattr(error, "sqlstate", None) or ""
    reason = _reason(error) + (f"; {_ADVICE[code]}" if code in _ADVICE else "")
    if isinstance(error, ssl.SSLCertVerificationError) or "rejected SSL upgrade" in reason:
        return StoreError(f"{location} gave no trusted TLS connection: {reason}; check sslmode and sslrootcert")
    if isinstance(error, IsADirectoryError) or _is_faulty_pem(error):
        return StoreError(
            f"a TLS file for {location} cannot be used: {reason}; check sslrootcert, sslcert, sslkey and sslpassword"
        )
    if code == _POOLER:
        is_cut = not _POOLER_REFUSAL.search(reason)
    if is_cut or code.startswith(_PASSING) or isinstance(error, OSError | asyncpg.TargetServerAttributeNotMatched):
        return StoreUnavailable(f"{location} is not available: {reason}")
    return StoreError(f"{location} gave an error: {reason}")


def _is_faulty_pem(error: Exception) -> bool:
    return isinstance(error, ssl.SSLError) and ("[X509" in str(error) or "PEM lib" in str(error))


def _reason(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    if isinstance(error, ConnectionError | FileNotFoundError) and error.errno:
        return f"{os.strerror(error.errno)}; check that the server runs, and the host, port and files in the URL"
    return str(error).partition("\n")[0] or type(error).__name__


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
_SET_ALL = "SELECT set_config(key, value, false) FROM json_each_text($1)"


class Connections:
    """At most `size` connections with the same settings."""

    def __init__(
        self, address: ServerAddress, timing: Timing, size: int, settings: Mapping[str, str] | None = None
    ) -> None:
        self.location = address.shown
        self._address = address
        # PgBouncer refuses nearly all settings at the start of a connection, so the others are set just after.
        self._at_start = {} if "application_name=" in address.url else {"application_name": "listwatch"}
        self._settings = {
            **({"search_path": address.search_path} if address.search_path else {}),
            "default_transaction_isolation": "read committed",
            "idle_in_transaction_session_timeout": milliseconds(timing.idle),
            "tcp_keepalives_idle": str(_KEEPALIVE["TCP_KEEPIDLE"]),
            "tcp_keepalives_interval": str(_KEEPALIVE["TCP_KEEPINTVL"]),
            "tcp_keepalives_count": str(_KEEPALIVE["TCP_KEEPCNT"]),
            "jit": "off",
            **(settings or {}),
        }
        self._pooling_is_known = False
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
        while self._idle:
            # An idle connection may have died long ago, which says nothing of the server now.
            with suppress(StoreUnavailable):
                return await self._begin_on(self._idle.pop(), begin)

        async def begin_anew() -> tuple[Connection, _Result]:
            return await self._begin_on(self._idle.pop() if self._idle else await self._connect(give_up), begin)

        retrying = AsyncRetrying(
            retry=retry_if_exception_type(StoreUnavailable),
            wait=wait_exponential(0.05, max=1),
            stop=stop_before_delay(give_up - time.monotonic()),
            before_sleep=before_sleep_log(log, logging.DEBUG),
            reraise=True,
        )
        return await retrying(begin_anew)

    async def _begin_on(
        self, connection: Connection, begin: Callable[[Connection], Awaitable[_Result]]
    ) -> tuple[Connection, _Result]:
        try:
            with self.explained(connection):
                return connection, await begin(connection)
        except BaseException:
            self._drop(connection)
            raise

    async def _connect(self, give_up: float) -> Connection:
        timeout = min(_CONNECTING, max(_TIDYING, give_up - time.monotonic()))
        connection = await self._dial(timeout)
        try:
            with self.explained(connection):
                # A pooler accepts a client at once, and then keeps it waiting while it has no server for it.
                async with asyncio.timeout(timeout):
                    await self._refuse_shared_sessions(connection, timeout)
                    await connection.execute(_SET_ALL, json.dumps(self._settings))
        except BaseException:
            self._drop(connection)
            raise
        return connection

    async def _refuse_shared_sessions(self, connection: Connection, seconds: float) -> None:
        """Raise StoreError behind a pooler in transaction mode, where our settings would land in others' sessions."""
        if self._pooling_is_known:
            return
        # A pooler makes up the process id that it announces.
        if await connection.execute(f"SELECT WHERE pg_backend_pid() = {connection.get_server_pid()}") == "SELECT 0":
            other = await self._dial(seconds)
            try:
                first, again, others = [await _server_process(it) for it in (connection, connection, other)]
                await other.close()
            finally:
                self._drop(other)
            if first != again or first == others:
                raise StoreError(
                    f"{self.location} is a pooler that shares a session among its clients, and listwatch needs one "
                    "for each connection: set PgBouncer's pool_mode to session, or connect directly"
                )
        self._pooling_is_known = True

    async def _dial(self, seconds: float) -> Connection:
        try:
            connection = await asyncpg.connect(self._address.url, timeout=seconds, server_settings=self._at_start)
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


async def _server_process(connection: Connection) -> int:
    # A named statement, or an unnamed one outside a transaction, would itself need a session of its own.
    async with connection.transaction():
        return int(await (await connection.prepare("SELECT pg_backend_pid()", name="")).fetchval())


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
