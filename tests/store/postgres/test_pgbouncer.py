"""An index behind the real PgBouncer."""

import asyncio

import pytest

from listwatch.errors import StoreError, StoreUnavailable
from listwatch.store import open_database
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.postgres import PASSWORD
from tests.support.proxies import pgbouncer
from tests.support.server import Server


async def test_session_mode_makes_an_index_in_a_schema_and_keeps_each_connections_settings(postgres, postgres_url):
    postgres.sql("CREATE SCHEMA mine AUTHORIZATION listwatch", postgres_url)
    tree = {"a.txt": 1}
    with pgbouncer(postgres, postgres_url) as url, Server(autoindex(tree)) as site:
        # The second time, server sessions come back from the pool, perhaps for another job.
        for name in ("one", "two"):
            async with open_database(f"{url}?search_path=mine") as database:
                watch = Watch(database, name, type="directory", url=site.url)
                await watch.crawl()
                tree[name] = 2
                assert await watch.crawl() == [("added", name)]
                for transaction, scans in ((database.read, "on"), (database.write, "off")):
                    async with transaction() as view:
                        shown = await view.fetch("SELECT current_setting('jit'), current_setting('enable_seqscan')")
                    assert shown == [("off", scans)]
    assert postgres.sql("SELECT count(*) FROM mine.version", postgres_url) == "5"


async def test_a_restart_of_the_server_behind_it_is_waited_out(postgres, postgres_url):
    with pgbouncer(postgres, postgres_url, settings="server_login_retry = 1") as url:
        async with open_database(url) as database:

            async def write():
                async with database.write() as transaction:
                    return await transaction.fetch("SELECT 1")

            postgres.stop()
            writing = asyncio.create_task(write())
            try:
                assert not (await asyncio.wait([writing], timeout=1))[0], writing.exception()
            finally:
                await asyncio.to_thread(postgres.start)
            assert await writing == [(1,)]


@pytest.mark.parametrize("settings", ["", "server_round_robin = 1\nmin_pool_size = 3"])
async def test_transaction_mode_is_refused_before_anything_is_written(postgres, postgres_url, settings):
    with pgbouncer(postgres, postgres_url, "transaction", settings) as url:
        for _ in range(3):
            with pytest.raises(StoreError, match="pool_mode to session"):
                async with open_database(url):
                    pass
            await asyncio.sleep(0.4 if settings else 0)
    assert postgres.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'", postgres_url) == "0"


async def test_a_wrong_password_database_or_option_is_not_waited_for(postgres, postgres_url):
    with pgbouncer(postgres, postgres_url) as url:
        wrong = {
            url.replace(PASSWORD, "x"): "authentication",
            url + "x": "no such",
            url + "?options=-cx.y%3D1": "unsupported",
        }
        for location, words in wrong.items():
            with pytest.raises(StoreError, match=words) as refusal:
                async with open_database(location):
                    pass
            assert not isinstance(refusal.value, StoreUnavailable)
