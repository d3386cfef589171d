"""What a backend provides. All other SQL in this package is written once, against this interface.

Statements mark parameters with `?`. `column IN ?` takes a list of integers, strings or (up to 10,000) bytes.
Times are stored as milliseconds since 1970, and truth values as 0 and 1.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from listwatch.model.budget import HostBudget
from listwatch.store.dialect import Dialect

Row = Sequence[Any]


@dataclass(frozen=True, slots=True)
class Lease:
    """The sole right to crawl a source, or to deliver to a notification target."""

    name: str
    token: str
    #: The holder before this one never gave the lease back: it crashed or was killed.
    abandoned: bool


def source_lease(name: str) -> str:
    """The name of a source's lease."""
    return f"source {name}"


class ReadTransaction(Protocol):
    """A consistent view of the index."""

    #: A table for a FROM clause, with the one column `value`. It takes a list of integers as its parameter.
    integers: str

    async def fetch(self, sql: str, *params: Any) -> list[Row]: ...

    async def fetch_many(self, columns: Sequence[str], rest: str, *params: Any) -> list[Row]:
        """`SELECT columns rest`, for thousands of rows in no particular order. No column may be a blob."""


class WriteTransaction(ReadTransaction, Protocol):
    """A transaction. Writes are queued, and run in order before the next read or the commit."""

    #: When the transaction got the write lock, on a clock that all writers share.
    began: datetime

    async def send(self) -> None:
        """Let the queued writes begin while the caller prepares more. Their error is raised by a read or the commit."""

    def execute(self, sql: str, *params: Any) -> None: ...

    def insert(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None: ...

    def insert_columns(self, table: str, columns: Mapping[str, Sequence[Any]]) -> None:
        """`insert`, for many rows whose values are at hand column by column."""

    def update(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        """Set `columns[1:]` in the rows that `columns[0]` identifies."""

    async def positions(self, columns: Mapping[str, Sequence[Any]], rest: str) -> list[int]:
        """Which of these rows `FROM given rest` gives, where `given` holds them. No column may be empty throughout."""

    def index_labels(self, ids: Sequence[int], texts: Sequence[str]) -> None:
        """Make new labels searchable, given the id and search text of each."""

    def unindex_labels(self, labels: Sequence[tuple[int, str]]) -> None:
        """Undo `index_labels`, before the labels are deleted."""


class Database(Protocol):
    #: For messages: a path, or a URL without its password.
    location: str
    dialect: Dialect

    def read(self, deadline: float | None = None) -> AbstractAsyncContextManager[ReadTransaction]:
        """A read-only view that raises DeadlineExceeded after `deadline` seconds. Keep it short: it pins the WAL."""

    def write(self, lease: Lease | None = None) -> AbstractAsyncContextManager[WriteTransaction]:
        """A transaction, which raises Busy if `lease` was lost. Only one runs at a time, so ids commit in order."""

    def lease(self, name: str) -> AbstractAsyncContextManager[Lease]:
        """Hold a lease, or raise Busy. A dead holder's lease is free: at once, or when it runs out."""

    async def is_leased(self, name: str) -> bool:
        """Whether a live process holds the lease."""

    def host_budget(self) -> HostBudget | None:
        """A budget shared by all machines that use this database, if there can be several."""

    def write_fault(self) -> str | None:
        """Why a write of any process has failed, if no crawl has written since and the backend can tell."""

    async def sizes(self) -> tuple[int, int]:
        """Bytes in the database, and in its write-ahead log."""

    async def backup(self, file: Path) -> None:
        """Write a consistent copy to a new file."""

    async def close(self) -> None: ...
