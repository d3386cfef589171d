import asyncio
import re
import signal
import socket
from contextlib import AsyncExitStack
from urllib.request import ProxyHandler, build_opener

import pytest

from listwatch.config.loading import Config
from listwatch.errors import DeadlineExceeded, ListwatchError, StoreUnavailable, UsageError
from listwatch.service import browsing
from listwatch.service.workspace import Workspace
from listwatch.web.server import parse_listen, serving
from tests.support.crawling import make_source
from tests.support.web import served

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n"


class Daemon:
    def __init__(self):
        self.asked, self.illness = [], None

    def crawl_now(self, name):
        self.asked.append(name)
        return name == "mirror"

    def progress(self, name):
        return None

    def unhealthy(self):
        return self.illness

    async def metrics(self):
        return b"listwatch_up 1\n"


@pytest.mark.parametrize(
    ("text", "listen"),
    [
        ("0.0.0.0:80", ("0.0.0.0", 80)),
        (" [::1]:0 ", ("::1", 0)),
        ("8080", ("127.0.0.1", 8080)),
        (":8080", ("127.0.0.1", 8080)),
        ("http://LocalHost:9000/", ("localhost", 9000)),
    ],
)
def test_an_address_is_read_as_people_type_it(text, listen):
    assert parse_listen(text) == listen


@pytest.mark.parametrize("text", ["", "localhost", "127.0.0.1", "a:70000", "::1:80", "a:-1"])
def test_a_bad_address_says_how_to_write_one(text):
    with pytest.raises(UsageError, match="write HOST:PORT"):
        parse_listen(text)


async def test_other_machines_are_served_only_with_a_token(database):
    with pytest.raises(UsageError, match=r"`token`.*under \[web\]"):
        async with serving(Workspace(database, Config), ("0.0.0.0", 0)):
            pass


async def test_a_port_in_use_is_named(database):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ListwatchError, match="port is in use"):
        async with serving(Workspace(database, Config), taken.getsockname()):
            pass


async def test_malformed_http_is_refused_without_a_traceback(web, caplog):
    reader, writer = await asyncio.open_connection(*parse_listen(web.url))
    writer.write(b"GET /?q=\xff HTTP/1.1\r\nbroken\r\n\r\n")
    assert b" 400 " in await reader.read()
    writer.close()
    assert not caplog.records


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_serve_prints_its_address_and_stops_cleanly(cli, number):
    with cli.start("serve", "--listen", "127.0.0.1:0") as process:
        try:
            url = re.search(r"http://\S+", process.stdout.readline())[0]
            with build_opener(ProxyHandler({})).open(url) as answer:
                assert b"The index is empty" in answer.read()
            process.send_signal(number)
            output, errors = process.communicate(timeout=30)
            assert (output, process.returncode) == ("", 0)
            assert re.fullmatch(r"made a new index at .*\n", errors)
        finally:
            process.kill()


async def test_a_daemon_lends_its_health_its_metrics_and_a_button(database):
    daemon = Daemon()
    async with served(database, daemon) as web:
        web.config.sources["mirror"] = make_source("mirror", type="directory", url="https://example.org/")
        assert (await web.get("/sources")).texts("button") == ["Crawl now"]
        await web.post("/sources/crawl", 303, data={"name": "mirror"})
        await web.post("/sources/crawl", 409, data={"name": "other"})
        assert daemon.asked == ["mirror", "other"]
        assert (await web.get("/metrics")).text == "listwatch_up 1\n"
        daemon.illness = "/secret/path is full"
        assert (await web.get("/healthz", 503)).text == "unhealthy\n"


async def test_without_a_daemon_there_are_metrics_but_no_button(site):
    site.config.sources["mirror"] = make_source("mirror", type="directory", url="https://example.org/")
    assert 'source="mirror"' in (await site.get("/metrics")).text
    assert (await site.get("/sources")).texts("button") == []
    await site.post("/sources/crawl", 409, data={"name": "mirror"})


async def test_health_is_answered_while_every_reader_is_taken(web, database):
    async with AsyncExitStack() as readers:
        for _ in range(8):
            await readers.enter_async_context(database.read())
        await asyncio.wait_for(web.get("/healthz"), 20)


async def test_a_query_past_the_deadline_gets_a_clear_error(site):
    site.configure(query_timeout=1e-9)
    for target in ("/api/v1/search", "/api/v1/sources", "/api/v1/changes/export", "/?q=a", "/changes", "/feed.atom"):
        assert "narrow it" in (await site.get(target, 422)).text


async def test_heavy_queries_leave_room_for_light_ones_and_for_the_crawl(database, monkeypatch):
    monkeypatch.setattr(browsing, "QUICK", 0.1)
    rationed = browsing.RationedDatabase(database, lambda: 60)

    async def read(target, sql, deadline=None):
        async with target.read(deadline) as view:
            return await view.fetch(sql)

    heavy = [asyncio.create_task(read(rationed, ENDLESS)) for _ in range(10)]
    try:
        while sum(task.done() for task in heavy) < 10 - browsing.HEAVY_READERS:
            await asyncio.wait_for(read(database, "SELECT 1"), 20)
            await asyncio.sleep(0.05)
        monkeypatch.setattr(browsing, "QUICK", 30)
        assert (await read(rationed, "SELECT 1"))[0][0] == 1
        assert [type(task.exception()) for task in heavy if task.done()] == [StoreUnavailable] * 7
        with pytest.raises(DeadlineExceeded):
            await read(rationed, ENDLESS, 0.01)
    finally:
        for task in heavy:
            task.cancel()
        await asyncio.gather(*heavy, return_exceptions=True)
