"""Dropping old history and old releases. Work is done in many short transactions, so that crawls go on beside it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from listwatch.model.entry import package_of
from listwatch.store.alerts.records import prune_alerts
from listwatch.store.database import Database, ReadTransaction
from listwatch.store.search.log import id_before, read_history
from listwatch.store.targets import TargetPosition, log_end, starting_positions
from listwatch.store.upkeep.deletion import CHUNK, delete_listings, delete_unused_labels
from listwatch.text.purl import is_repository_build
from listwatch.text.times import from_millis, now, to_millis

_CRAWLS = 2000
_SETTLING, _LEAP = timedelta(days=3), timedelta(days=7)
_COMPLETE = "FROM crawl WHERE finish IS NOT NULL AND quick = 0"
_OF_ITS_SOURCE = "FROM crawl o WHERE o.source = c.source AND o.finish IS NOT NULL"
# A source's last complete crawl and its last good one stay, for `status` and to tell which releases are reached.
_IS_UNEVENTFUL = f"""
    c.added + c.changed + c.removed + c.held + c.is_first = 0 AND (
        c.failures > ? AND c.later_problems NOT LIKE ?
            AND EXISTS (SELECT 1 {_OF_ITS_SOURCE} AND o.id > c.id AND o.quick <= c.quick)
        OR c.failures = 0
            AND (SELECT o.failures {_OF_ITS_SOURCE} AND o.id < c.id ORDER BY o.id DESC LIMIT 1) = 0
            AND EXISTS (SELECT 1 {_OF_ITS_SOURCE} AND o.id > c.id AND o.failed + o.held + o.quick = 0)
    )
