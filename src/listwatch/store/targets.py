"""How far each notification target has been served."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from listwatch.model.report import CrawlReport
from listwatch.store.database import Database, Lease, ReadTransaction
from listwatch.store.search.log import id_before, read_history
from listwatch.store.write.crawls import REPORT_COLUMNS, to_report
from listwatch.text.times import now, to_millis


@dataclass(slots=True)
class TargetPosition:
    last_change: int = 0
    #: The last finished crawl that was considered, in the order that crawls finish.
    last_finish: int = 0
    #: The sources that the target was told are failing.
    failing: frozenset[str] = frozenset()


class FinishedCrawl(NamedTuple):
    report: CrawlReport
    finish: int
    #: Where the log ended when it finished.
    last_change: int
    is_first: bool
    #: Crawls in a row, this one included, in which something could not be read.
    failures: int


async def register_targets(database: Database, names: Sequence[str]) -> None:
    """A target that is new starts at the log's present end."""
    async with database.read() as view:
        if len(await positions(view, names)) == len(set(names)):
            return
    async with database.write() as transaction:
        end, known = await log_end(transaction), await positions(transaction, names)
        new = [(name, end.last_change, end.last_finish) for name in set(names) - set(known)]
        transaction.insert("target", ("name", "last_change", "last_finish"), new)


async def positions(view: ReadTransaction, names: Sequence[str]) -> dict[str, TargetPosition]:
    rows = await view.fetch("SELECT name, last_change, last_finish, state FROM target WHERE name IN ?", list(names))
    return {row[0]: TargetPosition(row[1], row[2], frozenset(json.loads(row[3]).get("failing", ()))) for row in rows}


async def log_end(view: ReadTransaction) -> TargetPosition:
    rows = await view.fetch("SELECT value FROM counter WHERE name IN ('version', 'finish') ORDER BY name DESC")
    return TargetPosition(rows[0][0], rows[1][0])


async def crashing_sources(view: ReadTransaction, least: int) -> dict[str, int]:
    """The sources that are backed off after at least so many unclean exits in a row, and after how many."""
    rows = await view.fetch(
        "SELECT name, crashes FROM source WHERE crashes >= ? AND next_run > ?", min(least, 2**31 - 1), to_millis(now())
    )
    return {row[0]: row[1] for row in rows}


async def position_at(view: ReadTransaction, moment: datetime) -> TargetPosition:
    """Where a target stood that had been served up to `moment`."""
    (await read_history(view)).check_time(moment)
    [(finish,)] = await view.fetch("SELECT max(finish) FROM crawl WHERE finished < ?", to_millis(moment))
    return TargetPosition(await id_before(view, to_millis(moment)), finish or 0)


async def save_position(database: Database, lease: Lease, name: str, position: TargetPosition) -> None:
    async with database.write(lease) as transaction:
        transaction.execute(
            "UPDATE target SET last_change = ?, last_finish = ?, state = ? WHERE name = ?",
            *(position.last_change, position.last_finish, json.dumps({"failing": sorted(position.failing)}), name),
        )


async def finished_crawls(database: Database, after: int, until: int, limit: int) -> list[FinishedCrawl]:
    async with database.read() as view:
        rows = await view.fetch(
            f"SELECT {REPORT_COLUMNS}, finish, last_change, is_first, failures, "
            "(SELECT name FROM source WHERE source.id = crawl.source) "
            "FROM crawl WHERE finish > ? AND finish <= ? ORDER BY finish LIMIT ?",
            *(after, until, limit),
        )
    return [FinishedCrawl(to_report(row[-1], row), row[-5], row[-4], bool(row[-3]), row[-2]) for row in rows]
