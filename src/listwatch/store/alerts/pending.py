"""Judgements that are yet to be made, or to be made again once all that they need can be read."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from listwatch.store.database import ReadTransaction, WriteTransaction
from listwatch.text.strings import printable
from listwatch.text.times import from_millis, now, to_millis

_SOURCE = "(SELECT id FROM source WHERE name = ?)"


@dataclass(frozen=True, slots=True)
class Pending:
    #: The purl of a release or a project.
    subject: str
    #: What is to be judged, as JSON.
    task: str
    since: datetime
    #: Why the last try did not finish it.
    problem: str = ""
    #: By release, the ids of the provisional findings that the tries so far have raised.
    provisional: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: An `unreadable` alert stands for it, so it no longer counts as waiting.
    is_told: bool = False

    @property
    def key(self) -> str:
        return hashlib.sha256(self.task.encode()).hexdigest()[:32]


def new_pending(subject: str, task: str) -> Pending:
    return Pending(subject, task, now())


async def pending_of(view: ReadTransaction, source: str) -> list[Pending]:
    """Oldest first."""
    rows = await view.fetch(
        f"SELECT subject, task, since, problem, provisional, is_told FROM pending WHERE source = {_SOURCE} "
        "ORDER BY since, key",
        source,
    )
    return [
        Pending(subject, task, from_millis(since), problem, json.loads(provisional), bool(is_told))
        for subject, task, since, problem, provisional, is_told in rows
    ]


def save_pending(transaction: WriteTransaction, source: str, task: Pending) -> None:
    """If the same task is pending already, it keeps its time, and its findings unless `task` has any."""
    transaction.execute(
        "INSERT INTO pending (source, key, subject, task, since, problem, provisional, is_told) "
        "SELECT id, ?, ?, ?, ?, ?, ?, ? FROM source WHERE name = ? ON CONFLICT (source, key) DO UPDATE SET "
        "problem = excluded.problem, is_told = excluded.is_told, "
        "provisional = coalesce(nullif(excluded.provisional, '{}'), pending.provisional)",
        *(task.key, task.subject, task.task, to_millis(task.since), printable(task.problem)),
        *(json.dumps(task.provisional), int(task.is_told), source),
    )


def delete_pending(transaction: WriteTransaction, source: str, tasks: Sequence[Pending]) -> None:
    if keys := [task.key for task in tasks]:
        transaction.execute(f"DELETE FROM pending WHERE source = {_SOURCE} AND key IN ?", source, keys)