"""


@dataclass(slots=True)
class Pruned:
    #: Versions of entries that had been changed or removed.
    versions: int = 0
    #: The listings of old releases, and the rows in them.
    releases: int = 0
    release_rows: int = 0
    #: Low and acknowledged alerts.
    alerts: int = 0
    #: Some history was old enough, but a target has not been sent it yet.
    held_for_targets: bool = False


async def prune(
    database: Database,
    *,
    history_before: datetime | None = None,
    releases_before: datetime | None = None,
    targets: Sequence[str] = (),
    dry_run: bool = False,
) -> Pruned:
    """Nothing goes that one of the named notification targets has yet to be sent."""
    delivered, pruned = await _delivered(database, targets), Pruned()
    if releases_before:
        await _prune_releases(database, releases_before, delivered, pruned, dry_run)
    if history_before:
        await _prune_history(database, min(history_before, now()), delivered, pruned, dry_run)
        pruned.alerts = await prune_alerts(database, history_before, delivered.last_alert, dry_run=dry_run)
    if not dry_run and (pruned.versions or pruned.releases):
        await delete_unused_labels(database)
    return pruned


async def trusted_time(database: Database, clock: datetime) -> datetime:
    """The time from which retention counts back: the clock's, unless that has lately leapt ahead of the crawls.

    A wrong clock looks just like a long stop. After either, the time before the leap holds until crawls have gone on
    for a few days.
    """
    async with database.read() as view:
        [(last,)] = await view.fetch("SELECT max(started) FROM crawl WHERE started < ?", to_millis(clock - _SETTLING))
    return from_millis(last) if last and clock - from_millis(last) > _LEAP else clock


async def thin_crawls(database: Database, before: datetime, *, failing_after: int, targets: Sequence[str]) -> None:
    """Drop the records of old crawls that changed nothing and that neither began nor ended an outage."""
    delivered, after = await _delivered(database, targets), 0
    while True:
        async with database.read() as view:
            rows = await view.fetch(
                f"SELECT c.id, CASE WHEN {_IS_UNEVENTFUL} THEN 1 ELSE 0 END FROM crawl c "
                f"WHERE c.id > ? AND c.finished < ? AND c.finish <= ? ORDER BY c.id LIMIT {_CRAWLS}",
                *(
                    min(failing_after, 2**31 - 1),
                    f'%"{failing_after}":%',
                    after,
                    to_millis(before),
                    delivered.last_finish,
                ),
            )
        if not rows:
            return
        after = rows[-1][0]
        if uneventful := [number for number, is_uneventful in rows if is_uneventful]:
            async with database.write() as transaction:
                transaction.execute("DELETE FROM crawl WHERE id IN ?", uneventful)


async def _delivered(database: Database, targets: Sequence[str]) -> TargetPosition:
    """How far all the targets have been served."""
    async with database.read() as view:
        served = [await log_end(view), *(await starting_positions(view, targets)).values()]
        # The rules read the changes that wait for them.
        [(unjudged,)] = await view.fetch("SELECT min(first_change) - 1 FROM unjudged")
    last_change = min(it.last_change for it in served)
    return TargetPosition(
        last_change if unjudged is None else min(last_change, unjudged),
        min(it.last_finish for it in served),
        last_alert=min(it.last_alert for it in served),
    )


async def _last_change_before(view: ReadTransaction, millis: int) -> int:
    """The id up to which all changes are older than a time. A later one that is dated earlier is misdated."""
    [(last,)] = await view.fetch(
        "SELECT coalesce((SELECT id - 1 FROM version WHERE id > ? AND at >= ? ORDER BY id LIMIT 1), value) "
        "FROM counter WHERE name = 'version'",
        *(await id_before(view, millis), millis),
    )
    return int(last)


async def _prune_history(
    database: Database, before: datetime, delivered: TargetPosition, pruned: Pruned, dry_run: bool
) -> None:
    async with database.read() as view:
        start = to_millis(before)
        start_id = await _last_change_before(view, start)
        if start_id > delivered.last_change:
            start_id = delivered.last_change
            # What waited may have been forgotten with its source.
            for (waiting,) in await view.fetch("SELECT at FROM version WHERE id > ? ORDER BY id LIMIT 1", start_id):
                pruned.held_for_targets, start = waiting < start, min(waiting, start)
        ended = "FROM version WHERE id > ? AND id <= ? AND until <= ?"
        [(pruned.versions,)] = await view.fetch(f"SELECT count(*) {ended}", 0, start_id, start)
        history = await read_history(view)
    if dry_run or not start_id:
        return
    async with database.write() as transaction:
        # The start moves first, so that no reader is ever given a history with holes.
        for name, value in (("history_start", max(start, history.start)), ("history_start_id", start_id)):
            transaction.execute("UPDATE counter SET value = ? WHERE name = ? AND value < ?", value, name, value)
        transaction.execute(
            "DELETE FROM crawl WHERE coalesce(horizon, finished) < ? AND coalesce(finish, 0) <= ? AND is_first = 0 "
            f"AND id NOT IN (SELECT max(id) {_COMPLETE} GROUP BY source) "
            f"AND id NOT IN (SELECT max(id) {_COMPLETE} AND failed + held = 0 GROUP BY source)",
            start,
            delivered.last_finish,
        )
    for after in range(0, start_id if pruned.versions else 0, CHUNK):
        async with database.write() as transaction:
            transaction.execute(f"DELETE {ended}", after, min(after + CHUNK, start_id), start)


async def _prune_releases(
    database: Database, before: datetime, delivered: TargetPosition, pruned: Pruned, dry_run: bool
) -> None:
    async with database.read() as view:
        sources = await view.fetch("SELECT DISTINCT source FROM listing WHERE package IS NOT NULL")
        last = min(delivered.last_change, await _last_change_before(view, to_millis(before)))
    for (source,) in sources:
        async with database.write() as transaction:
            listings, pages = await _old_releases(transaction, source, last)
            if listings and not dry_run:
                transaction.execute("DELETE FROM page WHERE id IN ?", pages)
                transaction.execute("DELETE FROM page_content WHERE id IN ?", pages)
                # A project's page that is reached again must be parsed again, or its releases would not return.
                transaction.execute(
                    "UPDATE page SET read_at = NULL WHERE source = ? "
                    "AND crawl < (SELECT max(id) FROM crawl WHERE source = ? AND failed = 0 AND quick = 0)",
                    *(source, source),
                )
                await delete_listings(transaction, source, list(listings))
        pruned.releases += len(listings)
        pruned.release_rows += sum(listings.values())


async def _old_releases(view: ReadTransaction, source: int, last: int) -> tuple[dict[int, int], list[int]]:
    """The listings that crawls no longer reach and that have no change after `last`, with sizes; and their pages."""
    [(last_good, running)] = await view.fetch(
        "SELECT max(CASE WHEN finish IS NOT NULL AND failed = 0 AND held = 0 AND quick = 0 THEN id END), "
        "count(*) - count(finished) FROM crawl WHERE source = ?",
        source,
    )
    if running or not last_good:
        return {}, []
    pages: dict[str, list[int]] = {}
    reached = set()
    for number, link, crawl in await view.fetch_many(("id", "link", "crawl"), "FROM page WHERE source = ?", source):
        pages.setdefault(listing := json.loads(link).get("listing", ""), []).append(number)
        if crawl >= last_good:
            reached.add(listing)
    left_behind = set(map(package_of, pages)) - set(map(package_of, reached))
    rows = await view.fetch_many(
        ("id", "name", "package", "size", "listed", "filled"),
        "FROM (SELECT g.id, g.name, g.package, count(*) AS size, "
        "max(CASE WHEN l.kind = 'release' AND v.until IS NULL THEN 1 ELSE 0 END) AS listed, "
        "max(CASE WHEN v.until IS NULL THEN 1 ELSE 0 END) AS filled "
        "FROM listing g JOIN version v ON v.listing = g.id JOIN label l ON l.id = v.label "
        "WHERE g.source = ? AND g.package IS NOT NULL GROUP BY g.id, g.name, g.package "
        "HAVING max(v.id) <= ?) quiet",
        *(source, last),
    )
    old = [
        (number, name, size)
        for number, name, package, size, listed, filled in rows
        # What a repository drops is removed whole. Its lists of files may have no release entry, and still be current.
        if not (filled and is_repository_build(name))
        # Without any pages the source is one of saved pages, which no crawl leaves behind.
        if package in left_behind or (pages and not listed and name not in reached)
    ]
    return {number: size for number, _, size in old}, [page for _, name, _ in old for page in pages.get(name, ())]
