"""Finding out whether a transaction was kept, when its connection was cut before the server could say.

`pg_xact_status` would not do: after a crash, a lost transaction's id can be given to another.
"""

import os
from typing import NamedTuple

from listwatch.store.database import WriteTransaction
from listwatch.store.postgres.connections import Connection
from listwatch.store.postgres.timing import Timing
from listwatch.store.postgres.write_lock import take_turn

_LEAVE = (
    "INSERT INTO receipt VALUES (?, ?, now()) "
    "ON CONFLICT (writer) DO UPDATE SET number = excluded.number, at = excluded.at"
)
_SWEEP = "DELETE FROM receipt WHERE at < now() - interval '1 day'"


class Receipt(NamedTuple):
    writer: int
    number: int

    @classmethod
    def first(cls) -> "Receipt":
        """Of a new series. Each receipt replaces the one before it in its series."""
        return cls(int.from_bytes(os.urandom(8)) >> 1, 1)

    def following(self) -> "Receipt":
        return Receipt(self.writer, self.number + 1)

    def leave(self, transaction: WriteTransaction) -> None:
        """It travels with the COMMIT, and costs no round trip."""
        if self.number == 1:
            transaction.execute(_SWEEP)
        transaction.execute(_LEAVE, *self)

    async def is_kept(self, connection: Connection, timing: Timing) -> bool:
        # Once the turn is ours, the transaction in doubt has ended one way or the other.
        await take_turn(connection, timing)
        return bool(await connection.fetch("SELECT 1 FROM receipt WHERE writer = $1 AND number = $2", *self))
