"""How far each notification target has been served, its last error, and the messages that it refused."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from listwatch.model.report import CrawlReport, Problem, SetAside
from listwatch.store.database import Database, Lease, ReadTransaction
from listwatch.store.search.log import id_before, read_history
from listwatch.store.write.crawls import REPORT_COLUMNS, moment, to_report
from listwatch.store.write.ids import Counters
from listwatch.text.times import from_millis, now, to_millis

#: How long the backlog of a failing target that was taken out of the configuration waits for a new target.
_KEPT_FOR_SUCCESSOR = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class TargetPosition:
    last_change: int = 0
    #: The last finished crawl that was considered, in the order that crawls finish.
    last_finish: int = 0
    #: The sources that the target was told cannot be read, and those that it was told keep crashing the process.
    failing: frozenset[str] = frozenset()
    crashing: frozenset[str] = frozenset()
    #: The `sequence` of the last alert that was considered.
    last_alert: int = 0


class LastError(NamedTuple):
    #: Attempts in a row that ended in an error; 0 once the target has taken a message since.
    failures: int = 0
    reason: str | None = None
    at: datetime | None = None
    #: The target asked not to be called before then.
    retry_at: datetime | None = None


class FinishedCrawl(NamedTuple):
    report: CrawlReport
    finish: int
    #: Where the log ended when it finished.
    last_change: int
    is_first: bool
    #: Crawls in a row, this one included, in which something could not be read.
    failures: int
    #: The problems that began later than that, by the number of crawls in a row that have had them.
    later_problems: dict[int, list[Problem]]


async def register_targets(database: Database, names: Sequence[str]) -> None:
    """Store where each new target starts, and note which of the stored ones have left the configuration."""
    async with database.read() as view:
        if {name for name, state in (await _states(view)).items() if not state.get("has_left")} == set(names):
            return
    async with database.write() as transaction:
        states, starts = await _states(transaction), await starting_positions(transaction, names)
        new = sorted(set(names) - states.keys())
        replaced = await _replaceable(transaction, names) if new else []
        for name in new:
            start = starts[name]
            row = (name, start.last_change, start.last_finish, start.last_alert, _state_json(start))
            transaction.insert("target", ("name", "last_change", "last_finish", "last_alert", "state"), [row])
        for name, state in states.items():
            state["has_left"] = name not in names
            transaction.execute("UPDATE target SET state = ? WHERE name = ?", json.dumps(state), name)
        if replaced:
            transaction.execute("UPDATE target SET failures = 0 WHERE name IN ?", replaced)
        if len(new) == len(replaced) == 1:
            transaction.execute("UPDATE set_aside SET target = ? WHERE target = ?", *new, *replaced)


async def starting_positions(view: ReadTransaction, names: Sequence[str]) -> dict[str, TargetPosition]:
    """Where each of all configured targets stands, be it registered or not.

    A new target starts at the log's end, unless it replaces others, as when an address is corrected. It then starts
    where the hindmost of them stood.
    """
    known = await positions(view, names)
    if len(known) == len(set(names)):
        return known
    earlier = [await log_end(view), *(await positions(view, await _replaceable(view, names))).values()]
    start = TargetPosition(
        last_change=min(position.last_change for position in earlier),
        last_finish=min(position.last_finish for position in earlier),
        last_alert=min(position.last_alert for position in earlier),
        failing=frozenset().union(*(position.failing for position in earlier)),
    )
    return dict.fromkeys(names, start) | known


async def _replaceable(view: ReadTransaction, names: Sequence[str]) -> list[str]:
    """The targets that have only just left the configuration, or that were failing when they left not long ago."""
    since = to_millis(now() - _KEPT_FOR_SUCCESSOR)
    failed = {
        name for (name,) in await view.fetch("SELECT name FROM target WHERE failures > 0 AND error_at > ?", since)
    }
    absent = {name: state for name, state in (await _states(view)).items() if name not in names}
    return [name for name, state in absent.items() if name in failed or not state.get("has_left")]


async def _states(view: ReadTransaction) -> dict[str, dict[str, Any]]:
    return {name: json.loads(state) for name, state in await view.fetch("SELECT name, state FROM target")}


def _state_json(position: TargetPosition) -> str:
    return json.dumps({"failing": sorted(position.failing), "crashing": sorted(position.crashing)})


async def positions(view: ReadTransaction, names: Sequence[str]) -> dict[str, TargetPosition]:
    found = {}
    for name, last_change, last_finish, last_alert, state in await view.fetch(
        "SELECT name, last_change, last_finish, last_alert, state FROM target WHERE name IN ?", list(names)
    ):
        told = json.loads(state)
        failing, crashing = frozenset(told.get("failing", ())), frozenset(told.get("crashing", ()))
        found[name] = TargetPosition(last_change, last_finish, failing, crashing, last_alert)
    return found


async def log_end(view: ReadTransaction) -> TargetPosition:
    counters = {row[0]: row[1] for row in await view.fetch("SELECT name, value FROM counter")}
    return TargetPosition(counters["version"], counters["finish"], last_alert=counters.get("alert_sequence", 0))


async def crashing_sources(view: ReadTransaction, least: int) -> dict[str, int]:
    """The sources with at least so many unclean exits in a row, and how many. A daemon's count only while it waits."""
    rows = await view.fetch(
        "SELECT name, crashes FROM source WHERE crashes >= ? AND (next_run > ? OR next_run IS NULL)",
        *(min(least, 2**31 - 1), to_millis(now())),
    )
    return {row[0]: row[1] for row in rows}


