import asyncio
import time

import pytest

from listwatch.errors import Barred, FetchError
from listwatch.fetch.robots import Rules
from listwatch.model.page import Link
from tests.support.fetching import fetch, fetcher
from tests.support.server import Reply, Server

PRIVATE = "User-agent: *\nDisallow: /private/\n"


def site_with(robots, **others):
    table = {"/robots.txt": robots, **{f"/{name}": reply for name, reply in others.items()}}
    return Server(lambda request: table.get(request.target, "page"))


def redirect(to):
    return Reply(status=301, headers={"Location": to})


@pytest.mark.parametrize(
    "body",
    [
        PRIVATE.encode(),
        PRIVATE.encode("utf-8-sig"),
        PRIVATE.encode("utf-16"),
        PRIVATE.replace("\n", "\r").encode(),
        b"# caf\xe9\n" + PRIVATE.encode(),
        PRIVATE.encode() + b"# filler\n" * 100_000 + b"Disallow: /\n",
    ],
    ids=["plain", "bom", "utf-16", "cr", "latin-1", "huge"],
)
async def test_a_barred_page_is_never_requested(body):
    with site_with(Reply(body)) as site:
        assert (await fetch(site, "/public/", robots=True)).body == b"page"
        with pytest.raises(Barred) as caught:
            await fetch(site, "/private/a", robots=True)
    assert str(caught.value) == f'barred by "Disallow: /private/" in {site.url}/robots.txt'
    assert site.targets == ["/public/"]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("User-agent: other\nDisallow: /a/b\n\nUser-agent: *\nDisallow: /a # why", "Disallow: /a"),
        ("User-agent: *\nDisallow: /a/b\nUser-agent: ListWatch/1.0\nUser-agent: x\nDisallow: /", "Disallow: /"),
        ("User-agent: *\nDisallow: /\nAllow: /a\ndisallow: /a/*.zip$\nDisallow: /other/path", "disallow: /a/*.zip$"),
    ],
)
def test_the_message_names_the_rule_that_decided(text, rule):
    with pytest.raises(Barred) as caught:
        Rules("robots.txt", text.encode()).check("http://example.org/a/b.zip")
    assert f'"{rule}"' in str(caught.value)


@pytest.mark.parametrize("robots", [Reply(PRIVATE, 404), Reply(status=403), redirect("/robots.txt")])
async def test_an_unavailable_file_allows_all(robots):
    with site_with(robots) as site:
        assert (await fetch(site, "/private/", robots=True)).body == b"page"


@pytest.mark.parametrize("robots", [Reply(status=500), Reply(status=501), Reply(status=429), None])
async def test_an_unreachable_file_allows_nothing_for_now(robots):
    with site_with(robots) as site, pytest.raises(FetchError, match=r"cannot read .*/robots\.txt") as caught:
        await fetch(site, robots=True)
    assert (site.targets, caught.value.status) == ([], None)


async def test_the_file_is_followed_through_redirects_within_the_origin_policy():
    with site_with(PRIVATE) as other, site_with(redirect(other.url + "/robots.txt")) as site:
        with pytest.raises(FetchError, match="allow_hosts"):
            await fetch(site, "/private/", robots=True)
        assert other.requests == []
        with pytest.raises(Barred):
            await fetch(site, "/private/", robots=True, allow_hosts=("127.0.0.1",))


async def test_every_redirect_hop_is_checked():
    with site_with(PRIVATE, go=redirect("/a/%2e%2e/private/")) as site, pytest.raises(Barred):
        await fetch(site, "/go", robots=True)
    assert site.targets == ["/go"]


@pytest.mark.parametrize("robots", [PRIVATE, Reply(status=500)])
async def test_concurrent_workers_fetch_the_file_once(robots):
    with site_with(robots) as site:
        async with fetcher(site.url, robots=True) as client:
            await asyncio.gather(*(client.fetch(Link(f"{site.url}/{n}")) for n in range(8)), return_exceptions=True)
    assert [request.target for request in site.requests].count("/robots.txt") == 1


async def test_package_apis_and_robots_false_skip_the_file():
    with site_with(PRIVATE) as site:
        await fetch(site, "/private/", robots=True, link={"api": True})
        await fetch(site, "/private/", robots=False)
    assert [request.target for request in site.requests] == ["/private/", "/private/"]


async def test_crawl_delay_spaces_requests():
    start = time.monotonic()
    with site_with("User-agent: *\nCrawl-delay: 0.1") as site:
        async with fetcher(site.url, robots=True) as client:
            await asyncio.gather(*(client.fetch(Link(f"{site.url}/{n}")) for n in range(3)))
    assert [request.at - start >= 0.1 * n for n, request in enumerate(site.requests)] == [True] * 4


async def test_the_interval_by_which_quick_crawls_are_sized_includes_the_crawl_delay():
    with site_with("User-agent: *\nCrawl-delay: 0.1") as site:
        async with fetcher(site.url, robots=True) as client:
            assert client.interval(site.url) == 0
            await client.fetch(Link(site.url))
            assert client.interval(site.url) == 0.1


async def test_a_crawl_delay_of_hours_fails_the_page():
    with site_with("User-agent: *\nCrawl-delay: 86400") as site, pytest.raises(FetchError, match="Crawl-delay"):
        await fetch(site, robots=True)
    assert site.targets == []
