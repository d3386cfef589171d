"""Reading and writing alerts."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from typing import Any

from listwatch.model.alert import Affected, Alert, Level, Note, Reason, RuleName, Verdict
from listwatch.store.database import Database, ReadTransaction, Row, WriteTransaction
from listwatch.store.dialect import Sql, joined
from listwatch.store.write.ids import Counters
from listwatch.text.purl import project_of
from listwatch.text.times import from_millis, to_millis

_FROM = "FROM alert a JOIN source s ON s.id = a.source"
_SELECT = (
    "SELECT a.id, a.sequence, a.at, s.name, a.package, a.previous, a.pinned, a.reasons, a.topic, a.crawl, "
    f"a.acknowledged, a.approved, a.ended, a.note, a.notes {_FROM}"
)
_AFFECTS = "EXISTS (SELECT 1 FROM affected f JOIN source o ON o.id = f.source WHERE f.alert = a.id AND o.name = ?)"
_LARGEST_ID = 2**63 - 1
#: The rules whose subject is all that they see.
_KNOWN_BY_SUBJECT = ("withdrawn", "command-added", "provenance-lost", "publisher-new")


@dataclass(frozen=True, slots=True)
class AlertFilter:
    """Which alerts to read. What is None does not narrow."""

    level: Level | None = None
    acknowledged: bool | None = None
    since: datetime | None = None
    #: One of the sources that it affects.
    source: str | None = None
    rule: RuleName | None = None
    projects: Sequence[str] | None = None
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
            ("a.project IN ?", self.projects),
            ("a.reasons LIKE ?", self.rule and f'%["{self.rule}", "%'),
            ("a.package = ?" if "@" in (self.package or "") else "a.project = ?", self.package),
            ("a.id IN ?", None if self.ids is None else [it for it in self.ids if 0 < it <= _LARGEST_ID]),
            ("a.id > ?", self.after and min(self.after, _LARGEST_ID)),
            ("a.id < ?", self.before and min(self.before, _LARGEST_ID)),
        ):
            if value is not None:
                tests.append(Sql(text, (value,)))
        if self.source is not None:
            tests.append(Sql(f"(s.name = ? OR {_AFFECTS})", (self.source, self.source)))
        if self.acknowledged is not None:
            tests.append(Sql(f"a.acknowledged IS {'NOT ' if self.acknowledged else ''}NULL"))
        return joined(" AND ", tests)


async def read_alerts(view: ReadTransaction, wanted: AlertFilter, limit: int | None = None) -> list[Alert]:
    """Newest first."""
    return [verdict.alert for verdict in await read_verdicts(view, wanted, limit)]


async def read_verdicts(view: ReadTransaction, wanted: AlertFilter, limit: int | None = None) -> list[Verdict]:
    """Newest first."""
    where, most = wanted.to_sql(), min(limit or _LARGEST_ID, _LARGEST_ID)
    return await _read(view, f"{where.text} ORDER BY a.id DESC LIMIT ?", *where.params, most)


async def count_alerts(view: ReadTransaction, wanted: AlertFilter) -> dict[tuple[str, Level], int]:
    """By level and by the source that is most affected, so that each alert counts once."""
    where = wanted.to_sql()
    rows = await view.fetch(
        f"SELECT s.name, a.level, count(*) {_FROM} WHERE {where.text} GROUP BY s.name, a.level", *where.params
    )
    return {(row[0], row[1]): row[2] for row in rows}


async def alerts_in_sequence(view: ReadTransaction, after: int, until: int, limit: int) -> list[Alert]:
    """In the order of delivery."""
    verdicts = await _read(view, "a.sequence > ? AND a.sequence <= ? ORDER BY a.sequence LIMIT ?", after, until, limit)
    return [verdict.alert for verdict in verdicts]


async def verdicts_on(view: ReadTransaction, packages: Sequence[str]) -> dict[str | None, list[Verdict]]:
    """By package, oldest first. A package without alerts is left out."""
    found = defaultdict(list)
    projects = list(set(map(project_of, packages)))
    for verdict in await _read(view, "a.project IN ? AND a.package IN ? ORDER BY a.id", projects, list(packages)):
        found[verdict.alert.package].append(verdict)
    return dict(found)


async def save_verdict(transaction: WriteTransaction, verdict: Verdict) -> Alert:
    """`save_verdicts`, for one."""
    return (await save_verdicts(transaction, [verdict]))[0]


async def save_verdicts(transaction: WriteTransaction, verdicts: Sequence[Verdict]) -> list[Alert]:
    """Insert or rewrite alerts, giving each the id and the place in the order of delivery that it lacks."""
    alerts = await _numbered(transaction, [verdict.alert for verdict in verdicts])
    names = list({affected.source for alert in alerts for affected in alert.affects})
    sources = {row[0]: row[1] for row in await transaction.fetch("SELECT name, id FROM source WHERE name IN ?", names)}
    new, rewritten = [], []
    for verdict, alert in zip(verdicts, alerts, strict=True):
        values = _changing_values(alert, sources[alert.source], transaction.began)
        if verdict.alert.id:
            rewritten.append(values)
        else:
            values |= {"crawl": verdict.crawl, "topic": verdict.topic, "package": alert.package}
            values["project"] = alert.package and project_of(alert.package)
            new.append(values)
    if rewritten:
        transaction.update("alert", list(rewritten[0]), [list(values.values()) for values in rewritten])
        transaction.execute("DELETE FROM affected WHERE alert IN ?", [values["id"] for values in rewritten])
    if new:
        transaction.insert("alert", list(new[0]), [list(values.values()) for values in new])
    rows = [(alert.id, sources[source], pinned) for alert in alerts for source, pinned in alert.affects]
    transaction.insert("affected", ("alert", "source", "pinned"), rows)
    return alerts


async def _numbered(transaction: WriteTransaction, alerts: Sequence[Alert]) -> list[Alert]:
    counters = Counters(transaction)

    async def take(counter: str, count: int) -> Iterator[int]:
        return iter(await counters.take(counter, count) if count else ())

    ids = await take("alert", sum(not alert.id for alert in alerts))
    places = await take("alert_sequence", sum(not alert.sequence for alert in alerts))
    return [
        replace(
            alert,
            id=alert.id or next(ids),
            sequence=alert.sequence or next(places),
            affects=alert.affects or [Affected(alert.source, alert.pinned)],
        )
        for alert in alerts
    ]


def _changing_values(alert: Alert, source: int, began: datetime) -> dict[str, Any]:
    """By column, the alert's id and all that may change once it is stored."""
    return {
        "id": alert.id,
        "sequence": alert.sequence,
        "at": to_millis(alert.at or began),
        "source": source,
        "previous": alert.previous,
        "pinned": alert.pinned,
        "level": alert.level,
        "reasons": json.dumps([astuple(reason) for reason in alert.reasons]),
        "acknowledged": alert.acknowledged_at and to_millis(alert.acknowledged_at),
        "approved": alert.approved_at and to_millis(alert.approved_at),
        "ended": alert.ended_at and to_millis(alert.ended_at),
        "notes": json.dumps([(to_millis(note.at), note.text) for note in alert.notes]),
    }


