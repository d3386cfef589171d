import asyncio
import base64
import logging

import pytest

from listwatch.errors import FetchError
from listwatch.model.page import Link
from tests.support.fetching import HTML, Names, fetch, fetcher, in_turn, raw
from tests.support.server import Reply, Server, pages

OLD = "Mon, 01 Jan 2024 00:00:00 GMT"


def redirect(to):
    return Reply(status=302, headers={"Location": to})


async def test_a_page_comes_with_its_validators_and_a_304_is_none():
    def answer(request):
        if (request.headers["If-None-Match"], request.headers["If-Modified-Since"]) == ('"a"', OLD):
            return Reply(status=304)
        return Reply(HTML, headers={"ETag": '"a"', "Last-Modified": OLD})

    with Server(answer) as site:
        async with fetcher(site.url) as client:
            page = await client.fetch(Link(site.url + "/"))
            assert (page.body, page.url, page.content_type) == (HTML, site.url + "/", "text/html; charset=utf-8")
            assert await client.fetch(page.link, page.etag, page.last_modified) is None


async def test_a_304_that_nobody_asked_for_is_a_failure():
    with Server(in_turn(Reply(status=304))) as site, pytest.raises(FetchError, match="304"):
        await fetch(site)


async def test_a_time_in_the_current_second_is_not_kept_as_a_validator():
    head = f"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nDate: {OLD}\r\nLast-Modified: {OLD}\r\n".encode()
    with Server(raw(head + b'ETag: "\xff"\r\n\r\n')) as site:
        page = await fetch(site)
    assert (page.etag, page.last_modified) == (None, None)


@pytest.mark.parametrize(("target", "conditional"), [("/latest/", True), ("/v2/", False)])
async def test_validators_do_not_cross_a_redirect_to_another_resource(target, conditional):
    with Server(pages({"/latest": redirect(target), target: Reply(HTML, headers={"ETag": '"b"'})})) as site:
        async with fetcher(site.url) as client:
            page = await client.fetch(Link(site.url + "/latest"), '"a"', OLD)
    assert ("If-Modified-Since" in site.requests[1].headers) == conditional
    assert page.etag == ('"b"' if conditional else None)


async def test_204_is_an_empty_body():
    with Server(raw(b"HTTP/1.1 204 No Content\r\n\r\n")) as site:
        assert (await fetch(site)).body == b""


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply("no such\n \x1b[31mpackage", 404, "text/plain"), r'HTTP 404 Not Found: "no such \x1b[31mpackage"'),
        (Reply('{"message": "too big"}', 403, "application/json"), 'HTTP 403 Forbidden: "too big"'),
        (Reply("x" * 100_000, 410, "text/plain"), f'HTTP 410 Gone: "{"x" * 200}…"'),
        (Reply("<h1>Gone</h1>", 410), "HTTP 410 Gone"),
        (Reply(HTML, 202), "HTTP 202 Accepted"),
    ],
)
async def test_a_final_status_fails_at_once_with_what_the_server_said(reply, message):
    with Server(in_turn(reply)) as site, pytest.raises(FetchError) as caught:
        await fetch(site, retries=3)
    assert (str(caught.value), caught.value.status, len(site.requests)) == (message, reply.status, 1)


async def test_passing_faults_are_retried():
    cut = Reply(b"<html>", headers={"Content-Length": 99, "Connection": "close"})
    with Server(in_turn(Reply(status=500), None, cut, Reply(HTML))) as site:
        assert (await fetch(site, retries=3)).body == HTML


@pytest.mark.parametrize(("reply", "status"), [(Reply(status=502), 502), (None, None)])
async def test_retries_run_out(reply, status):
    with Server(in_turn(reply)) as site, pytest.raises(FetchError) as caught:
        await fetch(site, retries=2)
    assert (caught.value.status, len(site.requests)) == (status, 3)


async def test_a_stale_connection_is_no_failure_even_without_retries():
    with Server(in_turn(None, Reply(HTML))) as site:
        assert (await fetch(site)).body == HTML


async def test_escapes_are_sent_as_written_in_links_and_redirects():
    first, second = "/%40a%2Fb/?q=%26&r=a+b", "/%40c%2f%7E/?q=%3D"
    with Server(pages({first: redirect(second), second: Reply(HTML)})) as site:
        assert (await fetch(site, first)).url == site.url + second
    assert site.targets == [first, second]


@pytest.mark.parametrize(
    ("location", "message", "requests"),
    [("/", r"max_redirects \(3\)", 4), (None, "no valid", 1), ("file:///x", "no valid", 1)],
)
async def test_redirects_that_lead_nowhere_fail(location, message, requests):
    with Server(in_turn(redirect(location))) as site, pytest.raises(FetchError, match=message):
        await fetch(site, max_redirects=3)
    assert len(site.requests) == requests


async def test_no_link_or_redirect_reaches_another_origin():
    with Server(in_turn(HTML)) as other, Server(in_turn(redirect(other.url))) as site:
        async with fetcher(site.url, robots=False) as client:
            assert not client.allows(Link(other.url))
            for url in (site.url, other.url):
                with pytest.raises(FetchError, match=f'add "127.0.0.1:{other.server_port}" to allow_hosts'):
                    await client.fetch(Link(url + "/"))
    assert other.requests == []


async def test_credentials_and_headers_go_to_the_first_origin_alone():
    with Server(in_turn(Reply(HTML))) as other, Server(in_turn(redirect(other.url))) as site:
        async with fetcher(site.url, other.url, username="ü", password="p:w", headers={"api-key": "k"}) as client:
            await client.fetch(Link(site.url + "/"))
    own, foreign = site.requests[0].headers, other.requests[0].headers
    assert (own["Authorization"], own["api-key"]) == ("Basic " + base64.b64encode("ü:p:w".encode()).decode(), "k")
    assert (foreign["Authorization"], foreign["api-key"]) == (None, None)


async def test_secrets_that_a_server_echoes_stay_out_of_messages_and_logs(caplog):
    def answer(request):
        return Reply(f"bad {request.headers['Authorization']} hunter2 t0ken", 401, "text/plain")

    with caplog.at_level(logging.DEBUG), Server(answer) as site, pytest.raises(FetchError) as caught:
        await fetch(site, username="alice", password="hunter2", headers={"X-Auth": "Bearer t0ken"})
    assert '"bad *** *** ***"' in str(caught.value)
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize("headers", [{}, {"user-agent": "ops@example.org"}])
async def test_the_user_agent_always_names_listwatch(headers):
    with Server(in_turn(Reply(HTML))) as site:
        await fetch(site, headers=headers)
    [agent] = site.requests[0].headers.get_all("User-Agent")
    assert agent.startswith("listwatch/")
    assert ("ops@example.org" in agent) == bool(headers)


async def test_cookies_are_not_kept():
    with Server(in_turn(Reply(HTML, headers={"Set-Cookie": "a=b"}))) as site:
        url = f"http://files.example.org:{site.server_port}/"
        async with fetcher(url, rate=0, resolver=Names({"files.example.org": "127.0.0.1"})) as client:
            await client.fetch(Link(url))
            await client.fetch(Link(url))
    assert "Cookie" not in site.requests[1].headers


async def test_a_fetch_can_be_cancelled_while_it_waits():
    with Server(in_turn(Reply(HTML))) as site:
        async with fetcher(site.url, rate=0.01) as client:
            await client.fetch(Link(site.url + "/"))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.fetch(Link(site.url + "/")), 0.05)
    assert len(site.requests) == 1
