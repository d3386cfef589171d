"""How far the log reaches, and the refusal to answer from history that was pruned."""

from datetime import datetime
from typing import NamedTuple

from listwatch.errors import QueryError
from listwatch.store.database import ReadTransaction
from listwatch.text.times import from_millis, rfc3339, to_millis


class History(NamedTuple):
    last_id: int
    #: The time and the change id up to which history was dropped; 0 if none was.
    start: int
    start_id: int

    def check_time(self, moment: datetime | None) -> None:
        if moment is not None and self.start and to_millis(moment) < self.start:
            kept = rfc3339(from_millis(self.start))
            raise QueryError(f"history before {kept} was pruned: ask for that time or a later one")

    def check_id(self, after: int | None) -> None:
        if after is not None and after < self.start_id:
            raise QueryError(
                f"changes up to id {self.start_id} were pruned: ask for those after that id or a later one"
            )


async def read_history(view: ReadTransaction) -> History:
    counters = {row[0]: row[1] for row in await view.fetch("SELECT name, value FROM counter")}
    return History(counters["version"], counters["history_start"], counters["history_start_id"])
