from listwatch.model.entry import Entry, file_entry
from listwatch.query import parse_query
from listwatch.store.search.entries import search, stream
from tests.support.index import record

PATHS = [
    *("t_0_9_win64.zip", "t-1.2.7z", "x86_64-t-1.2.1.tar.gz", "t-1.9.tar.gz", "t-1.9a.tar.gz", "t1.10beta2.linux.tgz"),
    *("t1.10rc1.linux.tgz", "python3.11-t-1.10.tar.gz", "2.0/t.zip", "t-10.zip"),
]
PURLS = [f"pkg:pypi/t@{version}" for version in ("1.9", "1.10.dev1", "1.10a1", "1.10", "1.10.post1", "1%212")]


async def test_names_and_purls_are_ordered_by_their_versions(database):
    releases = [Entry("release", purl, "t", listing=purl) for purl in PURLS]
    await record(database, "site", [file_entry("README"), *releases[::-1], *map(file_entry, sorted(PATHS))])
    query = parse_query("source:site")
    for sort, expected in (("version", [*PATHS, *PURLS]), ("-version", [*PATHS, *PURLS][::-1])):
        assert [entry.key async for entry in stream(database, query, sort=sort)] == [*expected, "README"]
        assert [entry.key async for entry in stream(database, query, sort=sort, limit=2)] == expected[:2]
        first = await search(database, query, sort=sort, limit=6)
        second = await search(database, query, sort=sort, limit=6, cursor=first.next)
        assert [entry.key for entry in (*first.items, *second.items)] == expected[:12]
