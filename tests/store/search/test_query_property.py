"""Random queries return what a plain filter over the same entries returns."""

import random
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest

from listwatch.model.entry import Change
from listwatch.query import parse_query
from listwatch.store.search import log, planner
from listwatch.store.search.entries import count_by, search, stream
from listwatch.store.search.log import count_changes_by, read_changes, stream_changes
from tests.support.index import record
from tests.support.queries import START, random_entry, random_query


class Model:
    """What the index should hold."""

    def __init__(self, database, chance):
        self.database, self.chance = database, chance
        self.log, self.current, self.by_day = [], {}, []

    async def crawl(self, at, size):
        chance = self.chance
        for source in ("one", "two"):
            changes = {}
            for _ in range(size):
                entry = random_entry(chance)
                known = [it for it in self.current.values() if it.source == source]
                if known and chance.random() < 0.4:
                    entry = replace(chance.choice(known), size=entry.size, size_slack=0, sha256=entry.sha256)
                old = self.current.get((source, entry.identity))
                entry = replace(entry, source=source, first_seen=old.first_seen if old else at, last_changed=at)
                changes[entry.identity] = Change(
                    chance.choice(["changed", "removed"]) if old else "added",
                    replace(entry, change_id=0),
                    baseline=chance.random() < 0.3,
                    mutated=chance.random() < 0.3,
                    delta=chance.choice([None, "new", "changed", "same"]),
                )
            await record(self.database, source, list(changes.values()), at)
            for change in changes.values():
                entry = replace(change.entry, change_id=len(self.log) + 1)
                self.log.append(replace(change, entry=entry, id=entry.change_id))
                self.current[source, entry.identity] = entry
                if change.type == "removed":
                    del self.current[source, entry.identity]


@pytest.fixture
async def model(database):
    model = Model(database, random.Random(20))
    for day in range(3):
        await model.crawl(START + timedelta(days=day), 60)
        model.by_day.append(list(model.current.values()))
    return model


def by_id(entries):
    return sorted(entries, key=lambda entry: entry.change_id)


async def all_pages(database, query, between=None, **options):
    entries, cursor = [], None
    while True:
        found = await search(database, query, cursor=cursor, **options)
        entries += found.items
        if not (cursor := found.next):
            return entries
        if between:
            await between()


async def test_search_agrees_with_a_filter_now_and_in_the_past(database, model):
    partial = 0
    for _ in range(300):
        text, matches = random_query(model.chance)
        day = model.chance.choice([None, None, 0, 1])
        at = None if day is None else START + timedelta(days=day)
        entries = model.by_day[-1 if day is None else day]
        expected = by_id(filter(matches, entries))
        assert by_id([it async for it in stream(database, parse_query(text), at=at)]) == expected, text
        partial += 0 < len(expected) < len(entries)
    assert partial > 150


async def test_every_access_path_gives_the_same_entries_page_by_page(database, model, monkeypatch):
    taken = set()

    async def any_path(view, paths, node, test):
        path = model.chance.choice(paths.open)
        taken.add(path.name)
        return path

    monkeypatch.setattr(planner, "_path_for_pages", any_path)
    for _ in range(200):
        text, matches = random_query(model.chance)
        expected = by_id(filter(matches, model.current.values()))
        assert by_id(await all_pages(database, parse_query(text), limit=len(expected) // 3 + 1)) == expected, text
    assert taken == {"digest", "name", "key", "text", "kind", "listing", "host", "size", "labels", "union", "all"}


async def test_sorting_and_counting_agree_with_a_filter(database, model):
    for _ in range(60):
        text, matches = random_query(model.chance)
        query, entries = parse_query(text), by_id(filter(matches, model.current.values()))
        field, sign = model.chance.choice(["size", "name", "path", "modified", "host"]), model.chance.choice(["", "-"])
        known = [it for it in entries if getattr(it, field) is not None]
        expected = sorted(known, key=lambda it: getattr(it, field), reverse=bool(sign))
        expected += [it for it in entries if getattr(it, field) is None]
        assert await all_pages(database, query, sort=sign + field, limit=25) == expected, (text, field)
        assert [it async for it in stream(database, query, sort=sign + field)] == expected
        field = model.chance.choice(["kind", "size", "size_exact", "sha256", "url", "package", "source"])
        assert dict(await count_by(database, query, field)) == Counter(getattr(it, field) for it in entries)


@pytest.mark.parametrize("sort", [None, "-size"])
@pytest.mark.parametrize("text", ["", "test", "size:>0", "source:one"])
async def test_pages_neither_skip_nor_repeat_while_entries_change(database, model, text, sort):
    query, last_time = parse_query(text), model.log[-1].entry.last_changed
    expected = [it async for it in stream(database, query, sort=sort)]
    # The writes carry the very time of the last change before them, so that only ids tell them apart.
    paged = await all_pages(database, query, lambda: model.crawl(last_time, 30), sort=sort, limit=len(expected) // 4)
    assert paged == expected
    assert [it async for it in stream(database, query, sort=sort)] != expected


@pytest.mark.parametrize("short", [0, 5000], ids=["by index", "read through"])
async def test_the_log_agrees_with_a_filter(database, model, monkeypatch, short):
    monkeypatch.setattr(log, "_SHORT", short)
    monkeypatch.setattr("listwatch.store.search.log.BATCH", 40)
    chance = model.chance
    for _ in range(80):
        text, matches = random_query(chance, changes=True)
        query, limit, newest = parse_query(text, changes=True), chance.choice([0, 7, 90]), chance.random() < 0.5
        after, before, since = (
            chance.choice([0, 50]),
            chance.choice([300, 10**30]),
            START + timedelta(chance.randrange(2)),
        )
        matching = [it for it in model.log if matches(it) and after < it.id < before and it.entry.last_changed >= since]
        expected = [it.id for it in (matching[-limit:] if newest else matching[: limit or None])]
        bounds = {"since": since, "after": after, "before": before}
        assert [it.id for it in await read_changes(database, query, **bounds, limit=limit, newest=newest)] == expected
        assert [it.id async for it in stream_changes(database, query, **bounds, limit=limit, newest=newest)] == expected
        assert dict(await count_changes_by(database, query, "delta", **bounds)) == Counter(it.delta for it in matching)
