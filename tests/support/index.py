"""Putting entries into an index without a crawl."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from listwatch.model.entry import Change
from listwatch.model.tables import ChangeTable
from listwatch.store import open_database
from listwatch.store.write.entries import EntryWriter
from listwatch.store.write.ids import Counters
from listwatch.text.times import now, to_millis


async def record(database, source, items, at=None):
    """Log `items` as one finished crawl. Each is a Change, or an Entry to add; its listing must be set."""
    at = at or now()
    changes = [item if isinstance(item, Change) else Change("added", item) for item in items]
    async with database.write() as transaction:
        counters = Counters(transaction)
        known = await transaction.fetch("SELECT id FROM source WHERE name = ?", source)
        [number] = known[0] if known else await counters.take("source")
        if not known:
            transaction.insert("source", ("id", "name", "type"), [(number, source, "custom")])
        [crawl], [finish] = await counters.take("crawl"), await counters.take("finish")
        transaction.insert(
            "crawl",
            ("id", "source", "fingerprint", "started", "finished", "finish"),
            [(crawl, number, "", to_millis(at), to_millis(at), finish)],
        )
        writer = EntryWriter(transaction, database.dialect, counters, number)
        stored = await writer.current([change.entry.identity for change in changes])
        for position, change in enumerate(changes):
            if old := stored.get(change.entry.identity):
                entry = replace(change.entry, change_id=old.change_id, first_seen=old.first_seen)
                changes[position] = replace(change, entry=entry)
        await writer.append([ChangeTable.of(changes)], crawl, at)


def make_index(location):
    """Make an empty index, and give back its location."""

    async def migrate():
        async with open_database(location):
            pass

    # In a thread, since this one may be running an event loop.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, migrate()).result()
    return location
