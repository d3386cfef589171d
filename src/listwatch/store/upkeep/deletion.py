"""Taking things out of the index for good."""

from collections.abc import Sequence
from dataclasses import dataclass

from listwatch.errors import UsageError
from listwatch.store.alerts.affected import alerts_left_by, release_alerts
from listwatch.store.database import Database, WriteTransaction
from listwatch.store.rows import PATH, search_texts
from listwatch.store.write.crawls import lease_source
from listwatch.store.write.ids import Counters

#: Ids that one transaction goes through.
CHUNK = 50_000
_LISTINGS = 500


@dataclass(frozen=True, slots=True)
class SourceContents:
    """What the index holds of one source."""

    id: int
    entries: int
    changes: int
    #: The open alerts that concern no other source, and would go with it.
    open_alerts: int


async def holding_of(database: Database, name: str) -> SourceContents:
    async with database.read() as view:
        rows = await view.fetch(
            "SELECT id, entries, (SELECT count(*) FROM listing g JOIN version v ON v.listing = g.id "
            "WHERE g.source = s.id) FROM source s WHERE name = ?",
            name,
        )
        going = [verdict.alert for verdict, remaining in await alerts_left_by(view, name) if remaining is None]
    if not rows:
        raise UsageError(f"the index holds no source named {name!r}: `listwatch status` lists them")
    [(number, entries, changes)] = rows
    return SourceContents(number, entries, changes, sum(it.level == "high" and not it.acknowledged for it in going))


async def forget(database: Database, name: str) -> None:
    """Delete a source with its entries and history. Raises Busy while it is being crawled."""
    async with lease_source(database, name) as lease:
        source = (await holding_of(database, name)).id
        async with database.write(lease) as transaction:
            # The pages go first, so that if this is cut short the next crawl reads everything again.
            transaction.execute("DELETE FROM page_content WHERE id IN (SELECT id FROM page WHERE source = ?)", source)
            for table in ("page", "failed_answer", "absence", "crawl", "unjudged", "pending", "pin", "lock_file"):
                transaction.execute(f"DELETE FROM {table} WHERE source = ?", source)
            listings = [row[0] for row in await transaction.fetch_many(["id"], "FROM listing WHERE source = ?", source)]
        for start in range(0, len(listings), _LISTINGS):
            async with database.write(lease) as transaction:
                await delete_listings(transaction, source, listings[start : start + _LISTINGS])
        async with database.write(lease) as transaction:
            # Last, since until its listings have gone another source's alert may come to name it.
            await release_alerts(transaction, name)
            transaction.execute("DELETE FROM source WHERE id = ?", source)
    await delete_unused_labels(database)


async def delete_listings(transaction: WriteTransaction, source: int, listings: Sequence[int]) -> None:
    ids = list(listings)
    [(current,)] = await transaction.fetch("SELECT count(*) FROM version WHERE listing IN ? AND until IS NULL", ids)
    transaction.execute("UPDATE source SET entries = entries - ? WHERE id = ?", current, source)
    transaction.execute("DELETE FROM version WHERE listing IN ?", ids)
    transaction.execute("DELETE FROM listing WHERE id IN ?", ids)


async def delete_unused_labels(database: Database) -> None:
    """Delete the `label` and `place` rows that no version refers to."""
    async with database.write() as transaction:
        transaction.execute("DELETE FROM place WHERE NOT EXISTS (SELECT 1 FROM version v WHERE v.place = place.id)")
        [(last,)] = await transaction.fetch("SELECT coalesce(max(id), 0) FROM label")
    for after in range(0, last, CHUNK):
        async with database.write() as transaction:
            unused = await transaction.fetch_many(
                ("l.id", "l.name", PATH),
                "FROM label l WHERE l.id > ? AND l.id <= ? "
                "AND NOT EXISTS (SELECT 1 FROM version v WHERE v.label = l.id)",
                *(after, after + CHUNK),
            )
            ids, names, paths = ([row[n] for row in unused] for n in range(3))
            transaction.unindex_labels(list(zip(ids, search_texts(names, paths), strict=True)))
            transaction.execute("DELETE FROM label WHERE id IN ?", ids)
            await Counters(transaction).take("label_sweeps")
