"""Writing, reading and acknowledging alerts."""

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime

from listwatch.errors import UsageError
from listwatch.model.alert import Alert, Level, Reason, Verdict
from listwatch.store.database import Database, ReadTransaction, Row, WriteTransaction
from listwatch.store.dialect import Sql, joined
from listwatch.store.write.ids import Counters
from listwatch.text.times import from_millis, to_millis

_SELECT = (
    "SELECT a.id, a.sequence, a.at, s.name, a.package, a.previous, a.pinned, a.reasons, a.acknowledged, a.note, "
    "a.topic, a.crawl FROM alert a JOIN source s ON s.id = a.source"
)
_LARGEST_ID = 2**63 - 1


@dataclass(frozen=True, slots=True)
class AlertFilter:
    """Which alerts to read. What is None does not narrow."""

    level: Level | None = None
    acknowledged: bool | None = None
    since: datetime | None = None
    source: str | None = None
    #: A release's purl, or a project's for all its releases.
    package: str | None = None
    ids: Sequence[int] | None = None
    #: Only ids above and below these.
    after: int | None = None
    before: int | None = None

    def to_sql(self) -> Sql:
        tests = [Sql("1 = 1")]
        for text, value in (
            ("a.level = ?", self.level),
            ("a.at >= ?", self.since and to_millis(self.since)),
            ("s.name = ?", self.source),
            ("a.package = ?" if "@" in (self.package or "") else "a.project = ?", self.package),
            ("a.id IN ?", None if self.ids is None else [it for it in self.ids if 0 < it <= _LARGEST_ID]),
            ("a.id > ?", self.after and min(self.after, _LARGEST_ID)),
            ("a.id < ?", self.before and min(self.before, _LARGEST_ID)),
        ):
            if value is not None:
                tests.append(Sql(text, (value,)))
        if self.acknowledged is not None:
            tests.append(Sql(f"a.acknowledged IS {'NOT ' if self.acknowledged else ''}NULL"))
        return joined(" AND ", tests)


async def read_alerts(view: ReadTransaction, wanted: AlertFilter, limit: int | None = None) -> list[Alert]:
    """Newest first."""
    where = wanted.to_sql()
    rows = await view.fetch(
        f"{_SELECT} WHERE {where.text} ORDER BY a.id DESC LIMIT ?",
        *where.params,
        min(limit or _LARGEST_ID, _LARGEST_ID),
    )
    return [_to_verdict(row).alert for row in rows]


async def count_alerts(view: ReadTransaction, wanted: AlertFilter) -> dict[tuple[str, Level], int]:
    """By source and level."""
    where = wanted.to_sql()
    rows = await view.fetch(
        "SELECT s.name, a.level, count(*) FROM alert a JOIN source s ON s.id = a.source "
        f"WHERE {where.text} GROUP BY s.name, a.level",
        *where.params,
    )
    return {(row[0], row[1]): row[2] for row in rows}


async def alerts_in_sequence(view: ReadTransaction, after: int, until: int, limit: int) -> list[Alert]:
    """In the order of delivery."""
    rows = await view.fetch(
        f"{_SELECT} WHERE a.sequence > ? AND a.sequence <= ? ORDER BY a.sequence LIMIT ?", after, until, limit
    )
    return [_to_verdict(row).alert for row in rows]


async def verdicts_on(view: ReadTransaction, package: str) -> list[Verdict]:
    """Oldest first."""
    rows = await view.fetch(
        f"{_SELECT} WHERE a.project = ? AND a.package = ? ORDER BY a.id", package.partition("@")[0], package
    )
    return list(map(_to_verdict, rows))


async def save_verdict(transaction: WriteTransaction, verdict: Verdict) -> Alert:
    """Insert or rewrite an alert, giving it the id and the place in the order of delivery that it lacks."""
    alert, counters = verdict.alert, Counters(transaction)
    if not alert.sequence:
        alert = replace(alert, sequence=(await counters.take("alert_sequence"))[0])
    values = {
        "id": alert.id or (await counters.take("alert"))[0],
        "sequence": alert.sequence,
        "at": to_millis(alert.at or transaction.began),
        "pinned": alert.pinned,
        "level": alert.level,
        "reasons": json.dumps([astuple(reason) for reason in alert.reasons]),
        "acknowledged": alert.acknowledged_at and to_millis(alert.acknowledged_at),
    }
    if alert.id:
        transaction.update("alert", list(values), [list(values.values())])
        return alert
    [(source,)] = await transaction.fetch("SELECT id FROM source WHERE name = ?", alert.source)
    values |= {"source": source, "crawl": verdict.crawl, "topic": verdict.topic, "previous": alert.previous}
    values |= {"package": alert.package, "project": alert.package and alert.package.partition("@")[0]}
    transaction.insert("alert", list(values), [list(values.values())])
    return replace(alert, id=await counters.last("alert"))


async def acknowledge(database: Database, ids: Sequence[int], note: str | None, seen: int | None = None) -> list[Alert]:
    """All of them or, if one does not exist, none. An earlier time stays, and an earlier note unless one is given.

    An alert whose `sequence` has moved past `seen` is refused too.
    """
    async with database.write() as transaction:
        found = {alert.id: alert.sequence for alert in await read_alerts(transaction, AlertFilter(ids=ids))}
        if missing := [str(it) for it in dict.fromkeys(ids) if it not in found]:
            raise UsageError(f"there is no alert {', '.join(missing)}: `listwatch alerts --all` lists them")
        if grown := [it for it, sequence in found.items() if seen is not None and sequence > seen]:
            raise UsageError(f"alert {grown[0]} has gained a reason since it was shown: read it again first")
        moment = to_millis(transaction.began)
        transaction.execute(
            "UPDATE alert SET acknowledged = ? WHERE id IN ? AND acknowledged IS NULL", moment, list(ids)
        )
        if note:
            transaction.execute("UPDATE alert SET note = ? WHERE id IN ?", note, list(ids))
        return await read_alerts(transaction, AlertFilter(ids=ids))


async def prune_alerts(database: Database, before: datetime, delivered: int, *, dry_run: bool) -> int:
    """Delete the low and the acknowledged alerts from before then, up to a place in the order of delivery."""
    # The alert about a withdrawn pin is what keeps it from being raised again.
    old = (
        "FROM alert WHERE at < ? AND sequence <= ? AND (level = 'low' OR acknowledged IS NOT NULL) "
        "AND NOT (topic = 'withdrawn' AND coalesce(pinned, '') = package)"
    )
    async with database.read() as view:
        [(count,)] = await view.fetch(f"SELECT count(*) {old}", to_millis(before), delivered)
    if count and not dry_run:
        async with database.write() as transaction:
            transaction.execute(f"DELETE {old}", to_millis(before), delivered)
    return int(count)


def _to_verdict(row: Row) -> Verdict:
    number, sequence, at, source, package, previous, pinned, reasons, acknowledged, note, topic, crawl = row
    alert = Alert(
        source,
        package,
        [Reason(*fields[:10], *map(tuple, fields[10:])) for fields in json.loads(reasons)],
        previous,
        pinned,
        id=number,
        at=from_millis(at),
        acknowledged_at=None if acknowledged is None else from_millis(acknowledged),
        note=note,
        sequence=sequence,
    )
    return Verdict(alert, topic, crawl)