async def prune_alerts(database: Database, before: datetime, delivered: int, *, dry_run: bool) -> int:
    """Delete the low and the acknowledged alerts from before then, up to a place in the order of delivery."""
    # An approval lets a lock file take the release later, and the withdrawal of a pin concerns whoever still has it.
    old = (
        "FROM alert WHERE at < ? AND sequence <= ? AND (level = 'low' OR acknowledged IS NOT NULL) "
        "AND approved IS NULL AND NOT (topic = 'withdrawn' AND coalesce(pinned, '') = package)"
    )
    async with database.read() as view:
        [(count,)] = await view.fetch(f"SELECT count(*) {old}", to_millis(before), delivered)
    if count and not dry_run:
        async with database.write() as transaction:
            transaction.execute(f"DELETE FROM affected WHERE alert IN (SELECT id {old})", to_millis(before), delivered)
            transaction.execute(f"DELETE {old}", to_millis(before), delivered)
    return int(count)


async def _read(view: ReadTransaction, condition: str, *params: Any) -> list[Verdict]:
    rows = await view.fetch(f"{_SELECT} WHERE {condition}", *params)
    if not rows:
        return []
    affects: dict[int, list[Affected]] = defaultdict(list)
    for alert, source, pinned in await view.fetch(
        "SELECT f.alert, s.name, f.pinned FROM affected f JOIN source s ON s.id = f.source WHERE f.alert IN ?",
        [row[0] for row in rows],
    ):
        affects[alert].append(Affected(source, pinned))
    return [_to_verdict(row, affects[row[0]]) for row in rows]


def _to_verdict(row: Row, affects: Sequence[Affected]) -> Verdict:
    number, sequence, at, source, package, previous, pinned, reasons, topic, crawl = row[:10]
    acknowledged, approved, ended, format2_note, notes = row[10:]
    written = json.loads(notes) if notes else []
    if notes is None and format2_note:
        written = [(acknowledged or at, format2_note)]
    others = sorted((it for it in affects if it.source != source), key=lambda it: (it.pinned != package, it.source))
    alert = Alert(
        source,
        package,
        [_to_reason(fields) for fields in json.loads(reasons)],
        previous,
        pinned,
        id=number,
        at=from_millis(at),
        affects=[Affected(source, pinned), *others],
        acknowledged_at=_moment(acknowledged),
        approved_at=_moment(approved),
        notes=[Note(from_millis(millis), text) for millis, text in written],
        ended_at=_moment(ended),
        sequence=sequence,
    )
    return Verdict(alert, topic, crawl)


def _to_reason(fields: list[Any]) -> Reason:
    if len(fields) > 5:
        reason = Reason(*fields)
        return replace(reason, more_paths=tuple(reason.more_paths))
    # Format 2 kept what was seen only within the sentence, so acknowledging it covered just that sentence.
    reason = Reason(*fields)
    return reason if reason.rule in _KNOWN_BY_SUBJECT else replace(reason, seen=reason.text)


def _moment(millis: int | None) -> datetime | None:
    return None if millis is None else from_millis(millis)
