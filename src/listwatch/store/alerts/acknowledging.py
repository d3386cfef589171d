"""What people say of alerts: seen, fit to install, or neither after all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from listwatch.errors import UsageError
from listwatch.model.alert import Alert, Note
from listwatch.store.alerts.records import AlertFilter, read_verdicts, save_verdict
from listwatch.store.database import Database


class Acknowledged(NamedTuple):
    """Each list is newest first."""

    settled: list[Alert]
    #: Those that are no longer as they were shown, and were left open.
    changed: list[Alert]


async def acknowledge(
    database: Database,
    ids: Sequence[int],
    note: str | None,
    *,
    approve: bool = False,
    shown: Mapping[int, str] | None = None,
) -> Acknowledged:
    """An earlier acknowledgement or approval keeps its time. `shown` has the `revision` that the user saw of each."""

    def settle(alert: Alert, at: datetime) -> Alert:
        approved_at = alert.approved_at or (at if approve else None)
        return replace(alert, acknowledged_at=alert.acknowledged_at or at, approved_at=approved_at)

    return await _change(database, ids, note, settle, shown or {})


async def undo(database: Database, ids: Sequence[int], note: str | None) -> list[Alert]:
    """Take back acknowledgement and approval. The notes stay."""

    def unsettle(alert: Alert, _: datetime) -> Alert:
        return replace(alert, acknowledged_at=None, approved_at=None)

    return (await _change(database, ids, note, unsettle, {})).settled


async def _change(
    database: Database,
    ids: Sequence[int],
    note: str | None,
    change: Callable[[Alert, datetime], Alert],
    shown: Mapping[int, str],
) -> Acknowledged:
    """Raises UsageError, and changes none, if one does not exist."""
    result = Acknowledged([], [])
    async with database.write() as transaction:
        verdicts = await read_verdicts(transaction, AlertFilter(ids=ids))
        found = {verdict.alert.id for verdict in verdicts}
        if missing := [str(number) for number in dict.fromkeys(ids) if number not in found]:
            raise UsageError(f"there is no alert {', '.join(missing)}: `listwatch alerts --all` lists them")
        for verdict in verdicts:
            if shown.get(verdict.alert.id) not in (None, verdict.alert.revision):
                result.changed.append(verdict.alert)
                continue
            alert = change(verdict.alert, transaction.began)
            if note:
                alert.notes = [*alert.notes, Note(transaction.began, note)]
            result.settled.append(await save_verdict(transaction, replace(verdict, alert=alert)))
    return result
