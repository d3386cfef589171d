import random
from datetime import UTC, datetime, timedelta

import pytest

from listwatch.model.entry import Change, dir_entry, file_entry
from listwatch.model.tables import ChangeTable
from listwatch.present.folding import fold_changes
from listwatch.query import parse_query
from listwatch.store.browse import timeline
from listwatch.store.search.log import previous_listings, read_changes
from listwatch.store.write.entries import EntryWriter
from listwatch.store.write.ids import Counters
from listwatch.text.times import to_millis
from tests.support.index import record

START = datetime(2026, 3, 1, tzinfo=UTC)


@pytest.fixture
async def overlapping(database):
    """Three rounds in which two sources are crawled at the same time."""
    chance = random.Random(3)
    for source in ("a", "b"):
        await record(database, source, [], START)
    async with database.write() as transaction:
        counters = Counters(transaction)
        for turn in range(3):
            at, crawls = START + timedelta(days=turn + 1), await counters.take("crawl", 2)
            listing = f"pkg:npm/x@{turn}"
            changes = [Change("added", dir_entry(f"d{turn}"))]
            for n in range(90):
                changes += [
                    Change("added", file_entry(f"first{turn}-{n}"), baseline=True),
                    Change("added", file_entry(f"f{n}", listing=listing), delta="same" if n % 9 else "new"),
                    Change("added", file_entry(f"d{turn}/{n}" if n % 30 else f"lone{turn}-{n}")),
                ]
            chance.shuffle(changes)
            for start in range(0, len(changes), 100):
                for source, crawl in enumerate(crawls, 1):
                    writer = EntryWriter(transaction, database.dialect, counters, source)
                    await writer.append([ChangeTable.of(changes[start : start + 100])], crawl, at)
                    await writer.set_previous({listing: f"pkg:npm/x@{turn - 1}"})
            last, finishes = await counters.last("version"), await counters.take("finish", 2)
            transaction.insert(
                "crawl",
                ("id", "source", "fingerprint", "started", "finished", "finish", "last_change"),
                [(crawls[n], n + 1, "", to_millis(at), to_millis(at), finishes[n], last) for n in range(2)],
            )


@pytest.mark.usefixtures("overlapping")
@pytest.mark.parametrize("step", [70, 2000])
async def test_lines_have_whole_counts_however_the_log_is_cut(database, monkeypatch, step):
    monkeypatch.setattr(timeline, "BATCH", step)
    monkeypatch.setattr(timeline, "_WIDEST_STEP", step)
    everything = parse_query("")
    changes = await read_changes(database, everything, limit=0)
    expected = fold_changes(
        changes, await previous_listings(database, {(c.entry.source, c.entry.listing) for c in changes})
    )
    assert len(expected) == 36
    assert "x 1 → 2: 10 new" in [line.text for line in expected]
    assert await timeline.read_timeline(database, everything, limit=0) == (expected, False)
    assert await timeline.read_timeline(database, everything, limit=5) == (expected[:5], True)
    assert await timeline.read_timeline(database, everything, limit=15, newest=True) == (expected[-15:], True)
    recent = await timeline.read_timeline(database, everything, since=START + timedelta(days=3), newest=True)
    assert recent == (expected[-12:], False)


@pytest.mark.usefixtures("overlapping")
async def test_a_query_for_entries_names_them_and_one_for_a_package_does_not(database):
    async def texts(text):
        found = await timeline.read_timeline(database, parse_query(text, changes=True), limit=2, newest=True)
        return [line.text for line in found.lines]

    assert await texts("source:a pkg:npm/x") == ["x 0 → 1: 10 new", "x 1 → 2: 10 new"]
    assert await texts("source:a delta:new f81") == ["x 1 f81: new", "x 2 f81: new"]
