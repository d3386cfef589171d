"""A connection that is cut at a COMMIT, before the server has it or before its answer is back."""

import asyncio
from itertools import count

import pytest

from listwatch.errors import StoreUnavailable
from listwatch.model.entry import file_entry
from listwatch.store import open_database
from listwatch.store.search.log import last_change_id
from listwatch.store.upkeep.copying import copy_index
from tests.support.autoindex import autoindex
from tests.support.crawling import Watch
from tests.support.index import record
from tests.support.server import Server


class Relay:
    """Stands between a node and the server."""

    def __init__(self, port):
        self._port = port
        self.links = []
        self.cut_at(0)

    def cut_at(self, commit, *, lands=True, then=lambda: None):
        """Cut the connection that carries the nth COMMIT from now, and call `then`."""
        self._left, self._lands, self._then, self.has_cut = commit, lands, then, False

    async def serve(self, from_node, to_node):
        self.links.append(asyncio.current_task())
        try:
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        except OSError:
            to_node.close()
            return
        is_doomed = False

        async def answer():
            while (data := await from_server.read(65536)) and not is_doomed:
                to_node.write(data)
            to_node.close()

        answering = asyncio.create_task(answer())
        while data := await from_node.read(65536):
            if b"COMMIT\0" in data:
                self._left -= 1
                is_doomed = self._left == 0
            if is_doomed and not self._lands:
                break
            to_server.write(data)
        to_server.close()
        await asyncio.gather(answering, return_exceptions=True)
        to_node.close()
        if is_doomed:
            self.has_cut = True
            self._then()


@pytest.fixture
async def relay(postgres):
    relay = Relay(postgres.port)
    async with await asyncio.start_server(relay.serve, "127.0.0.1", 0) as server:
        relay.port = server.sockets[0].getsockname()[1]
        yield relay
        await asyncio.gather(*relay.links, return_exceptions=True)


@pytest.fixture
async def node(postgres, postgres_url, relay):
    async with open_database(postgres_url.replace(f":{postgres.port}/", f":{relay.port}/")) as database:
        yield database


@pytest.mark.parametrize("lands", [True, False], ids=["kept", "lost"])
async def test_a_crawl_logs_and_reports_the_same_whichever_commit_is_cut(node, relay, lands):
    for commit in count(1):
        tree = {"a": {f"f{n}": 1 for n in range(30)}, "b": {"x": 1}}
        with Server(autoindex(tree)) as site:
            watch = Watch(node, f"s{commit}", type="directory", url=site.url)
            await watch.crawl()
            first = watch.report.id
            tree["a"], tree["b"] = {"f0": 1}, {"x": 2, "y": 1}
            relay.cut_at(commit, lands=lands)
            assert await watch.crawl() == [("added", "b/y"), ("changed", "b/x")]
        report = watch.report
        assert (report.id, report.added, report.changed, report.removed, report.held) == (first + 1, 1, 1, 0, 29)
        if not relay.has_cut:
            break
    assert commit > 4


@pytest.mark.parametrize("lands", [True, False], ids=["kept", "lost"])
async def test_a_write_fails_only_if_it_was_not_kept_whatever_the_node_commits_next(node, relay, lands):
    await record(node, "s", [file_entry("before")])
    relay.cut_at(1, lands=lands)
    writes = [record(node, "s", [file_entry(name)]) for name in ("cut", "next", "last")]
    cut, *others = await asyncio.gather(*writes, return_exceptions=True)
    assert (type(cut), others) == (type(None) if lands else StoreUnavailable, [None, None])
    assert await last_change_id(node) == 3 + lands


async def test_a_commit_is_found_again_after_the_server_crashed(postgres, node, relay):
    relay.cut_at(1, then=lambda: (postgres.stop(crash=True), postgres.start()))
    await record(node, "s", [file_entry("a")])
    assert relay.has_cut
    assert await last_change_id(node) == 1


async def test_a_commit_that_cannot_be_asked_about_is_said_to_be_in_doubt(postgres, node, relay, monkeypatch):
    monkeypatch.setattr("listwatch.store.postgres.database.PATIENCE", 0)
    relay.cut_at(1, then=postgres.stop)
    try:
        with pytest.raises(StoreUnavailable, match="may or may not have been kept"):
            await record(node, "s", [file_entry("a")])
    finally:
        postgres.stop()
        postgres.start()


async def test_a_copy_fails_only_if_it_left_the_index_empty(node, relay, tmp_path):
    async with open_database(tmp_path / "original.db") as original:
        await record(original, "s", [file_entry("a")])
        relay.cut_at(1, lands=False)
        with pytest.raises(StoreUnavailable):
            await copy_index(original, node)
        relay.cut_at(1)
        await copy_index(original, node)
    assert relay.has_cut
    assert await last_change_id(node) == 1


async def test_a_node_keeps_one_receipt_and_old_ones_go(postgres, postgres_url, node):
    postgres.sql("INSERT INTO receipt VALUES (1, 1, now() - interval '2 days'), (2, 1, now())", postgres_url)
    for name in "abc":
        await record(node, "s", [file_entry(name)])
    assert postgres.sql("SELECT number FROM receipt ORDER BY 1", postgres_url).split() == ["1", "3"]
