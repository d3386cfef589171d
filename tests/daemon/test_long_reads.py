import asyncio
import os

from listwatch.store import open_database
from listwatch.store.sqlite import database as sqlite_database

LIMIT = 256 * 1024
WRITE = 64 * 1024


async def test_reads_that_always_overlap_leave_the_wal_bounded_and_are_never_locked_out(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_database, "_WAL_LIMIT", LIMIT)
    async with open_database(tmp_path / "index.db") as writer, open_database(tmp_path / "index.db") as other:
        sizes = []

        async def write():
            for _ in range(60):
                async with writer.write() as transaction:
                    transaction.execute(
                        "INSERT OR REPLACE INTO page_content (id, links) VALUES (1, ?)", os.urandom(WRITE)
                    )
                sizes.append((await writer.sizes())[1])

        async def read(seconds):
            reads = 0
            while not writing.done():
                async with other.read() as view:
                    before = await view.fetch("SELECT links FROM page_content")
                    await asyncio.sleep(seconds)
                    assert await view.fetch("SELECT links FROM page_content") == before
                reads += 1
            return reads

        writing = asyncio.create_task(write())
        _, *reads = await asyncio.gather(writing, read(0.03), read(0.047), read(0.071))
    assert min(reads) > 1
    assert max(sizes) <= 2 * LIMIT + 2 * WRITE


async def test_many_small_crawls_do_not_swell_the_wal(tmp_path):
    async with open_database(tmp_path / "index.db") as database:
        sizes = []
        for _ in range(20):
            async with database.lease("source site") as lease, database.write(lease) as transaction:
                transaction.execute("INSERT OR REPLACE INTO page_content (id, links) VALUES (1, ?)", os.urandom(WRITE))
            sizes.append((await database.sizes())[1])
    assert sizes[-1] == sizes[1]
