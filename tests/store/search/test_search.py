from datetime import UTC, datetime, timedelta

import pytest

from listwatch.errors import QueryError
from listwatch.model.entry import Change, Entry, file_entry
from listwatch.query import MAX_TERMS, parse_query
from listwatch.query.grammar import MAX_NESTING
from listwatch.store.search.entries import Cursor, count_by, search
from listwatch.store.search.log import read_changes
from listwatch.text.times import to_millis
from tests.support.index import record

DAY = datetime(2026, 3, 1, tzinfo=UTC)


async def keys(database, text, **options):
    return [entry.key for entry in (await search(database, parse_query(text), **options)).items]


def release(purl, *needs):
    return [Entry("release", purl, purl, listing=purl), *(Entry("dependency", n, n, listing=purl) for n in needs)]


async def test_an_exact_name_comes_first(database):
    await record(database, "s", map(file_entry, ["setup.py.in", "setup.py/x", "a/Setup.py", "test_setup.py"]))
    assert await keys(database, "setup.py") == ["a/Setup.py", "setup.py.in", "setup.py/x", "test_setup.py"]


@pytest.mark.parametrize("text", ['"a AND b"', '"NEAR(a"', '"^ab*"', '"x\\"y"', "100%", "a_c", "o'r", "{t}:", "l.g.?"])
async def test_typed_text_is_never_syntax(database, text):
    name = text.strip('"').replace("\\", "")
    await record(database, "s", map(file_entry, [f"<{name}>", "a b", "abc", "1000"]))
    assert await keys(database, text) == [f"<{name}>"]


async def test_trigrams_in_another_order_are_no_match(database):
    await record(database, "s", map(file_entry, ["cde-bcd-abc", "abcde"]))
    assert await keys(database, "abcde") == ["abcde"]


async def test_requires_finds_the_releases_that_depend_on_a_project(database):
    python, npm = "pkg:pypi/a@1", "pkg:npm/b@1"
    await record(database, "s", [*release(python, "zope-interface"), *release(npm, "zope-interface", "x.y")], DAY)
    assert await keys(database, "requires:zope-interface") == [python, npm]
    assert await keys(database, "requires:Zope.Interface") == [python]
    assert await keys(database, "requires:x.*") == [npm]
    assert await keys(database, "kind:release -requires:x.y") == [python]
    assert await keys(database, "requires:zope") == []

    await record(database, "s", [Change("removed", release(npm, "x.y")[1])], DAY + timedelta(days=1))
    assert await keys(database, "requires:x.y") == []
    assert await keys(database, "requires:x.y", at=DAY) == [npm]


async def test_a_purl_matches_by_its_parts(database):
    listings = ["pkg:pypi/a@1.0?file_name=a-1.0-x.whl", "pkg:pypi/a@1.0?file_name=a-1.0-y.whl", "pkg:pypi/a@1.0.1"]
    await record(database, "s", [file_entry(str(n), listing=it) for n, it in enumerate([*listings, "pkg:pypi/ab@1.0"])])
    assert await keys(database, "pkg:pypi/A") == ["0", "1", "2"]
    assert await keys(database, "pkg:pypi/a@1.0") == ["0", "1"]
    assert await keys(database, listings[1]) == ["1"]
    assert await keys(database, "pkg:pypi/*@1.0") == ["0", "1", "3"]


async def test_counts_are_highest_first_and_times_go_by_day(database):
    times = [DAY, DAY + timedelta(hours=23), datetime(1969, 12, 31, 5, tzinfo=UTC), None]
    await record(database, "s", [file_entry(str(n), modified=it, attrs={"N": n > 0}) for n, it in enumerate(times)])
    everything = parse_query("")
    assert await count_by(database, everything, "modified") == [("2026-03-01", 2), ("1969-12-31", 1), (None, 1)]
    assert await count_by(database, everything, "attrs.n", limit=1) == [("true", 3)]
    with pytest.raises(QueryError, match="several values"):
        await count_by(database, everything, "requires")
    with pytest.raises(QueryError, match="cannot sort by 'binary'"):
        await search(database, everything, sort="binary")


async def test_the_largest_queries_allowed_can_be_answered(database):
    await record(database, "s", [file_entry("word1"), file_entry("word2")])
    nested = "requires:a.b"
    for _ in range(MAX_NESTING):
        nested = f"-(+word -x attrs.a:b referenced-by:c OR d AND {nested})"
    for text in (f"word OR x AND {nested}", " OR ".join(f"word{n}" for n in range(MAX_TERMS))):
        first = await search(database, parse_query(text), limit=1)
        await record(database, "s", [file_entry(f"other{len(text)}")])
        assert len(await keys(database, text, cursor=first.next)) == 1
    assert await keys(database, " ".join(f"word{n}" for n in range(MAX_TERMS))) == []
    assert await keys(database, " ".join(f"requires:a.{n}" for n in range(MAX_TERMS))) == []


async def test_a_cursor_serves_only_its_own_search(database):
    await record(database, "s", map(file_entry, ["abc1", "abc2"]))
    cursor = (await search(database, parse_query("abc"), limit=1)).next
    assert await keys(database, "abc", cursor=cursor) == ["abc2"]
    request = repr(("abc", None, True))
    edited = [Cursor(2, None, 9), Cursor("2 OR 1", None), Cursor(2, None, 1, "text", (1, 2**70, 1))]
    for bad in ["x", "é", cursor[:-2], *(it.encode(request) for it in edited)]:
        with pytest.raises(QueryError, match="start again"):
            await keys(database, "abc", cursor=bad)
    with pytest.raises(QueryError, match="another query"):
        await keys(database, "abc", cursor=cursor, sort="size")


async def test_pruned_history_is_refused(database):
    await record(database, "s", [file_entry("a"), file_entry("b")], DAY)
    async with database.write() as transaction:
        transaction.update("counter", ("name", "value"), [("history_start", to_millis(DAY)), ("history_start_id", 1)])
    everything, earlier = parse_query(""), DAY - timedelta(seconds=1)
    for asking in (
        lambda: search(database, everything, at=earlier),
        lambda: read_changes(database, everything, since=earlier),
        lambda: read_changes(database, everything, after=0),
    ):
        with pytest.raises(QueryError, match="pruned"):
            await asking()
    assert await keys(database, "", at=DAY) == ["a", "b"]
    assert [change.id for change in await read_changes(database, everything, after=1)] == [2]
