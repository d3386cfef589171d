from listwatch.model.entry import file_entry
from tests.support.index import record


async def test_many_rows_come_back_whole_whatever_their_text(database):
    keys = [f'{number},\n"],\n[é\\{"x" * 200}' for number in range(3000)]
    await record(database, "site", [file_entry(key) for key in keys])
    async with database.read() as view:
        found = await view.fetch_many(("key", "NULL"), "FROM label")
        assert sorted(map(tuple, found)) == [(key, None) for key in sorted(keys)]
        assert await view.fetch_many(("key",), "FROM label WHERE id < 0") == []