async def position_at(view: ReadTransaction, time: datetime) -> TargetPosition:
    """Where a target stood that had been served up to a time."""
    (await read_history(view)).check_time(time)
    millis = to_millis(time)
    [(finish,)] = await view.fetch("SELECT max(finish) FROM crawl WHERE coalesce(horizon, finished) < ?", millis)
    [(alert,)] = await view.fetch("SELECT max(sequence) FROM alert WHERE at < ?", millis)
    return TargetPosition(await id_before(view, millis), finish or 0, last_alert=alert or 0)


async def save_position(
    database: Database, lease: Lease, name: str, position: TargetPosition, refused: Sequence[tuple[Any, str]] = ()
) -> None:
    """Move a target on. `refused` holds the messages that it passes undelivered, as JSON values with their reasons."""
    state = _state_json(position)
    async with database.write(lease) as transaction:
        transaction.execute(
            "UPDATE target SET last_change = ?, last_finish = ?, last_alert = ?, state = ?, failures = 0, "
            "retry_at = NULL WHERE name = ?",
            *(position.last_change, position.last_finish, position.last_alert, state, name),
        )
        at = to_millis(transaction.began)
        for message, reason in refused:
            [number] = await Counters(transaction).take("message")
            row = (number, name, at, reason, json.dumps(message))
            transaction.insert("set_aside", ("id", "target", "at", "reason", "message"), [row])
            transaction.execute("UPDATE target SET error = ?, error_at = ? WHERE name = ?", reason, at, name)


async def last_error(view: ReadTransaction, name: str) -> LastError:
    rows = await view.fetch("SELECT failures, error, error_at, retry_at FROM target WHERE name = ?", name)
    return LastError(rows[0][0], rows[0][1], moment(rows[0][2]), moment(rows[0][3])) if rows else LastError()


async def save_error(database: Database, lease: Lease, name: str, reason: str, pause: float | None) -> None:
    """Count a failed attempt. `pause` is the seconds for which the target asked to be left alone."""
    at = to_millis(now())
    async with database.write(lease) as transaction:
        transaction.execute(
            "UPDATE target SET failures = failures + 1, error = ?, error_at = ?, retry_at = ? WHERE name = ?",
            *(reason, at, at + round(pause * 1000) if pause else None, name),
        )


async def set_aside_counts(view: ReadTransaction) -> dict[str, int]:
    return {row[0]: row[1] for row in await view.fetch("SELECT target, count(*) FROM set_aside GROUP BY target")}


async def set_aside_messages(database: Database) -> list[SetAside]:
    """The refused messages of all targets, oldest first."""
    async with database.read() as view:
        rows = await view.fetch("SELECT id, target, at, reason, message FROM set_aside ORDER BY id")
    return [
        SetAside(number, name, from_millis(at), reason, json.loads(body)) for number, name, at, reason, body in rows
    ]


async def delete_set_aside(database: Database, ids: Sequence[int]) -> None:
    async with database.write() as transaction:
        transaction.execute("DELETE FROM set_aside WHERE id IN ?", list(ids))


async def finished_crawls(database: Database, after: int, until: int, limit: int) -> list[FinishedCrawl]:
    async with database.read() as view:
        rows = await view.fetch(
            "SELECT (SELECT name FROM source WHERE source.id = crawl.source), finish, last_change, is_first, failures, "
            f"later_problems, {REPORT_COLUMNS} FROM crawl WHERE finish > ? AND finish <= ? ORDER BY finish LIMIT ?",
            *(after, until, limit),
        )
    crawls = []
    for source, finish, last_change, is_first, failures, later, *report in rows:
        problems = {int(streak): [Problem(*pair) for pair in pairs] for streak, pairs in json.loads(later).items()}
        crawls.append(FinishedCrawl(to_report(source, report), finish, last_change, bool(is_first), failures, problems))
    return crawls
